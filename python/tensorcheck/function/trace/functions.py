"""What the libraries share, by Array API names: our own ops, and formulas over them."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from tensorcheck.function.dtypes import FLOATS
from tensorcheck.function.trace.graph import Graph, Value, as_json, words
from tensorcheck.function.trace.rules import Unfollowed

UNARY = words(
    "negative abs exp log sqrt tanh reciprocal square rsqrt expm1 log1p sin cos erf sign floor "
    "sigmoid relu silu gelu logical_not isnan exp2 log2 log10 erfc tan sinh cosh ceil round trunc "
    "isinf isfinite signbit asin acos atan asinh acosh atanh bitwise_invert"
)
BINARY = words(
    "add subtract multiply divide remainder floor_divide maximum minimum logaddexp equal not_equal "
    "less less_equal greater greater_equal logical_and logical_or pow hypot xlogy xlog1py "
    "logical_xor atan2 copysign bitwise_and bitwise_or bitwise_xor bitwise_left_shift "
    "bitwise_right_shift"
)
SHORT_NAMES = {
    "mul": "multiply",
    "neg": "negative",
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
}
"""As PyTorch and JAX both have them."""
_OF_MASKS = {
    "add": "logical_or",
    "multiply": "logical_and",
    "bitwise_invert": "logical_not",
    **{f"bitwise_{name}": f"logical_{name}" for name in ("and", "or", "xor")},
}


def power(base: Any, exponent: Any) -> Value:
    """Inside a kernel no number is exact, and a negative base needs an exponent that is."""
    if not isinstance(base, Value):
        return _power_of_a_number(base, exponent)
    if isinstance(exponent, Value) or (2 * exponent) % 1 != 0 or abs(exponent) > 64:
        return base.op("pow", exponent)
    if exponent < 0:
        return base.op("rsqrt") if exponent == -0.5 else power(base, -exponent).op("reciprocal")
    if exponent % 1 != 0:
        return base.op("sqrt") if exponent == 0.5 else base.op("pow", exponent)
    if exponent == 0:  # It is 1 for NaN too, and has a gradient of zeros.
        return where(base.graph, base.dtype, base.graph.constant(1, "bool"), 1, base)
    if exponent == 1:
        return base.op("copy")
    even = power(base, exponent // 2).op("square")
    return even * base if exponent % 2 else even


def _power_of_a_number(base: float, x: Value) -> Value:
    return (x * math.log(base)).op("exp") if base > 0 else x.graph.step("pow", base, x)


def tanh_gelu(x: Value) -> Value:
    inner = (x + power(x, 3) * 0.044715) * math.sqrt(2 / math.pi)
    return x * 0.5 * (inner.op("tanh") + 1)


def clip(x: Value, low: Any, high: Any) -> Value:
    x = x if low is None else x.op("maximum", low)
    return x if high is None else x.op("minimum", high)


def with_open_gradients(result: Value, condition: Value, a: Value, b: Value) -> Value:
    """The result, whose gradients by `a` and `b` are undecided where libraries differ on them."""
    # The root of 0 is a 0 that has no derivative.
    zero = condition.op("where", (a.op("sign") + b.op("sign")) * 0, 1).op("sqrt")
    return condition.op("where", result.detach() + zero, result)


def _times_logarithm(op: str, pole: int, x: Value, y: Value) -> Value:
    """`x * log(y)`, but 0 wherever `x` is 0, unless `y` is NaN."""
    has_no_logarithm = y.op("less_equal", pole).op("logical_or", y.op("equal", math.inf))
    is_special = x.op("equal", 0).op("logical_and", has_no_logarithm)
    product = x * is_special.op("where", 1, y).op(op)
    return with_open_gradients(product, is_special, x, y)


def _divide(graph: Graph, dtype: str, a: Any, b: Any) -> Value:
    """Of integers it rounds towards zero."""
    if dtype in FLOATS:
        return graph.step("divide", a, b)
    a, b = graph.tensor(a, dtype), graph.tensor(b, dtype)
    quotient: Value = a.op("abs").op("floor_divide", b.op("abs")) * a.op("sign") * b.op("sign")
    return quotient


_FORMULAS: dict[str, Callable[..., Value]] = {
    "xlogy": partial(_times_logarithm, "log", 0),
    "xlog1py": partial(_times_logarithm, "log1p", -1),
    "exp2": lambda x: (x * math.log(2)).op("exp"),
    "erfc": lambda x: -x.op("erf") + 1,
}


def elementwise(graph: Graph, name: str, dtype: str, *args: Any) -> Value:
    """`dtype` is that of the library's result, in which it also computes unless that is bool."""
    if dtype != "bool":
        args = tuple(arg.to(dtype) if isinstance(arg, Value) else arg for arg in args)
    else:
        name = _OF_MASKS.get(name, name)
    if name == "signbit" and args[0].dtype not in FLOATS:
        return graph.step("less", args[0], 0)
    if name in ("equal", "not_equal") and _is_one_value(*args):  # How libraries ask for NaN.
        is_nan = graph.step("isnan", args[0])
        return is_nan.op("logical_not") if name == "equal" else is_nan
    if name == "divide":
        return _divide(graph, dtype, *args)
    if name == "floor_divide" and dtype in FLOATS:  # Our own op leaves the gradient open.
        return graph.step("divide", *args).op("floor")
    if name == "pow":
        return power(*args)
    if name in _FORMULAS:
        return _FORMULAS[name](
            *(x if isinstance(x, Value) else graph.constant(x, dtype) for x in args)
        )
    return graph.step(name, *args)


