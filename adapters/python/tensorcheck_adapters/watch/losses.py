"""What a call of one of PyTorch's losses counts, and the gradient that comes back to it."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator
from typing import Any

import torch

from . import sites
from .link import Json
from .samples import dtype_name, is_plain

_BY_CLASS = ("cross_entropy", "nll_loss")
_BY_ELEMENT = (
    *("mse_loss", "l1_loss", "smooth_l1_loss", "huber_loss", "kl_div", "soft_margin_loss"),
    *("binary_cross_entropy", "binary_cross_entropy_with_logits", "hinge_embedding_loss"),
    *("poisson_nll_loss", "gaussian_nll_loss", "margin_ranking_loss"),
)
_BY_ROW = (
    *("cosine_embedding_loss", "triplet_margin_loss", "triplet_margin_with_distance_loss"),
    *("multi_margin_loss", "multilabel_margin_loss", "multilabel_soft_margin_loss"),
)
LOSSES = (*_BY_CLASS, *_BY_ELEMENT, *_BY_ROW, "ctc_loss")

_NODES_SEARCHED = 64


class LossCall:
    def __init__(self, function: str, arguments: Json, result: Any) -> None:
        x, target = list(arguments.values())[:2]
        self.function = function
        self.site = sites.here()
        self.heads = [id(leaf) for leaf in _leaves_behind(result)]
        """The leaves that the loss was computed from, the nearest first."""
        self._reduction = _reduction_of(arguments)
        self._positions = _positions_of(function, x, target, self._reduction)
        self._counted = self._masses = None
        self._sequences = 0
        is_labelled = function in _BY_ELEMENT and target.numel() > 1 and is_plain(target)
        self._targets = target.detach().aminmax() if is_labelled else ()
        if function in _BY_CLASS and not target.is_floating_point():
            self._counted = target != arguments["ignore_index"]
            self._sequences = _sequences_of(target)
            if (weights := arguments["weight"]) is not None:
                self._masses = weights.detach().float().take(target.long() * self._counted)

    def record(self, gradient: Any) -> Json:
        """`gradient` is that of the result."""
        record = {
            "function": self.function,
            "site": self.site,
            "dtype": dtype_name(gradient),
            "is_mean": self._reduction in ("mean", "batchmean"),
            "positions": self._positions,
            "sequences": self._sequences,
            "targets": [each.item() for each in self._targets],
        }
        counted, given = self._counted, gradient
        if self._reduction == "none":
            counted = gradient != 0 if counted is None else counted & (gradient != 0)
            given = gradient[counted]
            record |= self._rows(gradient, counted)
        count = self._positions if counted is None else counted.sum().item()
        mass = count if self._masses is None else (self._masses * counted).sum().item()
        return record | {"count": count, "items": mass, "gradient": _range_of(given)}

    def _rows(self, gradient: Any, counted: Any) -> Json:
        """A script may take a mean for each sequence, and then one of the sequences."""
        rows = len(gradient) if gradient.dim() > 1 else self._sequences
        if rows == 0 or gradient.numel() == 0:
            return {}
        wide = torch.promote_types(gradient.dtype, torch.float32)
        sums = (gradient.to(wide) * counted).reshape(rows, -1).sum(1)
        return {"rows": sums.count_nonzero().item(), "row_gradient": _range_of(sums[sums != 0])}


def _range_of(x: Any) -> list[float]:
    return list(torch.stack(x.aminmax()).tolist()) if x.numel() else [0, 0]


def _reduction_of(arguments: Json) -> str:
    """`reduce` and `size_average` are the older way to say it."""
    reduce, average = arguments.get("reduce"), arguments.get("size_average")
    if reduce is None and average is None:
        return str(arguments["reduction"])
    return "none" if reduce is False else "sum" if average is False else "mean"


def _positions_of(function: str, x: Any, target: Any, reduction: str) -> int:
    """The elements that the result has before it is reduced."""
    if function in _BY_CLASS:
        return int(x.numel() // max(1, x.shape[min(1, x.dim() - 1)]))
    if function == "ctc_loss":
        return int(x.shape[1]) if x.dim() == 3 else 1
    if reduction == "batchmean":
        return math.prod(x.shape[:1])
    if function in _BY_ROW:
        return math.prod(x.shape[:-1])
    return int(torch.broadcast_tensors(x.detach(), target.detach())[0].numel())


def _sequences_of(target: Any) -> int:
    """Targets that were flattened still know the tensor that they are a view of. 0: not known."""
    whole = target if target.dim() > 1 else target._base
    if whole is None or whole.dim() < 2 or len(whole) == 0:
        return 0
    is_whole = whole.numel() - target.numel() in (0, len(whole))  # Or shifted by one.
    return len(whole) if is_whole and target.numel() % len(whole) == 0 else 0


def _leaves_behind(result: Any) -> Iterator[Any]:
    nodes = deque([result.grad_fn])
    for _ in range(_NODES_SEARCHED):
        if not nodes:
            return
        node = nodes.popleft()
        if node.name() == "torch::autograd::AccumulateGrad":
            yield node.variable
        nodes.extend(each for each, _ in node.next_functions if each is not None)
