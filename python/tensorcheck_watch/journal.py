"""What happens to one optimizer's parameters and gradients, from one step to the next."""

from __future__ import annotations

import math
from typing import Any

import torch

from . import link, sites
from .link import Json
from .models import Models
from .samples import Sampler, is_plain, is_sharded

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
        self._models: Models | None = None

    def models(self, optimizer: Any) -> Models:
        """Looked for at the first use, when the script has wrapped and sharded them."""
        self._models = self._models or Models(parameters_of(optimizer))
        return self._models

    def sampler(self, optimizer: Any) -> Sampler:
        """The same for a whole window."""
        if self._sampler is None:
            self._sampler = Sampler(parameters_of(optimizer), self.models(optimizer).is_table)
        return self._sampler

    def has_gradient(self) -> bool:
        return any(event["kind"] == "backward" for event in self.events)

    def add(self, kind: str, **facts: Any) -> None:
        if len(self.events) == _MOST_EVENTS:
            self.unfollowed = f"a window has over {_MOST_EVENTS} backward calls, clips and the like"
            self.events.clear()
        is_finite = replace_non_finite(facts)
        self.events.append({"kind": kind, "site": sites.here(), "is_finite": is_finite, **facts})

    def close(self, ending: str) -> None:
        """Sends the window, and begins the next."""
        sampler, self._sampler = self._sampler, None
        if sampler is None or self._models is None:
            return
        self.windows += 1
        unfollowed = self.unfollowed or _obstacle(sampler.parameters, self._models)
        link.send(
            {
                "optimizer": self.number,
                "name": self.name,
                "step": self.windows,
                "ending": ending,
                "unfollowed": unfollowed,
                "dtypes": sampler.dtypes,
                "is_sharded": sampler.has_shards,
                "batch_norm": self._models.batch_norm(),
                "events": [] if unfollowed else self.events,
                **place_among_ranks(),
            }
        )
        self.events, self.unfollowed = [], ""


def parameters_of(optimizer: Any) -> list[Any]:
    return [p for group in optimizer.param_groups for p in group["params"]]


def replace_non_finite(facts: Any) -> bool:
    """JSON has no such numbers. True if there was none."""
    is_numbers = isinstance(facts, list) and facts and isinstance(facts[0], (int, float))
    if is_numbers and math.isfinite(sum(facts)):
        return True
    is_finite = True
    for key, value in facts.items() if isinstance(facts, dict) else enumerate(facts):
        if isinstance(value, (dict, list)):
            is_finite &= replace_non_finite(value)
        elif isinstance(value, float) and not math.isfinite(value):
            facts[key], is_finite = 0, False
    return is_finite


def _obstacle(parameters: list[Any], models: Models) -> str:
    if sites.is_inside("deepspeed"):
        return "DeepSpeed keeps the gradients in buffers of its own"
    if any(hasattr(p, "_fsdp_flattened") for p in parameters):
        return "FullyShardedDataParallel flattens the parameters; fully_shard is followed"
    if not (shards := list(filter(is_sharded, parameters))):
        return "" if any(map(is_plain, parameters)) else "no parameter is a dense tensor of floats"
    unsharded = models.unsharded()
    for shard in shards:
        splits = [each for each in shard.placements if not each.is_replicate()]
        if id(shard) not in unsharded or len(splits) != 1 or not splits[0].is_shard(0):
            return "the parameters are split in another way than by rows, as for tensor parallelism"
    return ""


def place_among_ranks() -> Json:
    if not (torch.distributed.is_available() and torch.distributed.is_initialized()):
        return {}
    return {"rank": torch.distributed.get_rank(), "ranks": torch.distributed.get_world_size()}
