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
FURTHER_VIEWS = ("diagonal", "moveaxis", "unstack")
WRITES = ("assign", "add_assign", "subtract_assign", "multiply_assign", "divide_assign")
AUTOGRAD = ("backward", "grad", "zero_grad")
TRANSFORMS = ("vjp", "jvp", "vmap")
CIRCULAR = ("tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh")
ROUNDINGS = ("ceil", "trunc", "round")
FLOAT_PAIRS = ("atan2", "hypot", "copysign", "nextafter")
BITWISE = ("bitwise_and", "bitwise_or", "bitwise_xor")
SHIFTS = ("bitwise_left_shift", "bitwise_right_shift")
IDENTITIES = ("positive", "conj", "real")
FURTHER_UNARY = (
    *CIRCULAR,
    *ROUNDINGS,
    *IDENTITIES,
    *("log2", "log10", "isinf", "isfinite", "signbit", "bitwise_invert"),
)
FURTHER_BINARY = (*FLOAT_PAIRS, *BITWISE, *SHIFTS, "logical_xor")
CONVOLUTIONS = ("conv1d", "conv2d", "conv3d")
TRANSPOSED = ("conv_transpose1d", "conv_transpose2d", "conv_transpose3d")
AVERAGE_POOLS = ("avg_pool1d", "avg_pool2d", "avg_pool3d")
MAX_POOLS = ("max_pool1d", "max_pool2d", "max_pool3d")
MIXING = (
    *(*BINARY, *FURTHER_BINARY, *WRITES),
    *("where", "clip", "matmul", "concat", "stack", "logaddexp"),
)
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
    **dict.fromkeys((*BINARY, *FURTHER_BINARY, "matmul", "logaddexp"), "{a}, {b}"),
    **dict.fromkeys(("where", "clip"), "{a}, {b}, {c}"),
    **dict.fromkeys((*UNARY, *FURTHER_UNARY), "{a}"),
    **dict.fromkeys(("reciprocal", "square", "sign", "floor", "isnan", "logical_not"), "{a}"),
    **dict.fromkeys(("rsqrt", "expm1", "log1p", "sin", "cos", "erf"), "{a}"),
    **dict.fromkeys(("sigmoid", "relu", "silu", "gelu", "softplus"), "{a}"),
    **dict.fromkeys(("concat", "stack"), "[{operands}], axis={axis}"),
    **dict.fromkeys(("tril", "triu"), "{a}, k={k}"),
    **dict.fromkeys(("take", "take_along_axis", "vecdot"), "{a}, {b}, axis={axis}"),
    **dict.fromkeys(
        ("var", "std"), "{a}, axis={axes}, correction={correction}, keepdims={keepdims}"
    ),
    **dict.fromkeys(
        (*REDUCTIONS, "any", "all", "logsumexp", "count_nonzero"),
        "{a}, axis={axes}, keepdims={keepdims}",
    ),
    **dict.fromkeys(("argmax", "argmin"), "{a}, axis={axis}, keepdims={keepdims}"),
    **dict.fromkeys(("cumulative_sum", "cumulative_prod", "cumulative_max"), "{a}, axis={axis}"),
    **dict.fromkeys(("softmax", "log_softmax", "expand_dims", "squeeze"), "{a}, axis={axis}"),
    **dict.fromkeys(("broadcast_to", "reshape"), "{a}, {shape}"),
    **dict.fromkeys(
        ("sort", "argsort"), "{a}, axis={axis}, descending={descending}, stable={stable}"
    ),
    **dict.fromkeys(("logcumsumexp", "unstack"), "{a}, axis={axis}"),
    "searchsorted": "{a}, {b}, side={side}",
    "vector_norm": "{a}, axis={axes}, keepdims={keepdims}, ord={ord}",
    "tensordot": "{a}, {b}, axes=({left_axes}, {right_axes})",
    "einsum": "{equation}, {operands}",
    "moveaxis": "{a}, {source}, {destination}",
    "repeat": "{a}, {repeats}, axis={axis}",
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
    return {
        op: f"{xp}.{function or op}({_ARGUMENTS[op]}){'[{position}]' * (op == 'unstack')}"
        for op, _, function in pairs
    }


def further_lines(xp: str) -> dict[str, str]:
    """The lines of the Array API's functions that a small library is the likeliest to lack."""
    others = "count_nonzero searchsorted sort argsort moveaxis repeat unstack vecdot tensordot"
    names = (*FURTHER_UNARY, *FURTHER_BINARY, others, "vector_norm:linalg.vector_norm")
    return function_lines(xp, " ".join(names))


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
