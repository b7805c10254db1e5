"""The Python adapters of tensorcheck, which its runner starts as worker processes."""
