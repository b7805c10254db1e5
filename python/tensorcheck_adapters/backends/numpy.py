"""NumPy. It has no autograd, so the runner sends it composed gradients."""

from typing import Any

import numpy as np
from numpy.lib import NumpyVersion

from tensorcheck_adapters import ops
from tensorcheck_adapters.library import Contents, Library, with_functions_in
from tensorcheck_adapters.protocol import Json
from tensorcheck_adapters.script import Script, has_hint, outs_of

HEADER = """\
import functools

import numpy as np

name_of = functools.cache(str)  # NumPy takes microseconds to name a dtype.
"""
name_of = str  # A helper runs in the header's scope, and so calls the one there.


def tensor(values: list[Any], shape: tuple[int, ...], dtype: type) -> Any:
    return np.array(values, dtype).reshape(shape)


def read(x: Any) -> Contents:
    return name_of(x.dtype), x.shape, x.ravel().tolist()


def writable(x: Any) -> Any:
    """NumPy gives an immutable scalar in place of a 0-d array."""
    return np.asarray(x) if isinstance(x, np.generic) else x


def softmax(x: Any, axis: int) -> Any:
    """NumPy has no softmax, so this is the usual formula."""
    e = np.exp(x - np.max(x, axis, keepdims=True, initial=-np.inf))
    return e / np.sum(e, axis, keepdims=True)


def added_at(x: Any, key: Any, values: Any) -> Any:
    result = x.copy()
    np.add.at(result, key, values)
    return result


def key_of_take(x: Any, indices: Any, axis: int) -> Any:
    return (slice(None),) * (axis % x.ndim) + (indices,)


def key_along_axis(x: Any, indices: Any, axis: int) -> Any:
    key = list(np.indices(x.shape, sparse=True))
    key[axis] = indices
    return tuple(key)


OLDER_NAMES = {
    **{op: f"arc{op[1:]}" for op in ("asin", "acos", "atan", "asinh", "acosh", "atanh", "atan2")},
    **{f"bitwise_{name}": name for name in ("invert", "left_shift", "right_shift")},
}
_WITH_OUT = (
    "reciprocal expm1 log1p sin cos logaddexp square sign floor isnan logical_not "
    "concat:concatenate stack take var std any all argmax argmin "
    "cumulative_sum:cumsum cumulative_prod:cumprod cumulative_max:maximum.accumulate"
)
_WITHOUT_OUT = "flip roll tile pad tril triu diagonal take_along_axis"
_LINES = {
    **ops.basic_lines("np"),
    **ops.OPERATOR_WRITES,
    **ops.KEYED_WRITES,
    **{
        op: line.replace("correction=", "ddof=")
        for op, line in ops.function_lines("np", f"{_WITH_OUT} {_WITHOUT_OUT}").items()
    },
    **ops.further_lines("np"),
    **ops.function_lines("np", "einsum logcumsumexp:logaddexp.accumulate"),
    # These spellings work in NumPy 1.x too.
    **ops.function_lines("np", " ".join(map(":".join, OLDER_NAMES.items()))),
    "pow": "np.power({a}, {b})",
    "permute_dims": "np.transpose({a}, {axes})",
    "astype": "{a}.astype({dtype})",
    "copy": "np.copy({a})",
    "index_tensors": "{a}[{at}]",
    "index_add": "added_at({a}, key_of_take({a}, {b}, {axis}), {c})",
    "scatter_add": "added_at({a}, key_along_axis({a}, {b}, {axis}), {c})",
    "softmax": "softmax({a}, {axis})",
}


class NumPyBacked(Library):
    """A library whose results may be NumPy's. Its helpers include `writable`."""

    def expression(self, script: Script, step: Json) -> str:
        expression = super().expression(script, step)
        if not script.written or "out" not in step:
            return expression
        several = len(outs_of(step)) > 1
        return f"map(writable, ({expression}))" if several else f"writable({expression})"

    def sort_as_numpy(self, xp: str, op: str) -> None:
        self.lines[op] = f'{xp}.{op}({{a}}, {{axis}}, kind="stable" if {{stable}} else None)'
        self.only_if([op], "!attribute(descending)", "descending, which NumPy's sorts lack")

    def declare_running_sums(self) -> None:
        source = "docs, numpy.sum, Notes: it may add each number directly to the result"
        self.convention("long_sums", "running", source)

    def leave_out_casting_by_value(self) -> None:
        """NumPy 1.x types a scalar or a 0-d array by its value, which no promotion describes."""
        if not np.__version__.startswith("1."):
            return
        source = "steps whose dtype NumPy 1.x takes from a value (docs, numpy.result_type)"
        mixing = [op for op in (*ops.MIXING, *ops.KEYED_WRITES) if op in self.capabilities["ops"]]
        one_dtype = "!has(mixed-dtypes) && (!has(host-scalar) || has(float64))"
        self.only_if(mixing, f"!has(zero-dim) || {one_dtype}", source)
        for position, operand in enumerate("abc"):
            size = f"abs(scalar({operand}))"
            fits = f"({size} < 65000 || !has(float16)) && ({size} < 3.4e38 || !has(float32))"
            self.only_if(mixing, f"operands <= {position} || {fits}", source)


class NumPy(NumPyBacked):
    def __init__(self) -> None:
        helpers = [tensor, read, writable, softmax, added_at, key_of_take, key_along_axis]
        super().__init__("numpy", np.__version__, HEADER, helpers)
        self.dtypes = {name: f"np.{name}" for name in ops.without(ops.DTYPES, "bfloat16")}
        self.dtypes["bool"] = "np.bool_"
        self.lines = with_functions_in(_LINES, "np", "numpy")
        for op in ("sort", "argsort"):
            self.sort_as_numpy("np", op)
        self._declare_capabilities()
        self.declare_running_sums()
        self.convention("diagonal.slices", "read_only", "docs, numpy.diagonal: a read-only view")

    def _declare_capabilities(self) -> None:
        self.allow(self.lines, ops.DTYPES)
        self.allow(ops.WIDENING, ops.without(ops.DTYPES, "uint8"))  # Cases have no uint64.
        self.allow(["softmax"], ops.FLOATS)
        if NumpyVersion(np.__version__) < "2.1.0":  # Its floor of an integer is a float.
            self.allow(["floor", "ceil", "trunc"], ops.FLOATS)
        with_out = [*ops.BINARY, *ops.UNARY, *ops.REDUCTIONS, "matmul", "clip"]
        with_out += ops.without((*ops.FURTHER_UNARY, *ops.FURTHER_BINARY), "real")
        self.allow_into(ops.with_out(self.lines, [*with_out, *ops.function_lines("np", _WITH_OUT)]))
        self.capabilities["mixed_dtypes"] = (*ops.MIXING, *ops.KEYED_WRITES)
        self.leave_out_casting_by_value()
        self.hint("layout", "column_major")
        self.hint("axis", "tuple", ops.REDUCTIONS)

    def input_expression(self, script: Script, name: str, data: str) -> str:
        expression = super().input_expression(script, name, data)
        column_major = has_hint(script.inputs[name], "layout", "column_major")
        return f'{expression}.copy(order="F")' if column_major else expression


def make_backend() -> Library:
    return NumPy()
