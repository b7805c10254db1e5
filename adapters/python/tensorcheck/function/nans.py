"""What is right for a case that has a NaN in an argument.

An element that depends on the NaN's place must follow the formula. Right kernels differ on the
others: one skips a masked block where another multiplies it by zero, and gets NaN.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations

import numpy as np

from tensorcheck.function.bounds import Bounds
from tensorcheck.function.case import Case

_STAND_INS = (-8.0, 0.5, 8.0)


def expected(case: Case, bounds_of: Callable[[Case], dict[str, Bounds]]) -> dict[str, Bounds]:
    finite = [bounds_of(case.without_nan(value)) for value in _STAND_INS]
    found = {}
    for name, own in bounds_of(case).items():
        depends = np.zeros(own.mid.shape, bool)
        for a, b in combinations((each[name] for each in finite), 2):
            depends |= np.abs(a.mid - b.mid) > a.radius + b.radius
        needed = depends & np.isnan(own.mid) & ~np.isinf(own.radius)
        found[name] = replace(own, needs_nan=needed, allows_nan=~depends)
    return found
