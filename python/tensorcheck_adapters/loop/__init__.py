"""The backend `loop:FILE.py`: a user's own loop. See docs/reference/training-loops.md."""
