"""How a tensor lies in memory: as a view of a dense base, whose other elements are fillers."""

from typing import NamedTuple

import numpy as np

from tensorcheck.function.dtypes import Array

CONTIGUOUS = "contiguous"
CHANNELS_LAST = "channels_last"
RANKS_WITH_CHANNELS = (4, 5)
_OF_TORCH = (CONTIGUOUS, "transposed", "strided", "padded", "offset", "stretched", CHANNELS_LAST)
LAYOUTS = {"torch": _OF_TORCH, "numpy": (*_OF_TORCH, "reversed"), "jax": (CONTIGUOUS,)}

# Unlike any value near it, and exact in every float dtype.
FILLER = 96.0


class Layout(NamedTuple):
    name: str = CONTIGUOUS
    axis: int = 0
    """Modulo the rank. A stretched layout has one more choice, for every axis."""

    def shown(self, values: Array) -> Array:
        """What a tensor of this layout can hold of them."""
        if self.name != "stretched":
            return values
        return np.broadcast_to(self._unexpanded(values), values.shape)

    def arranged(self, values: Array, library: str) -> tuple[Array, str]:
        """The base, and the expression that makes the tensor of it, with `{}` for the base."""
        if self.name == CONTIGUOUS or values.size == 0 or values.ndim == 0:
            return values, "{}"
        if self.name == CHANNELS_LAST:
            if values.ndim not in RANKS_WITH_CHANNELS:
                return values, "{}"
            return np.moveaxis(values, 1, -1), f"{library_alias(library)}.moveaxis({{}}, -1, 1)"
        shape, axis = values.shape, self.axis % values.ndim
        before = ":, " * axis
        if self.name == "transposed":
            other = (axis + 1) % values.ndim
            return values.swapaxes(axis, other), f"{{}}.swapaxes({axis}, {other})"
        if self.name == "reversed":
            return np.flip(values, axis), f"{{}}[{before}::-1]"
        if self.name == "stretched":
            return self._unexpanded(values), f"{library_alias(library)}.broadcast_to({{}}, {shape})"
        if self.name == "offset":
            return _among(values.ravel(), 0, 2, slice(1, -1)), f"{{}}[1:-1].reshape({shape})"
        if self.name == "padded":
            return _among(values, axis, 3, slice(-3)), f"{{}}[{before}:{shape[axis]}]"
        return _among(values, axis, shape[axis], slice(None, None, 2)), f"{{}}[{before}::2]"

    def _unexpanded(self, values: Array) -> Array:
        axis = self.axis % (values.ndim + 1)
        key = tuple(slice(1 if axis in (k, values.ndim) else None) for k in range(values.ndim))
        return np.asarray(values[key])


def library_alias(library: str) -> str:
    return {"torch": "torch", "numpy": "np", "jax": "jnp"}[library]


def _among(values: Array, axis: int, fillers: int, place: slice) -> Array:
    shape = [extent + fillers * (k == axis) for k, extent in enumerate(values.shape)]
    base = np.full(shape, FILLER if values.dtype.kind == "f" else 0, values.dtype)
    base[(*[slice(None)] * axis, place)] = values
    return base
