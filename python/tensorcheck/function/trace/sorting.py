"""Sorting and searching. No float argument is exact, so the order of equal ones is open."""

import math
from typing import Any

from tensorcheck.function.trace import moves
from tensorcheck.function.trace.graph import Value


def _lanes(x: Value) -> Value:
    """The reference sorts neither a 0-d tensor nor a mask."""
    return x.to("int64" if x.dtype == "bool" else x.dtype).reshape(x.shape or [1])


def ordered(op: str, x: Value, axis: int, descending: bool, stable: bool) -> Value:
    """By `sort` or `argsort`."""
    return _lanes(x).op(op, axis=axis, descending=descending, stable=stable).reshape(x.shape)


def top(x: Value, shape: Any, k: int, axis: int, largest: bool) -> list[Value]:
    """The values and their positions, which both have this shape."""
    both = x.graph.results("topk", [_lanes(x)], [None, "int64"], k=k, axis=axis, largest=largest)
    return [each.reshape(shape) for each in both]


def insertion_places(sequence: Value, values: Value, side: str, sorter: Value | None) -> Value:
    """A sequence of several axes has a lane for each lane of the values."""
    if sorter is not None:
        sequence = sequence.op("take_along_axis", sorter, axis=-1).shaped(sequence.shape)
    if len(sequence.shape) == 1:
        return sequence.op("searchsorted", values, side=side)
    rows = math.prod(sequence.shape[:-1])
    lanes = [each.reshape([rows, each.shape[-1]]) for each in (sequence, values)]
    found = [sequence.graph.constant([], "int64")]
    for row in range(rows):
        own, sought = (each.op("index", at=[row]) for each in lanes)
        found.append(own.op("searchsorted", sought, side=side))
        sequence.graph.spend([sequence.shape[-1:], values.shape[-1:]])
    return moves.joined(found).reshape(values.shape)
