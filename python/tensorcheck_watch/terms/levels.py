"""The gradient of a tensor on the way from a loss to its items: how many elements get how much."""

from __future__ import annotations

import math
from typing import Any

import torch

from ..link import Json
from .graph import Node, kind_of, saved

_MEAN = 1
"""Among PyTorch's reductions: none, mean, sum."""


def level_of(gradient: Any, factor: float, counted: Any = None, sequences: int = 0) -> Json:
    """An element that gets no gradient is masked. `factor` is what is applied further down."""
    size = gradient.abs().to(torch.promote_types(gradient.dtype, torch.float32)) * factor
    if counted is not None:
        size = size * counted
    sequences = len(size) if size.dim() > 1 else sequences
    count, weights = _count_and_range(size)
    level = {"positions": size.numel(), "count": count, "items": count, "gradient": weights}
    if sequences and size.numel():
        rows, row_weights = _count_and_range(size.reshape(sequences, -1).sum(1))
        level |= {"sequences": sequences, "rows": rows, "row_gradient": row_weights}
    return level


def _count_and_range(sizes: Any) -> tuple[int, list[float]]:
    count = int(sizes.count_nonzero())
    if count == 0:
        return 0, [0, 0]
    most = sizes.max()
    return count, torch.stack([torch.where(sizes == 0, most, sizes).min(), most]).tolist()


def whole_level(gradient: Any) -> Json:
    """The micro-batch as one item."""
    return {"positions": 1, "count": 1, "items": 1, "gradient": [gradient.abs().max().item()] * 2}


class BuiltInLoss:
    """A node that takes a `reduction`, such as that of `nll_loss` or `mse_loss`."""

    def __init__(self, node: Node) -> None:
        """Before the backward call, which frees what the node has saved."""
        self.is_by_class = kind_of(node).startswith("NllLoss") or "ignore_index" in node.metadata
        self.reduction = saved(node, "reduction")
        self.target = saved(node, "target")
        self._ignore_index = saved(node, "ignore_index")
        self._class_weights = saved(node, "weight") if self.is_by_class else None

    def level(self, gradient: Any, of_input: Any, factor: float) -> Json:
        """From the gradients of its result and of its input."""
        counted, sequences, shape = None, 0, None if of_input is None else of_input.shape
        if self.is_by_class:
            counted = self._counted(of_input)
            sequences, shape = _sequences_of(self.target), counted.shape
        level = level_of(gradient.expand(shape), factor, counted, sequences)
        if self._class_weights is not None and self.target is not None:
            masses = self._class_weights.float().take(self.target.long() * counted)
            level["items"] = (masses * counted * (gradient != 0)).sum().item()
        if self.reduction == _MEAN:
            level["gradient"] = [each / (level["items"] or 1) for each in level["gradient"]]
            level |= {"is_mean": True, "rows": 0}
        ignores = counted is not None and not counted.all()
        return level | {"ignores_targets": ignores}

    def _counted(self, of_input: Any) -> Any:
        if self.target is None:
            return of_input.sum(min(1, of_input.dim() - 1)) != 0
        if self.target.is_floating_point():
            return self.target.sum(-1) != 0
        ignored = self._ignore_index - 2**64 if self._ignore_index >= 2**63 else self._ignore_index
        return self.target != ignored

    def range_of_targets(self) -> list[float]:
        if self.is_by_class or self.target is None or self.target.numel() < 2:
            return []
        return [each if math.isfinite(each) else 0 for each in map(float, self.target.aminmax())]


def _sequences_of(target: Any) -> int:
    """Targets that were flattened still know the tensor that they are a view of. 0: not known."""
    whole = target if target is None or target.dim() > 1 else target._base
    if whole is None or whole.dim() < 2 or len(whole) == 0:
        return 0
    is_whole = whole.numel() - target.numel() in (0, len(whole))  # Or shifted by one.
    return len(whole) if is_whole and target.numel() % len(whole) == 0 else 0


def describe_chunked_loss(node: Node, arguments: Json) -> None:
    """The node of `linear_cross_entropy` keeps none of what that of `nll_loss` does."""
    ignore_index = arguments["ignore_index"]
    node.metadata.update(
        target=arguments["target"],
        weight=arguments["weight"],
        ignore_index=-100 if ignore_index is None else ignore_index,
        reduction=("none", "mean", "sum").index(arguments["reduction"]),
    )
