"""The rule of a `custom_jvp` or a `custom_vjp`, as a jaxpr that our steps can follow."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, jaxpr_as_fun

from tensorcheck.function.dtypes import FLOATS
from tensorcheck.function.trace.graph import Untraceable, words

_OF_JAX = words(
    "relu relu6 _softmax log1mexp logaddexp logaddexp2 logit xlogy xlog1py _xlogx log_ndtr "
    "_sinc_maclaurin"
)
"""JAX gives these a rule only to make the true derivative stabler or faster."""


def is_true_derivative(equation: Any) -> bool:
    """A user who wraps one of those in another rule gets a call of the same name around it."""
    body = equation.params["call_jaxpr"].jaxpr
    name = name_in_jax(body)
    return name in _OF_JAX and name not in _custom_calls(body)


def name_in_jax(jaxpr: Any) -> str:
    """That of the function which it is the body of. Empty unless that is one of JAX's own."""
    path = Path(jaxpr.debug_info.func_filename or "")
    return jaxpr.debug_info.func_name if path.is_relative_to(Path(jax.__file__).parent) else ""


def _custom_calls(jaxpr: Any) -> Iterator[str]:
    for equation in jaxpr.eqns:
        if equation.primitive.name == "custom_jvp_call":
            yield equation.params["call_jaxpr"].jaxpr.debug_info.func_name
        elif "jaxpr" in equation.params:
            yield from _custom_calls(equation.params["jaxpr"])


def linear_map(equation: Any, flowing: list[int]) -> Any:
    """From the operands, and tangents of those at `flowing`, to tangents of the float results."""
    body = equation.params["call_jaxpr"].jaxpr
    alone = body.replace(outvars=equation.outvars, eqns=[equation.replace(invars=body.invars)])

    def vjp(primals: list[Any]) -> Any:
        def function(*some: Any) -> list[Any]:
            operands = dict(enumerate(primals)) | dict(zip(flowing, some, strict=True))
            outs = jaxpr_as_fun(ClosedJaxpr(alone, []))(*operands.values())
            return [each for each in outs if each.dtype.name in FLOATS]

        return jax.vjp(function, *(primals[k] for k in flowing))

    def jvp(primals: list[Any], tangents: list[Any]) -> Any:
        outs, back = vjp(primals)
        return jax.linear_transpose(back, outs)(tuple(tangents))[0]

    ones = [np.ones(each.aval.shape, each.aval.dtype) for each in body.invars]
    with suppress(Exception):  # Each primitive has its own way of having no transpose.
        outs, back = vjp(ones)
        # A transpose would pass over a term that the upstream gradient does not multiply.
        if not any(np.any(np.abs(each) > 0) for each in back(list(map(np.zeros_like, outs)))):
            return jax.make_jaxpr(jvp)(ones, [ones[k] for k in flowing])
    raise Untraceable("more than a linear map of the upstream gradient")
