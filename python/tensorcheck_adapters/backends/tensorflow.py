"""TensorFlow's eager ops on the CPU, with GradientTape, and a Variable wherever a step writes."""

from typing import Any

import numpy as np
import tensorflow as tf

from tensorcheck_adapters import ops
from tensorcheck_adapters.functional import accumulate, gradient_lines
from tensorcheck_adapters.library import Contents, Library
from tensorcheck_adapters.protocol import Json
from tensorcheck_adapters.script import Script, has_hint, outs_of

HEADER = 'import numpy as np\nimport tensorflow as tf\n\ntf.config.set_visible_devices([], "GPU")\n'


def tensor(values: list[Any], shape: tuple[int, ...], dtype: Any) -> Any:
    return tf.constant(np.array(values, dtype.as_numpy_dtype).reshape(shape))


def read(x: Any) -> Contents:
    host = np.asarray(x.numpy())
    return x.dtype.name, host.shape, host.ravel().tolist()


def as_tensors(*operands: Any) -> list[Any]:
    """A host scalar takes the dtype of the tensor beside it, as it does with the operators."""
    dtype: Any = next((x.dtype for x in operands if tf.is_tensor(x)), None)
    return [
        x if tf.is_tensor(x) else tf.constant(np.array(x, dtype.as_numpy_dtype)) for x in operands
    ]


def fitted(source: Any, variable: Any) -> Any:
    """The methods of a Variable do not broadcast."""
    return tf.broadcast_to(as_tensors(variable, source)[1], variable.shape)


def as_dense(shares: list[Any]) -> list[Any]:
    """The gradient of a gather comes as IndexedSlices."""
    return [share if share is None else tf.convert_to_tensor(share) for share in shares]


def or_every_axis(axes: tuple[int, ...] | None, x: Any) -> Any:
    return tf.constant(tuple(range(len(x.shape))) if axes is None else axes, tf.int32)


def assign_at(part: Any, source: Any) -> None:
    """A slice of a Variable has an `assign` of its own, which broadcasts."""
    part.assign(as_tensors(part, source)[1])


def cross_entropy(scores: Any, targets: Any, reduction: str) -> Any:
    classes_last = tf.experimental.numpy.moveaxis(scores, 1, -1)
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(targets, classes_last)
    return losses if reduction == "none" else getattr(tf, f"reduce_{reduction}")(losses)


def channels_last(function: Any, x: Any, *arguments: Any, **options: Any) -> Any:
    axes = range(2, len(x.shape))
    y = function(tf.transpose(x, [0, *axes, 1]), *arguments, **options)
    return tf.transpose(y, [0, len(axes) + 1, *(axis - 1 for axis in axes)])


def as_filters(weight: Any) -> Any:
    return tf.transpose(weight, [*range(2, len(weight.shape)), 1, 0])


def as_padding(padding: tuple[int, ...]) -> Any:
    return [[each, each] for each in (0, *padding, 0)] if any(padding) else "VALID"


def transposed_shape(x: Any, weight: Any, *by_axis: tuple[int, ...]) -> list[Any]:
    """From the strides, the paddings and the output paddings."""
    given, kernel = tf.shape(x), weight.shape
    extents = [
        (given[axis] - 1) * stride - 2 * padding + kernel[axis] + more
        for axis, (stride, padding, more) in enumerate(zip(*by_axis, strict=True), 2)
    ]
    return [given[0], *extents, kernel[1]]


def top_k(x: Any, k: int, index_type: Any) -> Any:
    values, indices = tf.math.top_k(x, k, index_type=index_type)
    return values, tf.cast(indices, tf.int64)


def searchsorted(sequence: Any, values: Any, side: str) -> Any:
    """It takes a row of values for each sequence."""
    places = tf.searchsorted(sequence, tf.reshape(values, [-1]), side, tf.int64)
    return tf.reshape(places, tf.shape(values))


def vjp(function: Any, primal: Any, cotangent: Any) -> Any:
    """The primal may also be another argument, so the gradient is taken at an identity of it."""
    x = tf.identity(primal)
    with tf.GradientTape() as own_tape:
        own_tape.watch(x)
        y = function(x)
    return tf.convert_to_tensor(own_tape.gradient(y, x, cotangent, unconnected_gradients="zero"))


def jvp(function: Any, primal: Any, tangent: Any) -> Any:
    x = tf.identity(primal)
    with tf.autodiff.ForwardAccumulator(x, tangent) as accumulator:
        y = function(x)
    return tf.convert_to_tensor(accumulator.jvp(y, unconnected_gradients="zero"))


