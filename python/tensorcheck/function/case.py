"""One trial of a function: its arguments, and what is done with its results."""

from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

import numpy as np

from tensorcheck.function.dtypes import FLOATS, Array, rounded
from tensorcheck.function.layouts import Layout
from tensorcheck.function.options import ROWS, Terms

_DENSE = Layout()


class Mode(Enum):
    VALUES = "values"
    BACKWARD = "backward"
    TWICE = "two backward calls on one graph"
    TWO_CALLS = "a second call, before any backward call"
    SECOND_ORDER = "second order"


class NoGrad(Enum):
    """By the name of PyTorch's context."""

    NO_GRAD = "no_grad"
    INFERENCE = "inference_mode"


@dataclass(frozen=True, eq=False)
class Operand:
    values: Array
    layout: Layout = _DENSE
    gradient: bool = False
    changed: bool = False
    """An earlier call finds other values in the same tensor."""

    @property
    def shown(self) -> Array:
        return self.layout.shown(self.values)


@dataclass(frozen=True, eq=False)
class Case:
    dtype: str
    mode: Mode
    arguments: tuple[Operand, ...]
    upstream: Operand
    """Its values are a pattern that repeats, since only the formula knows the results' shapes."""
    no_grad: NoGrad | None = None
    """One more call comes first, in this context."""
    overwritten: int | None = None
    """The result to which the caller writes, modulo their number."""
    one_thread: bool = False
    is_tiny: bool = False
    """Its values were drawn near zero, where most formulas are all but linear."""

    @property
    def has_nan(self) -> bool:
        return any(np.isnan(each.shown).any() for each in self.arguments)

    def without_nan(self, value: float) -> "Case":
        def filled(each: Operand) -> Operand:
            nans = np.isnan(each.values)
            return replace(each, values=np.where(nans, value, each.values)) if nans.any() else each

        return replace(self, arguments=tuple(map(filled, self.arguments)))

    def with_argument(self, place: int, **changes: Any) -> "Case":
        arguments = list(self.arguments)
        arguments[place] = replace(arguments[place], **changes)
        return replace(self, arguments=tuple(arguments))

    def as_dtype(self, dtype: str) -> "Case":
        def converted(each: Operand) -> Operand:
            is_float = each.values.dtype.kind == "f"
            return replace(each, values=rounded(each.values, dtype)) if is_float else each

        arguments = tuple(map(converted, self.arguments))
        return replace(self, dtype=dtype, arguments=arguments, upstream=converted(self.upstream))

    def seed(self, number: int, shape: tuple[int, ...], dtype: str) -> Operand:
        """One of the upstream gradients. Each starts elsewhere in the pattern."""
        values = np.resize(np.roll(self.upstream.values, -number), shape)
        return Operand(rounded(values, dtype), self.upstream.layout)

    def second_batch(self) -> tuple[int, Operand]:
        """The second of two calls takes other values for one argument, and shares the rest."""
        place = next(k for k, each in enumerate(self.arguments) if each.values.dtype.kind == "f")
        first = self.arguments[place]
        return place, replace(first, values=np.roll(first.values, 1))

    def extents(self, terms: Terms) -> dict[str, int]:
        """The named ones, and under `...` the number of rows that the leading axes make."""
        found: dict[str, int] = {}
        for parameter, each in zip(terms.parameters, self.arguments, strict=True):
            spare = each.values.ndim - len(parameter.axes)
            for axis, extent in zip(parameter.axes, each.values.shape[spare:], strict=True):
                found |= {axis.name: extent // axis.factor} if axis.name else {}
        if leading := self.leading_shapes(terms):
            found[ROWS] = int(np.prod(np.broadcast_shapes(*leading)))
        return found

    def leading_shapes(self, terms: Terms) -> set[tuple[int, ...]]:
        """What `...` stands for in the arguments that have it."""
        pairs = zip(terms.parameters, self.arguments, strict=True)
        return {x.values.shape[: x.values.ndim - len(p.axes)] for p, x in pairs if p.leading}

    def to_json(self) -> dict[str, Any]:
        operands = [
            [x.values.dtype.name, x.values.shape, x.values.ravel().tolist(), x.layout, x.gradient]
            for x in (*self.arguments, self.upstream)
        ]
        return {
            "format": 1,
            "dtype": self.dtype,
            "mode": self.mode.name,
            "operands": operands,
            "changed": [place for place, x in enumerate(self.arguments) if x.changed],
            "no_grad": self.no_grad and self.no_grad.name,
            "overwritten": self.overwritten,
            "one_thread": self.one_thread,
        }

    @staticmethod
    def from_json(saved: dict[str, Any]) -> "Case":
        if saved["format"] != 1 or saved["dtype"] not in FLOATS:
            raise ValueError("this is no case of format 1")
        changed = saved.get("changed", [])
        *arguments, upstream = (
            Operand(np.array(values, dtype).reshape(shape), Layout(*layout), gradient, k in changed)
            for k, (dtype, shape, values, layout, gradient) in enumerate(saved["operands"])
        )
        return Case(
            saved["dtype"],
            Mode[saved["mode"]],
            tuple(arguments),
            upstream,
            NoGrad[saved["no_grad"]] if saved.get("no_grad") else None,
            saved.get("overwritten"),
            saved.get("one_thread", False),
        )
