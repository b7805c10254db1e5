"""What a run may spend on large cases: work of the reference, and time of a slow function."""

import math
import statistics
from collections.abc import Mapping

from tensorcheck.function.terms import Terms

Extents = Mapping[str, int]

# In elements that the reference computes: for a run, and at least for a case.
_WORK, _LEAST_WORK = 7_000_000, 15_000
# Beyond what the function's usual call takes. Likewise.
_SECONDS, _LEAST_SECONDS = 4.0, 0.1
_MOST_FOR_TERMS = 6


class Budget:
    def __init__(self, terms: Terms, effort: float) -> None:
        self._least = {name: allowed[0] for name, allowed in terms.extents.items()}
        least_elements = max(
            math.prod(axis.extent(self._least) for axis in each.axes) for each in terms.parameters
        )
        # Terms that allow no small case would otherwise leave room for no large one.
        self._work = _WORK * effort * min(_MOST_FOR_TERMS, math.sqrt(max(1, least_elements / 8)))
        # JAX's time goes into compiling, and so says nothing about a larger case.
        self._seconds = math.inf if terms.library == "jax" else _SECONDS * effort
        self._too_large: list[Extents] = []
        self._calls: list[tuple[Extents, float]] = []
        self.was_slow = False
        """A case was cut down because the function would have taken too long."""

    def most_work(self, extents: Extents) -> float:
        """A share of what is left. A case that the terms let be no smaller may take it all."""
        return max(_LEAST_WORK, self._work / (1 if self._is_least(extents) else 10))

    def allows(self, extents: Extents, elements: int) -> bool:
        """As far as it can be told without tracing the formula."""
        if 3 * elements > self.most_work(extents):
            return False
        if any(all(extents[name] >= n for name, n in each.items()) for each in self._too_large):
            return False
        if self._is_least(extents) or self._delay(extents) <= max(self._seconds, _LEAST_SECONDS):
            return True
        self.was_slow = True
        return False

    def was_too_large(self, extents: Extents) -> None:
        self._too_large.append(extents)

    def spend(self, extents: Extents, work: int, seconds: float) -> None:
        self._work -= work
        self._seconds -= max(0, seconds - 2 * self._usual())
        self._calls.append((extents, seconds))

    def _is_least(self, extents: Extents) -> bool:
        return all(n <= self._least.get(name, 1) for name, n in extents.items())

    def _usual(self) -> float:
        return statistics.median([seconds for _, seconds in self._calls[-50:]] or [math.inf])

    def _delay(self, extents: Extents) -> float:
        """As if the call that went farthest along an extent were slow in proportion to that."""
        delays = [0.0]
        for name, extent in extents.items() if self._calls else ():
            farthest, seconds = max(self._calls, key=lambda call: (call[0][name], -call[1]))
            delays.append((seconds - self._usual()) * extent / max(farthest[name], 8))
        return max(delays)
