"""What happens to one optimizer's parameters and gradients, from one step to the next."""

from __future__ import annotations

import math
from typing import Any

import torch

from . import link, sites
from .link import Json
from .samples import Sampler, dtype_name, is_plain

_MOST_EVENTS = 4096


class Journal:
    def __init__(self, number: int, optimizer: Any) -> None:
        self.number = number
        self.name = type(optimizer).__name__
        self.windows = 0
        self.steps = 0
        self.latest_step = 0
        """Its place among the steps of all optimizers."""
        self.events: list[Json] = []
        self.unfollowed = ""
        self._sampler: Sampler | None = None

    def sampler(self, optimizer: Any) -> Sampler:
        """The same for a whole window."""
        self._sampler = self._sampler or Sampler(optimizer)
        return self._sampler

    def add(self, kind: str, **facts: Any) -> None:
        if len(self.events) == _MOST_EVENTS:
            self.unfollowed = f"a window has over {_MOST_EVENTS} backward calls, clips and the like"
            self.events.clear()
        is_finite = _replace_non_finite(facts)
        self.events.append({"kind": kind, "site": sites.here(), "is_finite": is_finite, **facts})

    def close(self, ending: str) -> None:
        """Sends the window, and begins the next."""
        sampler, self._sampler = self._sampler, None
        if sampler is None:
            return
        self.windows += 1
        unfollowed = self.unfollowed or _sharding_of(sampler.parameters)
        link.send(
            {
                "optimizer": self.number,
                "name": self.name,
                "step": self.windows,
                "ending": ending,
                "unfollowed": unfollowed,
                "dtypes": list(map(dtype_name, sampler.parameters)),
                "events": [] if unfollowed else self.events,
                **_place_among_ranks(),
            }
        )
        self.events, self.unfollowed = [], ""


def _replace_non_finite(facts: Any) -> bool:
    """JSON has no such numbers. True if there was none."""
    is_finite = True
    for key, value in facts.items() if isinstance(facts, dict) else enumerate(facts):
        if isinstance(value, (dict, list)):
            is_finite &= _replace_non_finite(value)
        elif isinstance(value, float) and not math.isfinite(value):
            facts[key], is_finite = 0, False
    return is_finite


def _sharding_of(parameters: list[Any]) -> str:
    if sites.is_inside("deepspeed"):
        return "DeepSpeed keeps the gradients in buffers of its own"
    if any(hasattr(p, "_fsdp_flattened") or hasattr(p, "placements") for p in parameters):
        return "the parameters are sharded, as by FSDP"
    return "" if any(map(is_plain, parameters)) else "no parameter is a dense tensor of floats"


def _place_among_ranks() -> Json:
    if not (torch.distributed.is_available() and torch.distributed.is_initialized()):
        return {}
    return {"rank": torch.distributed.get_rank(), "ranks": torch.distributed.get_world_size()}
