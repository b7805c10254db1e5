"""The values that are right for each element of a tensor."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from tensorcheck.function.dtypes import Array


class Evidence(Enum):
    """What a case shows about a tensor."""

    JUDGED = "most elements are decided, and one at least to within half its size"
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
        if self.resolution < 0.5:
            return Evidence.JUDGED
        # The reference is at least 2,048 times as precise as any dtype.
        is_zero = np.all((np.abs(self.mid) <= self.radius / 1000) | self.open)
        return Evidence.ZERO if is_zero else Evidence.UNDECIDED

    @property
    def resolution(self) -> float:
        """The least relative error that shows, if every element has it."""
        known = ~self.open & (self.mid != 0)
        return float(np.min(self.radius[known] / np.abs(self.mid[known]), initial=np.inf))

    def excludes(self, values: Array) -> Array:
        inside = (values == self.mid) | (np.abs(values - self.mid) <= self.radius)
        inside |= np.isnan(values) & self.allows_nan
        return np.asarray(np.where(self.needs_nan, ~np.isnan(values), ~(inside | self.open)))
