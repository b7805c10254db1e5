"""Asks the C++ judge about a case and what the function gave, and adds up its verdicts."""
