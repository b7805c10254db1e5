"""A right namespace with its own immutable array and dtypes, which takes nothing but lists."""

import numpy as np

float32, float64 = object(), object()
_DTYPES = {float32: np.float32, float64: np.float64}


class Array:
    def __init__(self, data):
        self._data = np.array(data)
        self.shape = self._data.shape
        self.dtype = next(own for own, theirs in _DTYPES.items() if self._data.dtype == theirs)

    def __getitem__(self, at):
        return Array(self._data[at])

    def __float__(self):
        return float(self._data)


def asarray(nested, dtype):
    if not isinstance(nested, list | float):
        raise TypeError("asarray takes nested lists")
    return Array(np.array(nested, _DTYPES[dtype]))


def add(a, b):
    dtype = np.promote_types(a._data.dtype, b._data.dtype)
    return Array(np.add(a._data.astype(dtype), b._data.astype(dtype)))


def sum(x, axis=None, keepdims=False):
    return Array(np.sum(x._data, axis, keepdims=keepdims))


def matmul(a, b):
    raise NotImplementedError
