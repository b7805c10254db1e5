"""PyTorch, on the CPU or a CUDA device."""

import os
from typing import Any

import torch

from tensorcheck_adapters import ops
from tensorcheck_adapters.library import Contents, Library, with_functions_in
from tensorcheck_adapters.processes import fork
from tensorcheck_adapters.protocol import Json, SetupError
from tensorcheck_adapters.script import Script, has_hint

_LEAST_VERSION = "2.3"

# Two threads, so that the parallel kernels run, and split their work alike on every machine.
HEADER = "import torch\n\ntorch.set_num_threads(2)\n"


def tensor(values: list[Any], shape: tuple[int, ...], dtype: Any) -> Any:
    return torch.tensor(values, dtype=dtype).reshape(shape).clone()


def column_major(x: Any) -> Any:
    axes = tuple(reversed(range(x.dim())))
    return x.permute(axes).contiguous().permute(axes).detach()


def read(x: Any) -> Contents:
    return str(x.dtype).removeprefix("torch."), x.shape, x.detach().reshape(-1).tolist()


def as_tensors(*operands: Any) -> list[Any]:
    """For functions that take no host scalar: each becomes 0-d, in the dtype that it would have."""
    first = next(x for x in operands if torch.is_tensor(x))
    return [
        x if torch.is_tensor(x) else torch.tensor(x, dtype=result_type(first, x)) for x in operands
    ]


def clamp(x: Any, low: Any, high: Any) -> Any:
    """The bounds must be two scalars or two tensors."""
    if torch.is_tensor(low) == torch.is_tensor(high):
        return torch.clamp(x, low, high)
    if torch.is_tensor(low):
        return torch.clamp(x, low, torch.tensor(high, dtype=common_dtype(x, low, high)))
    return torch.clamp(x, torch.tensor(low, dtype=common_dtype(x, high, low)), high)


def common_dtype(x: Any, y: Any, scalar: float) -> Any:
    return result_type(torch.empty(1, dtype=result_type(x, y)), scalar)


def result_type(x: Any, y: Any) -> Any:
    return torch.result_type(x, y)


def prod(x: Any, axes: int | tuple[int, ...] | None, keepdim: bool) -> Any:
    """torch.prod takes one axis or all, so several are first joined into one."""
    if isinstance(axes, int):
        return torch.prod(x, axes, keepdim)
    if not axes:
        return torch.prod(x).reshape([1] * x.dim()) if keepdim else torch.prod(x)
    product = x.movedim(axes, tuple(range(-len(axes), 0))).flatten(-len(axes)).prod(-1)
    reduced = [axis % x.dim() for axis in axes]
    kept = [1 if axis in reduced else extent for axis, extent in enumerate(x.shape)]
    return product.reshape(kept) if keepdim else product


def or_every_axis(axes: tuple[int, ...] | None, x: Any) -> tuple[int, ...]:
    return tuple(range(x.dim())) if axes is None else axes


def pad(x: Any, widths: tuple[tuple[int, int], ...]) -> Any:
    return torch.nn.functional.pad(x, [width for pair in reversed(widths) for width in pair])


def take(x: Any, indices: Any, axis: int) -> Any:
    """index_select and index_add take a vector of indices, so others are flattened."""
    if indices.dim() == 1:
        return torch.index_select(x, axis, indices)
    taken = torch.index_select(x, axis, indices.flatten())
    return taken.unflatten(axis, indices.shape) if indices.dim() else taken.squeeze(axis)


def index_add(x: Any, indices: Any, values: Any, axis: int) -> Any:
    first = axis % x.dim()
    flat = (
        values.flatten(first, first + indices.dim() - 1)
        if indices.dim()
        else values.unsqueeze(first)
    )
    return torch.index_add(x, axis, indices.flatten(), flat)


def batch_norm(epsilon: float, x: Any, weight: Any, bias: Any, *statistics: Any) -> Any:
    mean, variance = statistics or (None, None)
    return torch.nn.functional.batch_norm(
        x, mean, variance, weight, bias, not statistics, 0, epsilon
    )


