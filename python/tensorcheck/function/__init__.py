"""`check_function`: a kernel against its plain formula. See docs/reference/python-api.md."""
