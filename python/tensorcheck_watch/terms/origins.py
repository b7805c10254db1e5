"""The line of the script that made a node.

A node knows it only in autograd's anomaly mode, which slows the forward pass. So that mode is on
for the first steps, and the line is then remembered by what the term looks like.
"""

from __future__ import annotations

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import torch
import torch.fx.traceback

from .. import sites
from ..link import Json
from ..patching import Function, put
from .graph import Node

_FIRST_STEPS = 2
_MOST_RETRIES = 8
_FUNCTIONAL = str(Path(torch.nn.functional.__file__))
_LOSS = re.compile(r"_loss|cross_entropy|kl_div")


class _Stack(list[str]):
    """Autograd takes it for the lines that it prints with an error."""

    frames: list[sites.Frame]


class Origins:
    def __init__(self) -> None:
        self._known: dict[Hashable, Json] = {}
        self._unknown: set[Hashable] = set()
        self._is_ambiguous = False
        """Terms that look alike have come from different lines."""
        self._retries = 0
        self._is_missing = False
        self._has_traced = False
        put("format_stack", self._stack_for(torch.fx.traceback.format_stack), torch.fx.traceback)

    def _stack_for(self, format_stack: Function) -> Function:
        def stack() -> list[str]:
            is_ours = self._is_tracing() and not torch.fx.traceback.should_preserve_node_meta
            lines = _Stack(() if is_ours else format_stack())
            lines.frames = sites.frames()
            return lines

        return stack

    def _is_tracing(self) -> bool:
        """The script may turn the mode on too, and then it checks for NaN."""
        is_on = torch.is_anomaly_enabled() and not torch.is_anomaly_check_nan_enabled()
        return self._has_traced and is_on

    def stop(self) -> None:
        if self._is_tracing():
            torch.set_anomaly_enabled(False)

    def go_on(self, steps: int) -> None:
        """Traces the next forward pass if there is a need to."""
        self._retries += self._is_missing and steps >= _FIRST_STEPS
        is_due = self._is_missing and self._retries <= _MOST_RETRIES
        self._is_missing = False
        if not (steps < _FIRST_STEPS or self._is_ambiguous or is_due):
            self.stop()
        elif not torch.is_anomaly_enabled():
            self._has_traced = True
            torch.set_anomaly_enabled(True, False)

    def of(self, node: Node, look: Hashable, backward: Json) -> Json:
        """Until it is known, it is the site of the backward call. It is then updated in place."""
        if look not in self._known:
            self._known[look] = {"function": "loss", "site": backward}
            self._unknown.add(look)
        known = self._known[look]
        frames = getattr(node.metadata.get("traceback_"), "frames", None)
        if frames is None:
            self._is_missing |= look in self._unknown
            return known
        own = {"function": _function_in(frames), "site": sites.site_of(frames)}
        if look in self._unknown:
            self._unknown.remove(look)
            known.update(own)
        self._is_ambiguous |= own != known
        return own


def _function_in(frames: list[Any]) -> str:
    names = (code.co_name for code, _ in reversed(frames) if code.co_filename == _FUNCTIONAL)
    return next(filter(_LOSS.search, names), "hand-written loss")