def vmap(function: Any, in_axes: tuple[int | None, ...], out_axis: int, *arguments: Any) -> Any:
    """vectorized_map takes the first axis of each tensor, and gives its results along the first."""
    move = tf.experimental.numpy.moveaxis
    mapped = {i: axis for i, axis in enumerate(in_axes) if axis is not None}
    results = tf.vectorized_map(
        lambda example: function(*(example.get(i, x) for i, x in enumerate(arguments))),
        {i: move(arguments[i], axis, 0) if axis else arguments[i] for i, axis in mapped.items()},
        fallback_to_while_loop=False,
    )
    return move(results, 0, out_axis) if out_axis else results


_FUNCTIONS = {op: f"tf.{op}" for op in ops.BINARY} | {
    "remainder": "tf.math.floormod",
    "floor_divide": "tf.math.floordiv",
    "atan2": "tf.math.atan2",
    "nextafter": "tf.math.nextafter",
    "hypot": "tf.experimental.numpy.hypot",
    "logical_xor": "tf.math.logical_xor",
    **{op: f"tf.bitwise.{op}" for op in ops.BITWISE},
    **{op: f"tf.bitwise.{op.removeprefix('bitwise_')}" for op in ops.SHIFTS},
}

_SLIDE = "{stride}, as_padding({padding})"
_SHAPE = "transposed_shape({a}, {b}, {stride}, {padding}, {output_padding})"
_DILATED = ("conv1d", "conv2d")
_WINDOWS = {
    op: f"channels_last(tf.nn.{function}, {{a}}, {arguments})"
    for op, function, arguments in (
        *((op, op, f"as_filters({{b}}), {_SLIDE}, dilations={{dilation}}") for op in _DILATED),
        ("conv3d", "conv3d", 'as_filters({b}), (1, *{stride}, 1), "VALID"'),
        *(
            (f"conv_transpose{n}d", f"conv{n}d_transpose", f"as_filters({{b}}), {_SHAPE}, {_SLIDE}")
            for n in (1, 2, 3)
        ),
        *((op, op, f"{{kernel_size}}, {_SLIDE}") for op in (*ops.AVERAGE_POOLS, *ops.MAX_POOLS)),
    )
}
_DIRECTION = '"DESCENDING" if {descending} else "ASCENDING"'

_LINES = {
    **ops.basic_lines("tf"),
    **gradient_lines("tf"),
    **ops.function_lines(
        "tf.math",
        "reciprocal square rsqrt expm1 log1p sin cos erf sign floor isnan:is_nan logical_not "
        "sigmoid logsumexp:reduce_logsumexp any:reduce_any all:reduce_all cumulative_sum:cumsum "
        "cumulative_prod:cumprod",
    ),
    **ops.function_lines("tf.math", " ".join(ops.CIRCULAR)),
    **ops.function_lines(
        "tf.math",
        "ceil round conj real isinf:is_inf isfinite:is_finite count_nonzero softplus "
        "logcumsumexp:cumulative_logsumexp",
    ),
    **ops.function_lines("tf.nn", "relu silu gelu softmax log_softmax"),
    **ops.function_lines("tf", "concat stack roll pad take:gather repeat unstack tensordot einsum"),
    **ops.function_lines("tf", "bitwise_invert:bitwise.invert vector_norm:norm"),
    **ops.function_lines("tf.experimental.numpy", "log2 log10 positive signbit"),
    "moveaxis": "tf.experimental.numpy.moveaxis(tf.identity({a}), {source}, {destination})",
    **_WINDOWS,
    "sort": f"tf.sort({{a}}, {{axis}}, {_DIRECTION})",
    "argsort": f"tf.cast(tf.argsort({{a}}, {{axis}}, {_DIRECTION}, {{stable}}), tf.int64)",
    "topk": "top_k({a}, {k}, tf.int32)",
    "searchsorted": "searchsorted({a}, {b}, {side})",
    "batch_norm": "channels_last(tf.nn.batch_normalization, {a}, {d}, {e}, {c}, {b}, {epsilon})",
    **ops.function_lines(
        "tf.experimental.numpy", "logaddexp tile tril triu diagonal take_along_axis"
    ),
    **{op: f"tf.{op}({{a}}, {{axis}})" for op in ("argmax", "argmin")},
    "var": "tf.math.reduce_variance({a}, {axes}, {keepdims})",
    "std": "tf.math.reduce_std({a}, {axes}, {keepdims})",
    "flip": "tf.reverse({a}, or_every_axis({axis_tuple}, {a}))",
    "index_add": "tf.tensor_scatter_nd_add({a}, {b}[..., None], {c})",
    "cross_entropy": "cross_entropy({a}, {b}, {reduction})",
    "vjp": "vjp({function}, {primal}, {vector})",
    "jvp": "jvp({function}, {primal}, {vector})",
    "vmap": "vmap({function}, {in_axes}, {out_axis}, {operands})",
    "assign_at": "assign_at({a}[{at}], {b})",
    **{op: function + "({a}, {b})" for op, function in _FUNCTIONS.items()},
    **{op: f"tf.reduce_{op}({{a}}, {{axes}}, {{keepdims}})" for op in ops.REDUCTIONS},
    "clip": "tf.clip_by_value({a}, {b}, {c})",
    "matmul": "tf.experimental.numpy.matmul({a}, {b})",
    "log": "tf.math.log({a})",
    "copy": "tf.identity({a})",
    "astype": "tf.cast(tf.identity({a}), {dtype})",
    "permute_dims": "tf.transpose({a}, {axes})",
    "detach": "tf.stop_gradient({a})",
    "assign": "{a}.assign(fitted({b}, {a}))",
    "add_assign": "{a}.assign_add(fitted({b}, {a}))",
    "subtract_assign": "{a}.assign_sub(fitted({b}, {a}))",
    "multiply_assign": "{a}.assign({a} * {b})",
    "divide_assign": "{a}.assign({a} / {b})",
}

