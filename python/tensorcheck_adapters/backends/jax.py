"""JAX on the CPU, eager and under jit. A write with a key binds the name to a new array."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tensorcheck_adapters import ops
from tensorcheck_adapters.backends.numpy import key_along_axis, key_of_take
from tensorcheck_adapters.functional import Functional, accumulate, gradient_lines
from tensorcheck_adapters.library import Contents, Library
from tensorcheck_adapters.protocol import Json
from tensorcheck_adapters.script import Script, has_hint, outs_of

HEADER = """\
import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_enable_x64", True)
compiled = {}
"""

compiled: dict[object, Any] = {}

# Each compiled shape holds megabytes until JAX's caches are cleared, which is done at this size.
_MOST_RESIDENT_PAGES = 400_000
# Freed pages stay resident, so the next clearing is due once the process has grown by this many.
_REFILLED_PAGES = 10_000


def tensor(values: list[Any], shape: tuple[int, ...], dtype: Any) -> Any:
    return jax.device_put(np.array(values, dtype).reshape(shape))


def read(x: Any) -> Contents:
    return x.dtype.name, x.shape, np.asarray(x).ravel().tolist()


def jit(function: Callable[..., Any]) -> Any:
    """jax.jit, cached by the code of the function and of all the functions that it can call."""
    others = [each for each in function.__globals__.values() if isinstance(each, type(function))]
    key = tuple(each.__code__ for each in (function, *others))
    if key not in compiled:
        compiled[key] = jax.jit(function)
    return compiled[key]


def strong(x: Any) -> Any:
    """A result whose dtype came from a host scalar is weakly typed; a case's tensors never are."""
    return x.astype(x.dtype)


def pull_back(function: Callable[..., Any], leaves: list[Any], upstream: Any) -> Any:
    output, backward = jax.vjp(function, *leaves)
    return backward(or_ones(upstream, output))


def or_ones(upstream: Any, output: Any) -> Any:
    if isinstance(upstream, list):
        return tuple(map(or_ones, upstream, output))
    return jnp.ones_like(output) if upstream is None else upstream


def conv(x: Any, weight: Any, stride: Any, padding: Any, dilation: Any, groups: int) -> Any:
    pads = [(each, each) for each in padding]
    return jax.lax.conv_general_dilated(x, weight, stride, pads, None, dilation, None, groups)


def conv_transpose(x: Any, weight: Any, stride: Any, padding: Any, dilation: Any, more: Any) -> Any:
    """It takes the padding of the dilated operand, and not that of the forward convolution."""
    by_axis = zip(weight.shape[2:], dilation, padding, more, strict=True)
    pads = [((taps - 1) * d - p, (taps - 1) * d - p + extra) for taps, d, p, extra in by_axis]
    axes = "HWD"[: len(stride)]
    layout = f"NC{axes}", f"OI{axes}", f"NC{axes}"
    return jax.lax.conv_transpose(x, weight, stride, pads, dilation, layout, transpose_kernel=True)


def max_pool(x: Any, size: Any, stride: Any, padding: Any, dilation: Any) -> Any:
    pads = [(each, each) for each in (0, 0, *padding)]
    size, stride, dilation = ((1, 1, *each) for each in (size, stride, dilation))
    return jax.lax.reduce_window(x, -np.inf, jax.lax.max, size, stride, pads, None, dilation)


def top_k(x: Any, k: int, axis: int) -> Any:
    values, indices = jax.lax.top_k(x, k, axis=axis)
    return values, indices.astype(jnp.int64)


_SLIDE = "{stride}, {padding}, {dilation}"
_WINDOWS = {
    **dict.fromkeys(ops.CONVOLUTIONS, f"conv({{a}}, {{b}}, {_SLIDE}, {{groups}})"),
    **dict.fromkeys(ops.TRANSPOSED, f"conv_transpose({{a}}, {{b}}, {_SLIDE}, {{output_padding}})"),
    **dict.fromkeys(ops.MAX_POOLS, f"max_pool({{a}}, {{kernel_size}}, {_SLIDE})"),
}

_UPDATES = {
    "assign": "set",
    **{f"{op}_assign": op for op in ("add", "subtract", "multiply", "divide")},
}
_KEYED_WRITES = {
    f"{op}_at": f"{{a}} = {{a}}.at[{{at}}].{method}({{b}})" for op, method in _UPDATES.items()
}

_LINES = {
    **ops.basic_lines("jnp"),
    **gradient_lines("jnp"),
    **ops.function_lines(
        "jnp",
        "reciprocal square expm1 log1p sin cos sign floor isnan logical_not logaddexp concat "
        "stack flip roll tile pad tril triu diagonal take take_along_axis var std any all argmax "
        "argmin cumulative_sum cumulative_prod einsum",
    ),
    **ops.further_lines("jnp"),
    **ops.function_lines("jax.nn", "sigmoid relu silu softplus softmax log_softmax logsumexp"),
    **ops.function_lines("jax.lax", "rsqrt erf logcumsumexp:cumlogsumexp"),
    **_WINDOWS,
    "topk": "top_k({a}, {k}, {axis})",
    "gelu": "jax.nn.gelu({a}, approximate=False)",
    "cumulative_max": "jnp.maximum.accumulate({a}, axis={axis})",
    "index_tensors": "{a}[{at}]",
    "index_add": "{a}.at[key_of_take({a}, {b}, {axis})].add({c})",
    "scatter_add": "{a}.at[key_along_axis({a}, {b}, {axis})].add({c})",
    **_KEYED_WRITES,
    "copy": "jnp.copy({a})",
    "detach": "jax.lax.stop_gradient({a})",
    "vjp": "jax.vjp({function}, {primal})[1]({vector})[0]",
    "jvp": "jax.jvp({function}, ({primal},), ({vector},))[1]",
    "vmap": "jax.vmap({function}, {in_axes}, {out_axis})({operands})",
}


