"""What a node of the autograd graph is, and what it has saved."""

from __future__ import annotations

import functools
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch

Node = Any

VIEWS = {
    *("View", "UnsafeView", "ReshapeAlias", "Squeeze", "Unsqueeze", "T", "Transpose", "Permute"),
    *("Alias", "Clone", "ToCopy", "Expand"),
}
SUMS = {"Sum", "Nansum", "Mean"}
ELEMENTWISE = VIEWS | {
    *("Add", "Sub", "Rsub", "Neg", "Mul", "Div", "Reciprocal", "Pow", "Sqrt", "Rsqrt", "Abs"),
    *("Exp", "Log", "Log1P", "Sigmoid", "LogSigmoid", "Softplus", "Tanh", "Relu"),
    *("Clamp", "ClampMin", "ClampMax", "Where", "MaskedFill"),
}
NORMS = {"Norm", "LinalgVectorNorm"}
PRODUCTS = {"Mm", "Addmm", "Bmm", "Cdist", "EuclideanDist"}
LEAF = "torch::autograd::AccumulateGrad"

_NEARBY = 64


@functools.cache
def _kind_of_name(name: str) -> str:
    return name.partition("Backward")[0]


def kind_of(node: Node) -> str:
    """`Mul` for `MulBackward0`."""
    return _kind_of_name(node.name())


def is_custom(node: Node) -> bool:
    return isinstance(node, torch.autograd.function.BackwardCFunction)


def shape_of(node: Node, output: int = 0) -> tuple[int, ...]:
    return tuple(node._input_metadata[output].shape)


def elements_of(node: Node, output: int = 0) -> int:
    return math.prod(shape_of(node, output))


def operands_of(node: Node) -> list[Node]:
    """Those that require a gradient."""
    return [operand for operand, _ in node.next_functions if operand is not None]


def is_packed(node: Node, name: str) -> bool:
    """By checkpointing or offloading. To unpack it would run the script's code once more."""
    raw = getattr(node, f"_raw_saved_{name}", None)
    tensors = raw if isinstance(raw, tuple) else [raw]
    return any(getattr(each, "unpack_hook", None) is not None for each in tensors)


def saved(node: Node, name: str) -> Any:
    """None if it has no such thing at hand."""
    if name in node.metadata:
        return node.metadata[name]
    return None if is_packed(node, name) else getattr(node, f"_saved_{name}", None)


def reduces_rows(node: Node) -> bool:
    """Whether it sums over the first dimension, which is taken for that of the batch."""
    if saved(node, "reduction"):
        return True
    return kind_of(node) in SUMS | {"Var", "Std"} and goes_along_rows(node)


def goes_along_rows(node: Node) -> bool:
    """Of a node that takes a `dim`. Without one it goes along all."""
    rank = len(shape_of(*node.next_functions[0]))
    dims = saved(node, "dim") or 0
    first = (0, -rank, 2**64 - rank)
    return rank > 0 and any(dim in first for dim in (dims if isinstance(dims, tuple) else [dims]))


def nodes_below(roots: Iterable[Node], enters: Callable[[Node], bool]) -> Iterator[Node]:
    """The roots and what lies below them, the nearest first, as far as `enters` allows."""
    waiting = deque(roots)
    seen = set(waiting)
    while waiting:
        node = waiting.popleft()
        yield node
        if enters(node):
            fresh = [each for each in dict.fromkeys(operands_of(node)) if each not in seen]
            seen.update(fresh)
            waiting.extend(fresh)


def nearby(node: Node, enters: Callable[[Node], bool]) -> list[Node]:
    return [each for each, _ in zip(nodes_below([node], enters), range(_NEARBY), strict=False)]


def sees_no_data(node: Node) -> bool:
    """Whether it is a function of parameters alone, as a weight penalty is."""

    def is_blind(each: Node) -> bool:
        if kind_of(each) == LEAF:
            return isinstance(each.variable, torch.nn.Parameter)
        has_constant = len(operands_of(each)) < len(each.next_functions)
        is_simple = kind_of(each) in ELEMENTWISE | SUMS | NORMS | {"Mm", "Stack", "Cat", "Select"}
        return is_simple and not (has_constant and elements_of(each) > 1)

    return all(map(is_blind, nearby(node, is_blind)))
