"""The dtypes and ops of the case format, and how the Array API spells each op.

A line is Python source with holes: {a}, {b} and so on for the arguments, {operands} for them all,
and the further keys of the step by their names.
"""

from collections.abc import Iterable

BOOL = ("bool",)
SIGNED = ("int8", "int16", "int32", "int64")
INTEGERS = ("uint8", *SIGNED)
HALVES = ("float16", "bfloat16")
FLOATS = (*HALVES, "float32", "float64")
NUMBERS = INTEGERS + FLOATS
DTYPES = BOOL + NUMBERS

ARITHMETIC = ("add", "subtract", "multiply", "divide", "pow", "remainder", "floor_divide")
EXTREMA = ("maximum", "minimum")
EQUALITIES = ("equal", "not_equal")
ORDERINGS = ("less", "less_equal", "greater", "greater_equal")
LOGICAL = ("logical_and", "logical_or")
BINARY = ARITHMETIC + EXTREMA + EQUALITIES + ORDERINGS + LOGICAL
MATH = ("exp", "log", "sqrt", "tanh")
UNARY = ("negative", "abs", *MATH)
REDUCTIONS = ("sum", "mean", "prod", "max", "min")
VIEWS = ("broadcast_to", "reshape", "permute_dims", "expand_dims", "squeeze", "index", "detach")
WRITES = ("assign", "add_assign", "subtract_assign", "multiply_assign", "divide_assign")
AUTOGRAD = ("backward", "grad", "zero_grad")
TRANSFORMS = ("vjp", "jvp", "vmap")
MIXING = (*BINARY, "where", "clip", "matmul", *WRITES, "concat", "stack", "logaddexp")
"""The ops with two or more operands whose dtypes may differ."""
WIDENING = ("sum", "prod", "cumulative_sum", "cumulative_prod")
"""The ops that give a 64-bit result for narrower integers, in the Array API."""

LEFT_OPEN = "the Array API standard leaves it open"
"""The source of a convention on which a library's own docs are silent."""

OPERATORS = {
    "add": "{a} + {b}",
    "subtract": "{a} - {b}",
    "multiply": "{a} * {b}",
    "divide": "{a} / {b}",
    "equal": "{a} == {b}",
    "not_equal": "{a} != {b}",
    "less": "{a} < {b}",
    "less_equal": "{a} <= {b}",
    "greater": "{a} > {b}",
    "greater_equal": "{a} >= {b}",
}

OPERATOR_WRITES = {
    "assign": "{a}[...] = {b}",
    "add_assign": "{a} += {b}",
    "subtract_assign": "{a} -= {b}",
    "multiply_assign": "{a} *= {b}",
    "divide_assign": "{a} /= {b}",
}

KEYED_WRITES = {
    f"{op}_at": line.replace("{a}[...]", "{a}").replace("{a}", "{a}[{at}]")
    for op, line in OPERATOR_WRITES.items()
}

_ARGUMENTS = {
    **dict.fromkeys((*BINARY, "matmul", "logaddexp"), "{a}, {b}"),
    **dict.fromkeys(("where", "clip"), "{a}, {b}, {c}"),
    **dict.fromkeys(UNARY, "{a}"),
    **dict.fromkeys(("reciprocal", "square", "sign", "floor", "isnan", "logical_not"), "{a}"),
    **dict.fromkeys(("rsqrt", "expm1", "log1p", "sin", "cos", "erf"), "{a}"),
    **dict.fromkeys(("sigmoid", "relu", "silu", "gelu"), "{a}"),
    **dict.fromkeys(("concat", "stack"), "[{operands}], axis={axis}"),
    **dict.fromkeys(("tril", "triu"), "{a}, k={k}"),
    **dict.fromkeys(("take", "take_along_axis"), "{a}, {b}, axis={axis}"),
    **dict.fromkeys(
        ("var", "std"), "{a}, axis={axes}, correction={correction}, keepdims={keepdims}"
    ),
    **dict.fromkeys(
        (*REDUCTIONS, "any", "all", "logsumexp"), "{a}, axis={axes}, keepdims={keepdims}"
    ),
    **dict.fromkeys(("argmax", "argmin"), "{a}, axis={axis}, keepdims={keepdims}"),
    **dict.fromkeys(("cumulative_sum", "cumulative_prod", "cumulative_max"), "{a}, axis={axis}"),
    **dict.fromkeys(("softmax", "log_softmax", "expand_dims", "squeeze"), "{a}, axis={axis}"),
    **dict.fromkeys(("broadcast_to", "reshape"), "{a}, {shape}"),
    "permute_dims": "{a}, {axes}",
    "astype": "{a}, {dtype}",
    "flip": "{a}, axis={axes}",
    "roll": "{a}, {shift}, axis={axis}",
    "tile": "{a}, {repetitions}",
    "pad": "{a}, {widths}",
    "diagonal": "{a}, offset={k}, axis1=-2, axis2=-1",
}


def function_lines(xp: str, names: str) -> dict[str, str]:
    """For each op in the space-separated `names`, a line that calls its function in `xp`.

    The arguments are the Array API's, or else NumPy's or SciPy's. Write `op:function` where the
    function has another name than the op.
    """
    pairs = (name.partition(":") for name in names.split())
    return {op: f"{xp}.{function or op}({_ARGUMENTS[op]})" for op, _, function in pairs}


def basic_lines(xp: str) -> dict[str, str]:
    """The lines of the ops that every array library has: arithmetic, reductions and views."""
    views = without(VIEWS, "index", "detach")
    functions = (*BINARY, "matmul", "where", "clip", *UNARY, *REDUCTIONS, *views, "astype")
    return function_lines(xp, " ".join(functions)) | {
        "copy": f"{xp}.asarray({{a}}, copy=True)",
        "index": "{a}[{at}]",
        "detach": "{a}",
    }


def with_out(lines: dict[str, str], names: Iterable[str]) -> dict[str, str]:
    """The lines of these ops, each with the further argument `out=`."""
    return {op: lines[op].removesuffix(")") + ", out={into})" for op in names}


def without(names: Iterable[str], *unwanted: str) -> tuple[str, ...]:
    return tuple(name for name in names if name not in unwanted)