def autograd_vjp(function: Any, primal: Any, cotangent: Any) -> Any:
    """The primal may also be another argument, so the gradient is taken at a new view of it."""
    x = primal[...] if primal.requires_grad else primal[...].requires_grad_()
    y = function(x)
    if not y.requires_grad:
        return torch.zeros_like(x)
    return torch.autograd.grad(y, x, cotangent, create_graph=True, materialize_grads=True)[0]


def autograd_jvp(function: Any, primal: Any, tangent: Any) -> Any:
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level():
        y, dy = forward_ad.unpack_dual(function(forward_ad.make_dual(primal, tangent)))
    return torch.zeros_like(y) if dy is None else dy


_FUNCTIONS = (
    "reciprocal square rsqrt expm1 log1p sin cos erf sign floor logical_not sigmoid logaddexp"
)
_LOSS = "({a}, {b}, reduction={reduction}, ignore_index={ignore_index})"
_SORT = "({a}, dim={axis}, descending={descending}, stable={stable})"
_SLIDE = "{operands}, stride={stride}, padding={padding}"
_POOL = f"{_SLIDE}, kernel_size={{kernel_size}}, ceil_mode={{ceil_mode}}"
_CONVOLUTION = f"{_SLIDE}, dilation={{dilation}}, groups={{groups}}"
_WINDOWS = {
    op: f"torch.nn.functional.{op}({arguments})"
    for names, arguments in (
        (ops.CONVOLUTIONS, _CONVOLUTION),
        (ops.TRANSPOSED, f"{_CONVOLUTION}, output_padding={{output_padding}}"),
        (ops.AVERAGE_POOLS, f"{_POOL}, count_include_pad={{count_include_pad}}"),
        (ops.MAX_POOLS, f"{_POOL}, dilation={{dilation}}"),
    )
    for op in names
}
_WRITES = ops.OPERATOR_WRITES | ops.KEYED_WRITES

_WITH_OUT = (
    f"{_FUNCTIONS} add subtract multiply divide maximum less where matmul negative abs exp log "
    "tanh sum mean max min var std logsumexp any all argmax softmax log_softmax cumulative_sum "
    "cumulative_prod concat stack tril triu take_along_axis scatter_add"
)

