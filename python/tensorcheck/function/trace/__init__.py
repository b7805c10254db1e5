"""Turns a plain formula into steps of the case format, by running it on one case."""
