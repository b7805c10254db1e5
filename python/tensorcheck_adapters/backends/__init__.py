"""One module for each library. Each has a `make_backend()`."""
