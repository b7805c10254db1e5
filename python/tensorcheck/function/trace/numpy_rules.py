"""NumPy's ufuncs and functions as our steps. The options have the names of its signatures."""

import math
from functools import partial
from typing import Any

import numpy as np

from tensorcheck.function.dtypes import Array
from tensorcheck.function.trace import functions, moves, sorting, windows
from tensorcheck.function.trace.graph import Graph, Value, words
from tensorcheck.function.trace.rules import Rule, Unfollowed, rules

_RENAMED = {
    "absolute": "abs",
    "fabs": "abs",
    "power": "pow",
    "rint": "round",
    "expit": "sigmoid",
    "true_divide": "divide",
    "invert": "bitwise_invert",
    "left_shift": "bitwise_left_shift",
    "right_shift": "bitwise_right_shift",
    **{f"arc{name}": f"a{name}" for name in words("sin cos tan sinh cosh tanh tan2")},
}
_PADS_BY_MOVES = ("constant", "edge", "reflect", "symmetric", "wrap")


def function_named(name: str) -> Any:
    """None if this version of NumPy has none."""
    modules = (np, np.linalg, np.lib.stride_tricks)
    return next((getattr(each, name) for each in modules if hasattr(each, name)), None)


def _graph(*args: Any) -> Graph:
    return next(arg.graph for arg in args if isinstance(arg, Value))


def _tensor(graph: Graph, x: Any) -> Value:
    """It is a value already, or what NumPy makes an array of."""
    return x if isinstance(x, Value) else graph.constant(x, np.array(x).dtype.name)


def _tensors(*args: Any) -> list[Value]:
    return [_tensor(_graph(*args), x) for x in args]


def _operands(*args: Any) -> list[Any]:
    """A number stays one."""
    return [x if np.isscalar(x) or x is None else _tensor(_graph(*args), x) for x in args]


def _elementwise(name: str, out: Any, /, *args: Any) -> Value:
    return functions.elementwise(_graph(*args), name, out.dtype.name, *_operands(*args))


def _reduce(op: str, out: Any, x: Value, /, axis: Any = None, keepdims: bool = False) -> Value:
    return functions.reduced(x.to(out.dtype.name), op, axis, keepdims)


def _position(op: str, _: Any, x: Value, /, axis: Any = None, keepdims: bool = False) -> Value:
    return functions.reduced(x, op, axis, keepdims)


def _spread(
    op: str,
    out: Any,
    x: Value,
    /,
    axis: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    correction: float = 0,
) -> Value:
    if out.dtype.kind != "f":
        raise Unfollowed.of("dtype", out.dtype.name)
    return functions.reduced(x.to(out.dtype.name), op, axis, keepdims, correction=ddof + correction)


def _scan(op: str, out: Any, x: Value, /, axis: int | None = None) -> Value:
    return x.to(out.dtype.name).reshape(out.shape).op(op, axis=axis or 0)


