"""Takes the gradient of each optimizer's first step, before it is clipped."""

from __future__ import annotations

import contextlib
import os
import threading
import weakref
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain
from typing import Any

import torch

from .. import link
from ..journal import Journal, parameters_of, place_among_ranks, replace_non_finite
from ..link import Json
from ..patching import Function, harmless, patch, watched
from ..samples import dtype_name, is_sharded, signs
from ..terms.loss import roots_of
from ..terms.term import Term
from . import dropout
from .precision import precision_of_gradients, precision_of_graph, precision_of_products
from .rows import Rows
from .sketch import sketch_of

_DISTURBANCE = float(os.environ.get("TENSORCHECK_WATCH_DISTURBANCE") or 0)
_BUCKETS_OF_WEIGHTS = 16


class Snapshots:
    def __init__(self) -> None:
        self.optimizers: weakref.WeakSet[Any] = weakref.WeakSet()
        self._taken: dict[int, Json] = {}
        """By optimizer, since its last backward call."""
        self._scales: dict[int, float] = {}
        """By optimizer, GradScaler's, while it is on the gradient."""
        self._rows = Rows()
        self._precision = "float64"
        self._generators: list[Any] = []
        """Their states as the forward pass began."""
        self._draws = False
        self._disturbed: set[int] = set()
        self._thread = threading.local()
        dropout.turn_off_functions()
        patch("_call_impl", self._call_module, torch.nn.Module, is_needed=False)
        patch("compile", self._compile, torch, is_needed=False)

    def _compile(self, original: Function, /, *args: Any, **kwargs: Any) -> Any:
        """The modules that a compiled function calls are not seen, so it stands for them."""
        compiled = original(*args, **kwargs)
        if not args or isinstance(compiled, torch.nn.Module):
            return compiled
        return watched(compiled, self._call_function, is_needed=False)

    def _call_function(self, function: Function, /, *args: Any, **kwargs: Any) -> Any:
        with self._forward(id(function), (args, kwargs), ()):
            return function(*args, **kwargs)

    def _call_module(self, original: Function, module: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not vars(self._thread):
            dropout.turn_off_modules(module)
        with self._forward(type(module).__name__, (args, kwargs), module.parameters()):
            return original(module, *args, **kwargs)

    @contextlib.contextmanager
    def _forward(self, source: Hashable, given: Any, parameters: Iterable[Any]) -> Iterator[None]:
        """Only an outermost call gets the rows as the script has drawn them."""
        if vars(self._thread):
            yield
            return
        if torch.is_grad_enabled() and torch._C._current_graph_task_id() == -1:
            with harmless():
                self._disturb(chain(parameters, *map(parameters_of, self.optimizers)))
                self._rows.see(source, given)
                self._generators = self._generators or _generator_states()
        self._thread.is_inside = True
        try:
            yield
        finally:
            del self._thread.is_inside

    def _disturb(self, parameters: Iterable[Any]) -> None:
        """By about one rounding. What that does to a gradient, rounding can do too."""
        for p in parameters if _DISTURBANCE else ():
            if id(p) not in self._disturbed and p.is_floating_point():
                self._disturbed.add(id(p))
                x = p.data._local_tensor if is_sharded(p) else p.data
                x += x * signs.__wrapped__(x.numel(), x.device).view(x.shape) * _DISTURBANCE

    def before_backward(self, tensors: Any) -> None:
        roots = [root.node for root in roots_of(tensors)]
        self._precision = min(self._precision, precision_of_graph(roots))

    def after_backward(self, journals: list[Journal], terms: list[Term], scale: float) -> None:
        for term in terms:
            if term.built_in and term.coupling.form == "none":
                self._rows.see(term.form, term.built_in.target)
        began, self._generators = self._generators, []
        self._draws |= not all(map(torch.equal, began, _generator_states()))
        for journal in journals:
            self._taken.pop(journal.number, None)
            self._scales[journal.number] = scale

    def unscale(self, journal: Journal) -> None:
        self._scales[journal.number] = 1

    def take(self, optimizer: Any, journal: Journal) -> None:
        if journal.steps or journal.number in self._taken:
            return
        models, trained = journal.models(optimizer), parameters_of(optimizer)
        scale = self._scales.get(journal.number, 1)
        tensors = [
            _weights_of(name, p) | {"gradient": [x / scale for x in _gradient_of(p)]}
            for name, p in zip(models.names_of(trained), trained, strict=True)
            if p.requires_grad or p.grad is not None
        ]
        frozen = [_weights_of(*x) for x in models.named_parameters() if not x[1].requires_grad]
        dtypes = (
            self._precision,
            precision_of_products(trained),
            precision_of_gradients(trained),
            *journal.sampler(optimizer).dtypes,
        )
        snapshot: Json = {"tensors": tensors, "frozen": frozen, "precision": min(dtypes)}
        snapshot |= {"rows": self._rows.records(), "draws_random_numbers": self._draws}
        is_finite = replace_non_finite(snapshot)
        self._taken[journal.number] = snapshot | {"is_finite": is_finite}

    def send(self, journal: Journal) -> None:
        if (snapshot := self._taken.pop(journal.number, None)) is not None:
            link.send({**snapshot, "optimizer": journal.number, **place_among_ranks()})

    def forget(self) -> None:
        """GradScaler has skipped the step, so the next one is the first."""
        self._taken.clear()
        self._rows = Rows()


def _weights_of(name: str, p: Any) -> Json:
    weights = sketch_of(p.data)[:_BUCKETS_OF_WEIGHTS]
    return {"name": name, "elements": p.numel(), "dtype": dtype_name(p), "weights": weights}


def _gradient_of(p: Any) -> list[float]:
    return sketch_of(torch.zeros_like(p) if p.grad is None else p.grad)


def _generator_states() -> list[Any]:
    on_device = [torch.cuda.get_rng_state()] if torch.cuda.is_initialized() else []
    return [torch.get_rng_state(), *on_device]
