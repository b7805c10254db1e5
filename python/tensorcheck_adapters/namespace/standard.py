"""Which ops the Array API standard has, and for which dtypes it requires them."""

from tensorcheck_adapters import ops

_FLOATS = ("float32", "float64")
_NUMBERS = ops.INTEGERS + _FLOATS
_ALL = ops.BOOL + _NUMBERS

_DOMAINS = {
    **dict.fromkeys((*ops.LOGICAL, "logical_not"), ops.BOOL),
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
}

BEYOND = (
    "rsqrt",
    "erf",
    "sigmoid",
    "relu",
    "silu",
    "gelu",
    "logsumexp",
    "log_softmax",
    "cumulative_max",
    "pad",
)
"""Not in the standard. A namespace that has one is taken to spell it as NumPy, SciPy or JAX do."""

LATER_OPS = (
    *(
        "reciprocal",
        "square",
        "expm1",
        "log1p",
        "sin",
        "cos",
        "sign",
        "floor",
        "isnan",
        "logical_not",
    ),
    *("logaddexp", "concat", "stack", "flip", "roll", "tile", "tril", "triu", "diagonal", "take"),
    *("take_along_axis", "var", "std", "any", "all", "argmax", "argmin", "cumulative_sum"),
    *("cumulative_prod", "softmax", *BEYOND),
)

WIDENING = ("sum", "prod", "cumulative_sum", "cumulative_prod")


def standard_domain(op: str) -> tuple[str, ...]:
    return _DOMAINS.get(op, _NUMBERS)
