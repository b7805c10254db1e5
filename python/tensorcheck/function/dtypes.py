"""The float dtypes by name. Their values are held in float64, since NumPy has no bfloat16."""

from typing import Any, NamedTuple

import numpy as np

Array = np.ndarray[Any, Any]


class Format(NamedTuple):
    roundoff: float
    highest: float


FLOATS = {
    "float64": Format(2.0**-53, float(np.finfo(np.float64).max)),
    "float32": Format(2.0**-24, float(np.finfo(np.float32).max)),
    "float16": Format(2.0**-11, 65504.0),
    "bfloat16": Format(2.0**-8, (2 - 2.0**-7) * 2.0**127),
}
HALVES = ("float16", "bfloat16")


def name_of(dtype: Any) -> str:
    """Of a name, or a dtype of any of the libraries."""
    return str(getattr(dtype, "__name__", dtype)).removeprefix("torch.")


def coarser(first: str, second: str) -> str:
    return max(first, second, key=lambda name: FLOATS[name].roundoff)


def rounded(values: Array, dtype: str) -> Array:
    if dtype == "bfloat16":
        fraction, exponent = np.frexp(values)
        return np.asarray(np.ldexp(np.rint(fraction * 256) / 256, exponent))
    with np.errstate(over="ignore", under="ignore"):
        return np.asarray(values).astype(dtype).astype(np.float64)
