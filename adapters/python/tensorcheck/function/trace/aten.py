"""PyTorch's operators as our steps. Each rule gets the library's result, and then the arguments."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

from tensorcheck.function.dtypes import name_of
from tensorcheck.function.trace import functions
from tensorcheck.function.trace.functions import reduced
from tensorcheck.function.trace.graph import Value, words

Rule = Callable[..., Any]

REARRANGEMENTS = words(
    "cat stack flip roll repeat index embedding take masked_select "
    "index_put scatter slice_scatter select_scatter diag_embed"
)
"""These only move elements, if their indices are known and they do not add."""

_RENAMED = functions.SHORT_NAMES | {
    "sgn": "sign",
    "clamp_min": "maximum",
    "clamp_max": "minimum",
}
_OF_MASKS = {"bitwise_and": "logical_and", "bitwise_or": "logical_or", "bitwise_not": "logical_not"}


def _apply(name: str, out: Any, *args: Any) -> Value:
    graph = next(arg.graph for arg in args if isinstance(arg, Value))
    return functions.elementwise(graph, name, name_of(out.dtype), *args)


def _of_masks(name: str, out: Any, *args: Any) -> Value | None:
    return _apply(name, out, *args) if name_of(out.dtype) == "bool" else None


def _scaled(x: Any, factor: float) -> Any:
    return x if factor == 1 else x * factor


def _divide(out: Any, a: Any, b: Any, rounding_mode: str | None = None) -> Value:
    quotient = _apply("divide", out, a, b)
    return quotient if rounding_mode is None else _apply(rounding_mode, out, quotient)


def _where(out: Any, condition: Value, yes: Any, no: Any) -> Value:
    return functions.where(condition.graph, name_of(out.dtype), condition, yes, no)


def _reduce(op: str, out: Any, x: Value, dim: Any = None, keepdim: bool = False, **_: Any) -> Value:
    converts = op in ("sum", "mean", "prod", "logsumexp")
    return reduced(x.to(name_of(out.dtype)) if converts else x, op, _axes(dim), keepdim)


def _axes(dim: Any) -> Any:
    return None if dim == [] else dim


def _extremum(op: str, out: Any, x: Value, dim: Any = None, keepdim: bool = False) -> Any:
    if isinstance(dim, Value):
        return _apply(f"{op}imum", out, x, dim)
    values = reduced(x, op, dim, keepdim)
    return values if dim is None else (values, reduced(x, f"arg{op}", dim, keepdim))


def _spread(
    op: str, out: Any, x: Value, dim: Any = None, correction: Any = None, keepdim: bool = False
) -> Any:
    correction = 1 if correction is None else correction
    spread = reduced(x, op, _axes(dim), keepdim, correction=correction)
    return (spread, reduced(x, "mean", _axes(dim), keepdim)) if isinstance(out, tuple) else spread


def _along(op: str, out: Any, x: Value, dim: int, *_: Any, **__: Any) -> Value:
    return x.to(name_of(out.dtype)).reshape(x.shape or [1]).op(op, axis=dim).reshape(x.shape)


def _log_cumulative_sum(_: Any, x: Value, dim: int) -> Value:
    top = reduced(x, "max", dim, True).op("detach")
    return (x - top).op("exp").op("cumulative_sum", axis=dim).op("log") + top


def _layer_norm(_: Any, x: Value, shape: list[int], weight: Any, bias: Any, eps: float) -> Any:
    axes = list(range(-len(shape), 0))
    variance = reduced(x, "var", axes, True, correction=0)
    y = (x - reduced(x, "mean", axes, True)) * (variance + eps).op("rsqrt")
    y = y if weight is None else y * weight
    return (y if bias is None else y + bias,)


def _group_norm(_: Any, x: Value, weight: Any, bias: Any, *sizes: Any) -> Any:
    rows, channels, places, groups, eps = sizes
    grouped = x.reshape([rows, groups, channels // groups * places])
    y = _layer_norm(None, grouped, [-1], None, None, eps)[0].reshape([rows, channels, places])
    y = y if weight is None else y * weight.reshape([channels, 1])
    return ((y if bias is None else y + bias.reshape([channels, 1])).reshape(x.shape),)


def _norm(out: Any, x: Value, order: Any = 2, dim: Any = None, keep: Any = False, **_: Any) -> Any:
    return functions.norm(x.to(name_of(out.dtype)), order, _axes(dim), keep) if order else None


def _matmul(out: Any, a: Value, b: Value) -> Value:
    return a.graph.matmul(a, b, out.numel())


def _add_product(out: Any, x: Value, a: Value, b: Value, beta: Any = 1, alpha: Any = 1) -> Any:
    product = _scaled(_matmul(out, a, b), alpha)
    return product + _scaled(x, beta) if beta else product


def _at(x: Value, dim: int, subscript: Any) -> Value:
    return x.op("index", at=[*[[None] * 3] * (dim % len(x.shape)), subscript, "..."])


def _slice(
    _: Any, x: Value, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> Any:
    return _at(x, dim, list(slice(start, end, step).indices(x.shape[dim])))


def _split(outs: Sequence[Any], x: Value, _: Any, dim: int = 0) -> list[Value]:
    ends = [0, *accumulate(out.shape[dim] for out in outs)]
    return [_at(x, dim, [start, end, None]) for start, end in pairwise(ends)]


def _transpose(_: Any, x: Value, first: int = 0, second: int = -1) -> Value:
    axes = list(range(len(x.shape)))
    if axes:
        axes[first], axes[second] = axes[second], axes[first]
    return x.permute(axes)


def _diagonal(_: Any, x: Value, offset: int = 0, first: int = 0, second: int = 1) -> Value:
    last = [first % len(x.shape), second % len(x.shape)]
    return x.permute([k for k in range(len(x.shape)) if k not in last] + last).op(
        "diagonal", k=offset
    )


def _gather(_: Any, x: Value, dim: int, index: Value, **__: Any) -> Value:
    key = [[None, None if k == dim % len(x.shape) else n, None] for k, n in enumerate(index.shape)]
    return x.op("index", at=key).op("take_along_axis", index, axis=dim)


def _pad(out: Any, x: Value, widths: list[int], value: float = 0) -> Value | None:
    if min(widths, default=0) < 0:
        return None
    pairs = [widths[k : k + 2] for k in range(0, len(widths), 2)]
    pairs = [[0, 0]] * (len(x.shape) - len(pairs)) + pairs[::-1]
    inside = x.graph.constant(1, "bool").op("broadcast_to", shape=list(x.shape))
    return _where(out, inside.op("pad", widths=pairs), x.op("pad", widths=pairs), value)


def _softplus(out: Any, x: Value, beta: float = 1, threshold: float = 20) -> Value:
    # The exponential of the branch that is not taken must not overflow.
    scaled = _scaled(x, beta)
    soft = scaled.op("minimum", threshold).op("exp").op("log1p")
    return _where(out, scaled.op("greater", threshold), x, _scaled(soft, 1 / beta))


def _reshape(out: Any, x: Value, *_: Any) -> Value:
    return x.reshape(out.shape)


def _copy(out: Any, x: Value, *_: Any, **__: Any) -> Value:
    return x.to(name_of(out.dtype)).op("copy")


def _filled(out: Any, x: Value, source: Any = 0, *_: Any) -> Value:
    dtype = name_of(out.dtype)
    source = source.to(dtype) if isinstance(source, Value) else x.graph.constant(source, dtype)
    return source.op("broadcast_to", shape=list(out.shape)).op("copy")  # type: ignore[no-any-return]


RULES: dict[str, Rule] = {
    **{name: partial(_apply, name) for name in functions.NAMES},
    **{name: partial(_apply, ours) for name, ours in _RENAMED.items()},
    **{name: partial(_of_masks, ours) for name, ours in _OF_MASKS.items()},
    "add": lambda out, a, b, alpha=1: _apply("add", out, a, _scaled(b, alpha)),
    "sub": lambda out, a, b, alpha=1: _apply("subtract", out, a, _scaled(b, alpha)),
    "rsub": lambda out, a, b, alpha=1: _apply("subtract", out, b, _scaled(a, alpha)),
    "div": _divide,
    "round": lambda out, x, decimals=0: None if decimals else _apply("round", out, x),
    "gelu": lambda _, x, approximate="": (
        functions.tanh_gelu(x) if approximate == "tanh" else x.op("gelu")
    ),
    "softplus": _softplus,
    "clamp": lambda out, x, low=None, high=None: functions.clip(
        x.to(name_of(out.dtype)), low, high
    ),
    "where": _where,
    "masked_fill": lambda out, x, mask, value: _where(out, mask, value, x),
    **{op: partial(_reduce, op) for op in words("sum mean prod logsumexp any all argmax argmin")},
    **{f"a{op}": partial(_reduce, op) for op in ("max", "min")},
    **{op: partial(_extremum, op) for op in ("max", "min")},
    **{op + more: partial(_spread, op) for op in ("var", "std") for more in ("", "_mean")},
    "linalg_vector_norm": _norm,
    "native_layer_norm": _layer_norm,
    "native_group_norm": _group_norm,
    "_softmax": partial(_along, "softmax"),
    "_safe_softmax": partial(_along, "softmax"),
    "_log_softmax": partial(_along, "log_softmax"),
    "cumsum": partial(_along, "cumulative_sum"),
    "cumprod": partial(_along, "cumulative_prod"),
    "logcumsumexp": _log_cumulative_sum,
    "cummax": lambda out, x, dim: (_along("cumulative_max", out[0], x, dim),),
    **dict.fromkeys(["mm", "bmm", "mv", "dot"], _matmul),
    **dict.fromkeys(["addmm", "baddbmm", "addmv"], _add_product),
    **dict.fromkeys(["view", "_unsafe_view", "squeeze", "unsqueeze", "alias"], _reshape),
    **dict.fromkeys(["clone", "_to_copy", "lift_fresh"], _copy),
    **dict.fromkeys(["copy", "fill", "zero"], _filled),
    **dict.fromkeys(["split", "split_with_sizes", "unsafe_split"], _split),
    **dict.fromkeys(["t", "transpose"], _transpose),
    "detach": lambda _, x: x.op("detach"),
    "expand": lambda out, x, *_, **__: x.op("broadcast_to", shape=list(out.shape)),
    "permute": lambda _, x, axes: x.permute([axis % len(axes) for axis in axes]),
    "slice": _slice,
    "select": lambda _, x, dim, index: _at(x, dim, index),
    "unbind": lambda outs, x, dim=0: [_at(x, dim, k) for k in range(len(outs))],
    "diagonal": _diagonal,
    "gather": _gather,
    "index_select": lambda _, x, dim, index: x.op("take", index, axis=dim),
    "constant_pad_nd": _pad,
    "tril": lambda _, x, k=0: x.op("tril", k=k),
    "triu": lambda _, x, k=0: x.op("triu", k=k),
    "index_add": lambda _, x, dim, index, source, alpha=1: x.op(
        "index_add", index, _scaled(source, alpha), axis=dim
    ),
    "scatter_add": lambda _, x, dim, index, source: x.op("scatter_add", index, source, axis=dim),
    "trace": lambda _, x: x.op("diagonal").op("sum"),
    "log_sigmoid_forward": lambda _, x: (-(-x).op("logaddexp", 0),),
}
