"""Recognises a term whose items depend on each other, so that no weights can split its batch."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import torch

from .graph import (
    ELEMENTWISE,
    LEAF,
    NORMS,
    PRODUCTS,
    SUMS,
    Node,
    goes_along_rows,
    kind_of,
    nearby,
    operands_of,
    reduces_rows,
    saved,
    sees_no_data,
    shape_of,
)

_AFTER_PAIRING = {
    *ELEMENTWISE,
    *SUMS,
    *("LogSoftmax", "Softmax", "Logsumexp", "Max", "Min", "Amax", "Amin", "Topk"),
    *("Diagonal", "DiagonalCopy", "Diag", "Index", "Gather", "IndexPut", "Cat"),
}
_MIXING = {
    *("Softmax", "LogSoftmax", "Logsumexp", "Logcumsumexp", "Cumsum", "Cumprod"),
    *("Topk", "Sort", "Kthvalue", "Max", "Min", "Amax", "Amin", "Median"),
}
_FROM_FEATURES = ELEMENTWISE | NORMS
_UP_TO_FEATURES = (_AFTER_PAIRING | PRODUCTS | _FROM_FEATURES) - {"Cat"}


@dataclass
class Coupling:
    form: str = "none"
    """One of `Coupling` in the judge's record.hpp."""
    share: float = 1
    """Of the rows that are paired, those that have a graph. The others are cached or gathered."""
    shared: list[Any] = field(default_factory=list)
    """The parameters that all rows reach, also the cached ones."""


def coupling_of(node: Node, classes: Any) -> Coupling:
    """`node` is where a term's linear part ends. `classes` are its targets, if it has such."""
    if classes is not None:
        return _cached_part(node) if _ranks_partners(node, classes) else Coupling()
    if is_of_one_row(node):
        return Coupling()
    if _pairs_rows(node):
        return _cached_part(node)
    below = _near(node, ELEMENTWISE)
    pools = [each for each in below if each is not node and _pools(each)]
    divisors = (each for user in below for each in _root_or_divisor(user))
    if any(map(_pools, divisors)) or (kind_of(node) in ("Var", "Std") and _pools(node)):
        return Coupling("statistic")
    return Coupling("unknown" if pools or any(map(_mixes_rows, below)) else "none")


def is_of_one_row(node: Node) -> bool:
    """Whether all that it sees of the data is `x[i]`, as in a loop over the batch."""
    kinds = _UP_TO_FEATURES - {"Index", "Gather"} | {"NllLoss", "Gather"}
    ends = [x for x in _near(node, kinds) if x is not node and kind_of(x) not in kinds | {LEAF}]
    return bool(ends) and all(
        kind_of(each) in ("Select", "Unbind") and goes_along_rows(each) for each in ends
    )


def _mixes_rows(node: Node) -> bool:
    """As a softmax over the batch does, or `s[:, None] - s`."""
    if kind_of(node) in _MIXING:
        return goes_along_rows(node) and not sees_no_data(node)
    if kind_of(node) not in ELEMENTWISE or len(shape := shape_of(node)) != 2:
        return False
    given = [shape_of(*edge) for edge in node.next_functions if edge[0] is not None]
    return shape[0] == shape[1] > 1 and (shape[0], 1) in given and shape not in given


def _near(node: Node, kinds: set[str]) -> list[Node]:
    return nearby(node, lambda each: each is node or kind_of(each) in kinds)


def _pools(node: Node) -> bool:
    return reduces_rows(node) and not sees_no_data(node)


def _root_or_divisor(node: Node) -> list[Node]:
    """What it takes the root of, or divides by: a sum over the batch there is no mean of items."""
    place = {"Div": 1, "Reciprocal": 0, "Sqrt": 0, "Rsqrt": 0}.get(kind_of(node))
    operands = [] if place is None else node.next_functions[place : place + 1]
    return [
        each
        for operand, _ in operands
        if operand is not None
        for each in nearby(operand, lambda x: kind_of(x) in ELEMENTWISE)
    ]


