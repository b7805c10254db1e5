"""MLX on the CPU."""

from collections.abc import Callable
from typing import Any

import mlx.core as mx
import numpy as np
from mlx import nn

from tensorcheck_adapters import ops
from tensorcheck_adapters.backends.numpy import key_of_take
from tensorcheck_adapters.functional import Functional, accumulate, gradient_lines
from tensorcheck_adapters.library import Contents, Library
from tensorcheck_adapters.protocol import Json
from tensorcheck_adapters.script import Script, has_hint

HEADER = """\
import mlx.core as mx
import mlx.nn as nn
import numpy as np

mx.set_default_device(mx.cpu)
mx.disable_compile()  # The activations would otherwise need a C++ compiler.
"""


def tensor(values: list[Any], shape: tuple[int, ...], dtype: Any) -> Any:
    """By way of NumPy, since MLX reads a list of floats as float32."""
    wide = np.float64 if mx.issubdtype(dtype, mx.floating) else np.int64
    return mx.array(np.array(values, wide).reshape(shape), dtype)


def read(x: Any) -> Contents:
    mx.eval(x)
    host = np.array(x.astype(mx.float32) if x.dtype == mx.bfloat16 else x)
    return str(x.dtype).removeprefix("mlx.core."), x.shape, host.ravel().tolist()


def pull_back(function: Callable[..., Any], leaves: list[Any], upstream: Any) -> Any:
    return mx.vjp(
        function, leaves, [mx.ones_like(function(*leaves)) if upstream is None else upstream]
    )[1]


def key_along_axis(x: Any, indices: Any, axis: int) -> Any:
    key = [mx.array(each) for each in np.indices(x.shape, sparse=True)]
    key[axis] = indices
    return tuple(key)


def channels_last(function: Callable[..., Any], *operands: Any, **options: Any) -> Any:
    return mx.moveaxis(function(*(mx.moveaxis(x, 1, -1) for x in operands), **options), -1, 1)


def swapped_in_groups(weight: Any, groups: int) -> Any:
    """MLX has the result's channels first in the weight of a transposed convolution too."""
    return weight.reshape(groups, -1, *weight.shape[1:]).swapaxes(1, 2).flatten(0, 1)


def batch_norm(epsilon: float, x: Any, weight: Any, bias: Any, *statistics: Any) -> Any:
    layer = nn.BatchNorm(x.shape[1], epsilon, track_running_stats=bool(statistics)).eval()
    layer.weight, layer.bias = weight, bias
    if statistics:
        layer.running_mean, layer.running_var = statistics
    return channels_last(layer, x)


def group_norm(x: Any, weight: Any, bias: Any, groups: int, epsilon: float) -> Any:
    layer = nn.GroupNorm(groups, x.shape[1], epsilon, pytorch_compatible=True)
    layer.weight, layer.bias = weight, bias
    return channels_last(layer, x)


def _convolution(op: str, weight: str, *more: str) -> str:
    one = "[0]" if op.endswith("1d") else ""  # Those take numbers, and not tuples.
    options = ", ".join(f"{key}={{{key}}}{one}" for key in ("stride", "padding", "dilation", *more))
    return f"channels_last(mx.{op}, {{a}}, {weight}, {options}, groups={{groups}})"


_SWAPPED = "swapped_in_groups({b}, {groups})"
_POOL = "({kernel_size}, {stride}, {padding}), {a}"
_WINDOWS = {
    **{op: _convolution(op, "{b}") for op in ops.CONVOLUTIONS},
    **{op: _convolution(op, _SWAPPED, "output_padding") for op in ops.TRANSPOSED},
    **{
        f"{kind}_pool{axes}d": f"channels_last(nn.{kind.title()}Pool{axes}d{_POOL})"
        for kind in ("avg", "max")
        for axes in (1, 2, 3)
    },
}

_LOSS = "({a}, {b}, axis=1, reduction={reduction})"

