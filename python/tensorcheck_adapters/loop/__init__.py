"""The backend `loop:FILE.py`: a user's own training loop. docs/training-loops.md is its manual."""
