"""One backward call: the losses that it passes, and what it adds to each gradient."""

from __future__ import annotations

from functools import partial
from typing import Any

from .journal import Journal
from .link import Json
from .losses import LossCall
from .patching import harmless


class Arrivals:
    """At one optimizer's parameters. The hooks come last, after any of the script's."""

    def __init__(self, optimizer: Any, journal: Journal) -> None:
        self._journal = journal
        self._sampler = sampler = journal.sampler(optimizer)
        self._facts: Json = {
            "before": sampler.gradients(),
            "parameters": sampler.values(),
            "rates": [float(group.get("lr") or 0) for group in optimizer.param_groups],
        }
        self._added: dict[int, Any] = {}
        self._handles = [
            p.register_hook(partial(self._add, i))
            for i, p in enumerate(sampler.parameters)
            if p.requires_grad
        ]

    def _add(self, position: int, gradient: Any) -> None:
        """Under reentrant checkpointing a parameter is reached several times."""
        with harmless():
            if (sample := self._sampler.of(gradient)) is not None:
                self._added[position] = self._added.get(position, 0) + sample

    def unhook(self) -> None:
        for handle in self._handles:
            handle.remove()

    def record(self, losses: list[tuple[LossCall, Json]], scale: float) -> None:
        if not self._added:
            return
        sampler = self._sampler
        positions = {id(p): i for i, p in enumerate(sampler.parameters)}
        self._journal.add(
            "backward",
            **self._facts,
            after=sampler.gradients(),
            added=sampler.joined(map(self._added.get, range(len(sampler.parameters)))),
            reached=list(self._added),
            scale=scale,
            losses=[
                record | {"head": next((positions[x] for x in call.heads if x in positions), -1)}
                for call, record in losses
            ],
        )
