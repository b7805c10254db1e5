"""Conversions to and from a namespace. They call no function under test but asarray."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from tensorcheck_adapters.library import Contents

# A helper runs in the scope of its library's header, which defines these.
xp: Any = None
name_of = str


def host(values: list[Any], shape: tuple[int, ...], dtype: str) -> Any:
    return np.array(values, dtype).reshape(shape)


def read(x: Any) -> Contents:
    if isinstance(x, (np.ndarray, np.generic)):
        return name_of(x.dtype), x.shape, np.asarray(x).ravel().tolist()
    if not hasattr(x, "shape") or not hasattr(x, "dtype"):
        raise TypeError(f"the result is of type {type(x).__name__}, and not an array")
    dtype = dtype_name(x.dtype)
    number: type = float if "float" in dtype else int
    return dtype, x.shape, [number(element) for element in elements(x)]


def plain_read() -> Callable[[Any], Contents]:
    """A `read` of one line, for the reproducers of a namespace whose arrays NumPy can take."""

    def read(x: Any) -> Contents:
        return str(x.dtype).split(".")[-1], x.shape, np.asarray(x).ravel().tolist()

    return read


def dtype_name(dtype: Any) -> str:
    names = ["bool", "bool_", "uint8", "int8", "int16", "int32", "int64"]
    for name in [*names, "float16", "bfloat16", "float32", "float64"]:
        if hasattr(xp, name) and dtype == getattr(xp, name):
            return name.rstrip("_")
    return str(dtype).rpartition(".")[2]


def elements(x: Any) -> Any:
    """By the first way that works: DLPack lacks some dtypes, and a sparse array refuses NumPy."""
    if hasattr(x, "compute"):  # A lazy array, such as dask's, may refuse its step only now.
        x = x.compute()
    ways: dict[str, Any] = {
        "tolist": lambda: np.array(x.tolist(), object).ravel(),
        "__dlpack__": lambda: np.from_dlpack(x).ravel(),
        "__array__": lambda: np.asarray(x).ravel(),
        "todense": lambda: np.asarray(x.todense()).ravel(),
        "__getitem__": lambda: [x[at] for at in itertools.product(*map(range, x.shape))],
    }
    errors = []
    for name, way in ways.items():
        try:
            if hasattr(x, name):
                return way()
        except Exception as error:
            errors.append(f"{name}: {error!r}")
    raise TypeError("; ".join(errors) or f"the array has none of {', '.join(ways)}")