_LINES = {
    **ops.basic_lines("torch"),
    **ops.function_lines("torch", f"{_FUNCTIONS} isnan relu tile"),
    **ops.function_lines("torch.nn.functional", "silu gelu softplus"),
    **ops.further_lines("torch"),
    **ops.function_lines("torch", "einsum bitwise_invert:bitwise_not"),
    **_WINDOWS,
    "count_nonzero": "torch.count_nonzero({a}, {axes})",
    "vector_norm": "torch.linalg.vector_norm({a}, {ord}, {axes}, {keepdims})",
    "logcumsumexp": "torch.logcumsumexp({a}, {axis})",
    "sort": f"torch.sort{_SORT}.values",
    "argsort": f"torch.argsort{_SORT}",
    "topk": "torch.topk({a}, {k}, {axis}, {largest})",
    "repeat": "torch.repeat_interleave({a}, {repeats}, {axis})",
    "unstack": "torch.unbind({a}, {axis})[{position}]",
    "vecdot": "torch.linalg.vecdot({a}, {b}, dim={axis})",
    "tensordot": "torch.tensordot({a}, {b}, ({left_axes}, {right_axes}))",
    "batch_norm": "batch_norm({epsilon}, {operands})",
    "group_norm": "torch.nn.functional.group_norm({a}, {groups}, {b}, {c}, {epsilon})",
    **{op: f"torch.{op}({{a}}, {{axes}}, keepdim={{keepdims}})" for op in ("any", "all")},
    **{op: f"torch.{op}({{a}}, {{axis}}, keepdim={{keepdims}})" for op in ("argmax", "argmin")},
    **{
        op: f"torch.{op}({{a}}, {{axes}}, correction={{correction}}, keepdim={{keepdims}})"
        for op in ("var", "std")
    },
    **{op: f"torch.{op}({{a}}, {{axis}})" for op in ("softmax", "log_softmax")},
    **{op: f"torch.{op}({{a}}, {{k}})" for op in ("tril", "triu")},
    **{op: f"torch.nn.functional.{op}{_LOSS}" for op in ("nll_loss", "cross_entropy")},
    "logsumexp": "torch.logsumexp({a}, or_every_axis({axes}, {a}), {keepdims})",
    "cumulative_sum": "torch.cumsum({a}, {axis})",
    "cumulative_prod": "torch.cumprod({a}, {axis})",
    "cumulative_max": "torch.cummax({a}, {axis}).values",
    "concat": "torch.cat([{operands}], {axis})",
    "stack": "torch.stack([{operands}], {axis})",
    "flip": "torch.flip({a}, or_every_axis({axis_tuple}, {a}))",
    "roll": "torch.roll({a}, {shift}, {axis})",
    "pad": "pad({a}, {widths})",
    "diagonal": "torch.diagonal({a}, {k}, -2, -1)",
    "take": "take({a}, {b}, {axis})",
    "take_along_axis": "torch.take_along_dim({a}, {b}, {axis})",
    "index_add": "index_add({a}, {b}, {c}, {axis})",
    "scatter_add": "torch.scatter_add({a}, {axis}, {b}.expand_as({c}), {c})",
    "index_tensors": "{a}[{at}]",
    "layer_norm": "torch.nn.functional.layer_norm({a}, {a}.shape[-1:], {b}, {c}, {epsilon})",
    "rms_norm": "torch.nn.functional.rms_norm({a}, {a}.shape[-1:], {b}, {epsilon})",
    "attention": "torch.nn.functional.scaled_dot_product_attention({operands}, is_causal={causal})",
    **ops.OPERATORS,
    **_WRITES,
    "vjp": "torch.func.vjp({function}, {primal})[1]({vector})[0]",
    "jvp": "torch.func.jvp({function}, ({primal},), ({vector},))[1]",
    "vmap": "torch.func.vmap({function}, {in_axes}, {out_axis})({operands})",
    "copy": "{a}.clone()",
    "astype": "{a}.to({dtype}, copy=True)",
    "sum": "torch.sum({a}, {axes}, {keepdims})",
    "mean": "torch.mean({a}, {axes}, {keepdims})",
    "prod": "prod({a}, {axes}, {keepdims})",
    "max": "torch.amax({a}, {axes}, {keepdims})",
    "min": "torch.amin({a}, {axes}, {keepdims})",
    "permute_dims": "torch.permute({a}, {axes})",
    "expand_dims": "torch.unsqueeze({a}, {axis})",
    "squeeze": "torch.squeeze({a}, {axis})",
    "detach": "{a}.detach()",
    "grad": "torch.zeros_like({a}) if {a}.grad is None else {a}.grad.clone()",
    "zero_grad": "{a}.grad = None",
}

_SCALAR_LINES = {
    **{
        op: f"torch.{op}(*as_tensors({{a}}, {{b}}))"
        for op in (*ops.EXTREMA, *ops.LOGICAL, *ops.FLOAT_PAIRS, "logical_xor", "logaddexp")
    },
    "clip": "clamp({a}, {b}, {c})",
}


