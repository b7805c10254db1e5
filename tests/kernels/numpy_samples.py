"""Values for the arguments of NumPy's functions, by the names in their signatures.

Every combination that NumPy accepts is tried.
"""

import math

import numpy as np

from tracing import floats

MATRIX, ROW, CUBE = floats(3, 4), floats(4), floats(2, 3, 4)
POSITIVE = floats(3, 4, within=(0.2, 3))
SIGNS = MATRIX._replace(then=lambda x: x > 0)
"""A mask that depends on floats."""
COUNTS = MATRIX._replace(then=lambda x: (x * 9).astype(int))
"""Integers that do."""
RISING = floats(4, within=(0.2, 0.5))._replace(then=lambda x: (x + 0.1).cumsum() - 1)
MASK = np.arange(12).reshape(3, 4) % 3 > 0

COMMON = {
    **{name: [MATRIX] for name in ("a", "x", "m", "A", "ary", "arr", "array", "val")},
    "axis": [0, -1],
    "dtype": ["float64"],
    "keepdims": [True],
    "order": ["F", "K"],
    "subok": [True, False],
    "casting": ["unsafe"],
    "k": [1, -1],
}

UNFOLLOWED = {"out": None, "initial": 0.5, "where": MASK, "mean": 0.5}
"""No rule takes these. Each is tried once, and `out` with an array that fits."""

_REDUCED = {"axis": [0, (0, -1), ()]}
_JOINED = {"arrays": [[MATRIX, MATRIX], [SIGNS, np.arange(12).reshape(3, 4)]], "axis": [1, None]}

_OWN = {
    "sum mean prod max min amax amin": _REDUCED,
    "any all": _REDUCED | {"a": [MATRIX, SIGNS]},
    "argmax argmin": {"a": [MATRIX, SIGNS]},
    "var std": {"axis": [0, (0, -1)], "ddof": [1], "correction": [0.5]},
    "norm": {"ord": [0, 1, 2, 3, math.inf, -math.inf, "fro"], "axis": [0, (0, 1)]},
    "vector_norm": {"ord": [0, 1, 3, math.inf], "axis": [0, (0, 1)]},
    "count_nonzero": {"a": [SIGNS, COUNTS], "axis": [0, (0, -1)]},
    "sort argsort": {"axis": [0, None], "order": [None], "descending": [True]}
    | {"kind": ["stable"], "stable": [True]},
    "searchsorted": {
        "a": [RISING, np.arange(4)],
        "v": [COUNTS, MATRIX],
        "side": ["right"],
        "sorter": [np.arange(4)],
    },
    "convolve correlate": {
        "a": [ROW, floats(5)],
        "v": [floats(2), floats(3), ROW, floats(6), np.arange(7.0)],
        "mode": ["full", "same", "valid"],
    },
    "tensordot": {"a": [CUBE], "b": [MATRIX], "axes": [0, (1, 0), ([2, 1], [-1, 0])]},
    "einsum": {
        "operands": [
            ["ij -> j", MATRIX],
            ["...ij,kj", CUBE, MATRIX],
            ["ij,j,bij->b", MATRIX, np.arange(4), CUBE],
        ],
        "optimize": [True],
    },
    "pad": {"pad_width": [2, ((0, 1), (2, 0))], "mode": ["edge", "reflect", "wrap", "mean"]},
    "sliding_window_view": {"window_shape": [2, (2, 3)], "writeable": [True]},
    "dot": {"a": [MATRIX, ROW, CUBE], "b": [ROW, floats(4, 2), np.ones(4)]},
    "outer": {"a": [MATRIX], "b": [ROW, np.arange(2)]},
    "clip": {"a_min": [-0.5, ROW, None], "a_max": [0.25], "min": [-0.5], "max": [ROW]},
    "where": {"condition": [MASK, SIGNS], "x": [MATRIX, 2], "y": [ROW, 0.5]},
    "reshape": {"shape": [(2, -1)], "newshape": [(2, -1)], "order": ["F", "A"], "copy": [True]},
    "transpose": {"a": [CUBE], "axes": [(1, -1, 0)]},
    "swapaxes": {"a": [CUBE], "axis1": [0], "axis2": [1, -1]},
    "moveaxis": {"a": [CUBE], "source": [0, (0, 1)], "destination": [-1, (2, 0)]},
    "squeeze": {"a": [floats(1, 3, 1)]},
    "broadcast_to": {"shape": [(2, 3, 4)]},
    "concatenate stack": _JOINED,
    "split array_split": {"indices_or_sections": [2, (1, 2)], "axis": [1]},
    "roll": {"shift": [1, (1, -1)], "axis": [0, (0, 1)]},
    "tile": {"reps": [2, (2, 1, 2)]},
    "repeat": {"repeats": [2, (1, 0, 2)]},
    "take": {"indices": [np.array([2, -1]), np.array([[14, -7]])], "mode": ["wrap", "clip"]},
    "take_along_axis": {"indices": [np.array([[2], [0], [1]])], "axis": [0, -1]},
    "diagonal": {"a": [CUBE], "offset": [1], "axis1": [2], "axis2": [0, 2]},
}
OWN = {name: samples for names, samples in _OWN.items() for name in names.split()}

REFUSED = {
    **{name: {"order"} for name in ("ravel", "reshape")},
    **{name: {"descending"} for name in ("sort", "argsort")},
    "norm": {"ord"},
    "pad": {"mode"},
    "sliding_window_view": {"writeable"},
}
"""The other arguments of which some sample is refused by name."""

OPERANDS = {
    "log log2 log10 log1p sqrt reciprocal power": POSITIVE,
    "tan": floats(3, 4, within=(-1, 1)),
    "arcsin arccos arctanh": floats(3, 4, within=(-0.9, 0.9)),
    "arccosh": floats(3, 4, within=(1.1, 3)),
    "bitwise_and bitwise_or bitwise_xor invert": SIGNS,
    "left_shift right_shift": COUNTS,
}
"""Of ufuncs: the first, if it is not just a matrix."""
