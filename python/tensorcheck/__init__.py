"""Checks a kernel against its plain formula, and runs tensorcheck's suites under pytest."""

from tensorcheck.function.check import check_function
from tensorcheck.function.options import Booleans, Floats, Integers
from tensorcheck.function.summary import Checked, Unchecked
from tensorcheck.suites import Suites

__all__ = ["Booleans", "Checked", "Floats", "Integers", "Suites", "Unchecked", "check_function"]
