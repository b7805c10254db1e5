"""Traces a JAX formula, by going through its jaxpr. What depends on no float is left to JAX."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import numpy as np

from tensorcheck.function.dtypes import FLOATS, Array
from tensorcheck.function.trace import functions
from tensorcheck.function.trace.functions import reduced
from tensorcheck.function.trace.graph import Formula, Graph, Untraceable, Value, results_of

_RENAMED = functions.SHORT_NAMES | {
    "sub": "subtract",
    "div": "divide",
    "max": "maximum",
    "min": "minimum",
    "logistic": "sigmoid",
    "is_finite": "isfinite",
}
_OF_MASKS = {"and": "logical_and", "or": "logical_or", "not": "logical_not"}
_CALLS = (
    "jit",
    "pjit",
    "custom_jvp_call",
    "custom_vjp_call",
    "checkpoint",
    "remat2",
    "closed_call",
)
_REARRANGEMENTS = ("slice", "rev", "concatenate", "split", "gather", "dynamic_slice", "pad", "tile")


def _broadcast(out: Any, x: Value, broadcast_dimensions: Any, **_: Any) -> Value:
    extents = dict(zip(broadcast_dimensions, x.shape, strict=True))
    padded = x.reshape([extents.get(axis, 1) for axis in range(out.ndim)])
    return padded.op("broadcast_to", shape=list(out.shape))


def _dot(out: Any, a: Value, b: Value, dimension_numbers: Any, **_: Any) -> Value:
    def as_matrices(x: Value, summed: Any, batch: Any) -> Value:
        free = [axis for axis in range(len(x.shape)) if axis not in (*summed, *batch)]
        shape = [math.prod(x.shape[axis] for axis in group) for group in (batch, free, summed)]
        return x.to(out.dtype.name).permute([*batch, *free, *summed]).reshape(shape)

    left, right = map(as_matrices, (a, b), *dimension_numbers)
    return a.graph.matmul(left, right.permute([0, 2, 1]), out.size).reshape(out.shape)


def _reduce(op: str, _: Any, x: Value, axes: Any, **__: Any) -> Value:
    return reduced(x, op, axes[0] if op.startswith("arg") else axes, False)


def _scan(op: str, _: Any, x: Value, axis: int, reverse: bool) -> Value | None:
    return None if reverse else x.op(op, axis=axis)


_RULES: dict[str, Callable[..., Value | None]] = {
    **{f"reduce_{op}": partial(_reduce, op) for op in ("sum", "prod", "max", "min")},
    **{op: partial(_reduce, op) for op in ("argmax", "argmin")},
    **{f"cum{op}": partial(_scan, f"cumulative_{op}") for op in ("sum", "prod", "max")},
    **dict.fromkeys(["convert_element_type", "copy"], lambda _, x, **__: x.op("copy")),
    "reduce_or": partial(_reduce, "any"),
    "reduce_and": partial(_reduce, "all"),
    "broadcast_in_dim": _broadcast,
    "dot_general": _dot,
    "integer_pow": lambda _, x, y: functions.power(x, y),
    "stop_gradient": lambda _, x: x.op("detach"),
    "squeeze": lambda out, x, **_: x.reshape(out.shape),
    "reshape": lambda out, x, dimensions, **_: None if dimensions else x.reshape(out.shape),
    "transpose": lambda _, x, permutation: x.permute(permutation),
    "select_n": lambda out, which, *cases: (
        functions.where(which.graph, out.dtype.name, which, *cases[::-1])
        if len(cases) == 2
        else None
    ),
}


class _Interpreter:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def run(self, closed: Any, args: Sequence[Any], caller: str = "") -> list[Any]:
        jaxpr = getattr(closed, "jaxpr", closed)
        known = dict(zip(jaxpr.constvars, getattr(closed, "consts", []), strict=True))
        known |= zip(jaxpr.invars, args, strict=True)

        def read(atom: Any) -> Any:
            return np.asarray(atom.val, atom.aval.dtype) if hasattr(atom, "val") else known[atom]

        for equation in jaxpr.eqns:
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
        if name in _CALLS:
            body = params.get("jaxpr", params.get("call_jaxpr"))
            return self.run(body, args, caller or params.get("name", ""))
        if not any(isinstance(arg, Value) for arg in args):
            return results_of(equation.primitive.bind(*args, **params))[0]
        values = self._by_rule(equation, args)
        if values is None:
            raise Untraceable(f"{caller}, which needs {name}" if caller else name)
        return results_of(values)[0]

    def _by_rule(self, equation: Any, args: list[Any]) -> Any:
        name, out = equation.primitive.name, equation.outvars[0].aval
        if name in _RULES:
            return _RULES[name](out, *map(self.value, args), **equation.params)
        if name in _REARRANGEMENTS:
            return self._rearranged(equation, args)
        ours = (_RENAMED | _OF_MASKS if out.dtype == bool else _RENAMED).get(name, name)
        if ours not in functions.NAMES:
            return None
        operands = [
            x.item() if not isinstance(x, Value) and x.ndim == 0 else self.value(x) for x in args
        ]
        return functions.elementwise(self._graph, ours, out.dtype.name, *operands)

    def _rearranged(self, equation: Any, args: list[Any]) -> Any:
        moves = [each.aval.dtype.name in FLOATS for each in equation.invars]
        if any(
            isinstance(arg, Value) and not moved for arg, moved in zip(args, moves, strict=True)
        ):
            return None

        def move(places: list[Array]) -> Any:
            given = (each.astype(np.float32) for each in places)
            operands = [next(given) if moved else x for x, moved in zip(args, moves, strict=True)]
            # A gather gives NaN for an index that is out of range.
            return jax.tree.map(
                np.nan_to_num, equation.primitive.bind(*operands, **equation.params)
            )

        sources = [self.value(arg) for arg, moved in zip(args, moves, strict=True) if moved]
        return self._graph.rearranged(sources, move)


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
    return graph.finish(results, results_of(returned)[1])