_LINES = {
    **ops.basic_lines("mx"),
    **ops.OPERATOR_WRITES,
    **ops.KEYED_WRITES,
    **gradient_lines("mx"),
    **ops.function_lines(
        "mx",
        "reciprocal square rsqrt expm1 log1p sin cos erf sign floor isnan logical_not sigmoid "
        "logaddexp concat:concatenate stack roll tile pad tril triu diagonal take "
        "take_along_axis logsumexp any all softmax cumulative_sum:cumsum cumulative_prod:cumprod "
        "cumulative_max:cummax",
    ),
    **ops.function_lines(
        "mx",
        "tan sinh cosh asin:arcsin acos:arccos atan:arctan asinh:arcsinh acosh:arccosh "
        "atanh:arctanh atan2:arctan2 ceil round log2 log10 isinf isfinite conj real bitwise_and "
        "bitwise_or bitwise_xor bitwise_invert bitwise_left_shift:left_shift "
        "bitwise_right_shift:right_shift logcumsumexp moveaxis repeat einsum "
        "vector_norm:linalg.norm",
    ),
    **ops.function_lines("nn", "relu silu gelu softplus log_softmax"),
    **_WINDOWS,
    "sort": "mx.sort({a}, {axis})",
    "argsort": "mx.argsort({a}, {axis}).astype(mx.int64)",
    "tensordot": "mx.tensordot({a}, {b}, [list({left_axes}), list({right_axes})])",
    "batch_norm": "batch_norm({epsilon}, {operands})",
    "group_norm": "group_norm({operands}, {groups}, {epsilon})",
    **{
        op: line.replace("correction=", "ddof=")
        for op, line in ops.function_lines("mx", "var std").items()
    },
    # Cases have no uint32.
    **{
        op: f"{line}.astype(mx.int64)"
        for op, line in ops.function_lines("mx", "argmax argmin").items()
    },
    **{op: f"nn.losses.{op}{_LOSS}" for op in ("nll_loss", "cross_entropy")},
    "index_tensors": "{a}[{at}]",
    "index_add": "{a}.at[key_of_take({a}, {b}, {axis})].add({c})",
    "scatter_add": "{a}.at[key_along_axis({a}, {b}, {axis})].add({c})",
    "layer_norm": "mx.fast.layer_norm({a}, {b}, {c}, {epsilon})",
    "rms_norm": "mx.fast.rms_norm({a}, {b}, {epsilon})",
    "attention": "attention({operands})",
    "pow": "mx.power({a}, {b})",
    "copy": "mx.array({a})",
    "astype": "{a}.astype({dtype})",
    "detach": "mx.stop_gradient({a})",
    "vjp": "mx.vjp({function}, [{primal}], [{vector}])[1][0]",
    "jvp": "mx.jvp({function}, [{primal}], [{vector}])[1][0]",
    "vmap": "mx.vmap({function}, {in_axes}, {out_axis})({operands})",
    # A write rebinds an array object, so `grad` gives a copy of the accumulated gradient.
    "grad": f"mx.array({gradient_lines('mx')['grad']})",
}


def attention(query: Any, key: Any, value: Any, *masks: Any) -> Any:
    scale = query.shape[-1] ** -0.5
    return mx.fast.scaled_dot_product_attention(
        query, key, value, scale=scale, mask=masks[0] if masks else None
    )


