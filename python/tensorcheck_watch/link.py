"""The connection to the runner: a line of JSON for each record. Its loss never hurts the script."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import socket
from typing import Any

Json = dict[str, Any]

_ADDRESS = os.environ.get("TENSORCHECK_WATCH", "")


@functools.cache
def _connection(process: int) -> socket.socket:
    """A fork gets one of its own."""
    runner = socket.socket(socket.AF_UNIX)
    runner.settimeout(None)
    with contextlib.suppress(OSError):
        runner.connect(f"\0{_ADDRESS}")  # An abstract socket, which has no file.
    return runner


def send(record: Json) -> None:
    line = json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n"
    with contextlib.suppress(OSError):
        _connection(os.getpid()).sendall(line.encode(errors="replace"), socket.MSG_NOSIGNAL)


@functools.cache
def say_unfollowed(what: str) -> None:
    send({"unfollowed": what})
