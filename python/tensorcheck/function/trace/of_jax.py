"""Traces a JAX formula, by going through its jaxpr. What depends on no float is left to JAX."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import Literal, jaxpr_as_fun

from tensorcheck.function.dtypes import FLOATS, Array
from tensorcheck.function.trace import functions, sorting
from tensorcheck.function.trace.graph import Formula, Graph, Untraceable, Value, results_of
from tensorcheck.function.trace.jax_derivatives import is_true_derivative, linear_map, name_in_jax
from tensorcheck.function.trace.lax import RULES
from tensorcheck.function.trace.rules import Unfollowed, naming
from tensorcheck.function.trace.source import users_line
from tensorcheck_adapters.ops import DTYPES

CALLS = ("jit", "pjit", "checkpoint", "remat2", "closed_call")
"""Their parameters say how the body is compiled, and not what it gives."""
CUSTOM_CALLS = ("custom_jvp_call", "custom_vjp_call")
_OURS = ("logaddexp", "xlogy", "xlog1py")
"""Their rules are the true derivatives, which their bodies miss at a branch."""


class _Interpreter:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def run(self, closed: Any, args: Sequence[Any], caller: str = "") -> list[Any]:
        jaxpr = getattr(closed, "jaxpr", closed)
        known = dict(zip(jaxpr.constvars, getattr(closed, "consts", []), strict=True))
        known |= zip(jaxpr.invars, args, strict=True)

        def read(atom: Any) -> Any:
            is_literal = isinstance(atom, Literal)
            return np.asarray(atom.val, atom.aval.dtype) if is_literal else known[atom]

        for equation in jaxpr.eqns:
            frames = getattr(equation.source_info.traceback, "frames", [])
            source = users_line((each.file_name, each.line_num) for each in frames)
            self._graph.source = source or self._graph.source
            outs = self._take(equation, list(map(read, equation.invars)), caller)
            for variable, out in zip(equation.outvars, outs, strict=True):
                if isinstance(out, Value):
                    out = out.to(variable.aval.dtype.name).shaped(variable.aval.shape)
                known[variable] = out
            self._graph.spend(each.aval.shape for each in [*equation.invars, *equation.outvars])
        return list(map(read, jaxpr.outvars))

    def value(self, x: Any) -> Value:
        return x if isinstance(x, Value) else self._graph.constant(x, x.dtype.name)

    def _take(self, equation: Any, args: list[Any], caller: str) -> list[Any]:
        name, params = equation.primitive.name, equation.params
        if name in CALLS:
            body = params.get("jaxpr", params.get("call_jaxpr"))
            whole = self._as_one_op(body, args)
            return [whole] if whole else self.run(body, args, caller or params.get("name", ""))
        if name in CUSTOM_CALLS:
            return self._custom(equation, args, caller)
        if not any(isinstance(arg, Value) for arg in args):
            return results_of(equation.primitive.bind(*args, **params))[0]
        call, out = f"{caller}, which needs {name}" if caller else name, equation.outvars[0].aval
        if name not in RULES:
            raise Untraceable(call)
        with naming(call):
            if out.dtype.name not in DTYPES:
                raise Unfollowed(f"a result of {out.dtype.name}")
            return results_of(RULES[name].follow(out, list(map(self.value, args)), params, {}))[0]

    def _as_one_op(self, body: Any, args: list[Any]) -> Value | None:
        """For the functions of JAX whose bodies read bits, or loop."""
        if not any(isinstance(arg, Value) for arg in args):
            return None
        name = name_in_jax(getattr(body, "jaxpr", body))
        if name == "signbit":
            return functions.elementwise(self._graph, name, "bool", *args)
        if name == "searchsorted" and (side := _side_of_search(body)):
            sequence, values = map(self.value, args)
            return sorting.insertion_places(sequence, values, side, None)
        return None

    def _custom(self, equation: Any, args: list[Any], caller: str) -> list[Any]:
        """The body gives the values, and the rule the first derivative."""
        body = equation.params["call_jaxpr"]
        origin = body.jaxpr.debug_info
        if not any(isinstance(arg, Value) and arg.gradients for arg in args):
            return self.run(body, args, caller)
        if is_true_derivative(equation):
            if origin.func_name not in _OURS:
                return self.run(body, args, caller)
            dtype, operands = equation.outvars[0].aval.dtype.name, map(self.value, args)
            return [functions.elementwise(self._graph, origin.func_name, dtype, *operands)]
        call = f"{origin.func_name}, a {equation.primitive.name.removesuffix('_call')}"
        self._graph.formula.unfollowed[2] = f"{call} whose rule would have to be differentiated"
        flowing = [k for k, arg in enumerate(args) if isinstance(arg, Value) and arg.gradients]
        fixed = [arg.detach() if isinstance(arg, Value) else arg for arg in args]
        # These are zeros, and so is the rule's linear map of them, which has the rule's gradients.
        tangents = [(args[k] - fixed[k]).shaped(args[k].shape) for k in flowing]
        try:
            changes = iter(self.run(linear_map(equation, flowing), fixed + tangents))
        except Untraceable as cause:
            self._graph.formula.unfollowed[1] = f"{call} whose rule needs {cause}"
            return self.run(body, args, caller)
        outs = map(self.value, self.run(body, fixed, caller))
        return [y + self.value(next(changes)) if y.dtype in FLOATS else y for y in outs]


def _side_of_search(body: Any) -> str | None:
    """No parameter says it, so the body is tried. None if it does more, as under `vmap`."""
    if len(body.in_avals) != 2 or body.in_avals[0].ndim != 1:
        return None
    of_sequence, of_values = body.in_avals
    sequence = np.arange(of_sequence.size).clip(max=100)
    values = np.random.default_rng(0).integers(sequence.max(initial=0) + 1, size=of_values.shape)
    found = jaxpr_as_fun(body)(sequence.astype(of_sequence.dtype), values.astype(of_values.dtype))
    if np.array_equal(found, [sequence.searchsorted(values, "left")]):
        return "left"
    return "right" if np.array_equal(found, [sequence.searchsorted(values, "right")]) else None


def trace(
    like: Callable[..., Any], arguments: Sequence[tuple[str, str, Array]], graph: Graph, _: str
) -> Formula:
    shapes = [jax.ShapeDtypeStruct(x.shape, jax.numpy.dtype(dtype)) for _, dtype, x in arguments]
    closed, returned = jax.make_jaxpr(like, return_shape=True)(*shapes)
    args = [
        graph.argument(name, dtype, values.shape) if dtype in FLOATS else values.astype(dtype)
        for name, dtype, values in arguments
    ]
    interpreter = _Interpreter(graph)
    results = list(map(interpreter.value, interpreter.run(closed, args)))
    return graph.finish(results, results_of(returned)[1], {})
