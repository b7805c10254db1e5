"""`check_function`: a kernel against its plain formula. docs/kernels.md describes it."""
