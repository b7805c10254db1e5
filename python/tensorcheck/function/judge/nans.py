"""What is right for a case that has a NaN in an argument.

An element that depends on the NaN's place must follow the formula. Right kernels differ on the
others: one skips a masked block where another multiplies it by zero, and gets NaN.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations

import numpy as np

from tensorcheck.function.case import Case
from tensorcheck.function.judge.bounds import Bounds
from tensorcheck.function.trace.graph import Formula

_STAND_INS = (-8.0, 0.5, 8.0)
_SUMS = {"matmul", "sum"}
_ATTENTION = (_SUMS, {"softmax", "log_softmax", "exp", "pow"}, _SUMS)
"""The ops on a way from a query or a key to the result."""


def of_scores(formula: Formula, argument: str) -> bool:
    """Whether it goes into attention's scores, where right kernels may drop a NaN.

    They give zeros for a row that has no finite score, which they take for a masked one.
    """
    passed = {argument: 0}
    for step in formula.steps:
        if reached := [passed[name] for name in step["args"] if name in passed]:
            most = max(reached)
            most += step["op"] in _ATTENTION[most]
            if most == len(_ATTENTION):
                return True
            passed[step.get("out", step["args"][0])] = most
    return False


def expected(
    case: Case, bounds_of: Callable[[Case], dict[str, Bounds]], may_drop: bool
) -> dict[str, Bounds]:
    finite = [bounds_of(case.without_nan(value)) for value in _STAND_INS]
    found = {}
    for name, own in bounds_of(case).items():
        depends = np.zeros(own.mid.shape, bool)
        for a, b in combinations((each[name] for each in finite), 2):
            depends |= np.abs(a.mid - b.mid) > a.radius + b.radius
        needed = depends & np.isnan(own.mid) & ~np.isinf(own.radius) & (not may_drop)
        found[name] = replace(own, needs_nan=needed, allows_nan=~depends)
    return found