def _ranks_partners(node: Node, classes: Any) -> bool:
    """Whether each row's class is its place, and no classifier's weights have given the scores."""

    def is_dot_product(each: Node) -> bool:
        return kind_of(each) == "Sum" and kind_of(operands_of(each)[0]) in ("Mul", "Pow")

    below = nearby(
        node, lambda x: x is node or (kind_of(x) in _AFTER_PAIRING and not is_dot_product(x))
    )
    scorers = [each for each in below if kind_of(each) in PRODUCTS or is_dot_product(each)]
    if not scorers or any(map(_has_weights, scorers)):
        return False
    return _are_places(classes, shape_of(*node.next_functions[0])[-1])


def _pairs_rows(node: Node) -> bool:
    """Whether it scores rows against rows, where a classifier scores them against parameters."""
    below = _near(node, _AFTER_PAIRING)
    products = [each for each in below if kind_of(each) in PRODUCTS]
    if any(_has_weights(each) or len(operands_of(each)) < 2 for each in products):
        return False
    shapes = [shape for each in products if len(shape := shape_of(each)) == 2 and shape[0] > 1]
    picks = [picked for each in below if (picked := _picked_columns(each)) is not None]
    return any(
        any(_are_places(each, columns) for each in picks) if picks else rows == columns
        for rows, columns in shapes
    )


def _picked_columns(node: Node) -> Any:
    """The targets of a cross entropy that is written by hand. None if it picks none."""
    if kind_of(node) == "Gather" and (index := saved(node, "index")) is not None:
        return index.flatten()
    indices = saved(node, "indices") if kind_of(node) == "Index" else None
    return indices[1] if indices and len(indices) == 2 else None


def _has_weights(product: Node) -> bool:
    return kind_of(product) == "Addmm" or any(map(sees_no_data, operands_of(product)))


def _are_places(classes: Any, columns: int) -> bool:
    """Each row's target is the column of its partner: 0, 1, 2, or from an offset, or in strides."""
    rows = classes.numel()
    if classes.dim() != 1 or classes.is_floating_point() or rows < 2 or columns % rows:
        return False
    places = torch.arange(rows, device=classes.device)
    offset = int(classes[0]) // rows * rows
    are_in_a_row = torch.equal(classes.sort().values - offset, places)
    return bool(are_in_a_row or torch.equal(classes, places * (columns // rows)))


def _cached_part(node: Node) -> Coupling:
    """A `cat` of features in which only one piece has a graph."""
    below = _near(node, _AFTER_PAIRING)
    products = [each for each in below if kind_of(each) in PRODUCTS]
    sides = [
        [each for each in _near_features(operand) if _is_partial(each)]
        for operand in (operands_of(products[0]) if products else ())
    ]
    if not sides or not all(sides):
        return Coupling("pairs")
    joined = sides[0][0]
    live = sum(shape_of(*edge)[0] for edge in joined.next_functions if edge[0] is not None)
    share = live / shape_of(joined)[0]
    whole = nearby(
        node,
        lambda each: (
            each is node or (kind_of(each) in _UP_TO_FEATURES and not _takes_share(each, share))
        ),
    )
    return Coupling("pairs", share, [each.variable for each in whole if kind_of(each) == LEAF])


def _takes_share(node: Node, share: float) -> bool:
    """As `t / k` does in `t / k + (t - t / k).detach()`, which gives each call its part."""
    if kind_of(node) not in ("Mul", "Div") or shape_of(node) or len(operands_of(node)) > 1:
        return False
    number = saved(node, "self" if node.next_functions[0][0] is None else "other")
    due = share if kind_of(node) == "Mul" else 1 / share
    return number is not None and math.isclose(number, due, rel_tol=1e-2)


def _near_features(node: Node) -> list[Node]:
    return nearby(node, lambda each: kind_of(each) in _FROM_FEATURES)


def _is_partial(node: Node) -> bool:
    return kind_of(node) == "Cat" and len(operands_of(node)) < len(node.next_functions)