# The functions take a leading scalar for an int32 or a float32, and the operators do not.
_SCALAR_LINES = {
    **{op: function + "(*as_tensors({a}, {b}))" for op, function in _FUNCTIONS.items()},
    **ops.OPERATORS,
    "logaddexp": "tf.experimental.numpy.logaddexp(*as_tensors({a}, {b}))",
    "where": "tf.where({a}, *as_tensors({b}, {c}))",
}


class TensorFlow(Library):
    def __init__(self) -> None:
        helpers: list[object] = [tensor, read, as_tensors, fitted, accumulate, as_dense]
        helpers += [or_every_axis, assign_at, cross_entropy, vjp, jvp, vmap]
        helpers += [channels_last, as_filters, as_padding, transposed_shape, top_k, searchsorted]
        super().__init__("tensorflow", tf.__version__, HEADER, helpers)
        self.dtypes = {name: f"tf.{name}" for name in ops.DTYPES}
        self.lines, self.scalar_lines = _LINES, _SCALAR_LINES
        self._declare_capabilities()
        self._declare_conventions()

    def input_expression(self, script: Script, name: str, data: str) -> str:
        return _as_variable_if_needed(script, name, super().input_expression(script, name, data))

    def opening(self, script: Script) -> str:
        return "gradients = {}\ntape = tf.GradientTape(persistent=True)" if script.leaves else ""

    def expression(self, script: Script, step: Json) -> str:
        expression = super().expression(script, step)
        if has_hint(step, "indices", "int64"):
            expression = expression.replace("tf.int32", "tf.int64")
        outs = outs_of(step)
        if script.is_plain_call(step) or not outs:
            return expression
        if len(outs) == 1:
            return _as_variable_if_needed(script, outs[0], expression)
        if script.written.isdisjoint(outs):
            return expression
        return f"[tf.Variable(each, trainable=False) for each in {expression}]"

    def statement(self, script: Script, step: Json) -> str:
        if step["op"] == "backward":
            return _backward(script, script.joint_backward(step))
        statement = super().statement(script, step)
        is_taped = script.leaves and script is script.outermost
        recorded = is_taped and step["op"] not in ops.WRITES + ops.AUTOGRAD
        return f"with tape:\n    {statement}" if recorded else statement

    def _declare_capabilities(self) -> None:
        self.allow(self.lines, ops.NUMBERS)
        self.allow([*ops.VIEWS, *ops.EQUALITIES, "where", "copy", "astype", "assign"], ops.DTYPES)
        self.allow(
            ["concat", "stack", "flip", "roll", "tile", "pad", "take", "assign_at"], ops.DTYPES
        )
        self.allow(
            ["logaddexp", "hypot", "log2", "log10"], ops.without(ops.FLOATS, "bfloat16")
        )  # NumPy has none.
        self.allow(["softmax", "floor", "ceil", "isnan", "isinf", "isfinite"], ops.FLOATS)
        self.allow(["count_nonzero", "repeat", "unstack", "moveaxis"], ops.DTYPES)
        self.allow(["nextafter"], ("float32", "float64"))
        self.allow(["avg_pool3d", "max_pool3d"], ("bfloat16", "float32"))
        self.allow([*ops.LOGICAL, "logical_xor", "logical_not", "any", "all"], ops.BOOL)
        self.allow(["divide", "divide_assign", "mean", *ops.MATH, *ops.AUTOGRAD], ops.FLOATS)
        self.allow(["abs", "negative", "pow", "sign"], ops.SIGNED + ops.FLOATS)
        self.allow(["matmul", "tensordot"], ("int32", "int64", *ops.FLOATS))
        # A sum keeps its operand's dtype, and none of the promotion conventions says so.
        self.allow(ops.WIDENING, ("int64", *ops.FLOATS))
        source = "bounds that would broadcast the operand (docs, tf.clip_by_value)"
        self.only_if(["clip"], "fits(b, a) && fits(c, a) || has(must-refuse)", source)
        self._declare_domain()
        self._declare_domain_of_channels()
        self.capabilities["seconds_per_case"] = 0.002
        self.hint("axis", "tuple", ops.REDUCTIONS)
        self.hint("indices", "int64", ["topk"])
        self.allow(["vmap"], ops.DTYPES)
        self.no_rule = [
            r"No pfor vectorization defined for \w+",
            r"Input .* of op '\w+' expected to be (?:not )?loop invariant",
        ]

    def _declare_domain(self) -> None:
        restrict = self.only_if
        restrict(["var", "std"], "correction == 0", "a correction, which it does not have")
        restrict(
            ["argmax", "argmin"],
            "!every_axis && !keepdims",
            "keepdims and all axes, which it does not have",
        )
        restrict(
            ["index_add"],
            "axis == 0 && rank(b) > 0",
            "an axis but the first (docs, tensor_scatter_nd_add)",
        )
        restrict(
            ["cross_entropy"], "!has(ignored-target)", "ignored targets, which it does not have"
        )
        restrict(["assign_at"], "operands == 2", "index tensors in a key, which it refuses")
        source = "the smallest, or an axis but the last, which top_k does not have"
        restrict(["topk"], "attribute(largest) && axis == rank(a) - 1", source)
        source = "a norm of a matrix or of an order that is not positive (docs, tf.norm)"
        restrict(["vector_norm"], "(every_axis || axes == 1) && attribute(ord) > 0", source)

    def _declare_domain_of_channels(self) -> None:
        restrict = self.only_if
        source = "a bias, which its convolutions do not have"
        restrict([*ops.CONVOLUTIONS, *ops.TRANSPOSED], "operands == 2", source)
        source = "groups (docs, conv3d and conv2d_transpose: in_channels must match)"
        restrict(["conv3d", *ops.TRANSPOSED], "attribute(groups) == 1", source)
        source = "other groups than those that it infers from the channels"
        inferred = "attribute(groups) * extent(b, 1) == extent(a, 1)"
        restrict(_DILATED, f"{inferred} || extent(a, 1) % extent(b, 1) != 0", source)
        source = '"Gradients for grouped convolutions are not supported on CPU"'
        restrict(ops.CONVOLUTIONS, "attribute(groups) == 1 || !has_gradient(result)", source)
        source = '"Current CPU implementations do not yet support dilation rates larger than 1"'
        restrict(["conv3d", *ops.TRANSPOSED], "attribute(dilation) == 1", source)
        restrict(_DILATED, "attribute(dilation) == 1 || !has_gradient(result)", source)
        source = 'a padding in numbers, where its docs have only "SAME" and "VALID"'
        explicit = ("conv2d", "conv_transpose2d", "max_pool2d")
        restrict(ops.without(_WINDOWS, *explicit), "attribute(padding) == 0", source)
        source = "ceil_mode or a dilation, which its pools do not have"
        restrict([*ops.AVERAGE_POOLS, *ops.MAX_POOLS], "!attribute(ceil_mode)", source)
        restrict(ops.MAX_POOLS, "attribute(dilation) == 1", source)
        source = "the statistics of the batch, which batch_normalization does not compute"
        restrict(["batch_norm"], "operands == 5", source)

    def _declare_conventions(self) -> None:
        declare = self.convention
        declare("slices", "copies", "docs, Introduction to Tensors: all tensors are immutable")
        declare(
            "negative_index", "undefined", "docs, tf.gather: indices must be in range [0, extent)"
        )
        declare("argmax_nan", "open", ops.LEFT_OPEN)
        declare("sort_nan", "open", ops.LEFT_OPEN)
        declare("subnormals", "flushed", f"{ops.LEFT_OPEN}; core/platform/denormal.h")
        declare("empty_max", "infinite", f"{ops.LEFT_OPEN}; core/kernels/reduction_ops.h")
        declare("integer_zero_divisor", "refuses", f"{ops.LEFT_OPEN}; core/kernels/cwise_ops.h")


def _backward(script: Script, calls: list[Json]) -> str:
    if not calls:
        return ""
    output, *upstream = (
        script.outputs_and_upstream(calls, "tf.ones_like({})")
        if len(calls) > 1
        else (script.variables[name] for name in calls[0]["args"])
    )
    leaves = [script.variables[name] for name in script.leaves]
    arguments = ", ".join([output, f"[{', '.join(leaves)}]", *upstream])
    return f"accumulate(gradients, {leaves}, as_dense(tape.gradient({arguments})))"


def _as_variable_if_needed(script: Script, name: str, expression: str) -> str:
    if name in script.leaves:
        return f"tf.Variable({expression})"
    return f"tf.Variable({expression}, trainable=False)" if name in script.written else expression


def make_backend() -> Library:
    return TensorFlow()
