"""JAX's primitives as our steps. The options have the names of their parameters."""

import math
from functools import partial
from typing import Any

import jax
import numpy as np

from tensorcheck.function.dtypes import FLOATS, Array
from tensorcheck.function.trace import functions, moves, sorting, windows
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
    "not": "bitwise_invert",
    "shift_left": "bitwise_left_shift",
    **{name: f"bitwise_{name}" for name in ("and", "or", "xor")},
}
_ELEMENTWISE |= {
    name: name
    for name in words(
        "add abs exp log sqrt tanh square rsqrt expm1 log1p sin cos erf sign floor exp2 erfc tan "
        "sinh cosh ceil pow asin acos atan asinh acosh atanh atan2"
    )
}
_SHARDING = "sharding out_sharding"


def _elementwise(name: str, out: Any, /, *args: Value) -> Value:
    operands = [x if x.elements is None or x.shape else x.elements.item() for x in args]
    return functions.elementwise(args[0].graph, name, out.dtype.name, *operands)


def _shift_right(kind: str, out: Any, x: Value, count: Value, /) -> Value:
    """Ours fills with the sign, if the dtype has one."""
    if out.dtype.kind != kind:
        raise Unfollowed(out.dtype.name)
    return _elementwise("bitwise_right_shift", out, x, count)


def _broadcast(out: Any, x: Value, /, broadcast_dimensions: Any) -> Value:
    extents = dict(zip(broadcast_dimensions, x.shape, strict=True))
    return x.reshape([extents.get(axis, 1) for axis in range(out.ndim)]).broadcast_to(out.shape)


def _reshape(out: Any, x: Value, /, dimensions: Any) -> Value:
    return (x if dimensions is None else x.permute(dimensions)).reshape(out.shape)


def _check_precision(precision: Any) -> None:
    """An algorithm names the dtypes to round to. A level only asks for the dtype's own accuracy."""
    if not isinstance(precision, tuple | None):
        raise Unfollowed.of("precision", precision)


def _dot(out: Any, a: Value, b: Value, /, dimension_numbers: Any, precision: Any) -> Value:
    def as_matrices(x: Value, summed: Any, batch: Any) -> Value:
        free = [axis for axis in range(len(x.shape)) if axis not in (*summed, *batch)]
        shape = [math.prod(x.shape[axis] for axis in group) for group in (batch, free, summed)]
        return x.to(out.dtype.name).permute([*batch, *free, *summed]).reshape(shape)

    _check_precision(precision)
    left, right = map(as_matrices, (a, b), *dimension_numbers)
    return a.graph.matmul(left, right.permute([0, 2, 1]), out.size).reshape(out.shape)


def _padded(x: Value, fill: float, padding: Any, dilation: Any) -> Value:
    config = tuple((*ends, step - 1) for ends, step in zip(padding, dilation, strict=True))
    if not np.any(config):
        return x
    padded: Value = _moved(
        "pad", None, None, x, x.graph.tensor(fill, x.dtype), padding_config=config
    )
    return padded


def _convolution(
    out: Any,
    x: Value,
    weight: Value,
    /,
    window_strides: Any,
    padding: Any,
    lhs_dilation: Any,
    rhs_dilation: Any,
    dimension_numbers: Any,
    feature_group_count: int,
    batch_group_count: int,
    precision: Any,
) -> Value:
    _check_precision(precision)
    if batch_group_count != 1:
        raise Unfollowed.of("batch_group_count", batch_group_count)
    of_x, of_weight, of_out = dimension_numbers
    x, weight = x.to(out.dtype.name).permute(of_x), weight.to(out.dtype.name).permute(of_weight)
    # Our op pads both ends alike.
    even = [max(0, min(ends)) for ends in padding]
    rest = [(low - n, high - n) for (low, high), n in zip(padding, even, strict=True)]
    x = _padded(x, 0, [(0, 0), (0, 0), *rest], [1, 1, *lhs_dilation])
    lists = {"stride": window_strides, "padding": even, "dilation": rhs_dilation}
    if out.size == 0:  # No window fits, which the reference leaves open.
        return x.graph.constant(np.zeros(out.shape), x.dtype)
    y = windows.convolved(x, weight, None, out.size, feature_group_count, **lists)
    return y.shaped(out.shape[k] for k in of_out).permute(np.argsort(of_out).tolist())


def _reduce_window(
    op: str,
    out: Any,
    x: Value,
    /,
    window_dimensions: Any,
    window_strides: Any,
    padding: Any,
    base_dilation: Any,
    window_dilation: Any,
) -> Value:
    """Its windows may span any axes and have any padding, which those of our pools may not."""
    if op != "sum" and x.dtype not in FLOATS:
        raise Unfollowed(x.dtype)
    x.graph.afford(out.size * math.prod(window_dimensions))
    x = _padded(x, {"sum": 0, "max": -math.inf, "min": math.inf}[op], padding, base_dilation)
    at = np.indices([*out.shape, *window_dimensions], sparse=True)
    key = tuple(
        at[k] * window_strides[k] + at[out.ndim + k] * window_dilation[k] for k in range(out.ndim)
    )
    taps = moves.rearranged([x], x.dtype, lambda places: places[key])
    y = reduced(taps, op, list(range(out.ndim, 2 * out.ndim)), False)
    x.graph.spend([taps.shape])
    return y


def _sort(
    _: Any, keys: Value, /, *others: Value, dimension: int, is_stable: bool, num_keys: int
) -> list[Value]:
    if num_keys != 1:
        raise Unfollowed.of("num_keys", num_keys)
    values = sorting.ordered("sort", keys, dimension, False, is_stable)
    if not others:
        return [values]
    order = sorting.ordered("argsort", keys, dimension, False, is_stable)
    return [values, *(_in_order(each, order, dimension) for each in others)]


def _in_order(x: Value, order: Value, axis: int) -> Value:
    """At a tie the reference cannot take by the order. So positions, as of `argsort`, are not."""
    if x.elements is not None:
        positions, last = np.indices(x.shape, sparse=True)[axis], x.shape[axis] - 1
        if np.all(x.elements == positions):
            return order
        if np.all(x.elements == last - positions):
            return x.graph.step("subtract", last, order)
    return x.op("take_along_axis", order, axis=axis)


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
    **{name: Rule(partial(_elementwise, ours)) for name, ours in _ELEMENTWISE.items()},
    "shift_right_arithmetic": Rule(partial(_shift_right, "i")),
    "shift_right_logical": Rule(partial(_shift_right, "u")),
    # A half is not exact, so either way of rounding it passes.
    "round": Rule(partial(_elementwise, "round"), inert="rounding_method"),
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
    "conv_general_dilated": Rule(_convolution, inert=f"preferred_element_type {_SHARDING}"),
    **{f"reduce_window_{op}": Rule(partial(_reduce_window, op)) for op in ("sum", "max", "min")},
    "sort": Rule(_sort),
    "top_k": Rule(lambda out, x, /, k, axis=-1: sorting.top(x, out.shape, k, axis, True)),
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
