"""Conversions to and from a namespace. They call no function under test but asarray."""

import itertools
from typing import Any

import numpy as np

from tensorcheck_adapters.library import Contents

# A helper runs in the scope of its library's header, which defines these.
xp: Any = None
name_of = str


def host(values: list[Any], shape: tuple[int, ...], dtype: str) -> Any:
    return np.array(values, "float32" if dtype == "bfloat16" else dtype).reshape(shape)


def read(x: Any) -> Contents:
    if isinstance(x, (np.ndarray, np.generic)):
        return name_of(x.dtype), x.shape, np.asarray(x).ravel().tolist()
    if not hasattr(x, "shape") or not hasattr(x, "dtype"):
        raise TypeError(f"the result is of type {type(x).__name__}, and not an array")
    dtype = dtype_name(x.dtype)
    number: type = float if "float" in dtype else int
    return dtype, x.shape, [number(element) for element in elements(x)]


def dtype_name(dtype: Any) -> str:
    names = ["bool", "bool_", "uint8", "int8", "int16", "int32", "int64"]
    for name in [*names, "float16", "bfloat16", "float32", "float64"]:
        if hasattr(xp, name) and dtype == getattr(xp, name):
            return name.rstrip("_")
    return str(dtype).rpartition(".")[2]


def elements(x: Any) -> Any:
    if hasattr(x, "tolist"):
        return np.array(x.tolist(), object).ravel()
    if hasattr(x, "__dlpack__"):
        try:
            return np.from_dlpack(x).ravel()
        except (BufferError, RuntimeError, TypeError):
            pass  # DLPack does not carry every dtype and layout.
    if hasattr(x, "__array__"):
        return np.asarray(x).ravel()
    return [x[at] for at in itertools.product(*map(range, x.shape))]
