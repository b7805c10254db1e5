"""One step of an optimizer: what it is given, and what it leaves."""

from __future__ import annotations

from typing import Any

from .journal import Journal
from .link import Json
from .patching import Function, harmless


class Step:
    def __init__(self, optimizer: Any, journal: Journal) -> None:
        self._optimizer, self._journal = optimizer, journal
        self._given: Json = {}
        self._closure_calls = 0
        self._look()

    def _look(self) -> None:
        with harmless():
            sampler = self._journal.sampler(self._optimizer)
            self._given = {"before": sampler.gradients(), "parameters": sampler.values()}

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

    def record(self) -> None:
        """A fused optimizer undoes GradScaler's scale, and skips a step, by itself."""
        with harmless():
            scale, overflow = (
                getattr(self._optimizer, k, None) for k in ("grad_scale", "found_inf")
            )
            after = self._journal.sampler(self._optimizer).gradients()
            divisor = 1.0 if scale is None else float(scale)
            self._journal.add("step", **self._given, after=after, scale=divisor)
            self._journal.close("skipped" if overflow else "step")
