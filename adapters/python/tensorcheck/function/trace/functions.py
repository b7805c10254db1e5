"""The elementwise functions, by their Array API names: our own ops, and formulas over them."""

import math
from collections.abc import Callable
from typing import Any

from tensorcheck.function.trace.graph import TRUTHS, Graph, Value, words

_OURS = (TRUTHS - {"any", "all"}) | words(
    "add subtract multiply divide remainder floor_divide maximum minimum logaddexp negative abs "
    "exp log sqrt tanh reciprocal square rsqrt expm1 log1p sin cos erf sign floor sigmoid relu "
    "silu gelu"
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


def power(base: Any, exponent: Any) -> Value:
    """Inside a kernel no number is exact, and a negative base needs an exponent that is."""
    if not isinstance(base, Value):
        return (exponent * math.log(base)).op("exp")  # type: ignore[no-any-return]
    if isinstance(exponent, Value) or (2 * exponent) % 1 != 0 or abs(exponent) > 64:
        return base.op("pow", exponent)
    if exponent < 0:
        return base.op("rsqrt") if exponent == -0.5 else power(base, -exponent).op("reciprocal")
    if exponent % 1 != 0:
        return base.op("sqrt") if exponent == 0.5 else base.op("pow", exponent)
    if exponent <= 1:
        return base.op("copy") if exponent == 1 else base * 0 + 1
    even = power(base, exponent // 2).op("square")
    return even * base if exponent % 2 else even


def tanh_gelu(x: Value) -> Value:
    inner = (x + power(x, 3) * 0.044715) * math.sqrt(2 / math.pi)
    return x * 0.5 * (inner.op("tanh") + 1)


def clip(x: Value, low: Any, high: Any) -> Value:
    x = x if low is None else x.op("maximum", low)
    return x if high is None else x.op("minimum", high)


_FORMULAS: dict[str, Callable[..., Value]] = {
    "pow": power,
    "exp2": lambda x: (x * math.log(2)).op("exp"),
    "log2": lambda x: x.op("log") / math.log(2),
    "log10": lambda x: x.op("log") / math.log(10),
    "erfc": lambda x: -x.op("erf") + 1,
    "tan": lambda x: x.op("sin") / x.op("cos"),
    "sinh": lambda x: (x.op("exp") - (-x).op("exp")) / 2,
    "cosh": lambda x: (x.op("exp") + (-x).op("exp")) / 2,
    "hypot": lambda x, y: (x.op("square") + y.op("square")).op("sqrt"),
    "ceil": lambda x: -(-x).op("floor"),
    # A half is not exact, so either way of rounding it passes.
    "round": lambda x: (x + 0.5).op("floor"),
    "trunc": lambda x: x.op("sign") * x.op("abs").op("floor"),
    "isinf": lambda x: x.op("abs").op("equal", math.inf),
    "isfinite": lambda x: x.op("abs").op("less", math.inf),
}
NAMES = _OURS | _FORMULAS.keys()


def elementwise(graph: Graph, name: str, dtype: str, *args: Any) -> Value:
    """`dtype` is that of the library's result, in which it also computes unless that is bool."""
    if dtype != "bool":
        args = tuple(arg.to(dtype) if isinstance(arg, Value) else arg for arg in args)
    elif name in ("add", "multiply"):
        name = "logical_or" if name == "add" else "logical_and"
    return _FORMULAS[name](*args) if name in _FORMULAS else graph.step(name, *args)


def where(graph: Graph, dtype: str, condition: Value, yes: Any, no: Any) -> Value:
    def branch(x: Any) -> Value:
        return x.to(dtype) if isinstance(x, Value) else graph.constant(x, dtype)

    return condition.to("bool").op("where", branch(yes), branch(no))


def reduced(x: Value, op: str, axes: Any, keepdims: bool, **keys: Any) -> Value:
    """Over one axis, several, or with None all."""
    if not x.shape:
        return x.reshape([1]).op(op, **keys)
    if axes is not None and op.startswith("arg"):
        keys["axis"] = int(axes)
    elif axes is not None:
        keys["axes"] = list(map(int, axes if isinstance(axes, list | tuple) else [axes]))
    return x.op(op, keepdims=bool(keepdims), **keys)


def norm(x: Value, order: float, axes: Any, keepdims: bool) -> Value:
    sizes = x if order == 2 else x.op("abs").shaped(x.shape)
    if math.isinf(order):
        return reduced(sizes, "max" if order > 0 else "min", axes, keepdims)
    return power(reduced(power(sizes, order).shaped(x.shape), "sum", axes, keepdims), 1 / order)
