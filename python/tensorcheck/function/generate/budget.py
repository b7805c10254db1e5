"""What a run may spend on large cases: work of the reference, and time of a slow function."""

import math
from collections.abc import Mapping

import numpy as np

from tensorcheck.function.options import Terms
from tensorcheck.function.trace.graph import Formula

Extents = Mapping[str, int]

# In elements that the reference computes: for a run, and at least for a case.
_WORK, _LEAST_WORK = 7_000_000, 15_000
# Beyond twice what a quick call of the function takes. Likewise.
_SECONDS, _LEAST_SECONDS = 4.0, 0.05
_MOST_FOR_TERMS = 6
# A small case costs about as much as its formula has steps, so a deep formula gets fewer cases.
_STEPS, _LEAST_CASES = 10_000, 150
FEW_CASES = 20
"""A run whose budget does not last for so many is no pass."""


class Budget:
    """A case is `required` if the run cannot pass without it. It has limits of its own."""

    def __init__(self, terms: Terms, effort: float, timeout: float) -> None:
        self._least = {name: allowed[0] for name, allowed in terms.extents.items()}
        least_elements = max(
            math.prod(axis.extent(self._least) for axis in each.axes) for each in terms.parameters
        )
        # Terms that allow no small case would otherwise leave room for no large one.
        work = _WORK * min(_MOST_FOR_TERMS, math.sqrt(max(1, least_elements / 8)))
        self._work, self._required_work = work * effort, work * max(1, effort)
        self._steps, self._cases = _STEPS * effort, _LEAST_CASES * effort
        self._owed = round(FEW_CASES * min(1, effort))
        self._seconds, self._timeout = _SECONDS * effort, timeout
        # JAX's time goes into compiling, and so says nothing about a larger case.
        self._is_timed = terms.library != "jax"
        self._too_large: list[Extents] = []
        self._sizes = np.empty((0, len(self._least)))
        self._times: list[float] = []
        self.was_slow = False
        """A case was cut down because the function would have taken too long."""

    def most_work(self, extents: Extents, required: bool) -> float:
        """A share of what is left. A case that the terms let be no smaller may take it all, and
        the first few of those are taken even when it is spent."""
        if required or (self._owed > 0 and self._is_least(extents)):
            return self._required_work
        return max(_LEAST_WORK, self._work / (1 if self._is_least(extents) else 10))

    def allows(self, extents: Extents, elements: int, required: bool) -> bool:
        """As far as it can be told without tracing the formula."""
        if 3 * elements > self.most_work(extents, required):
            return False
        if any(all(extents[name] >= n for name, n in each.items()) for each in self._too_large):
            return False
        is_slow = not self._is_least(extents) and self.is_too_slow(extents, required)
        self.was_slow |= is_slow
        return not is_slow

    def is_too_slow(self, extents: Extents, required: bool) -> bool:
        if required:
            return self.seconds(extents) > 2 * self._timeout
        spare = min(max(self._seconds, _LEAST_SECONDS), self._timeout / 4)
        return self.seconds(extents) > 2 * self._quick() + spare

    def seconds(self, extents: Extents) -> float:
        """The most that a call takes, if its time grows at most in proportion to each extent."""
        if not self._times:
            return 0
        growth = np.maximum(1, self._size(extents) / self._sizes).prod(axis=1)
        return float((growth * self._times).min())

    def was_too_large(self, extents: Extents) -> None:
        self._too_large.append(extents)

    def allows_another_case(self) -> bool:
        return self._steps > 0 or self._cases > 0

    def spend_work(self, formula: Formula, required: bool) -> None:
        self._owed -= 1
        self._cases -= 1
        self._steps -= len(formula.steps)
        self._work -= min(formula.work, self._work / 10) if required else formula.work

    def spend_time(self, extents: Extents, seconds: float, calls: int, required: bool) -> None:
        if not self._is_timed or 0 in extents.values():
            return
        self._sizes = np.vstack([self._sizes, self._size(extents)])
        self._times.append(seconds / calls)
        self._seconds -= 0 if required else max(0, seconds - 2 * calls * self._quick())

    def _size(self, extents: Extents) -> list[int]:
        return [extents[name] for name in self._least]

    def _is_least(self, extents: Extents) -> bool:
        return all(n <= self._least.get(name, 1) for name, n in extents.items())

    def _quick(self) -> float:
        """Of a quick call. The median would let a slow function's dearer cases stay dear."""
        recent = sorted(self._times[-50:] or [0])
        return recent[len(recent) // 10]
