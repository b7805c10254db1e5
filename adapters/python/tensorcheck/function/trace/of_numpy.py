"""Traces a NumPy formula, with arrays that note each ufunc and function that takes them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from tensorcheck.function.dtypes import FLOATS, Array
from tensorcheck.function.trace import functions
from tensorcheck.function.trace.graph import Formula, Graph, Untraceable, Value, results_of, words

_RENAMED = {
    "absolute": "abs",
    "fabs": "abs",
    "power": "pow",
    "rint": "round",
    "expit": "sigmoid",
    "true_divide": "divide",
}
_OF_MASKS = {"bitwise_and": "logical_and", "bitwise_or": "logical_or", "invert": "logical_not"}
_REARRANGEMENTS = words(
    "reshape transpose swapaxes moveaxis matrix_transpose expand_dims squeeze ravel broadcast_to "
    "concatenate stack split array_split flip roll tile repeat take take_along_axis tril triu "
    "diagonal copy"
)
_ONLY_OF_THE_SHAPE = ("zeros_like", "ones_like", "full_like", "shape", "ndim", "size")


def _reduce(op: str, out: Any, x: Value, axis: Any = None, **keys: Any) -> Value | None:
    spread = {"correction": keys.pop("ddof", keys.pop("correction", 0))}
    if keys.keys() - {"keepdims", "dtype"}:
        return None
    x = x.to(out.dtype.name) if out.dtype.kind == "f" or op == "sum" else x
    more = spread if op in ("var", "std") else {}
    return functions.reduced(x, op, axis, keys.get("keepdims", False), **more)


def _scan(op: str, out: Any, x: Value, axis: int | None = None) -> Value:
    return x.to(out.dtype.name).reshape(out.shape).op(op, axis=axis or 0)


def _norm(_: Any, x: Value, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    of_vectors = ord is None or isinstance(axis, int) or len(x.shape) == 1
    return functions.norm(x, ord or 2, axis, keepdims) if of_vectors and ord != 0 else None


def _matmul(out: Any, a: Value, b: Value) -> Value:
    return a.graph.matmul(a.to(out.dtype.name), b.to(out.dtype.name), out.size)


_RULES: dict[str, Callable[..., Value | None]] = {
    **{op: partial(_reduce, op) for op in words("sum mean prod max min var std any all")},
    **{op: partial(_reduce, op) for op in ("argmax", "argmin")},
    **{f"a{op}": partial(_reduce, op) for op in ("max", "min")},
    "cumsum": partial(_scan, "cumulative_sum"),
    "cumprod": partial(_scan, "cumulative_prod"),
    "norm": _norm,
    "matmul": _matmul,
    "dot": lambda out, a, b: _matmul(out, a, b) if len(b.shape) in (1, 2) else None,
    "outer": lambda out, a, b: a.reshape([len(out), 1]) * b.reshape([out.shape[1]]),
    "clip": lambda out, x, low, high: functions.clip(x.to(out.dtype.name), low, high),
    "where": lambda out, *args: functions.where(args[0].graph, out.dtype.name, *args),
}


class _Traced(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, array: Any, value: Value) -> None:
        self.array = np.asarray(array)
        self.value = value.to(self.array.dtype.name).shaped(self.array.shape)
        self.has_views = False
        value.graph.spend([self.array.shape])

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **keys: Any) -> Any:
        (target,) = keys.pop("out", [None])
        name = _RENAMED.get(ufunc.__name__, ufunc.__name__)
        if method != "__call__" or keys:
            raise Untraceable(f"{name}.{method}" if not keys else f"{name} with {', '.join(keys)}")
        out = ufunc(*_arrays(args))
        name = _OF_MASKS.get(name, name) if out.dtype == bool else name
        if name in functions.NAMES:
            operands = map(self._operand, args)
            value = functions.elementwise(self.value.graph, name, out.dtype.name, *operands)
        else:
            value = self._by_rule(name, out, args, {})
        return _Traced(out, value) if target is None else _overwrite(target, _Traced(out, value))

    def __array_function__(self, function: Any, _: Any, args: Any, keys: Any) -> Any:
        name = function.__name__
        if name in _REARRANGEMENTS:
            return self._rearranged(name, args[0], lambda x: function(x, *args[1:], **keys))
        out = function(*_arrays(args), **dict(zip(keys, _arrays([*keys.values()]), strict=True)))
        return (
            out
            if name in _ONLY_OF_THE_SHAPE
            else _Traced(out, self._by_rule(name, out, args, keys))
        )

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise Untraceable("asarray, or another call that reads the values of an array")

    __bool__ = __float__ = __int__ = __array__

    def __getitem__(self, key: Any) -> Any:
        return self._rearranged("indexing", self, lambda x: x[key])

    def __setitem__(self, key: Any, source: Any) -> None:
        def written(arrays: list[Array]) -> Array:
            arrays[0] = arrays[0].copy()
            arrays[0][key] = arrays[1]
            return arrays[0]

        source = source if isinstance(source, _Traced) else np.asarray(source, self.array.dtype)
        _overwrite(self, self._rearranged("a write", [self, source], written))

    def __len__(self) -> int:
        return len(self.array)

    def __getattr__(self, name: str) -> Any:
        if name in ("shape", "ndim", "size", "dtype"):
            return getattr(self.array, name)
        if name in ("T", "mT"):
            return self._rearranged(name, self, lambda x: getattr(x, name))
        if name in _REARRANGEMENTS or name == "flatten":
            return lambda *a, **k: self._rearranged(name, self, lambda x: getattr(x, name)(*a, **k))
        if name == "astype":
            return lambda dtype, **_: _Traced(self.array.astype(dtype), self.value.op("copy"))
        if name in _RULES:
            return partial(getattr(np, name), self)
        if name.startswith("_"):
            raise AttributeError(name)
        raise Untraceable(name)

    def _operand(self, arg: Any) -> Any:
        if isinstance(arg, _Traced):
            return arg.value
        return self.value.graph.constant(arg, arg.dtype.name) if type(arg) is np.ndarray else arg

    def _by_rule(self, name: str, out: Any, args: Any, keys: Any) -> Value:
        try:
            value = _RULES[name](out, *map(self._operand, args), **keys) if name in _RULES else None
        except TypeError:
            raise Untraceable(f"{name} with these arguments") from None
        if value is None:
            raise Untraceable(name)
        return value

    def _rearranged(self, name: str, given: Any, move: Callable[[Any], Any]) -> Any:
        is_list = isinstance(given, list | tuple)
        sources = list(given) if is_list else [given]
        if not any(isinstance(each, _Traced) for each in sources):
            raise Untraceable(f"{name} with indices that depend on floats")
        out = move(_arrays(sources) if is_list else given.array)
        values = self.value.graph.rearranged(
            list(map(self._operand, sources)), lambda places: move(places if is_list else places[0])
        )
        results = list(map(_Traced, results_of(out)[0], results_of(values)[0]))
        if not is_list and any(np.may_share_memory(x.array, given.array) for x in results):
            for each in (given, *results):
                each.has_views = True
        return results if isinstance(out, list | tuple) else results[0]


def _overwrite(target: Any, new: _Traced) -> Any:
    if not isinstance(target, _Traced) or target.has_views:
        raise Untraceable("a write to an array that has views, or that came from no argument")
    target.array = np.broadcast_to(new.array, target.array.shape).astype(target.array.dtype)
    target.value.graph.assign(target.value, new.value)
    return target


def _arrays(args: Any) -> Any:
    return [
        _arrays(x) if isinstance(x, list) else x.array if isinstance(x, _Traced) else x
        for x in args
    ]


def trace(
    like: Callable[..., Any], arguments: Sequence[tuple[str, str, Array]], graph: Graph, _: str
) -> Formula:
    arrays = [
        _Traced(values.astype(dtype), graph.argument(name, dtype, values.shape))
        if dtype in FLOATS
        else values.astype(dtype)
        for name, dtype, values in arguments
    ]
    results, is_tuple = results_of(like(*arrays))
    for each in results:
        if not isinstance(each, _Traced):
            raise TypeError(f"it returns {type(each).__name__}, and nothing of its arguments")
    graph.formula.gave_nan = any(np.isnan(each.array).any() for each in results)
    return graph.finish([each.value for each in results], is_tuple)
