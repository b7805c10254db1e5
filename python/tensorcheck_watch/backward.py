"""What one backward call adds to each gradient."""

from __future__ import annotations

from functools import partial
from typing import Any

import torch

from .journal import Journal
from .link import Json
from .patching import report_failure
from .samples import dtype_name, kept
from .terms.term import Term


class Arrivals:
    """At one optimizer's parameters. The hooks come last, after any of the script's."""

    def __init__(self, optimizer: Any, journal: Journal) -> None:
        self.journal = journal
        self._sampler = sampler = journal.sampler(optimizer)
        self._facts: Json = {
            "before": sampler.gradients(),
            "parameters": sampler.values(),
            "rates": [float(group.get("lr") or 0) for group in optimizer.param_groups],
        }
        self._added: dict[int, Any] = {}
        unsharded = journal.models(optimizer).unsharded()
        self._leaves = [unsharded.get(id(p), p) for p in sampler.parameters]
        self._handles = [
            leaf.register_hook(partial(self._add, i))
            for i, leaf in enumerate(self._leaves)
            if leaf is not None and leaf.requires_grad
        ]
        self._name_parameters = partial(journal.models(optimizer).names_of, sampler.parameters)

    def _add(self, i: int, gradient: Any) -> None:
        """Under reentrant checkpointing a parameter is reached several times."""
        try:  # Not `harmless`, which would cost more than the sample.
            if (sample := self._sampler.of_gradient(i, gradient)) is not None:
                if i in self._added:
                    sample = sample + torch.as_tensor(
                        self._added[i], dtype=torch.float64, device=sample.device
                    )
                self._added[i] = kept(sample)
                if gradient.dtype != self._sampler.parameters[i].dtype:
                    self._sampler.dtypes[i] = min(self._sampler.dtypes[i], dtype_name(gradient))
        except Exception as error:
            report_failure(error)

    def unhook(self) -> None:
        for handle in self._handles:
            handle.remove()

    def record(self, terms: list[tuple[Term, Json]], scale: float) -> bool:
        """False if the call reached none of the parameters."""
        if not self._added:
            return False
        sampler = self._sampler
        places = {id(leaf): i for i, leaf in enumerate(self._leaves)}
        self.journal.add(
            "backward",
            **self._facts,
            after=sampler.gradients(),
            added=sampler.joined(map(self._added.get, range(len(sampler.parameters)))),
            reached=list(self._added),
            scale=scale,
            losses=[record | self._parameters_of(term, places) for term, record in terms],
        )
        return True

    def _parameters_of(self, term: Term, places: dict[int, int]) -> Json:
        shared = [places[id(x)] for x in term.coupling.shared if id(x) in places]
        return {
            "head": next((places[id(x)] for x in term.heads if id(x) in places), -1),
            "shared": [self._name_parameters()[i] for i in shared],
        }
