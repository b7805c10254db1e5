"""Shrinks a failing case, looks for its cause, and writes the report."""
