"""The values that are right for each element of a tensor."""

from dataclasses import dataclass

import numpy as np

from tensorcheck.function.dtypes import Array


@dataclass(frozen=True, eq=False)
class Bounds:
    mid: Array
    radius: Array
    scale: float = 0
    """That of the operands, for a result in which they cancel."""

    @property
    def open(self) -> Array:
        """Where anything is right. A NaN means that the operands leave the formula's domain."""
        return np.asarray(np.isinf(self.radius) | np.isnan(self.mid))

    @property
    def undecided(self) -> Array:
        """Those, and what is no real check, by the rule of docs/semantics.md."""
        sizes = np.abs(self.mid) - self.radius
        largest = np.max(sizes, where=np.isfinite(sizes), initial=0)
        return np.asarray(self.open | (self.radius > max(0.1 * largest, 0.03 * self.scale, 1e-30)))

    def excludes(self, values: Array) -> Array:
        inside = (values == self.mid) | (np.abs(values - self.mid) <= self.radius)
        return np.asarray(~(inside | self.open))