class Torch(Library):
    def __init__(self, device: str) -> None:
        if torch.__version__ < _LEAST_VERSION:
            raise SetupError(f"it needs PyTorch {_LEAST_VERSION} or later, not {torch.__version__}")
        header = HEADER + ('torch.set_default_device("cuda")\n' if device == "cuda" else "")
        helpers: list[object] = [tensor, column_major, read, as_tensors, clamp, common_dtype, prod]
        helpers += [result_type, or_every_axis, pad, take, index_add, autograd_vjp, autograd_jvp]
        helpers.append(batch_norm)
        super().__init__("torch", str(torch.__version__), header, helpers)
        self.forks = device == "cpu"  # A CUDA context does not survive a fork.
        self.dtypes = {name: f"torch.{name}" for name in ops.DTYPES}
        self.lines = with_functions_in(_LINES, "torch", "torch")
        self.scalar_lines = _SCALAR_LINES
        self._declare_capabilities(device)
        self._declare_conventions()
        self._declare_by_device(device)

    def input_expression(self, script: Script, name: str, data: str) -> str:
        expression = super().input_expression(script, name, data)
        if has_hint(script.inputs[name], "layout", "column_major"):
            expression = f"column_major({expression})"
        return f"{expression}.requires_grad_()" if name in script.leaves else expression

    def expression(self, script: Script, step: Json) -> str:
        if step["op"] in ops.TRANSFORMS and _goes_by_autograd(script):
            line = f"autograd_{step['op']}({{function}}, {{primal}}, {{vector}})"
            return line.format_map(script.holes(step, self.dtypes))
        return super().expression(script, step)

    def statement(self, script: Script, step: Json) -> str:
        if step["op"] in ops.WRITES and script.is_of_a_leaf(step["args"][0]):
            return f"with torch.no_grad():\n    {super().statement(script, step)}"
        if step["op"] == "backward":
            return _backward(script, script.joint_backward(step))
        if step["op"] == "zero_grad" and has_hint(step, "set_to_none", "false"):
            leaf = script.variables[step["args"][0]]
            return f"if {leaf}.grad is not None:\n    {leaf}.grad.zero_()"
        return super().statement(script, step)

    def _declare_capabilities(self, device: str) -> None:
        self.allow(self.lines, ops.DTYPES)
        self.allow(["pow", "remainder", "floor_divide", "clip", "negative", "abs"], ops.NUMBERS)
        self.allow(["matmul"], ops.NUMBERS if device == "cpu" else ops.FLOATS)
        self.allow(["mean", "softmax", *ops.AUTOGRAD], ops.FLOATS)
        if device == "cpu" and torch.__version__ < "2.4":  # It has no kernels for that dtype.
            self.allow(["nll_loss", "cross_entropy"], ops.without(ops.DTYPES, "float16"))
        if device == "cpu":  # It has no kernels for the half types.
            self.allow(["avg_pool3d"], ["float32", "float64"])
        self.capabilities["mixed_dtypes"] = ops.without(ops.MIXING, "matmul")
        self.allow(["any", "all"], ops.without(ops.DTYPES, "uint8"))  # Of uint8 they give uint8.
        functions = {
            op: line for op, line in ops.basic_lines("torch").items() if op in ops.OPERATORS
        }
        self.allow_into(ops.with_out(self.lines | functions, _WITH_OUT.split()))
        source = "a host scalar beside out=, where the function takes none"
        self.only_if(["into"], "!has(host-scalar)", source)
        source = "indices other than int64 (docs: a LongTensor)"
        self.only_if(
            ["take_along_axis", "scatter_add", "nll_loss", "cross_entropy"],
            "dtype(b) == int64",
            source,
        )
        source = "a mask beside causal (docs, scaled_dot_product_attention: an error)"
        self.only_if(["attention"], "operands == 3 || !has(causal)", source)
        self.only_if(["count_nonzero"], "!keepdims", "keepdims, which count_nonzero does not have")
        source = 'statistics of one value, for which it raises "Expected more than 1 value"'
        self.only_if(["batch_norm"], "operands == 5 || size(a) != extent(a, 1)", source)
        self.capabilities["seconds_per_case"] = 0.0003
        source = 'slices with a negative step, for which it raises "step must be greater than zero"'
        self.only_if(["index", "index_tensors", *ops.KEYED_WRITES], "!has(negative-step)", source)
        source = "prod over an empty list of axes, as it takes no list"
        self.only_if(["prod"], "axes > 0 || rank(a) == 0", source)
        self.hint("layout", "column_major")
        self.hint("axis", "tuple", ops.REDUCTIONS)
        self.hint("set_to_none", "false", ["zero_grad"])
        self.hint("api", "autograd", ["vjp", "jvp"])
        self.capabilities |= {"recorded_writes": True, "writes_in_transforms": True}
        source = "under vmap, a write of mapped values to what is not (docs, UX Limitations)"
        fits = "mapped_within(b, a) && (operands < 3 || mapped_within(c, a))"
        self.only_if(_WRITES, f"{fits} && (operands < 4 || mapped_within(d, a))", source)
        self.no_rule = [
            r"Trying to use forward AD with \S+ that does not support it",
            r"derivative for .* is not implemented",
            r"vmap: .*\(self, \*extra_args\) is not possible",
            r"vmap: We do not support batching operators that can \w+ dynamic shape",
        ]

    def _declare_conventions(self) -> None:
        declare = self.convention
        declare("promotion", "torch", "docs, Tensor Attributes: type promotion")
        declare("overlap", "unspecified", f"{ops.LEFT_OPEN}; ATen/MemoryOverlap.h")
        source = "its own error: the views that one function returns may not be modified in place"
        declare("unstack.slices", "either", source)
        declare("flip.slices", "copies", "docs, torch.flip: makes a copy")
        for op in ("take", "take_along_axis", "index_add", "scatter_add"):
            declare(
                f"{op}.negative_index",
                "undefined",
                "its own errors: an index must lie from 0 to the extent",
            )
        declare("maximum_tie", "split", "docs, Autograd mechanics: the subgradient of minimum norm")
        declare("max_tie", "split", "docs, torch.amax: evenly distributes gradient")
        declare("abs_at_zero", "zero", "docs, Autograd mechanics: the subgradient of minimum norm")

    def _declare_by_device(self, device: str) -> None:
        if device == "cpu":
            source = "the published bounds of SLEEF, glibc and MKL, to which it routes"
            budgets = {"exp": 1, "log": 1, "tanh": 2, "pow": 1}
            divisor = "refuses", "docs, torch.fmod: an error on the CPU"
            # On CUDA, a half matmul may reduce in half by default.
            self.convention("half_accumulator", "float32", "ATen/OpMathType.h")
        else:
            source = "CUDA C++ Programming Guide, Mathematical Functions"
            budgets = {"exp": 2, "log": 1, "tanh": 2, "pow": 4}
            divisor = "undefined", "docs, torch.fmod: on a GPU the result may be any number"
        for function, ulps in budgets.items():
            self.convention(f"{function}_ulps", ulps, source)
        self.convention("integer_zero_divisor", *divisor)


