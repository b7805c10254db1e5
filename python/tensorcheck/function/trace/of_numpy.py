"""Traces a NumPy formula, with arrays that note each ufunc and function that takes them."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cache, partial
from typing import Any

import numpy as np

from tensorcheck.function.dtypes import FLOATS, Array
from tensorcheck.function.trace import moves
from tensorcheck.function.trace.graph import Formula, Graph, Untraceable, Value, results_of
from tensorcheck.function.trace.memory import Alias, Strides
from tensorcheck.function.trace.numpy_rules import FUNCTIONS, UFUNCS, function_named
from tensorcheck.function.trace.rules import Unfollowed, naming
from tensorcheck.function.trace.source import current_line
from tensorcheck_adapters.ops import DTYPES

_ONLY_OF_THE_SHAPE = ("zeros_like", "ones_like", "full_like", "shape", "ndim", "size")
_WRITTEN_IN_C: dict[str, Callable[..., None]] = {
    "concatenate": lambda arrays, axis=0, out=None, *, dtype=None, casting="same_kind": None,
    "where": lambda condition, x=None, y=None: None,
    "dot": lambda a, b, out=None: None,
}
"""The signatures that older versions of NumPy do not tell."""


@cache
def signature_of(function: Any) -> inspect.Signature:
    return inspect.signature(_WRITTEN_IN_C.get(function.__name__, function))


class _Traced(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, array: Any, value: Value, viewed: "_Traced | None" = None) -> None:
        """`array` is NumPy's own result, which may be a view of `viewed`, or a scalar."""
        self.array = array
        self.graph = value.graph
        if array.dtype.name not in DTYPES:
            raise Unfollowed(f"a result of {array.dtype.name}")
        value = value.to(array.dtype.name).shaped(array.shape)
        strides = Strides(0, array.shape, tuple(n // array.itemsize for n in array.strides))
        if viewed is not None and np.may_share_memory(array, viewed.array):
            distance = (array.ctypes.data - viewed.array.ctypes.data) // array.itemsize
            offset = viewed.alias.strides.offset + distance
            self.alias: Alias = viewed.alias.view(strides._replace(offset=offset), value)
        else:
            self.alias = Alias.owner(strides, value)
        self.graph.spend([array.shape])

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **keys: Any) -> Any:
        name, (target, *_) = ufunc.__name__, keys.pop("out", [None])
        if method != "__call__" or name not in UFUNCS:
            raise Untraceable(name if method == "__call__" else f"{name}.{method}")
        with self._calling(name):
            out = ufunc(*_arrays(args))
            new = _Traced(out, UFUNCS[name].follow(out, _values(args), keys, {}))
            if target is None or (isinstance(target, _Traced) and np.isscalar(target.array)):
                return new  # `+=` on a scalar makes another.
            if not isinstance(target, _Traced):
                raise Unfollowed("out, an array that came from no argument")
        target[...] = new
        return target

    def __array_function__(self, function: Any, _: Any, args: Any, keys: Any) -> Any:
        name = function.__name__
        if name in _ONLY_OF_THE_SHAPE:
            return function(*_arrays(args[:1]), *args[1:], **keys)
        if name not in FUNCTIONS or function is not function_named(name):
            raise Untraceable(name)
        signature = signature_of(function)
        given = signature.bind(*args, **keys).arguments
        given |= given.pop("kwargs", {})
        defaults = {each.name: each.default for each in signature.parameters.values()}
        with self._calling(name):
            out = function(*_arrays(args), **{key: _arrays(x) for key, x in keys.items()})
            arguments = {key: _values(x) for key, x in given.items()}
            values = FUNCTIONS[name].follow_named(out, arguments, defaults)
            first = args[-1] if name == "einsum" else next(iter(given.values()))
            viewed = first if isinstance(first, _Traced) else None
            if isinstance(out, list | tuple):
                return [_Traced(*pair, viewed) for pair in zip(out, values, strict=True)]
            return _Traced(out, values, viewed)

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise Untraceable("asarray, or another call that reads the values of an array")

    __bool__ = __float__ = __int__ = __array__

    def __getitem__(self, key: Any) -> Any:
        with self._calling("indexing"):
            out = self.array[key]
            value = moves.rearranged([self.alias.read()], out.dtype.name, lambda x: x[key])
            return _Traced(out, value, self)

    def __setitem__(self, key: Any, source: Any) -> None:
        def move(old: Array, new: Array) -> Array:
            old[key] = new
            return old

        with self._calling("a write"):
            dtype = self.array.dtype.name
            sources = [self.alias.read(), self.graph.tensor(_values(source), dtype)]
            self.array[key] = _arrays(source)
            self.alias.write(moves.rearranged(sources, dtype, move))
            self.graph.spend([self.array.shape])

    def __len__(self) -> int:
        return len(self.array)

    def __getattr__(self, name: str) -> Any:
        if name in ("shape", "ndim", "size", "dtype"):
            return getattr(self.array, name)
        if name == "real":
            return self
        if name in ("T", "mT"):
            return self.transpose() if name == "T" else self.swapaxes(-1, -2)
        if name in FUNCTIONS and hasattr(np.ndarray, name):
            return partial(getattr(np, name), self)
        if name.startswith("_"):
            raise AttributeError(name)
        raise Untraceable(name)

    # These methods do not take their arguments as the functions do.

    def reshape(self, *shape: Any, **keys: Any) -> Any:
        return np.reshape(self, shape[0] if len(shape) == 1 else shape, **keys)

    def transpose(self, *axes: Any) -> Any:
        return np.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def flatten(self, order: Any = "C") -> Any:
        return np.ravel(self, order).copy()

    def copy(self, order: Any = "C") -> Any:
        return np.copy(self, order)

    def sort(self, axis: int = -1, *args: Any, **keys: Any) -> None:
        self[...] = np.sort(self, axis, *args, **keys)

    def clip(self, min: Any = None, max: Any = None, *args: Any, **keys: Any) -> Any:
        return np.clip(self, min, max, *args, **keys)

    def astype(self, *args: Any, **keys: Any) -> Any:
        """Every argument shows in the result: in its dtype, or in whether it is a copy."""
        with self._calling("astype"):
            return _Traced(self.array.astype(*args, **keys), self.alias.read(), self)

    def _calling(self, name: str) -> AbstractContextManager[None]:
        self.graph.source = current_line()
        return naming(name)


def _replaced(part: Callable[[_Traced], Any], x: Any) -> Any:
    if isinstance(x, list | tuple):
        return (list if isinstance(x, list) else tuple)(_replaced(part, each) for each in x)
    return part(x) if isinstance(x, _Traced) else x


_arrays = partial(_replaced, lambda x: x.array)
_values = partial(_replaced, lambda x: x.alias.read())


def trace(
    like: Callable[..., Any], arguments: Sequence[tuple[str, str, Array]], graph: Graph, _: str
) -> Formula:
    arrays = {
        name: _Traced(values.astype(dtype, "C"), graph.argument(name, dtype, values.shape))
        if dtype in FLOATS
        else values.astype(dtype)
        for name, dtype, values in arguments
    }
    results, is_tuple = results_of(like(*arrays.values()))
    for each in results:
        if not isinstance(each, _Traced):
            raise TypeError(f"it returns {type(each).__name__}, and nothing of its arguments")
    graph.formula.gave_nan = any(np.isnan(each.array).any() for each in results)
    aliases = {name: x.alias for name, x in arrays.items() if isinstance(x, _Traced)}
    written = {name: x.read() for name, x in aliases.items() if x.storage.written}
    return graph.finish(_values(results), is_tuple, written)
