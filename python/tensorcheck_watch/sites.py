"""The lines of the script, and of its libraries, from which a hook is called."""

from __future__ import annotations

import functools
import linecache
import sys
import sysconfig
import traceback
import zlib
from pathlib import Path
from types import CodeType

import torch

from .link import Json

Frame = tuple[CodeType, int]

_UNSEEN = (str(Path(__file__).parent), f"{Path(torch.__file__).parent}/", "<frozen", "<eval_with")
_STANDARD = sysconfig.get_path("stdlib")


@functools.cache
def _owner(file: str) -> str:
    if file.startswith(_UNSEEN):
        return "nobody"
    if {"site-packages", "dist-packages"} & set(Path(file).parts):
        return "library"
    return "nobody" if file.startswith(_STANDARD) else "script"


def frames() -> list[Frame]:
    """The innermost first."""
    return [(frame.f_code, line) for frame, line in traceback.walk_stack(sys._getframe())]


def _described(lines: list[tuple[str, int]]) -> Json:
    if not lines:
        return {}
    file, line = lines[0]
    # The code of `python -c` is on the command line, and may hold its secrets.
    text = "" if file.startswith("<") else linecache.getline(file, line or 0).strip()
    return {"file": file, "line": line or 0, "text": text}


def site_of(stack: list[Frame]) -> Json:
    """A trainer may reach one line by several paths, so `caller` leaves its frames out."""
    lines = [(code.co_filename, line) for code, line in stack]
    lines = [line for line in lines if _owner(line[0]) != "nobody"]
    own = [line for line in lines if _owner(line[0]) == "script"]
    path = [(Path(file).name, line) for file, line in (*lines[:1], *own)]
    caller = zlib.crc32(repr(path).encode(errors="replace"))
    return {"inner": _described(lines), "script": _described(own), "caller": caller}


def here() -> Json:
    return site_of(frames())


def is_inside(package: str) -> bool:
    return any(f"/{package}/" in code.co_filename for code, _ in frames())
