"""The rule of a `custom_jvp` or a `custom_vjp`, as a jaxpr that our steps can follow."""

from contextlib import suppress
from typing import Any

import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, jaxpr_as_fun

from tensorcheck.function.dtypes import FLOATS
from tensorcheck.function.trace.graph import Untraceable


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