def _norm(out: Any, x: Value, /, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    of_vectors = (len(x.shape) if axis is None else np.size(axis)) == 1
    if ord not in (None, "fro") and not of_vectors:
        raise Unfollowed(f"ord={ord!r} of a matrix")
    return functions.norm(x.to(out.dtype.name), 2 if ord in (None, "fro") else ord, axis, keepdims)


def _vector_norm(
    out: Any, x: Value, /, ord: float = 2, axis: Any = None, keepdims: bool = False
) -> Value:
    return functions.norm(x.to(out.dtype.name), ord, axis, keepdims)


def _sort(
    op: str,
    out: Any,
    x: Value,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    stable: bool | None = None,
) -> Value:
    is_stable = bool(stable) or kind in ("stable", "mergesort")
    return sorting.ordered(op, x.reshape(out.shape), axis or 0, False, is_stable)


def _searchsorted(_: Any, a: Any, v: Any, /, side: str = "left", sorter: Any = None) -> Value:
    graph = _graph(a, v, sorter)
    order = None if sorter is None else _tensor(graph, sorter)
    return sorting.insertion_places(_tensor(graph, a), _tensor(graph, v), side, order)


def _take_along_axis(out: Any, x: Any, indices: Any, /, axis: int | None = -1) -> Any:
    if not isinstance(indices, Value):
        return _moved("take_along_axis", out, x, indices=indices, axis=axis)
    x = _tensor(indices.graph, x)
    x, axis = (x.flatten(), 0) if axis is None else (x, axis)
    shape = list(out.shape)
    shape[axis] = x.shape[axis]
    from_the_front = indices.op("less", 0).op("where", indices + x.shape[axis], indices)
    return x.broadcast_to(shape).op(
        "take_along_axis", from_the_front.broadcast_to(out.shape), axis=axis
    )


def _correlate(flips: bool, out: Any, a: Any, v: Any, /) -> Value:
    """Each mode gives a middle part of the full result."""
    x, taps = (each.reshape([1, 1, each.size]) for each in _factors(out, a, v))
    cut, odd = divmod(x.size + taps.size - 1 - out.size, 2)
    start = odd if taps.size > x.size and not flips else 0  # NumPy swaps the two, and mirrors.
    taps = taps.op("flip", axes=[2]).shaped(taps.shape) if flips else taps
    y = windows.convolved(x, taps, None, out.size, padding=taps.size - 1 - cut)
    return y.op("index", at=[0, 0, [start, start + out.size, None]])


def _factors(out: Any, *args: Any) -> list[Value]:
    return [each.to(out.dtype.name) for each in _tensors(*args)]


def _tensordot(out: Any, a: Any, b: Any, /, axes: Any = 2) -> Value:
    left, right = _factors(out, a, b)
    pair = (range(-axes, 0), range(axes)) if isinstance(axes, int | np.integer) else axes
    own, other = (np.ravel(each).tolist() for each in pair)
    terms = out.size * math.prod(left.shape[k] for k in own)
    return left.graph.product("tensordot", terms, left, right, left_axes=own, right_axes=other)


def _vecdot(out: Any, a: Any, b: Any, /) -> Value:
    left, right = _factors(out, a, b)
    return left.graph.product("vecdot", out.size * left.shape[-1], left, right, axis=-1)


def _einsum(out: Any, operands: Any, /) -> Value:
    equation, *others = operands
    if not isinstance(equation, str):
        raise Unfollowed("lists for subscripts")
    first, *rest = factors = _factors(out, *others)
    equation = equation.replace(" ", "")
    if not rest:
        return first.op("einsum", equation=equation)
    extents: dict[str, int] = {}
    for term, x in zip(equation.partition("->")[0].split(","), factors, strict=True):
        front, _, back = term.partition("...")
        unnamed = range(len(x.shape) - len(front + back))
        for label, extent in zip([*front, *map(str, unnamed[::-1]), *back], x.shape, strict=True):
            extents[label] = max(extent, extents.get(label, 0))
    terms = math.prod(extents.values())
    first.graph.formula.work += terms * (len(rest) > 1)  # Only the last product is a matmul.
    return first.graph.product("einsum", terms, first, *rest, equation=equation)


def _pad(
    _: Any, x: Value, /, pad_width: Any, mode: Any = "constant", constant_values: Any = 0
) -> Any:
    if mode not in _PADS_BY_MOVES:
        raise Unfollowed.of("mode", mode)
    if not np.isscalar(constant_values):
        raise Unfollowed.of("constant_values", constant_values)

    def move(fill: Array, places: Array) -> Any:
        keys = {"constant_values": fill} if mode == "constant" else {}
        return np.pad(places, pad_width, mode, **keys)

    return moves.rearranged([x.graph.constant(constant_values, x.dtype), x], x.dtype, move)


def _matmul(out: Any, a: Any, b: Any, /) -> Value:
    left, right = _factors(out, a, b)
    return left.graph.matmul(left, right, out.size)


def _dot(out: Any, a: Any, b: Any, /) -> Value:
    left, right = _tensors(a, b)
    if not left.shape or len(right.shape) not in (1, 2):
        raise Unfollowed(f"operands of {len(left.shape)} and {len(right.shape)} axes")
    return _matmul(out, left, right)


def _outer(out: Any, a: Any, b: Any, /) -> Value:
    left, right = _factors(out, a, b)
    return left.reshape([left.size, 1]) * right.flatten()


def _clip(
    out: Any, x: Any, /, a_min: Any = None, a_max: Any = None, min: Any = None, max: Any = None
) -> Value:
    limits = (min if a_min is None else a_min, max if a_max is None else a_max)
    x, low, high = _operands(x, *limits)
    return functions.clip(_graph(x, low, high).tensor(x, out.dtype.name), low, high)


def _where(out: Any, condition: Any, /, x: Any = None, y: Any = None) -> Value:
    if x is None:
        raise Unfollowed("a condition alone")
    graph = _graph(condition, x, y)
    return functions.where(graph, out.dtype.name, graph.tensor(condition, "bool"), x, y)


def _moved(call: str, out: Any, x: Any, /, **options: Any) -> Any:
    """The one operand is an array, or a list of them."""
    for name, value in options.items():
        if isinstance(value, Value):
            raise Unfollowed(f"{name} computed from floats")
    if options.get("order", "C") not in ("C", "F", "c", "f", None):  # It follows the layout.
        raise Unfollowed.of("order", options["order"])
    function = function_named(call)
    dtype = (out[0] if isinstance(out, list | tuple) else out).dtype.name
    if isinstance(x, Value):
        return moves.rearranged([x], dtype, lambda places: function(places, **options))
    return moves.rearranged(_tensors(*x), dtype, lambda *places: function(places, **options))


def _replayed(name: str, options: str = "", inert: str = "") -> dict[str, Rule]:
    return {name: Rule(partial(_moved, name), inert, options)}


UFUNCS: dict[str, Rule] = {
    **{x: Rule(partial(_elementwise, x)) for x in functions.UNARY | functions.BINARY},
    **{name: Rule(partial(_elementwise, ours)) for name, ours in _RENAMED.items()},
    **rules("positive conjugate", lambda _, x, /: x),
    "vecdot": Rule(_vecdot),
    "matmul": Rule(_matmul),
}
"""SciPy's arrive under their names too."""

FUNCTIONS: dict[str, Rule] = {
    **{op: Rule(partial(_reduce, op), inert="dtype") for op in ("sum", "mean", "prod")},
    **{op: Rule(partial(_reduce, op)) for op in words("max min any all")},
    **{f"a{op}": Rule(partial(_reduce, op)) for op in ("max", "min")},
    **{op: Rule(partial(_position, op)) for op in words("argmax argmin count_nonzero")},
    **{op: Rule(partial(_spread, op), inert="dtype") for op in ("var", "std")},
    "cumsum": Rule(partial(_scan, "cumulative_sum"), inert="dtype"),
    "cumprod": Rule(partial(_scan, "cumulative_prod"), inert="dtype"),
    "norm": Rule(_norm),
    "vector_norm": Rule(_vector_norm),
    **{op: Rule(partial(_sort, op)) for op in ("sort", "argsort")},
    "searchsorted": Rule(_searchsorted),
    "convolve": Rule(partial(_correlate, True), inert="mode"),
    "correlate": Rule(partial(_correlate, False), inert="mode"),
    "tensordot": Rule(_tensordot),
    "einsum": Rule(_einsum, inert="optimize"),
    "dot": Rule(_dot),
    "outer": Rule(_outer),
    "clip": Rule(_clip),
    "where": Rule(_where),
    "copy": Rule(lambda _, x, /: x, inert="order subok"),
    **_replayed("reshape", "shape newshape order", inert="copy"),
    **_replayed("ravel", "order"),
    **_replayed("transpose", "axes"),
    **_replayed("swapaxes", "axis1 axis2"),
    **_replayed("moveaxis", "source destination"),
    **_replayed("matrix_transpose"),
    **_replayed("expand_dims", "axis"),
    **_replayed("squeeze", "axis"),
    **_replayed("broadcast_to", "shape", inert="subok"),
    **_replayed("concatenate", "axis", inert="dtype casting"),
    **_replayed("stack", "axis", inert="dtype casting"),
    **_replayed("split", "indices_or_sections axis"),
    **_replayed("array_split", "indices_or_sections axis"),
    **_replayed("flip", "axis"),
    **_replayed("roll", "shift axis"),
    **_replayed("tile", "reps"),
    **_replayed("repeat", "repeats axis"),
    **_replayed("take", "indices axis mode"),
    "take_along_axis": Rule(_take_along_axis),
    "pad": Rule(_pad),
    **_replayed("sliding_window_view", "window_shape axis", inert="subok"),
    **_replayed("unstack", "axis"),
    "real": Rule(lambda _, x, /: x),
    **_replayed("tril", "k"),
    **_replayed("triu", "k"),
    **_replayed("diagonal", "offset axis1 axis2"),
}