def _is_one_value(a: Any, b: Any) -> bool:
    """Of floats. The reference would let the two be rounded apart."""
    return isinstance(a, Value) and isinstance(b, Value) and a.name == b.name and a.dtype in FLOATS


def where(graph: Graph, dtype: str, condition: Value, yes: Any, no: Any) -> Value:
    return condition.to("bool").op("where", graph.tensor(yes, dtype), graph.tensor(no, dtype))


def reduced(x: Value, op: str, axes: Any, keepdims: bool, **keys: Any) -> Value:
    """Over one axis, several, or with None all."""
    if not x.shape or (isinstance(axes, list | tuple) and not axes):  # Each lane is one element.
        x, axes, keepdims = x.reshape([*x.shape, 1]), -1, False
    if op.startswith("arg") and x.dtype == "bool":
        x = x.to("int64")
    if keys.get("correction", 0) < 0:
        raise Unfollowed.of("correction", keys["correction"])
    if axes is not None and op.startswith("arg"):
        keys["axis"] = int(axes)
    elif axes is not None:
        keys["axes"] = list(map(int, axes if isinstance(axes, list | tuple) else [axes]))
    return x.op(op, keepdims=bool(keepdims), **keys)


def along(x: Value, op: str, axis: int) -> Value:
    if op == "cumulative_max":  # Its derivative compares each element with each result.
        x.graph.formula.work += 2 * x.size * (x.shape or [1])[axis]
    return x.reshape(x.shape or [1]).op(op, axis=axis).reshape(x.shape)


def norm(x: Value, order: float, axes: Any, keepdims: bool) -> Value:
    return reduced(x, "vector_norm", axes, keepdims, ord=as_json(order))


def log_cumulative_sum(x: Value, axis: int) -> Value:
    """`log(cumsum(exp(x)))`, with the errors of a scan that stays in logarithms.

    Each step of that scan rounds its result. Its backward is a second one, from the end, over the
    logarithm of the upstream gradient less the result. So that gradient may be off by a factor.

    The reference's own op takes work for its gradient that grows with the square of a lane.
    """
    if x.size == 0:
        return x
    top = reduced(x, "max", axis, True).detach()
    y = along((x - top).op("exp").shaped(x.shape), "cumulative_sum", axis).op("log") + top
    size, steps = y.detach().op("abs"), (x.shape or [1])[axis] + 2
    largest_logarithm = math.log(FLOATS[x.dtype].highest)
    one = x.graph.constant(1, x.dtype, roundoffs=steps)
    error = one - one
    # The last factor is 0 too, and so only the gradient gets that error.
    return y + (error * (size + 1) + error * (size + largest_logarithm) * (y - y.detach()))
