"""A right namespace that only adds and reshapes, by copies. A test gives its array more methods."""

import numpy as np
from numpy import float64, int64  # noqa: F401


class Array:
    def __init__(self, data):
        self.data = np.array(data)
        self.shape, self.dtype = self.data.shape, self.data.dtype


def plain(x):
    if isinstance(x, tuple):
        return tuple(map(plain, x))
    if isinstance(x, np.ndarray):
        raise TypeError("it is not one of ours")
    return x.data if isinstance(x, Array) else x


def asarray(x, dtype=None):
    return Array(np.asarray(x, dtype))


def add(a, b):
    return Array(np.add(plain(a), plain(b)))


def reshape(x, shape):
    return Array(plain(x).reshape(shape))


def tolist(x):
    return x.data.tolist()


def get_item(x, key):
    return Array(x.data[plain(key)])


def set_item(x, key, values):
    x.data[plain(key)] = plain(values)


def add_in_place(x, values):
    x.data += plain(values)
    return x


def refuse(*_, **__):
    raise RuntimeError("it does not convert by itself")
