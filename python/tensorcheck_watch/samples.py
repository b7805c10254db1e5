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


_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)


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
    for dim, (placement, place) in enumerate(
        zip(shard.placements, mesh.get_coordinate(), strict=True)
    ):
        if placement.is_shard():
            first = place * math.ceil(len(shard) / mesh.size(dim))
        elif place > 0:
            return None
    return first


def kept(sample: Any) -> Any:
    """On the CPU, a list: small tensors that live on would split the heap between the large ones.

    On a device it stays a tensor, since reading it would wait for the device.
    """
    return sample.tolist() if isinstance(sample, torch.Tensor) and sample.is_cpu else sample


def _is_tall(p: Any) -> bool:
    is_matrix = not torch.nn.parameter.is_lazy(p) and p.dim() == 2
    return is_matrix and len(p) >= max(_ROWS_OF_A_TABLE, 16 * p.shape[1])


class Sampler:
    def __init__(self, parameters: list[Any], is_table: dict[int, bool]) -> None:
        """`is_table` says by id whether a parameter's rows are looked up, where that is known."""
        self.parameters = parameters
        self.count = max(4, min(16, _IN_ALL // max(1, len(self.parameters))))
        self.has_shards = any(map(is_sharded, self.parameters))
        self.dtypes = list(map(dtype_name, self.parameters))
        """Of each parameter, or of its gradient if that is narrower."""
        self._is_table = [is_table.get(id(p), _is_tall(p)) for p in self.parameters]
        is_first = not self.has_shards or torch.distributed.get_rank() == 0
        self._is_own = [is_first or is_sharded(p) for p in self.parameters]
        """Beside sharded parameters, a whole one counts on the first rank alone."""
        self._plain_places = [
            _places(p.numel(), self.count, p.device) if is_plain(p) and p.numel() else None
            for p in self.parameters
        ]
        """A step takes thousands of samples, so the usual ones skip all further questions."""

    def of_gradient(self, i: int, gradient: Any) -> Any:
        """None if there is nothing to take."""
        if gradient is None:
            return None
        return self._of(gradient, self._plain_places[i], self._is_table[i] or gradient.is_sparse)

    def _of(self, x: Any, plain_places: Any, by_columns: bool) -> Any:
        """Elements, or else sums of whole columns, in which each row has a sign of its own."""
        if plain_places is not None and not by_columns and type(x) in _PLAIN_TYPES:
            return x.take(plain_places)
        whole = x
        x, first = (x._local_tensor, _first_row(x)) if is_sharded(x) else (x, 0)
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
        samples = list(map(kept, samples))
        waiting = [each for each in samples if isinstance(each, torch.Tensor)]
        if len({each.device for each in waiting}) > 1:
            waiting = [each.cpu() for each in waiting]
        moved = iter(torch.cat(waiting).view(-1, self.count).tolist() if waiting else ())
        values: list[float] = []
        for each in samples:
            values += next(moved) if isinstance(each, torch.Tensor) else each or [0] * self.count
        return values

    def gradients(self) -> list[float]:
        return self.joined(
            self.of_gradient(i, p.grad) if self._is_own[i] and p.is_leaf else None
            for i, p in enumerate(self.parameters)
        )

    def values(self) -> list[float]:
        return self.joined(
            self._of(p, self._plain_places[i], False) if self._is_own[i] else None
            for i, p in enumerate(self.parameters)
        )
