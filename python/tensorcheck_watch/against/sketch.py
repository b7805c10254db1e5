"""A tensor of any size as a few hundred numbers that keep its norm, and its distance from others.

It is a count sketch: each element is added to one bucket, with a random sign.
"""

from __future__ import annotations

from typing import Any

import torch

from ..samples import is_sharded, signs

BUCKETS = 251
"""A prime, so that the columns of a matrix do not line up in them. A norm is right to about 5%."""
_CHUNK = BUCKETS * 4096


def sketch_of(x: Any) -> list[float]:
    """For a sharded tensor, all ranks must call it together."""
    x = x.full_tensor() if is_sharded(x) else x.to_dense()
    flat = (torch.view_as_real(x) if x.is_complex() else x).flatten()
    if len(flat) <= BUCKETS:
        return list(flat.double().tolist())
    chunks = flat.split(_CHUNK)
    buckets = torch.zeros(BUCKETS, dtype=torch.float64, device=flat.device)
    for chunk, sign in zip(chunks, signs(len(chunks), "cpu").tolist(), strict=True):
        signed = chunk.double() * signs(_CHUNK, flat.device)[: len(chunk)]
        padded = torch.nn.functional.pad(signed, (0, -len(chunk) % BUCKETS))
        buckets += sign * padded.view(-1, BUCKETS).sum(0)
    return list(buckets.tolist())
