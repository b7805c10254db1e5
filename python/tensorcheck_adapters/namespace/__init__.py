"""`python:MODULE`: any Array API namespace, called through its functions."""
