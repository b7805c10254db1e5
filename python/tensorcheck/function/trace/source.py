"""Where in the user's code something has happened."""

import linecache
import sys
import traceback
from collections.abc import Iterable
from functools import cache
from pathlib import Path

_LIBRARIES = ("tensorcheck", "tensorcheck_adapters", "torch", "numpy", "jax")


def users_line(frames: Iterable[tuple[str, int]]) -> str:
    """The first of these files and line numbers that is no library's, with its text. Or nothing."""
    for path, number in frames:
        if not _is_of_a_library(path):
            return f"{path}:{number}: {linecache.getline(path, number).strip()}".removesuffix(": ")
    return ""


def current_line() -> str:
    stack = traceback.walk_stack(sys._getframe())
    return users_line((frame.f_code.co_filename, number) for frame, number in stack)


@cache
def _is_of_a_library(path: str) -> bool:
    loaded = (sys.modules[name] for name in _LIBRARIES if name in sys.modules)
    return any(Path(path).is_relative_to(folder) for each in loaded for folder in each.__path__)
