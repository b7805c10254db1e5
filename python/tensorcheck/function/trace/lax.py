"""JAX's primitives as our steps. The options have the names of their parameters."""

import math
from functools import partial
from typing import Any

import jax
import numpy as np

from tensorcheck.function.dtypes import Array
from tensorcheck.function.trace import functions, moves
from tensorcheck.function.trace.functions import along, reduced
from tensorcheck.function.trace.graph import Value, words
from tensorcheck.function.trace.rules import Rule, Unfollowed

_ELEMENTWISE = functions.SHORT_NAMES | {
    "add_any": "add",
    "sub": "subtract",
    "div": "divide",
    "max": "maximum",
    "min": "minimum",
    "logistic": "sigmoid",
    "is_finite": "isfinite",
}
_ELEMENTWISE |= {
    name: name
    for name in words(
        "add abs exp log sqrt tanh square rsqrt expm1 log1p sin cos erf sign floor exp2 erfc tan "
        "sinh cosh ceil pow"
    )
}
_OF_MASKS = {"and": "logical_and", "or": "logical_or", "not": "logical_not"}
_SHARDING = "sharding out_sharding"


def _elementwise(name: str, of_masks: bool, out: Any, /, *args: Value) -> Value:
    if of_masks and out.dtype != bool:
        raise Unfollowed("integers")
    operands = [x if x.elements is None or x.shape else x.elements.item() for x in args]
    return functions.elementwise(args[0].graph, name, out.dtype.name, *operands)


def _broadcast(out: Any, x: Value, /, broadcast_dimensions: Any) -> Value:
    extents = dict(zip(broadcast_dimensions, x.shape, strict=True))
    return x.reshape([extents.get(axis, 1) for axis in range(out.ndim)]).broadcast_to(out.shape)


def _reshape(out: Any, x: Value, /, dimensions: Any) -> Value:
    return (x if dimensions is None else x.permute(dimensions)).reshape(out.shape)


def _dot(out: Any, a: Value, b: Value, /, dimension_numbers: Any, precision: Any) -> Value:
    def as_matrices(x: Value, summed: Any, batch: Any) -> Value:
        free = [axis for axis in range(len(x.shape)) if axis not in (*summed, *batch)]
        shape = [math.prod(x.shape[axis] for axis in group) for group in (batch, free, summed)]
        return x.to(out.dtype.name).permute([*batch, *free, *summed]).reshape(shape)

    # An algorithm names the dtypes to round to. A level only asks for the dtype's own accuracy.
    if not isinstance(precision, tuple | None):
        raise Unfollowed.of("precision", precision)
    left, right = map(as_matrices, (a, b), *dimension_numbers)
    return a.graph.matmul(left, right.permute([0, 2, 1]), out.size).reshape(out.shape)


def _reduce(op: str, _: Any, x: Value, /, axes: Any) -> Value:
    return reduced(x, op, axes[0] if op.startswith("arg") else axes, False)


def _scan(op: str, _: Any, x: Value, /, axis: int, reverse: bool) -> Value:
    x = x.op("flip", axes=[axis]).shaped(x.shape) if reverse else x
    y = functions.log_cumulative_sum(x, axis) if op == "logsumexp" else along(x, op, axis)
    return y.op("flip", axes=[axis]) if reverse else y


def _select(out: Any, which: Value, first: Value, /, *others: Value) -> Value:
    for number, case in enumerate(others, 1):
        chosen = which if which.dtype == "bool" else which.op("equal", number)
        first = functions.where(which.graph, out.dtype.name, chosen, case, first)
    return first


def _moved(name: str, count: int | None, _: Any, /, *args: Value, **options: Any) -> Any:
    """The first `count` operands hold the elements, and the others indices."""
    sources = list(args[:count])
    indices = [moves.known(each, "indices") for each in args[len(sources) :]]
    fills = [] if options.get("fill_value") is None else [options["fill_value"]]

    def move(*places: Array) -> Any:
        given = options | ({"fill_value": places[0].item()} if fills else {})
        operands = [each.astype(np.int32) for each in places[len(fills) :]]
        return getattr(jax.lax, f"{name}_p").bind(*operands, *indices, **given)

    filled = [args[0].graph.constant(fill, args[0].dtype) for fill in fills]
    return moves.rearranged(filled + sources, args[0].dtype, move)


def _replayed(name: str, options: str, count: int | None = None) -> dict[str, Rule]:
    return {name: Rule(partial(_moved, name, count), replayed=options)}


RULES: dict[str, Rule] = {
    **{name: Rule(partial(_elementwise, ours, False)) for name, ours in _ELEMENTWISE.items()},
    **{name: Rule(partial(_elementwise, ours, True)) for name, ours in _OF_MASKS.items()},
    "round": Rule(partial(_elementwise, "round", False), inert="rounding_method"),
    "integer_pow": Rule(lambda _, x, /, y: functions.power(x, y)),
    "clamp": Rule(lambda _, low, x, high, /: functions.clip(x, low, high)),
    "select_n": Rule(_select),
    "reduce_sum": Rule(partial(_reduce, "sum"), inert=_SHARDING),
    **{f"reduce_{op}": Rule(partial(_reduce, op)) for op in ("prod", "max", "min")},
    "reduce_or": Rule(partial(_reduce, "any")),
    "reduce_and": Rule(partial(_reduce, "all")),
    **{op: Rule(partial(_reduce, op), inert="index_dtype") for op in ("argmax", "argmin")},
    **{f"cum{op}": Rule(partial(_scan, f"cumulative_{op}")) for op in ("sum", "prod", "max")},
    "cumlogsumexp": Rule(partial(_scan, "logsumexp")),
    "dot_general": Rule(_dot, inert=f"preferred_element_type {_SHARDING}"),
    "convert_element_type": Rule(lambda _, x, /: x, inert=f"new_dtype weak_type {_SHARDING}"),
    "copy": Rule(lambda _, x, /: x),
    "stop_gradient": Rule(lambda _, x, /: x.detach()),
    "broadcast_in_dim": Rule(_broadcast, inert=f"shape {_SHARDING}"),
    "squeeze": Rule(lambda out, x, /: x.reshape(out.shape), inert="dimensions"),
    "reshape": Rule(_reshape, inert=f"new_sizes {_SHARDING}"),
    "transpose": Rule(lambda _, x, /, permutation: x.permute(permutation)),
    **_replayed("slice", "start_indices limit_indices strides"),
    **_replayed("rev", "dimensions"),
    **_replayed("concatenate", "dimension"),
    **_replayed("stack", "axis"),
    **_replayed("unstack", "axis"),
    **_replayed("split", "sizes axis"),
    **_replayed("pad", "padding_config"),
    **_replayed("tile", "reps"),
    **_replayed("dynamic_slice", "slice_sizes", count=1),
    **_replayed(
        "gather",
        "dimension_numbers slice_sizes unique_indices indices_are_sorted mode fill_value",
        count=1,
    ),
}
