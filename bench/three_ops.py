"""A namespace of three ops, as a library in its first week has."""

from numpy import add, asarray, float32, float64, maximum, multiply

__all__ = ["add", "asarray", "float32", "float64", "maximum", "multiply"]
