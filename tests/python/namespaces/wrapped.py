"""A right namespace: the standard's names for NumPy's functions, in NumPy 1.x too."""

import numpy as np
from numpy import *  # noqa: F403

bool = np.bool_
abs, max, min, pow, permute_dims = np.absolute, np.amax, np.amin, np.power, np.transpose


def astype(x, dtype):
    return x.astype(dtype)
