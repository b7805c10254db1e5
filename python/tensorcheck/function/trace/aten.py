"""PyTorch's operators that compute, as our steps. The options have the names of its schemas."""

from functools import partial
from typing import Any

import numpy as np

from tensorcheck.function.dtypes import FLOATS, name_of
from tensorcheck.function.trace import functions, sorting
from tensorcheck.function.trace.functions import along, reduced
from tensorcheck.function.trace.graph import Value, words
from tensorcheck.function.trace.rules import Rule, rules

# PyTorch's `equal` compares whole tensors.
_OTHERS = {"equal", "xlog1py", "bitwise_invert"}
_ELEMENTWISE = {name: name for name in (functions.UNARY | functions.BINARY) - _OTHERS}
_ELEMENTWISE |= functions.SHORT_NAMES | {
    "sgn": "sign",
    "clamp_min": "maximum",
    "clamp_max": "minimum",
    "special_xlog1py": "xlog1py",
    "bitwise_not": "bitwise_invert",
    "__lshift__": "bitwise_left_shift",
    "__rshift__": "bitwise_right_shift",
}
_SOFTPLUS_IS_LINEAR = 20
"""From here on, the reference allows the operand itself."""


def _apply(name: str, out: Any, *args: Any) -> Value:
    graph = next(arg.graph for arg in args if isinstance(arg, Value))
    return functions.elementwise(graph, name, name_of(out.dtype), *args)


def _elementwise(name: str) -> Rule:
    if name in functions.UNARY:
        return Rule(lambda out, x, /: _apply(name, out, x))
    return Rule(lambda out, a, b, /: _apply(name, out, a, b))


def _scaled(out: Any, x: Any, factor: float) -> Any:
    if factor == 1:
        return x
    return _apply("multiply", out, x, factor) if isinstance(x, Value) else x * factor


def _divide(out: Any, a: Any, b: Any, /, rounding_mode: str | None = None) -> Value:
    quotient = _apply("floor_divide" if rounding_mode == "floor" else "divide", out, a, b)
    return _apply("trunc", out, quotient) if rounding_mode == "trunc" else quotient


def _round(out: Any, x: Value, /, decimals: int = 0) -> Any:
    return _scaled(out, _apply("round", out, _scaled(out, x, 10**decimals)), 10**-decimals)


def _clamp(out: Any, x: Value, /, min: Any, max: Any) -> Value:
    return functions.clip(x.to(name_of(out.dtype)), min, max)


def _where(out: Any, condition: Value, yes: Any, no: Any, /) -> Value:
    return functions.where(condition.graph, name_of(out.dtype), condition, yes, no)


def _softplus(out: Any, x: Value, /, beta: float, threshold: float) -> Value:
    scaled = _scaled(out, x, beta)
    soft: Value = _scaled(out, scaled.op("softplus"), 1 / beta)
    if threshold >= _SOFTPLUS_IS_LINEAR:
        return soft
    return _where(out, scaled.op("greater", threshold), x, soft)


def _binary_cross_entropy(_: Any, x: Value, /, target: Value, weight: Any, reduction: int) -> Value:
    """PyTorch limits each logarithm, and in the backward the divisor instead."""
    miss, hit = (each.op("maximum", -100) for each in ((-x).op("log1p"), x.op("log")))
    loss = (target - 1) * miss - target * hit
    loss = functions.with_open_gradients(loss, (x * (-x + 1)).op("less", 1e-12), x, target)
    loss = loss if weight is None else loss * weight
    return loss.op(("copy", "mean", "sum")[reduction])


def _axes(dim: Any) -> Any:
    """To most reductions an empty list means every axis."""
    return None if dim == [] else dim


def _reduce(op: str, out: Any, x: Value, /, dim: Any = None, keepdim: bool = False) -> Value:
    return reduced(x.to(name_of(out.dtype)), op, _axes(dim), keepdim)


def _search(op: str, _: Any, x: Value, /, dim: Any = None, keepdim: bool = False) -> Value:
    return reduced(x, op, dim, keepdim)


def _extremum(op: str, _: Any, x: Value, /, dim: Any = None, keepdim: bool = False) -> Any:
    values = reduced(x, op, dim, keepdim)
    return values if dim is None else (values, reduced(x, f"arg{op}", dim, keepdim))


def _spread(
    op: str, out: Any, x: Value, /, dim: Any, correction: Any, keepdim: bool = False
) -> Any:
    correction = 1 if correction is None else correction
    spread = reduced(x, op, _axes(dim), keepdim, correction=correction)
    return (spread, reduced(x, "mean", _axes(dim), keepdim)) if isinstance(out, tuple) else spread


def _norm(out: Any, x: Value, /, ord: float, dim: Any, keepdim: bool) -> Value:
    return functions.norm(x.to(name_of(out.dtype)), ord, _axes(dim), keepdim)


def _along(op: str, out: Any, x: Value, /, dim: int) -> Value:
    return along(x.to(name_of(out.dtype)), op, dim)


