"""Finds the terms of a loss in its autograd graph, and reads the weight of each item."""
