"""The narrowest format that a run computes in. Of two names of dtypes, that is the lesser."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import torch

from ..samples import dtype_name, is_plain
from ..terms.graph import Node, is_custom, is_packed, nodes_below

_ELEMENTS = 1024


def precision_of_graph(roots: list[Node]) -> str:
    """It shows autocast, wherever that is turned on."""
    values = (x for node in nodes_below(roots, lambda _: True) for x in _values_of(node))
    return min((dtype_name(x) for x in values if x.dtype.is_floating_point), default="float64")


def _values_of(node: Node) -> Iterator[Any]:
    """Its results, and for a compiled region what it has saved."""
    yield from node._input_metadata
    if is_custom(node) and not is_packed(node, "tensors"):
        yield from (each for each in node.saved_tensors if each is not None)


def precision_of_products(parameters: list[Any]) -> str:
    """TF32 has the digits of float16."""
    ranks = {min(p.dim(), 3) for p in parameters if p.is_cuda and p.dtype == torch.float32}
    flags = {2: torch.backends.cuda.matmul, 3: torch.backends.cudnn}
    try:
        is_tf32 = any(flags[rank].allow_tf32 for rank in ranks & flags.keys())
    except RuntimeError:  # The script has asked for it with `fp32_precision`.
        is_tf32 = True
    return "float16" if is_tf32 else "float64"


def precision_of_gradients(parameters: list[Any]) -> str:
    """Ranks may exchange them in 16 bits, which leaves their other digits zero."""
    gradients = [p.grad.flatten()[:_ELEMENTS] for p in parameters if is_plain(p.grad)]
    for dtype in (torch.bfloat16, torch.float16):
        if gradients and all(torch.equal(x.to(dtype).to(x.dtype), x) for x in gradients):
            return str(dtype).removeprefix("torch.")
    return "float64"
