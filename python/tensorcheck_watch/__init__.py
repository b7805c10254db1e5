"""The hooks of `tensorcheck watch`. They record, and the runner judges.

They run in the script's own Python, under a private name, and so import each other relatively.
"""