def _backward(script: Script, calls: list[Json]) -> str:
    if len(calls) == 1:
        output, *rest = (script.variables[name] for name in calls[0]["args"])
        return f"{output}.backward({', '.join([*rest, 'retain_graph=True'])})"
    outputs, upstream = script.outputs_and_upstream(calls)
    return f"torch.autograd.backward({outputs}, {upstream}, retain_graph=True)" if calls else ""


def _goes_by_autograd(script: Script) -> bool:
    """Whether the transforms use torch.autograd, as a hint may ask, and not torch.func.

    The two do not mix, and autograd has no vmap and only one level of forward mode.
    """
    steps = script.outermost.transforms
    names = [step["op"] for step in steps]
    is_asked = any(has_hint(step, "api", "autograd") for step in steps)
    return is_asked and "vmap" not in names and names.count("jvp") <= 1


def chosen_device() -> str:
    device = os.environ.get("TENSORCHECK_DEVICE", "cpu")
    if device == "cuda":
        # Asked in a child: once this process has started CUDA, its forks cannot use the device.
        child = fork(lambda: os._exit(0 if torch.cuda.is_available() else 1))
        if os.waitpid(child, 0)[1] != 0:
            raise SetupError("--device cuda was asked for, and this PyTorch finds no CUDA device")
    return device


def make_backend() -> Library:
    device = chosen_device()
    library = Torch(device)
    # Nothing here starts CUDA. Each device-side assert costs a worker, so one must start fast.
    library.forks = True
    if device == "cpu":
        # At its first use torch.func imports for seconds, and so would in each forked worker.
        torch.func.jvp(torch.neg, (torch.ones(1),), (torch.ones(1),))
        torch.func.vjp(torch.neg, torch.ones(1))[1](torch.ones(1))
    return library
