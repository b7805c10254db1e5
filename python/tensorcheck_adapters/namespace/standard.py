"""Which ops the Array API standard has, and for which dtypes it requires them."""

from tensorcheck_adapters import ops

_FLOATS = ("float32", "float64")
_NUMBERS = ops.INTEGERS + _FLOATS
_ALL = ops.BOOL + _NUMBERS

_REQUIRED = {
    **dict.fromkeys((*ops.LOGICAL, "logical_not", "logical_xor"), ops.BOOL),
    **dict.fromkeys(("divide", "divide_assign", "divide_assign_at", "mean", *ops.MATH), _FLOATS),
    **dict.fromkeys(
        ("softmax", "log_softmax", "logsumexp", "rsqrt", "erf", "sigmoid", "silu", "gelu"), _FLOATS
    ),
    **dict.fromkeys(
        ("reciprocal", "expm1", "log1p", "sin", "cos", "logaddexp", "var", "std"), _FLOATS
    ),
    **dict.fromkeys(
        (*ops.EQUALITIES, *ops.VIEWS, "where", "copy", "astype", "assign", "assign_at"), _ALL
    ),
    **dict.fromkeys(("concat", "stack", "flip", "roll", "tile", "tril", "triu", "diagonal"), _ALL),
    **dict.fromkeys(("take", "take_along_axis", "index_tensors", "any", "all"), _ALL),
    **dict.fromkeys((*ops.CIRCULAR, *ops.FLOAT_PAIRS, "log2", "log10", "signbit"), _FLOATS),
    **dict.fromkeys(("vecdot", "vector_norm", "einsum", "softplus", "logcumsumexp"), _FLOATS),
    **dict.fromkeys((*ops.BITWISE, "bitwise_invert"), ops.BOOL + ops.INTEGERS),
    **dict.fromkeys(ops.SHIFTS, ops.INTEGERS),
    **dict.fromkeys(("count_nonzero", "moveaxis", "repeat", "unstack"), _ALL),
}

_STANDARD = (
    "reciprocal square expm1 log1p sin cos sign floor isnan logical_not logaddexp concat stack "
    "flip roll tile tril triu diagonal take take_along_axis var std any all argmax argmin "
    "cumulative_sum cumulative_prod"
)
NOT_STANDARD = (
    *("rsqrt", "erf", "sigmoid", "relu", "silu", "gelu"),
    *("logsumexp", "log_softmax", "cumulative_max", "pad"),
    *("einsum", "softplus", "logcumsumexp"),
)
"""A namespace that has one of these is taken to spell it as NumPy, SciPy or JAX do."""

LINES = {
    **ops.OPERATOR_WRITES,
    **ops.KEYED_WRITES,
    **ops.basic_lines("xp"),
    **ops.further_lines("xp"),
    **ops.function_lines("xp", " ".join((_STANDARD, "softmax", *NOT_STANDARD))),
    "index_tensors": "{a}[{at}]",
}
"""Every op that a namespace is searched for."""


def required_dtypes(op: str) -> tuple[str, ...]:
    return _REQUIRED.get(op, _NUMBERS)
