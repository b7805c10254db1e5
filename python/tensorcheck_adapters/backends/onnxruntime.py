"""ONNX Runtime on the CPU. A `call` is one graph, and any other step runs node by node."""

import re
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort

from tensorcheck_adapters import ops
from tensorcheck_adapters.backends.onnx_graph import HEADER, HELPERS, node
from tensorcheck_adapters.compiler import Compiler
from tensorcheck_adapters.library import Contents, Library
from tensorcheck_adapters.protocol import Json
from tensorcheck_adapters.script import Script, has_hint

_OPSET = 21
_LEVELS = {
    "unoptimised": "ORT_DISABLE_ALL",
    "basic": "ORT_ENABLE_BASIC",
    "extended": "ORT_ENABLE_EXTENDED",
    "all": "ORT_ENABLE_ALL",
}


def tensor(values: list[Any], shape: tuple[int, ...], dtype: Any) -> Any:
    return np.array(values, dtype).reshape(shape)


def read(x: Any) -> Contents:
    return x.dtype.name, x.shape, x.ravel().tolist()


def cast(x: Any, dtype: Any) -> Any:
    return node("Cast", x, to=onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def reduce(kind: str, x: Any, axes: tuple[int, ...] | None, keepdims: bool) -> Any:
    if axes is None:
        return node(kind, x, keepdims=keepdims)
    return node(kind, x, list(axes), keepdims=keepdims, noop_with_empty_axes=not axes)


def index(x: Any, *key: Any) -> Any:
    """One Slice, then a Gather for each integer, then one Unsqueeze."""
    taken = sum(each is not None and each is not ... for each in key)
    whole = [slice(None)] * (x.ndim - taken)
    entries = [part for each in key for part in (whole if each is ... else [each])]
    by_axis = list(enumerate(each for each in entries if each is not None))
    if cuts := [(axis, each) for axis, each in by_axis if isinstance(each, slice)]:
        bounds = [(*slice_bounds(each, x.shape[axis]), axis, each.step or 1) for axis, each in cuts]
        x = node("Slice", x, *map(list, zip(*bounds, strict=True)))
    for axis, each in reversed(by_axis):
        x = node("Gather", x, np.array(each), axis=axis) if isinstance(each, int) else x
    kept = [each for each in entries if not isinstance(each, int)]
    new_axes = [axis for axis, each in enumerate(kept) if each is None]
    return node("Unsqueeze", x, new_axes) if new_axes else node("Identity", x)


def slice_bounds(part: slice, extent: int) -> tuple[int, int]:
    """Going backwards, ONNX takes a start before the axis for its first element; Python, none."""
    if (part.step or 1) > 0:
        return part.start or 0, 2**63 - 1 if part.stop is None else part.stop
    if part.start is not None and part.start < -extent:
        return 0, 0
    return -1 if part.start is None else part.start, -(2**63) if part.stop is None else part.stop


def flip(x: Any, axes: tuple[int, ...] | None) -> Any:
    chosen = list(range(x.ndim) if axes is None else axes)
    ends = [[-1] * len(chosen), [-(2**63)] * len(chosen)]
    return node("Slice", x, *ends, chosen, [-1] * len(chosen)) if chosen else node("Identity", x)


def stack(parts: list[Any], axis: int) -> Any:
    return node("Concat", *(node("Unsqueeze", x, [axis]) for x in parts), axis=axis)


def pad(x: Any, widths: tuple[tuple[int, int], ...]) -> Any:
    return node("Pad", x, [pair[side] for side in (0, 1) for pair in widths])


def moveaxis(x: Any, source: int, destination: int) -> Any:
    axes = list(range(x.ndim))
    moved = axes.pop(source)
    axes.insert(range(x.ndim)[destination], moved)
    return node("Transpose", x, perm=axes)


def einsum(equation: str, *operands: Any) -> Any:
    """In ONNX each ellipsis stands for the same number of axes, so the shorter get axes of 1."""
    terms = equation.replace(" ", "").partition("->")[0].split(",")
    arrays = list(operands)
    spread = {i: x.ndim - len(terms[i]) + 3 for i, x in enumerate(arrays) if "..." in terms[i]}
    for i, own in spread.items():
        first = terms[i].index("...")
        if missing := max(spread.values()) - own:
            arrays[i] = node("Unsqueeze", arrays[i], list(range(first, first + missing)))
    return node("Einsum", *arrays, equation=equation)


def batch_norm(epsilon: float, x: Any, weight: Any, bias: Any, *statistics: Any) -> Any:
    """In training it takes running statistics too, and gives their new values."""
    if statistics:
        return node("BatchNormalization", x, weight, bias, *statistics, epsilon=epsilon)
    running = np.zeros_like(weight), np.ones_like(weight)
    operands = x, weight, bias, *running
    return node("BatchNormalization", *operands, epsilon=epsilon, training_mode=1)[0]


def scalar(number: int) -> Any:
    return np.array(number, np.int64)


def _nodes(arguments: str, names: str) -> dict[str, str]:
    pairs = (name.split(":") for name in names.split())
    return {op: f'node("{kind}", {arguments})' for op, kind in pairs}


_SLIDE = "{operands}, strides={stride}, pads={padding} * 2"
_POOL = f"{_SLIDE}, kernel_shape={{kernel_size}}, ceil_mode={{ceil_mode}}"
_CONVOLUTION = f"{_SLIDE}, dilations={{dilation}}, group={{groups}}"
_WINDOWS = {
    op: f'node("{kind}", {arguments})'
    for names, kind, arguments in (
        (ops.CONVOLUTIONS, "Conv", _CONVOLUTION),
        (ops.TRANSPOSED, "ConvTranspose", f"{_CONVOLUTION}, output_padding={{output_padding}}"),
        (ops.AVERAGE_POOLS, "AveragePool", f"{_POOL}, count_include_pad={{count_include_pad}}"),
        (ops.MAX_POOLS, "MaxPool", f"{_POOL}, dilations={{dilation}}"),
    )
    for op in names
}

_LINES = {
    **_WINDOWS,
    **{op: f'node("{op.title()}", {{a}})' for op in (*ops.CIRCULAR, "ceil", "round", "softplus")},
    **_nodes(
        "{a}",
        "negative:Neg abs:Abs exp:Exp log:Log sqrt:Sqrt tanh:Tanh reciprocal:Reciprocal sin:Sin "
        "cos:Cos erf:Erf sign:Sign floor:Floor isnan:IsNaN sigmoid:Sigmoid relu:Relu gelu:Gelu "
        "logical_not:Not copy:Identity detach:Identity isinf:IsInf bitwise_invert:BitwiseNot",
    ),
    **_nodes(
        "{a}, {b}",
        "add:Add subtract:Sub multiply:Mul divide:Div pow:Pow remainder:Mod maximum:Max "
        "minimum:Min equal:Equal less:Less less_equal:LessOrEqual greater:Greater "
        "greater_equal:GreaterOrEqual logical_and:And logical_or:Or matmul:MatMul "
        "logical_xor:Xor bitwise_and:BitwiseAnd bitwise_or:BitwiseOr bitwise_xor:BitwiseXor",
    ),
    **_nodes("{a}, {b}, {c}", "where:Where clip:Clip"),
    **_nodes("{a}, axis={axis}", "softmax:Softmax log_softmax:LogSoftmax"),
    **_nodes("{a}, axis={axis}, keepdims={keepdims}", "argmax:ArgMax argmin:ArgMin"),
    **_nodes("{a}, {b}, axis={axis}", "take:Gather take_along_axis:GatherElements"),
    **_nodes("{a}, [{axis}]", "expand_dims:Unsqueeze squeeze:Squeeze"),
    **{
        op: f'reduce("Reduce{kind}", {{a}}, {{axis_tuple}}, {{keepdims}})'
        for op, kind in zip(
            (*ops.REDUCTIONS, "logsumexp"),
            ("Sum", "Mean", "Prod", "Max", "Min", "LogSumExp"),
            strict=True,
        )
    },
    "bitwise_left_shift": 'node("BitShift", {a}, {b}, direction="LEFT")',
    "bitwise_right_shift": 'node("BitShift", {a}, {b}, direction="RIGHT")',
    "vector_norm": 'reduce("ReduceL{ord}", {a}, {axis_tuple}, {keepdims})',
    "topk": 'node("TopK", {a}, [{k}], axis={axis}, largest={largest})',
    "einsum": "einsum({equation}, {operands})",
    "batch_norm": "batch_norm(float({epsilon}), {operands})",
    "group_norm": (
        'node("GroupNormalization", {operands}, num_groups={groups}, epsilon=float({epsilon}))'
    ),
    "moveaxis": "moveaxis({a}, {source}, {destination})",
    "not_equal": 'node("Not", node("Equal", {a}, {b}))',
    "square": 'node("Mul", {a}, {a})',
    "rsqrt": 'node("Reciprocal", node("Sqrt", {a}))',
    "silu": 'node("Mul", {a}, node("Sigmoid", {a}))',
    "astype": "cast({a}, {dtype})",
    "cumulative_sum": 'node("CumSum", {a}, scalar({axis}))',
    "layer_norm": 'node("LayerNormalization", {a}, {b}, {c}, epsilon=float({epsilon}))',
    "concat": 'node("Concat", {operands}, axis={axis})',
    "stack": "stack([{operands}], {axis})",
    "tile": 'node("Tile", {a}, list({repetitions}))',
    "pad": "pad({a}, {widths})",
    "tril": 'node("Trilu", {a}, scalar({k}), upper=0)',
    "triu": 'node("Trilu", {a}, scalar({k}), upper=1)',
    "flip": "flip({a}, {axis_tuple})",
    "scatter_add": 'node("ScatterElements", {a}, {b}, {c}, axis={axis}, reduction="add")',
    "broadcast_to": 'node("Expand", {a}, list({shape}))',
    "reshape": 'node("Reshape", {a}, list({shape}), allowzero=-1 not in {shape})',
    "permute_dims": 'node("Transpose", {a}, perm=[axis % {a}.ndim for axis in {axis_tuple}])',
    "index": "index({a}, *np.index_exp[{at}])",
}


def _dtypes_with_kernels() -> dict[str, set[str]]:
    """By node type. It takes float16 wherever it takes float32, by casts of its own."""
    names = {"float": "float32", "double": "float64"}
    found: dict[str, set[str]] = {}
    for kernel in ort.capi.onnxruntime_pybind11_state.get_all_opkernel_def():
        first, last = kernel.version_range
        if kernel.provider == "CPUExecutionProvider" and not kernel.domain:
            types = kernel.type_constraints
            own: list[str] = next((types[key] for key in ("T", "T1", "V") if key in types), [])
            for each in own if first <= _OPSET <= last else ():
                name = each.removeprefix("tensor(").removesuffix(")")
                found.setdefault(kernel.op_name, set()).add(names.get(name, name))
    return {kind: own | {"float16"} if "float32" in own else own for kind, own in found.items()}


class OnnxRuntime(Compiler):
    is_compiling = "traced"

    def __init__(self) -> None:
        helpers: list[object] = [*HELPERS, tensor, read, cast, reduce, index, slice_bounds]
        helpers += [flip, stack, pad, moveaxis, einsum, batch_norm, scalar]
        super().__init__("onnxruntime", ort.__version__, HEADER, helpers)
        self.dtypes = {name: f"np.{name}" for name in ops.without(ops.DTYPES, "bfloat16")}
        self.dtypes["bool"] = "np.bool_"
        self.lines = _LINES
        self.before_each_case = "weights.clear()"
        self.declare_compiler("onnxruntime", ["single nodes", *_LEVELS], 1, (0.012, 0))
        self.hint("shapes", "dynamic", ["call"])
        self.hint("constant", "true")
        self.capabilities["seconds_per_case"] = 0.002
        self._declare_ops()
        self._declare_domain()
        self._declare_conventions()

    def input_expression(self, script: Script, name: str, data: str) -> str:
        expression = super().input_expression(script, name, data)
        is_constant = has_hint(script.inputs[name], "constant", "true")
        return f"weight({expression})" if is_constant else expression

    def compiled(self, function: str, stage: str, call: Json) -> str:
        dynamic = has_hint(call, "shapes", "dynamic")
        return f'as_graph({function}, "{_LEVELS[stage]}", {dynamic=})'

    def _declare_ops(self) -> None:
        kernels = _dtypes_with_kernels()
        for op, line in self.lines.items():
            kinds = re.findall(r'(?:node|reduce)\("(\w+)"', line) or ["Pad" if op == "pad" else ""]
            own = kernels.get(kinds[-1], set(self.dtypes))
            self.allow([op], [dtype for dtype in self.dtypes if dtype in own])
        for op, dtypes in {
            **dict.fromkeys(("divide", "mean", "logsumexp", "pow"), ops.FLOATS),
            **dict.fromkeys(ops.ORDERINGS, ops.NUMBERS),
            # A sum keeps its operand's dtype, and none of the promotion conventions says so.
            **dict.fromkeys(("sum", "prod", "cumulative_sum"), ("int64", *ops.FLOATS)),
            "remainder": ops.INTEGERS,  # Of floats it has only C's fmod.
            "einsum": ops.FLOATS,
            # Their epsilon is a float32.
            **dict.fromkeys(("layer_norm", "batch_norm", "group_norm"), ("float16", "float32")),
            "scatter_add": ops.without(ops.NUMBERS, "float16"),
        }.items():
            self.allow([op], [each for each in self.capabilities["ops"][op] if each in dtypes])

    def _declare_domain(self) -> None:
        restrict = self.only_if
        restrict(["clip"], "rank(b) + rank(c) == 0", "bounds with axes (ONNX, Clip: scalars)")
        restrict(["argmax", "argmin"], "!every_axis", "all axes at once, which ArgMax lacks")
        source = "the mean of an empty lane (ONNX, ReduceMean: undefined), also in a norm"
        restrict(["mean"], "size(a) > 0 || size(result) == 0", source)
        restrict(["layer_norm"], "extent(a, -1) > 0", source)
        source = "a norm of another order than those of ReduceL1 and ReduceL2"
        restrict(["vector_norm"], "attribute(ord) == 1 || attribute(ord) == 2", source)
        restrict(["tile"], "axes == rank(a)", "other than one count for each axis (ONNX, Tile)")
        restrict(["permute_dims", "pad"], "rank(a) > 0", "an empty list of axes or widths")
        source = "indices that broadcast (ONNX, GatherElements: the same rank and extents)"
        lanes = "size(b) > 0 && size(a) * extent(b, axis) == size(b) * extent(a, axis)"
        restrict(["take_along_axis"], f"same_shape(b, result) && {lanes}", source)
        restrict(["scatter_add"], "same_shape(b, c)", source)

    def _declare_conventions(self) -> None:
        declare = self.convention
        declare("slices", "copies", "ONNX IR, Graphs: single static assignment")
        declare("empty_max", "infinite", "ONNX, ReduceMax: an empty set yields minus infinity")
        declare("integer_zero_divisor", "undefined", ops.LEFT_OPEN)
        declare("argmax_nan", "open", ops.LEFT_OPEN)
        declare("sort_nan", "open", ops.LEFT_OPEN)


def make_backend() -> Library:
    return OnnxRuntime()
