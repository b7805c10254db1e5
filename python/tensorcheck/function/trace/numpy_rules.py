"""NumPy's ufuncs and functions as our steps. The options have the names of its signatures."""

from functools import partial
from typing import Any

import numpy as np

from tensorcheck.function.trace import functions, moves
from tensorcheck.function.trace.graph import Graph, Value, words
from tensorcheck.function.trace.rules import Rule, Unfollowed

_RENAMED = {
    "absolute": "abs",
    "fabs": "abs",
    "power": "pow",
    "rint": "round",
    "expit": "sigmoid",
    "true_divide": "divide",
}
_OF_MASKS = {"bitwise_and": "logical_and", "bitwise_or": "logical_or", "invert": "logical_not"}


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


def _elementwise(name: str, of_masks: bool, out: Any, /, *args: Any) -> Value:
    if of_masks and out.dtype != bool:
        raise Unfollowed("integers")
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


def _matmul(out: Any, a: Any, b: Any, /) -> Value:
    left, right = (each.to(out.dtype.name) for each in _tensors(a, b))
    return left.graph.matmul(left, right, out.size)


def _dot(out: Any, a: Any, b: Any, /) -> Value:
    left, right = _tensors(a, b)
    if not left.shape or len(right.shape) not in (1, 2):
        raise Unfollowed(f"operands of {len(left.shape)} and {len(right.shape)} axes")
    return _matmul(out, left, right)


def _outer(out: Any, a: Any, b: Any, /) -> Value:
    left, right = (each.to(out.dtype.name) for each in _tensors(a, b))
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
    function = getattr(np, call)
    dtype = (out[0] if isinstance(out, list) else out).dtype.name
    if isinstance(x, Value):
        return moves.rearranged([x], dtype, lambda places: function(places, **options))
    return moves.rearranged(_tensors(*x), dtype, lambda *places: function(places, **options))


def _replayed(name: str, options: str = "", inert: str = "") -> dict[str, Rule]:
    return {name: Rule(partial(_moved, name), inert, options)}


UFUNCS: dict[str, Rule] = {
    **{x: Rule(partial(_elementwise, x, False)) for x in functions.UNARY | functions.BINARY},
    **{name: Rule(partial(_elementwise, ours, False)) for name, ours in _RENAMED.items()},
    **{name: Rule(partial(_elementwise, ours, True)) for name, ours in _OF_MASKS.items()},
    "matmul": Rule(_matmul),
}
"""SciPy's arrive under their names too."""

FUNCTIONS: dict[str, Rule] = {
    **{op: Rule(partial(_reduce, op), inert="dtype") for op in ("sum", "mean", "prod")},
    **{op: Rule(partial(_reduce, op)) for op in words("max min any all")},
    **{f"a{op}": Rule(partial(_reduce, op)) for op in ("max", "min")},
    **{op: Rule(partial(_position, op)) for op in ("argmax", "argmin")},
    **{op: Rule(partial(_spread, op), inert="dtype") for op in ("var", "std")},
    "cumsum": Rule(partial(_scan, "cumulative_sum"), inert="dtype"),
    "cumprod": Rule(partial(_scan, "cumulative_prod"), inert="dtype"),
    "norm": Rule(_norm),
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
    **_replayed("take_along_axis", "indices axis"),
    **_replayed("tril", "k"),
    **_replayed("triu", "k"),
    **_replayed("diagonal", "offset axis1 axis2"),
}
