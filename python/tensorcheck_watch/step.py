"""One step of an optimizer: what it is given, and what it leaves."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .journal import Journal
from .link import Json
from .patching import Function, harmless


class Step:
    def __init__(self, optimizer: Any, journal: Journal, on_gradient: Callable[[], None]) -> None:
        """`on_gradient` is called whenever the gradient may be the one that the step takes."""
        self._optimizer, self._journal, self._on_gradient = optimizer, journal, on_gradient
        self._given: Json = {}
        self._closure_calls = 0
        self._look()

    def _look(self) -> None:
        with harmless():
            sampler = self._journal.sampler(self._optimizer)
            self._given = {"before": sampler.gradients(), "parameters": sampler.values()}
            if self._closure_calls <= 1:
                self._on_gradient()

    def following(self, closure: Function) -> Function:
        """Lightning takes a window's last micro-batch in a closure, which is called once."""

        def followed(*args: Any, **kwargs: Any) -> Any:
            self._closure_calls += 1
            parameters = self._given.get("parameters")
            self._look()
            if self._closure_calls > 1 or parameters != self._given.get("parameters"):
                self._journal.unfollowed = "the optimizer calls a closure at other parameters"
            result = closure(*args, **kwargs)
            self._look()
            return result

        return followed

    def is_skipped(self) -> bool:
        """A fused optimizer undoes GradScaler's scale, and skips a step, by itself."""
        return bool(getattr(self._optimizer, "found_inf", None))

    def record(self) -> None:
        with harmless():
            sampler = self._journal.sampler(self._optimizer)
            scale = getattr(self._optimizer, "grad_scale", None)
            self._journal.add(
                "step",
                **self._given,
                after=sampler.gradients(),
                updated=sampler.values(),
                scale=1.0 if scale is None else float(scale),
            )
            self._journal.close("skipped" if self.is_skipped() else "step")
