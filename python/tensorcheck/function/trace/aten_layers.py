"""PyTorch's convolutions, pools and norms, as our steps."""

import math
from functools import partial
from typing import Any

import numpy as np
import torch

from tensorcheck.function.trace import windows
from tensorcheck.function.trace.functions import reduced
from tensorcheck.function.trace.graph import Value, widest
from tensorcheck.function.trace.rules import Rule, Unfollowed, rules


def _convolution(
    out: Any,
    x: Value,
    weight: Value,
    /,
    bias: Value | None,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    transposed: bool,
    output_padding: list[int],
    groups: int,
) -> Value:
    lists = {"stride": stride, "padding": padding, "dilation": dilation}
    lists |= {"output_padding": output_padding} if transposed else {}
    return windows.convolved(x, weight, bias, out.numel(), groups, **lists)


def _average_pool(
    axes: int,
    out: Any,
    x: Value,
    /,
    kernel_size: list[int],
    stride: list[int],
    padding: list[int],
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: int | None,
) -> Value:
    if divisor_override and ceil_mode:  # The last window has a count of its own.
        raise Unfollowed.of("divisor_override", divisor_override)
    y = windows.pooled(
        "avg_pool",
        axes,
        x,
        out.shape,
        kernel_size=kernel_size,
        stride=stride or kernel_size,
        padding=padding,
        ceil_mode=ceil_mode,
        count_include_pad=count_include_pad or bool(divisor_override),
    )
    taps = math.prod(windows.for_each_axis(kernel_size, axes))
    return y * (taps / divisor_override) if divisor_override else y


def _max_pool(
    axes: int,
    outs: Any,
    x: Value,
    /,
    kernel_size: list[int],
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    ceil_mode: bool,
) -> tuple[Value, Value]:
    y = windows.pooled(
        "max_pool",
        axes,
        x,
        outs[0].shape,
        kernel_size=kernel_size,
        stride=stride or kernel_size,
        padding=padding,
        dilation=dilation,
        ceil_mode=ceil_mode,
    )
    return y, x.graph.unfollowed("a max pool with return_indices=True", "int64")


def _adaptive_max_pool(outs: Any, x: Value, /, output_size: list[int]) -> tuple[Value, Value]:
    pairs = list(zip(x.shape[-len(output_size) :], output_size, strict=True))
    if any(count == 0 or extent % count for extent, count in pairs):  # Its windows differ.
        raise Unfollowed.of("output_size", output_size)
    window = [extent // count for extent, count in pairs]
    return _max_pool(len(window), outs, x, window, window, [0], [1], False)


def _standardised(x: Value, axes: list[int], eps: float) -> tuple[Value, Value, Value]:
    """With the mean, and the reciprocal of the deviation.

    The reference's own norms have bounds that are far wider on values far from zero, where a
    variance from `mean(x * x)` goes wrong.
    """
    mean = reduced(x, "mean", axes, True)
    scale = (reduced(x, "var", axes, True, correction=0) + eps).op("rsqrt")
    return (x - mean) * scale, mean, scale


def _affine(y: Value, weight: Any, bias: Any, shape: list[int]) -> Value:
    y = y if weight is None else y * weight.reshape(shape)
    return y if bias is None else y + bias.reshape(shape)


def _by_channel(x: Value) -> list[int]:
    return [x.shape[1], *[1] * (len(x.shape) - 2)]


def _layer_norm(
    _: Any, x: Value, /, normalized_shape: list[int], weight: Any, bias: Any, eps: float
) -> tuple[Value, Value, Value]:
    y, mean, scale = _standardised(x, list(range(-len(normalized_shape), 0)), eps)
    return _affine(y, weight, bias, normalized_shape), mean.detach(), scale.detach()


def _group_norm(_: Any, x: Value, /, weight: Any, bias: Any, group: int, eps: float) -> Any:
    groups = [x.shape[0], group]
    y, mean, scale = _standardised(x.reshape([*groups, math.prod(x.shape[1:]) // group]), [-1], eps)
    y = _affine(y.reshape(x.shape), weight, bias, _by_channel(x))
    return y, mean.reshape(groups), scale.reshape(groups)


def _batch_norm(
    _: Any,
    x: Value,
    /,
    weight: Any,
    bias: Any,
    running_mean: Any,
    running_var: Any,
    training: bool,
    eps: float,
) -> tuple[Value, Value, Value]:
    # Beside a half type, the others may be float32.
    x = x.to(widest(filter(None, [x, weight, bias, running_mean, running_var])))
    if training:
        y = _standardised(x, [0, *range(2, len(x.shape))], eps)[0]
        y = _affine(y, weight, bias, _by_channel(x))
    else:
        weight = weight or x.graph.constant(np.ones(x.shape[1]), x.dtype)
        bias = bias or x.graph.constant(np.zeros(x.shape[1]), x.dtype)
        y = x.op("batch_norm", weight, bias, running_mean, running_var, epsilon=eps)
    # What is saved for the backward differs between devices.
    saved = x.graph.unfollowed("native_batch_norm, and uses the statistics that it saves", x.dtype)
    return y, saved, saved


def updates_statistics(func: Any, args: Any) -> bool:
    """A batch norm in training writes to its running ones, though its schema does not say so."""
    if func is not torch.ops.aten.native_batch_norm.default:
        return False
    *running, training = args[3:6]
    return training and any(each is not None for each in running)


def batch_norm_with_writes(
    x: Any, weight: Any, bias: Any, mean: Any, variance: Any, _: bool, momentum: float, eps: float
) -> Any:
    """The same by operators that do say what they write."""
    out = torch.native_batch_norm(x, weight, bias, None, None, True, momentum, eps)
    for running, statistic in ((mean, torch.mean), (variance, torch.var)):
        if running is not None:
            with torch.no_grad():
                new = statistic(x.to(running.dtype), [0, *range(2, x.dim())])
                running.copy_(running * (1 - momentum) + new * momentum)
    return out


RULES: dict[str, Rule] = {
    "convolution": Rule(_convolution),
    **{f"avg_pool{axes}d": Rule(partial(_average_pool, axes)) for axes in (2, 3)},
    **{f"max_pool{axes}d_with_indices": Rule(partial(_max_pool, axes)) for axes in (2, 3)},
    **rules("adaptive_max_pool2d adaptive_max_pool3d", _adaptive_max_pool),
    "native_layer_norm": Rule(_layer_norm),
    "native_group_norm": Rule(_group_norm, inert="N C HxW"),
    "native_batch_norm": Rule(_batch_norm, inert="momentum"),
}
