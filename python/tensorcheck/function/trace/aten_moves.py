"""PyTorch's operators that view, copy or move elements, as our steps.

Where PyTorch itself is asked where they go, it works on the CPU, whatever the formula's device.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import torch

from tensorcheck.function.dtypes import name_of
from tensorcheck.function.trace import moves
from tensorcheck.function.trace.graph import Value
from tensorcheck.function.trace.rules import Rule, Unfollowed, rules

_aten = torch.ops.aten


def _reshape(out: Any, x: Value, /, dtype: Any = None) -> Value:
    if dtype is not None and name_of(dtype) != x.dtype:  # It would read the same bits anew.
        raise Unfollowed.of("dtype", dtype)
    return x.reshape(out.shape)


def _at(x: Value, dim: int, subscript: Any) -> Value:
    return x.op("index", at=[*[[None] * 3] * (dim % len(x.shape)), subscript, "..."])


def _slice(_: Any, x: Value, /, dim: int, start: Any, end: Any, step: int) -> Value:
    return _at(x, dim, list(slice(start, end, step).indices(x.shape[dim])))


def _split(outs: Sequence[Any], x: Value, /, dim: int) -> list[Value]:
    ends = [0, *accumulate(out.shape[dim] for out in outs)]
    return [_at(x, dim, [start, end, None]) for start, end in pairwise(ends)]


def _transpose(_: Any, x: Value, /, dim0: int = 0, dim1: int = -1) -> Value:
    axes = list(range(len(x.shape)))
    if axes:
        axes[dim0], axes[dim1] = axes[dim1], axes[dim0]
    return x.permute(axes)


def _diagonal(_: Any, x: Value, /, offset: int, dim1: int, dim2: int) -> Value:
    last = [dim1 % len(x.shape), dim2 % len(x.shape)]
    others = [k for k in range(len(x.shape)) if k not in last]
    return x.permute(others + last).op("diagonal", k=offset)


def _filled(out: Any, x: Value, source: Any = 0) -> Value:
    return x.graph.tensor(source, name_of(out.dtype)).broadcast_to(out.shape)


def _moved(out: Any, sources: Sequence[Value], move: Callable[..., Any]) -> Any:
    return moves.rearranged(
        sources, name_of(out.dtype), lambda *places: move(*map(torch.from_numpy, places)).numpy()
    )


def _replayed(name: str, options: str, has_source: bool = False) -> dict[str, Rule]:
    def steps(out: Any, *sources: Value, **given: Any) -> Any:
        given = {key: _known(value, key) for key, value in given.items()}
        return _moved(out, sources, lambda *places: getattr(_aten, name)(*places, **given))

    if has_source:
        return {
            name: Rule(
                lambda out, x, src, /, **given: steps(out, x, src, **given), replayed=options
            )
        }
    return {name: Rule(lambda out, x, /, **given: steps(out, x, **given), replayed=options)}


def _known(argument: Any, name: str) -> Any:
    if isinstance(argument, list | tuple):
        return [_known(each, name) for each in argument]
    is_tensor = isinstance(argument, Value)
    return torch.from_numpy(moves.known(argument, name)) if is_tensor else argument


def _joined(join: Callable[..., Any]) -> Rule:
    return Rule(lambda out, parts, /, dim: _moved(out, parts, lambda *places: join(places, dim)))


def _pad(out: Any, x: Value, /, pad: list[int], value: float) -> Any:
    fill = x.graph.constant(value, x.dtype)
    return _moved(out, [fill, x], lambda at, places: torch.constant_pad_nd(places, pad, int(at)))


def _with_an_axis(x: Value) -> Value:
    """The operators that index take a 0-d tensor for one of a single element."""
    return x if x.shape else x.reshape([1])


def _corner(x: Value, shape: Sequence[int | None]) -> Value:
    return _with_an_axis(x).op("index", at=[[None, extent, None] for extent in shape])


def _gather(_: Any, x: Value, /, dim: int, index: Value) -> Value:
    if index.size == 0:  # Then PyTorch asks nothing of its shape.
        return _corner(x.flatten(), [0]).reshape(index.shape)
    paired = _with_an_axis(index)
    extents = [None if k == dim % len(paired.shape) else n for k, n in enumerate(paired.shape)]
    return _corner(x, extents).op("take_along_axis", paired, axis=dim).reshape(index.shape)


def _index_select(out: Any, x: Value, /, dim: int, index: Value) -> Value:
    return _with_an_axis(x).op("take", index.flatten(), axis=dim).reshape(out.shape)


def _embedding(
    _: Any, weight: Value, /, indices: Value, padding_idx: int, scale_grad_by_freq: bool
) -> Value:
    rows = weight.op("take", indices, axis=0)
    column = indices.reshape([*indices.shape, 1])
    if scale_grad_by_freq:
        zeros = weight.graph.constant(np.zeros(weight.shape[0]), "int64")
        counts = moves.added(zeros, indices, weight.graph.constant(np.ones(indices.size), "int64"))
        share = counts.op("take", column, axis=0).to(weight.dtype).op("reciprocal")
        rows = rows * share + rows.detach() * (-share + 1)
    if padding_idx >= 0:
        rows = column.op("equal", padding_idx).op("where", rows.detach(), rows)
    return rows


def _index_add(_: Any, x: Value, /, dim: int, index: Value, source: Value, alpha: float) -> Value:
    source = _with_an_axis(source)
    source = source if alpha == 1 else source * alpha
    return _with_an_axis(x).op("index_add", index.flatten(), source, axis=dim).reshape(x.shape)


def _scatter(
    _: Any,
    x: Value,
    /,
    dim: int,
    index: Value,
    src: Any = None,
    value: Any = None,
    reduce: str | None = None,
) -> Value:
    if reduce not in (None, "add"):
        raise Unfollowed.of("reduce", reduce)
    if index.size == 0:
        return x
    if src is None:
        source = x.graph.constant(np.full(index.size, value), x.dtype)
    else:
        source = _corner(src, index.shape or [1]).reshape([index.size])
    places = moves.places_of(x)
    if reduce:
        return moves.added(x, _gather(None, x.graph.constant(places, "int64"), dim, index), source)
    targets = torch.from_numpy(places).gather(dim, _known(index, "index").long())
    return moves.scattered(x, targets.numpy().ravel(), source)


def _index_put(_: Any, x: Value, /, indices: Any, values: Value, accumulate: bool) -> Value:
    targets = _aten.index(torch.from_numpy(moves.places_of(x)), _known(indices, "indices")).numpy()
    extra = max(0, len(values.shape) - targets.ndim)  # Leading axes of extent 1.
    source = values.reshape(values.shape[extra:]).broadcast_to(targets.shape).flatten()
    if accumulate:
        return moves.added(x, x.graph.constant(targets, "int64"), source)
    return moves.scattered(x, targets.ravel(), source)


RULES: dict[str, Rule] = {
    **rules("view _unsafe_view", _reshape, inert="size"),
    **rules("squeeze unsqueeze", lambda out, x, /: x.reshape(out.shape), inert="dim"),
    **rules("alias detach lift_fresh", lambda _, x, /: x),
    "clone": Rule(lambda _, x, /: x, inert="memory_format"),
    "_to_copy": Rule(
        lambda out, x, /: x.to(name_of(out.dtype)),
        inert="dtype layout device pin_memory non_blocking memory_format",
    ),
    "copy": Rule(lambda out, x, /, src: _filled(out, x, src), inert="non_blocking"),
    "fill": Rule(lambda out, x, /, value: _filled(out, x, value)),
    "zero": Rule(lambda out, x, /: _filled(out, x)),
    "expand": Rule(lambda out, x, /: x.broadcast_to(out.shape), inert="size implicit"),
    **rules("t transpose", _transpose),
    "permute": Rule(lambda _, x, /, dims: x.permute([axis % len(dims) for axis in dims])),
    "slice": Rule(_slice),
    "select": Rule(lambda _, x, /, dim, index: _at(x, dim, index)),
    **rules("split split_with_sizes unsafe_split", _split, inert="split_size split_sizes"),
    "unbind": Rule(lambda outs, x, /, dim: [_at(x, dim, k) for k in range(len(outs))]),
    "diagonal": Rule(_diagonal),
    "tril": Rule(lambda _, x, /, diagonal: x.op("tril", k=diagonal)),
    "triu": Rule(lambda _, x, /, diagonal: x.op("triu", k=diagonal)),
    "cat": _joined(torch.cat),
    "stack": _joined(torch.stack),
    "constant_pad_nd": Rule(_pad),
    **_replayed("flip", "dims"),
    **_replayed("roll", "shifts dims"),
    **_replayed("repeat", "repeats"),
    **_replayed("unfold", "dimension size step"),
    **_replayed("diag_embed", "offset dim1 dim2"),
    **_replayed("index", "indices"),
    **_replayed("take", "index"),
    **_replayed("masked_select", "mask"),
    **_replayed("slice_scatter", "dim start end step", has_source=True),
    **_replayed("select_scatter", "dim index", has_source=True),
    "gather": Rule(_gather, inert="sparse_grad"),
    "index_select": Rule(_index_select),
    "embedding": Rule(_embedding, inert="sparse"),
    "index_add": Rule(_index_add),
    "scatter": Rule(_scatter),
    "scatter_add": Rule(
        lambda out, x, /, dim, index, src: _scatter(out, x, dim, index, src, reduce="add")
    ),
    "index_put": Rule(_index_put),
}
