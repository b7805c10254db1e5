"""Draws the cases of a run: their shapes, layouts and values, within a budget."""
