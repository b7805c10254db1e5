"""A fingerprint of the rows that a run has seen, which does not depend on how they were batched."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import torch

from ..link import Json
from ..samples import dtype_name, is_plain

_BUCKETS = 61


class Rows:
    """Each argument of a model, and each loss's targets, is a stream whose batches are added up."""

    def __init__(self) -> None:
        self._streams: dict[Hashable, Json] = {}

    def see(self, source: Hashable, value: Any) -> None:
        for key, x in _tensors_in(value, (source,)):
            if x.grad_fn is not None or x.dim() == 0 or x.numel() == 0:
                continue
            if is_plain(x):
                self._add(key, dtype_name(x), _moments(x))
            elif x.layout == torch.strided and not x.is_floating_point() and not _is_positions(x):
                counts = (x.flatten().long() % _BUCKETS).bincount(minlength=_BUCKETS)
                self._add(key, "int64", counts.tolist())

    def _add(self, key: Hashable, dtype: str, sums: list[float]) -> None:
        empty = {"dtype": dtype, "batches": 0, "sums": [0] * len(sums)}
        stream = self._streams.setdefault((key, dtype), empty)
        stream["batches"] += 1
        stream["sums"] = [a + b for a, b in zip(stream["sums"], sums, strict=True)]

    def records(self) -> list[Json]:
        return list(self._streams.values())


def _tensors_in(value: Any, key: tuple[Hashable, ...]) -> Iterator[tuple[Hashable, Any]]:
    if isinstance(value, torch.Tensor):
        yield key, value
    elif isinstance(value, Mapping):
        for name, each in value.items():
            yield from _tensors_in(each, (*key, name))
    elif isinstance(value, (list, tuple)):
        # A list of tensors may hold one for each row.
        is_batch = isinstance(value, list)
        for place, each in enumerate(value):
            yield from _tensors_in(each, key if is_batch else (*key, place))


def _moments(x: Any) -> list[float]:
    """The sum, the sum of sizes, and the sum of squares. Padding with zeros changes none."""
    x = x.double().nan_to_num(0, 0, 0)
    return list(torch.stack([x.sum(), x.abs().sum(), x.square().sum()]).tolist())


def _is_positions(x: Any) -> bool:
    """0, 1, 2 and so on, which go by the size of the batch and not by what it holds."""
    return x.shape[-1] > 1 and bool((x == torch.arange(x.shape[-1], device=x.device)).all())
