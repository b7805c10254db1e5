"""Splits a loss into terms: the paths from its root through the nodes that are linear."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch

from .graph import (
    SUMS,
    VIEWS,
    Node,
    elements_of,
    kind_of,
    nearby,
    reduces_rows,
    saved,
    sees_no_data,
    shape_of,
)

_WEIGHING = {"Mul", "Div", "Where", "MaskedFill"}
_LINEAR = VIEWS | SUMS | _WEIGHING | {"Neg", "Add", "Sub", "Rsub", "Select"}
_LARGEST_LEVEL = 2**22
"""Below the first, a larger tensor holds no items, but something like logits."""


class Edge(NamedTuple):
    """Output `output` of `node`, as operand `place` of `user`. A root has no user."""

    user: Node
    place: int
    node: Node
    output: int


class Level(NamedTuple):
    edge: Edge
    factor: float = 1
    """The numbers that multiply it further down."""
    is_bare: bool = True
    """No tensor of weights does."""


@dataclass(frozen=True)
class Path:
    edge: Edge
    """The last one. Its node is not linear."""
    levels: tuple[Level, ...] = ()
    """The tensors whose elements may be the items, the outermost first."""
    multipliers: tuple[float, ...] = ()
    divisors: tuple[float, ...] = ()
    reduction: Node = None
    """The last that sums over the batch."""
    weighs_batch_mean: bool = False
    """A tensor multiplies what that gives."""
    smoothing: float = 0


def paths_from(start: Path) -> Iterator[Path]:
    """In the order in which the script adds them up. A sum that it uses twice is one term."""
    waiting, seen = [start], set()
    while waiting:
        path = waiting.pop()
        node, output = path.edge.node, path.edge.output
        if not path.levels and (node, output) in seen:
            continue
        seen.add((node, output))
        path = _with_level(path)
        if onward := _onward(path):
            waiting.extend(reversed(onward))
        else:
            yield path


def _with_level(path: Path) -> Path:
    user, _, node, output = path.edge
    is_new = user is None or kind_of(user) in SUMS | _WEIGHING
    elements = elements_of(node, output)
    is_scalar = not shape_of(node, output) or (elements == 1 and path.reduction is None)
    if is_scalar or not is_new or (path.levels and elements > _LARGEST_LEVEL):
        return path
    return replace(path, levels=(*path.levels, Level(path.edge)))


def _edges_of(node: Node) -> list[Edge]:
    edges = (Edge(node, place, *edge) for place, edge in enumerate(node.next_functions))
    return [edge for edge in edges if edge.node is not None]


def _onward(path: Path) -> list[Path]:
    node, output = path.edge.node, path.edge.output
    kind, edges = kind_of(node), _edges_of(node)
    if kind == "_DDPSink":
        return [replace(path, edge=edge) for edge in edges if edge.place == output]
    if smoothed := _past_label_smoothing(path, edges):
        return [smoothed]
    joins_scalars = kind in ("Stack", "Cat") and all(elements_of(*e[2:]) == 1 for e in edges)
    if joins_scalars or (kind in ("Add", "Sub") and not path.levels):
        return [replace(path, edge=edge, levels=(), reduction=None) for edge in edges]
    if kind == "Add" and _adds_batch_sums(node):
        return [replace(path, edge=edge) for edge in edges]
    if kind in ("Mul", "Div") and len(edges) == 2 and not path.levels:
        # A learned coefficient gets its right gradient if the term that it weighs does.
        edges = [edge for edge in edges if not sees_no_data(edge.node)]
    if kind == "Select" and sees_no_data(node):
        return []  # The same element may also be a coefficient, and get a gradient as that.
    if kind not in _LINEAR or len(edges) != 1 or (kind == "Div" and edges[0].place == 1):
        return []
    if reduces_rows(node):
        is_weighed = bool(shape_of(node)) and any(not level.is_bare for level in path.levels)
        path = replace(path, levels=(), reduction=node, weighs_batch_mean=is_weighed)
    elif kind in ("Mul", "Div"):
        path = _times(path, saved(node, "self" if edges[0].place else "other"), kind == "Div")
    return [replace(path, edge=edges[0])]


def _adds_batch_sums(node: Node) -> bool:
    """As a mixture of experts adds up its layers' routing probabilities."""
    below = nearby(node, lambda each: kind_of(each) == "Add")
    return all(kind_of(each) == "Add" or reduces_rows(each) for each in below)


def _times(path: Path, other: Any, divides: bool) -> Path:
    if other is None or (isinstance(other, torch.Tensor) and other.dim() > 0 and path.levels):
        return replace(path, levels=tuple(each._replace(is_bare=False) for each in path.levels))
    number = abs(float(other.detach().flatten()[0] if isinstance(other, torch.Tensor) else other))
    factor = 1 / number if divides and number else number
    levels = tuple(each._replace(factor=each.factor * factor) for each in path.levels)
    if divides:
        return replace(path, levels=levels, divisors=(*path.divisors, number))
    return replace(path, levels=levels, multipliers=(*path.multipliers, number))


def _past_label_smoothing(path: Path, edges: list[Edge]) -> Path | None:
    """`cross_entropy` gives `(1 - e) * nll + e * uniform`, which is one term.

    Only PyTorch's C++ multiplies by a number with `MulBackward1`.
    """
    if [edge.node.name() for edge in edges] != ["MulBackward1"] * 2:
        return None
    (loss,) = _edges_of(edges[0].node)
    kept = saved(edges[0].node, "other")
    while kind_of(loss.node) in VIEWS:
        (loss,) = _edges_of(loss.node)
    if not kind_of(loss.node).startswith("NllLoss") or not kept:
        return None
    return replace(path, edge=loss, smoothing=1 - kept)
