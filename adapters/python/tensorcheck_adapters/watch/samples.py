"""A few numbers from each parameter, and from its gradient, stand for the whole.

They are linear in the tensor. So those of a sum of gradients are the sum of theirs, and those of a
sharded tensor are the sum of its shards'.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable
from typing import Any

import torch

_IN_ALL = 1024
_GOLDEN = (math.sqrt(5) - 1) / 2
_ROWS_OF_A_TABLE = 64
"""With more, a batch may look up none of the rows that a few elements lie in."""


def is_plain(x: Any) -> bool:
    """Not sparse, complex, sharded or fake, and not waiting for its shape."""
    return _is_real(x) and x.layout == torch.strided


def _is_real(x: Any) -> bool:
    return (
        isinstance(x, torch.Tensor)
        and type(x).__torch_dispatch__ is torch.Tensor.__torch_dispatch__
        and not torch.nn.parameter.is_lazy(x)
        and x.is_floating_point()
        and not x.is_meta
        and not x.is_nested
    )


def is_sharded(x: Any) -> bool:
    return hasattr(x, "placements")


def dtype_name(x: Any) -> str:
    """In the alphabet, the narrowest comes first."""
    name = str(x.dtype).removeprefix("torch.")
    return name if name in ("float16", "float32", "float64") else "bfloat16"


@functools.lru_cache(maxsize=4096)
def _places(elements: int, count: int, device: Any) -> Any:
    """Spread evenly, in step with no extent, and with no random number drawn."""
    places = [int((i + 1) * _GOLDEN % 1 * elements) for i in range(count)]
    return torch.tensor(places, device=device)


@functools.lru_cache(maxsize=64)
def signs(count: int, device: Any) -> Any:
    """The same in each process. The script's own generator is left as it is."""
    generator = torch.Generator().manual_seed(count)
    bits = torch.randint(2, (count,), generator=generator, device="cpu", dtype=torch.int8)
    return (2 * bits - 1).to(device)


def _first_row(shard: Any) -> int | None:
    """None if another rank has the same shard, and speaks for both."""
    mesh, first = shard.device_mesh, 0
    for dim, (placement, place) in enumerate(zip(shard.placements, mesh.get_coordinate(), strict=True)):
        if placement.is_shard():
            first = place * math.ceil(len(shard) / mesh.size(dim))
        elif place > 0:
            return None
    return first


class Sampler:
    def __init__(self, parameters: list[Any], tables: set[int]) -> None:
        """`tables` are the ids of the parameters whose rows are looked up."""
        self.parameters = parameters
        self.count = max(4, min(16, _IN_ALL // max(1, len(self.parameters))))
        self.has_shards = any(map(is_sharded, self.parameters))
        self._is_table = [
            not torch.nn.parameter.is_lazy(p)
            and p.dim() == 2
            and (id(p) in tables or len(p) >= max(_ROWS_OF_A_TABLE, 16 * p.shape[1]))
            for p in self.parameters
        ]
        self.dtypes = list(map(dtype_name, self.parameters))
        """Of each parameter, or of its gradient if that is narrower."""

    def of_gradient(self, i: int, gradient: Any) -> Any:
        """None if there is nothing to take."""
        if gradient is None:
            return None
        return self._of(gradient, self._is_table[i] or gradient.is_sparse)

    def _of(self, x: Any, by_columns: bool) -> Any:
        """Elements, or else sums of whole columns, in which each row has a sign of its own."""
        whole, first = x, 0
        if is_sharded(x):
            x, first = x._local_tensor, _first_row(x)
        if first is None or not _is_real(x) or x.numel() == 0:
            return None
        if by_columns:
            return self._column_sums(x, signs(len(whole), x.device)[first : first + len(x)])
        if x.layout != torch.strided:
            return None
        places = _places(whole.numel(), self.count, x.device)
        if whole is x:
            return x.take(places)
        places = places - first * (whole.numel() // len(whole))
        return x.take(places.clamp(0, x.numel() - 1)) * ((places >= 0) & (places < x.numel()))

    def _column_sums(self, x: Any, row_signs: Any) -> Any:
        if x.is_sparse:
            x, row_signs = x._values(), row_signs[x._indices()[0]]
        x = x.flatten(1) if x.dim() > 1 else x[:, None]
        sums = row_signs.double() @ x[:, : self.count].double()
        return sums[torch.arange(self.count, device=x.device) % len(sums)]

    def joined(self, samples: Iterable[Any]) -> list[float]:
        """In one row, with zeros for those that are None, by one transfer from the device."""
        samples = list(samples)
        taken = [each for each in samples if each is not None]
        if len({each.device for each in taken}) > 1:
            taken = [each.cpu() for each in taken]
        values: list[float] = torch.cat(taken).tolist() if taken else []
        for i, each in enumerate(samples):
            if each is None:
                values[i * self.count : i * self.count] = [0] * self.count
        return values

    def gradients(self) -> list[float]:
        return self.joined(
            self.of_gradient(i, p.grad) if self._speaks_for(p) and p.is_leaf else None
            for i, p in enumerate(self.parameters)
        )

    def values(self) -> list[float]:
        return self.joined(self._of(p, False) if self._speaks_for(p) else None for p in self.parameters)

    def _speaks_for(self, p: Any) -> bool:
        """Beside sharded parameters, a whole one counts on the first rank alone."""
        return not self.has_shards or is_sharded(p) or torch.distributed.get_rank() == 0
