"""The values that are right for each element of a tensor."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from tensorcheck.function.dtypes import Array

_SHARP = 1 / 32
"""A relative error that a case must be able to show."""


class Evidence(Enum):
    """What a case shows about a tensor."""

    JUDGED = "most elements are decided, and it would fail if it were a little too large"
    ZERO = "its terms cancel, or it has none, and most elements are decided"
    UNDECIDED = "neither"


@dataclass(frozen=True, eq=False)
class Bounds:
    mid: Array
    radius: Array
    scale: float = 0
    """That of the operands, for a result in which they cancel."""
    needs_nan: Array | bool = False
    allows_nan: Array | bool = False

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

    @property
    def evidence(self) -> Evidence:
        if self.undecided.mean() > 0.5:
            return Evidence.UNDECIDED
        sizes, radii = np.abs(self.mid[~self.open]), self.radius[~self.open]
        if np.any(radii < _SHARP * sizes):
            return Evidence.JUDGED
        # The reference is at least 2,048 times as precise as any dtype.
        return Evidence.ZERO if np.all(sizes <= radii / 1000) else Evidence.UNDECIDED

    def excludes(self, values: Array) -> Array:
        inside = (values == self.mid) | (np.abs(values - self.mid) <= self.radius)
        inside |= np.isnan(values) & self.allows_nan
        return np.asarray(np.where(self.needs_nan, ~np.isnan(values), ~(inside | self.open)))
