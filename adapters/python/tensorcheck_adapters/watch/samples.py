"""A few elements of each parameter, and of its gradient, stand for the whole."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable
from typing import Any

import torch

_IN_ALL = 1024
_GOLDEN = (math.sqrt(5) - 1) / 2


def is_plain(x: Any) -> bool:
    """Not sparse, complex, sharded or fake, and not waiting for its shape."""
    return (
        isinstance(x, torch.Tensor)
        and type(x).__torch_dispatch__ is torch.Tensor.__torch_dispatch__
        and not torch.nn.parameter.is_lazy(x)
        and x.layout == torch.strided
        and x.is_floating_point()
        and not x.is_meta
        and not x.is_nested
    )


def dtype_name(x: Any) -> str:
    name = str(x.dtype).removeprefix("torch.")
    return name if name in ("float16", "float32", "float64") else "bfloat16"


@functools.lru_cache(maxsize=4096)
def _places(elements: int, count: int, device: Any) -> Any:
    """Spread evenly, in step with no extent, and with no random number drawn."""
    places = [int((i + 1) * _GOLDEN % 1 * elements) for i in range(count)]
    return torch.tensor(places, device=device)


class Sampler:
    def __init__(self, optimizer: Any) -> None:
        self.parameters = [p for group in optimizer.param_groups for p in group["params"]]
        self.count = max(2, min(16, _IN_ALL // max(1, len(self.parameters))))

    def of(self, x: Any) -> Any:
        """None if there is nothing to take."""
        if not is_plain(x) or x.numel() == 0:
            return None
        return x.detach().take(_places(x.numel(), self.count, x.device))

    def joined(self, samples: Iterable[Any]) -> list[float]:
        """In one row, with zeros for those that are None, by one transfer from the device."""
        samples = list(samples)
        taken = [each for each in samples if each is not None]
        values = iter(torch.cat([x.to(taken[0].device) for x in taken]).tolist() if taken else ())
        return [0 if each is None else next(values) for each in samples for _ in range(self.count)]

    def gradients(self) -> list[float]:
        return self.joined(self.of(p.grad if p.is_leaf else None) for p in self.parameters)

    def values(self) -> list[float]:
        return self.joined(map(self.of, self.parameters))