class Mlx(Functional):
    def __init__(self) -> None:
        helpers = [tensor, read, pull_back, accumulate, key_of_take, key_along_axis, attention]
        helpers += [channels_last, swapped_in_groups, batch_norm, group_norm]
        super().__init__("mlx", mx.__version__, HEADER, helpers)
        self.dtypes = {name: f"mx.{name}" for name in ops.DTYPES} | {"bool": "mx.bool_"}
        self.lines = dict(_LINES)
        self._declare_capabilities()
        self._declare_conventions()

    def expression(self, script: Script, step: Json) -> str:
        expression = super().expression(script, step)
        in_a_tuple = has_hint(step, "ellipsis", "tuple")
        return expression.replace("[...]", "[...,]") if in_a_tuple else expression

    def _declare_capabilities(self) -> None:
        self.allow(self.lines, ops.DTYPES)
        self.allow(["sum", "prod"], ops.without(ops.DTYPES, "uint8"))  # Cases have no uint32.
        self.allow(["matmul", "tensordot", "softmax", *ops.AUTOGRAD], ops.FLOATS)
        self.capabilities |= {"seconds_per_case": 0.0005, "writes_in_transforms": True}
        self.no_rule = [
            r"JVP is not implemented for cumulative prod/min/max",
            r"\[scatter\] JVP not yet implemented",
            r"Pad vmap is NYI",
            r"Not implemented for (?:Convolution|AsStrided)",
            r"Can only handle groups != 1 in 1D or 2D convolutions",
        ]
        self.capabilities["mixed_dtypes"] = ops.MIXING
        # A scan keeps its operand's dtype, where a sum widens it.
        self.allow(["cumulative_sum", "cumulative_prod"], ("int32", "int64", *ops.FLOATS))
        # Of float64 they say "got unsupported data type".
        self.allow([*ops.CONVOLUTIONS, *ops.TRANSPOSED], ops.without(ops.FLOATS, "float64"))
        self._declare_domain()
        self._declare_domain_of_channels()
        self.hint("ellipsis", "tuple", ["assign"])
        self.hint("axis", "tuple", ops.REDUCTIONS)

    def _declare_domain(self) -> None:
        restrict = self.only_if
        source = 'the gradient of cummax: "VJP is not implemented for cumulative min/max"'
        restrict(["cumulative_max"], "!has_gradient(result)", source)
        source = (
            "a source that broadcasts over a mask (docs, Indexing Arrays: Boolean Mask Assignment)"
        )
        restrict(["assign_at"], "!has(bool-mask) || rank(b) == 0 || !has(broadcast)", source)
        restrict(
            ["sort", "argsort"], "!attribute(descending)", "descending, which it does not have"
        )
        source = "a norm over several axes, which is that of a matrix (docs, linalg.norm)"
        restrict(["vector_norm"], "axes == 1", source)
        restrict(["atan2"], "!has(host-scalar)", "a plain number (docs, arctan2: two arrays)")
        restrict(["var", "std"], "correction % 1 == 0", "a correction that is no integer")
        source = "a mask but in a plain write of its own (docs, Indexing Arrays)"
        restrict(
            ["index_tensors", *ops.without(ops.KEYED_WRITES, "assign_at")],
            "!has(bool-mask)",
            source,
        )
        restrict(
            ["assign_at"],
            "!has(bool-mask) || subscripts == 1 && !has(ellipsis) && !has(new-axis)",
            source,
        )
        restrict(
            ["nll_loss", "cross_entropy"],
            "!has(ignored-target)",
            "ignored targets, which it does not have",
        )
        source = (
            "attention but on a batch of heads, and causal, which it aligns at the bottom right"
        )
        ranks = "rank(a) == 4 && rank(b) == 4 && rank(c) == 4"
        batches = " && ".join(
            f"extent(a, {axis}) == extent({x}, {axis})" for axis in (0, 1) for x in "bc"
        )
        restrict(["attention"], f"{ranks} && {batches} && !has(causal)", source)

    def _declare_domain_of_channels(self) -> None:
        restrict = self.only_if
        source = "a bias, which its convolutions do not have"
        restrict([*ops.CONVOLUTIONS, *ops.TRANSPOSED], "operands == 2", source)
        source = 'groups (docs, conv3d and conv_transpose2d: "only the default groups=1")'
        restrict(["conv3d", *ops.TRANSPOSED[1:]], "attribute(groups) == 1", source)
        source = "ceil_mode, a dilation, or a mean without the padding, which its pools do not have"
        restrict([*ops.AVERAGE_POOLS, *ops.MAX_POOLS], "!attribute(ceil_mode)", source)
        restrict(ops.MAX_POOLS, "attribute(dilation) == 1", source)
        restrict(ops.AVERAGE_POOLS, "attribute(count_include_pad) || !attribute(padding)", source)
        restrict(["batch_norm"], "rank(a) <= 4", "more than four axes (docs, nn.BatchNorm)")

    def _declare_conventions(self) -> None:
        declare = self.convention
        declare("promotion", "mlx", "the Array API leaves mixed kinds open; mlx/dtype.cpp")
        declare("slices", "copies", "docs, Indexing Arrays: slicing creates a copy, not a view")
        declare("bad_index", "unchecked", "docs, Indexing Arrays: no bounds checking")
        declare("floor_divide", "rounded_quotient", "docs, floor_divide: floor after divide")
        declare("argmax_nan", "open", ops.LEFT_OPEN)
        declare("sort_nan", "open", ops.LEFT_OPEN)
        declare("integer_zero_divisor", "undefined", ops.LEFT_OPEN)


def make_backend() -> Library:
    return Mlx()