def _running_maximum(outs: Any, x: Value, /, dim: int) -> tuple[Value, Value]:
    """With the position of the last element that has reached the maximum before it."""
    x = x.reshape(x.shape or [1])
    positions = np.arange(x.shape[dim])
    values = along(x, "cumulative_max", dim)
    before = values.op("take", x.graph.constant((positions - 1).clip(0), "int64"), axis=dim)
    reaches = x.op("greater_equal", before).op("logical_or", x.op("isnan"))
    own = x.graph.constant(positions.reshape(-1, *[1] * (~dim % len(x.shape))), "int64")
    reached = reaches.op("where", own, 0).op("cumulative_max", axis=dim)
    return values.reshape(outs[0].shape), reached.reshape(outs[0].shape)


def _sort(_: Any, x: Value, /, dim: int, descending: bool, stable: bool | None = None) -> Any:
    return [sorting.ordered(op, x, dim, descending, bool(stable)) for op in ("sort", "argsort")]


def _top(outs: Any, x: Value, /, k: int, dim: int, largest: bool) -> list[Value]:
    return sorting.top(x, outs[0].shape, k, dim, largest)


def _searchsorted(
    _: Any, sequence: Value, x: Any, /, right: bool, side: str | None = None, sorter: Any = None
) -> Value:
    if not isinstance(x, Value):
        fits = sequence.dtype in FLOATS or isinstance(x, int)
        x = sequence.graph.constant(x, sequence.dtype if fits else "float32")
    return sorting.insertion_places(sequence, x, "right" if right else side or "left", sorter)


def _matmul(out: Any, a: Value, b: Value, /) -> Value:
    return a.graph.matmul(a.to(name_of(out.dtype)), b.to(name_of(out.dtype)), out.numel())


def _add_product(out: Any, x: Value, a: Value, b: Value, /, beta: float, alpha: float) -> Any:
    product = _scaled(out, _matmul(out, a, b), alpha)
    return product + _scaled(out, x, beta) if beta else product


RULES: dict[str, Rule] = {
    **{name: _elementwise(ours) for name, ours in _ELEMENTWISE.items()},
    "add": Rule(lambda out, a, b, /, alpha=1: _apply("add", out, a, _scaled(out, b, alpha))),
    "sub": Rule(lambda out, a, b, /, alpha=1: _apply("subtract", out, a, _scaled(out, b, alpha))),
    "rsub": Rule(lambda out, a, b, /, alpha: _apply("subtract", out, b, _scaled(out, a, alpha))),
    "div": Rule(_divide),
    "round": Rule(_round),
    "gelu": Rule(
        lambda _, x, /, approximate: (
            functions.tanh_gelu(x) if approximate == "tanh" else x.op("gelu")
        )
    ),
    "softplus": Rule(_softplus),
    "log_sigmoid_forward": Rule(lambda _, x, /: -(-x).op("logaddexp", 0)),
    "binary_cross_entropy": Rule(_binary_cross_entropy),
    "clamp": Rule(_clamp),
    "where": Rule(_where),
    "masked_fill": Rule(lambda out, x, /, mask, value: _where(out, mask, value, x)),
    **{op: Rule(partial(_reduce, op), inert="dtype") for op in ("sum", "mean", "prod")},
    "logsumexp": Rule(partial(_reduce, "logsumexp")),
    **{f"a{op}": Rule(partial(_reduce, op)) for op in ("max", "min")},
    **{op: Rule(partial(_search, op)) for op in words("any all argmax argmin")},
    **{op: Rule(partial(_extremum, op)) for op in ("max", "min")},
    **rules("var var_mean", partial(_spread, "var")),
    **rules("std std_mean", partial(_spread, "std")),
    "linalg_vector_norm": Rule(_norm, inert="dtype"),
    "count_nonzero": Rule(lambda _, x, /, dim: reduced(x, "count_nonzero", _axes(dim), False)),
    "sort": Rule(_sort),
    "topk": Rule(_top),
    "searchsorted": Rule(_searchsorted, inert="out_int32"),
    "bucketize": Rule(
        lambda out, x, edges, /, right: _searchsorted(out, edges, x, right), inert="out_int32"
    ),
    "_softmax": Rule(partial(_along, "softmax"), inert="half_to_float"),
    "_safe_softmax": Rule(partial(_along, "softmax"), inert="dtype"),
    "_log_softmax": Rule(partial(_along, "log_softmax"), inert="half_to_float"),
    "cumsum": Rule(partial(_along, "cumulative_sum"), inert="dtype"),
    "cumprod": Rule(partial(_along, "cumulative_prod"), inert="dtype"),
    "logcumsumexp": Rule(lambda _, x, /, dim: functions.log_cumulative_sum(x, dim)),
    "cummax": Rule(_running_maximum),
    **rules("mm bmm mv dot", _matmul, inert="out_dtype"),
    **rules("addmm baddbmm addmv", _add_product, inert="out_dtype"),
    "trace": Rule(lambda out, x, /: x.to(name_of(out.dtype)).op("diagonal").op("sum")),
}