class Jax(Functional):
    """A step with the hint `compile: jit` is compiled, and so is one with its lazy operands."""

    def __init__(self) -> None:
        helpers: list[object] = [tensor, read, jit, strong, pull_back, or_ones, accumulate]
        helpers += [key_of_take, key_along_axis, conv, conv_transpose, max_pool, top_k]
        super().__init__("jax", jax.__version__, HEADER, helpers)
        self.dtypes = {name: f"jnp.{name}" for name in ops.DTYPES}
        self.lines = dict(_LINES)
        self._most_pages = _MOST_RESIDENT_PAGES
        self._declare_capabilities()
        self._declare_conventions()

    def run(self, case: Json) -> Json:
        with open("/proc/self/statm") as sizes:
            resident = int(sizes.read().split()[1])
        if resident > self._most_pages:
            self.scope["compiled"].clear()
            jax.clear_caches()
            self._most_pages = resident + _REFILLED_PAGES
        return super().run(case)

    def expression(self, script: Script, step: Json) -> str:
        expression = super().expression(script, step)
        users = (script.returns, *(each["args"] for each in script.steps))
        weak = script.has_scalar(step) and any(step.get("out") in each for each in users)
        return f"strong({expression})" if weak else expression

    def statement(self, script: Script, step: Json) -> str:
        if step["op"] in ops.AUTOGRAD + ops.WRITES or script.is_plain_call(step):
            return super().statement(script, step)
        deferred = self._deferred(script)
        outs = outs_of(step)
        if deferred.issuperset(outs):
            return ""
        if deferred.isdisjoint(step["args"]) and not has_hint(step, "compile", "jit"):
            return super().statement(script, step)
        definition, parameters = self.define(script, outs, deferred.union(outs))
        call = f"jit(forward)({', '.join(parameters)})"
        return f"{definition}\n{script.targets(step)}{call}"

    def callee(self, step: Json) -> str:
        return "jit(forward)" if has_hint(step, "compile", "jit") else "forward"

    def recomputed(self, script: Script) -> set[str]:
        return super().recomputed(script) | self._deferred(script)

    def _deferred(self, script: Script) -> set[str]:
        """The lazy results, which exist only inside the function of their user."""
        return {name for step in script.steps if "lazy" in step for name in outs_of(step)}

    def _declare_capabilities(self) -> None:
        self.allow(self.lines, ops.DTYPES)
        self.allow(ops.WIDENING, ops.without(ops.DTYPES, "uint8"))  # Cases have no uint64.
        self.allow(["softmax", *ops.AUTOGRAD], ops.FLOATS)
        self.only_if(
            ["backward"],
            "lazy_operands == 0",
            "a lazy output or upstream gradient, which vjp evaluates",
        )
        self.only_if(_KEYED_WRITES, "lazy_operands == 0", "a lazy source of a write")
        source = "a mask where it may be traced (docs, errors: NonConcreteBooleanIndexError)"
        self.only_if(
            ["index_tensors"],
            "!has(bool-mask) || !has_gradient(a) && !lazy && lazy_operands == 0",
            source,
        )
        self._declare_domain_of_lax()
        self.no_rule = [
            "Array boolean indices must be concrete",
            "scatter_mul gradients are only implemented if `unique_indices=True`",
        ]
        eager = (*ops.AUTOGRAD, *_KEYED_WRITES, "index_tensors")
        self.hint("compile", "jit", [*ops.without(self.lines, *eager), "backward"])
        self.capabilities |= {
            "mixed_dtypes": ops.without(ops.MIXING, *ops.WRITES),
            "lazy_steps": True,
            "writes_in_transforms": True,
            "seconds_per_case": 0.002,
            "seconds_per_new_shape": 0.07,
        }

    def _declare_domain_of_lax(self) -> None:
        restrict = self.only_if
        restrict(["topk"], "attribute(largest)", "the smallest, which top_k does not give")
        source = "a bias, which its convolutions do not have"
        restrict([*ops.CONVOLUTIONS, *ops.TRANSPOSED], "operands == 2", source)
        restrict(ops.TRANSPOSED, "attribute(groups) == 1", "groups, which conv_transpose lacks")
        restrict(ops.MAX_POOLS, "!attribute(ceil_mode)", "ceil_mode, which reduce_window lacks")
        source = 'the gradient of a dilated pool: "VJP not implemented ... with window dilation"'
        restrict(ops.MAX_POOLS, "attribute(dilation) == 1 || !has_gradient(result)", source)

    def _declare_conventions(self) -> None:
        declare = self.convention
        declare("promotion", "jax", "docs, Type promotion semantics")
        declare("slices", "copies", "docs, The Sharp Bits: an update gives a new array")
        declare("bad_index", "unchecked", "docs, The Sharp Bits: out-of-bounds indexing")
        declare("subnormals", "flushed_in_copies", "docs, The Sharp Bits: any operation may flush")
        declare(
            "integer_zero_divisor", "undefined", "XLA, Operation semantics: implementation defined"
        )
        declare("reassociation", "allowed", "docs, FAQ: jit changes the exact numerics of outputs")
        overflow = "StableHLO spec, Errors: implementation-defined; jax-ml/jax#10692"
        declare("pow.integer_overflow", "undefined", overflow)


def make_backend() -> Library:
    return Jax()
