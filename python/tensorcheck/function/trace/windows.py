"""Convolution and pooling. An operand has the batch, the channels, and one to three more axes."""

import math
from collections.abc import Sequence
from typing import Any

from tensorcheck.function.trace.graph import Value
from tensorcheck.function.trace.rules import Unfollowed


def convolved(
    x: Value, weight: Value, bias: Value | None, size: int, groups: int = 1, **lists: Any
) -> Value:
    """`size` is that of the result. With an `output_padding` it is transposed."""
    axes = len(x.shape) - 2
    if axes not in (1, 2, 3):
        raise Unfollowed(f"{axes} spatial axes")
    op = "conv_transpose" if "output_padding" in lists else "conv"
    taps = math.prod(weight.shape[2:])
    # The reference gathers the windows of the operand, and for its gradient those of the result.
    x.graph.formula.work += (x.size + size) * taps
    others = [] if bias is None else [bias.to(x.dtype)]
    keys = {name: for_each_axis(given, axes) for name, given in lists.items()}
    terms = size * weight.shape[1] * taps
    return x.graph.product(f"{op}{axes}d", terms, x, weight, *others, groups=groups, **keys)


def pooled(op: str, axes: int, x: Value, shape: Sequence[int], **keys: Any) -> Value:
    """`shape` is that of the result. Both may lack the batch."""
    keys = {k: v if isinstance(v, bool) else for_each_axis(v, axes) for k, v in keys.items()}
    x.graph.formula.work += 3 * math.prod(shape) * math.prod(keys["kernel_size"])
    batched = x.reshape([1, *x.shape][-axes - 2 :])
    return batched.op(f"{op}{axes}d", **keys).reshape(shape)


def for_each_axis(given: int | Sequence[int], axes: int) -> list[int]:
    """One number stands for all."""
    numbers = list(map(int, given)) if isinstance(given, Sequence) else [given]
    return numbers * (axes // len(numbers))
