"""Calls that only move elements, as reads at indices that are worked out while tracing."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensorcheck.function.dtypes import Array
from tensorcheck.function.trace.graph import Value
from tensorcheck.function.trace.rules import Unfollowed

_MOST_ARGUMENTS = 1000
"""Of one step, by the limits of a case."""


def known(indices: Value, name: str) -> Array:
    """The elements of the argument of this name, which holds indices or a mask."""
    if indices.elements is None:
        raise Unfollowed(f"{name} computed from floats")
    return indices.elements.astype(indices.dtype)


def places_of(x: Value, first: int = 0) -> Array:
    return np.arange(first, first + x.size).reshape(x.shape)


def rearranged(sources: Sequence[Value], dtype: str, move: Callable[..., Any]) -> Any:
    """`move` does to the places of the sources what the call does to their elements.

    The places count from 1, and 0 stands for a zero. Gives a value for each array that it gives.
    """
    firsts = np.cumsum([1, *(each.size for each in sources)])
    moved = move(*map(places_of, sources, firsts))
    zero = sources[0].graph.constant([0], dtype)
    flat = joined([zero, *(each.to(dtype).flatten() for each in sources)])
    if isinstance(moved, list | tuple):
        return [_taken(flat, each) for each in moved]
    return _taken(flat, moved)


def scattered(x: Value, targets: Array, source: Value) -> Value:
    """`x` with each element of `source` at its place in `targets`. Both are flat.

    Libraries leave open which of several elements with one target is kept, so any may be.
    """
    targets, source = _any_for_each(targets, source)

    def move(old: Array, new: Array) -> Array:
        old.flat[targets] = new
        return old

    result: Value = rearranged([x, source], x.dtype, move)
    return result


def added(x: Value, targets: Value, source: Value) -> Value:
    """`x` with each element of `source` added at its place in `targets`."""
    sums = x.flatten().op("index_add", targets.flatten(), source.to(x.dtype).flatten(), axis=0)
    return sums.reshape(x.shape)


def _any_for_each(targets: Array, source: Value) -> tuple[Array, Value]:
    """Leaves one element for each target, by rounds in which either of two rivals may win."""
    while np.unique(targets).size < targets.size:
        order = np.argsort(targets, kind="stable")
        ordered = targets[order]
        rank = np.arange(targets.size) - np.searchsorted(ordered, ordered)
        kept = np.flatnonzero(rank % 2 == 0)
        has_rival = np.append(rank, 0)[kept + 1] > 0
        # With an error as large as itself, a 1 may or may not be less than 1.
        wins = source.graph.constant(has_rival, "float32", error=1).op("less", 1)
        first, second = _taken(source, order[kept]), _taken(source, order[kept + has_rival])
        targets, source = ordered[kept], wins.op("where", first, second).shaped(kept.shape)
        source.graph.spend([order.shape])
    return targets, source


def _taken(flat: Value, places: Any) -> Value:
    indices = flat.graph.constant(places, "int64")
    return flat.op("take", indices, axis=0).shaped(indices.shape)


def joined(vectors: Sequence[Value]) -> Value:
    if len(vectors) > _MOST_ARGUMENTS:
        return joined([joined(vectors[:_MOST_ARGUMENTS]), *vectors[_MOST_ARGUMENTS:]])
    return vectors[0].op("concat", *vectors[1:], axis=0)
