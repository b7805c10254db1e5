"""Runs the user's function on a case, in a process of its own."""
