"""The cases of a run. Each depends on the seed and its number alone."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from tensorcheck.function.case import Case, Mode, NoGrad, Operand
from tensorcheck.function.dtypes import rounded
from tensorcheck.function.generate import recipes, values
from tensorcheck.function.generate.block_edges import edges
from tensorcheck.function.generate.recipes import Aim
from tensorcheck.function.layouts import CHANNELS_LAST, CONTIGUOUS, RANKS_WITH_CHANNELS, Layout
from tensorcheck.function.options import ROWS, Integers, Parameter, Terms

_PATTERN = 251
"""The period of an upstream gradient: a prime, so that no block repeats another."""

T = TypeVar("T")


class Draw:
    """A case with an aim, or else the random one of that number.

    Some random ones take extents to the edges of blocks.
    """

    def __init__(self, terms: Terms, seed: int, number: int, aim: Aim | int) -> None:
        self._terms = terms
        self._rng = np.random.default_rng([seed, number])
        self._aim = aim if isinstance(aim, Aim) else None
        self._dtype = self._aim.dtype if self._aim else self._pick(terms.dtypes)
        self._allowed = terms.extents
        names = [name for name, allowed in terms.extents.items() if len(allowed) > 1]
        large = aim.large if isinstance(aim, Aim) else edges(names, seed, aim)
        self._edge = {name: terms.at_least(name, extent) for name, extent in large.items()}

    def cases(self, allows: Callable[[dict[str, int], int], bool]) -> Iterator[Case]:
        """The case, and then ever smaller ones. `allows` gets the extents and the elements."""
        extents = self._small_extents() | self._edge
        while True:
            shapes = self._shapes(extents)
            if allows(extents, sum(map(math.prod, shapes))):
                yield self._case(extents, shapes)
            larger = [name for name in extents if extents[name] > self._allowed[name][0]]
            others = [name for name in larger if name not in self._edge]
            if not (others if self._aim and self._aim.required else larger):
                return
            name = max(others or larger, key=extents.__getitem__)
            half = bisect_left(self._allowed[name], extents[name] // 2 + 1)
            lower = bisect_left(self._allowed[name], extents[name]) - 1
            extents[name] = self._allowed[name][min(half, lower)]

    def _pick(self, choices: Sequence[T]) -> T:
        return choices[int(self._rng.integers(len(choices)))]

    def _chance(self, odds: float) -> bool:
        return bool(self._rng.random() < odds) and not self._aim

    def _small_extents(self) -> dict[str, int]:
        at_least = self._terms.at_least
        if aim := self._aim:
            return {x: at_least(x, aim.others or 3 + k % 3) for k, x in enumerate(self._allowed)}
        if self._edge:
            return {name: at_least(name, self._pick([2, 2, 3])) for name in self._allowed}
        if self._chance(0.02):  # Several tiles along each axis at once.
            return {name: at_least(name, self._pick([17, 33, 70])) for name in self._allowed}
        extents = {name: self._pick(allowed[:6]) for name, allowed in self._allowed.items()}
        if self._terms.empty and self._chance(0.04) and (batch := self._batch_axis()):
            extents[batch] = 0
        return extents

    def _batch_axis(self) -> str:
        """Without `...`, the first of several axes of the first argument, unless it has terms."""
        if ROWS in self._allowed:
            return ROWS
        axes = self._terms.parameters[0].axes
        name = axes[0].name if len(axes) > 1 else ""
        is_free = name and self._allowed[name][0] == 1
        others = [axis.name for each in self._terms.parameters for axis in each.axes[1:]]
        bounds = [x.kind.below for x in self._terms.parameters if isinstance(x.kind, Integers)]
        return name if is_free and name not in others + bounds else ""

    def _leading_shape(self, rows: int) -> tuple[int, ...]:
        allowed = self._allowed.get(ROWS, [1])
        rank = self._pick([1, 1, 2] if self._edge or rows > 6 else [0, 1, 1, 2, 2, 3])
        if rank == 0 and rows > 0 and 1 in allowed and not self._aim:
            return ()
        more = [self._pick([1, 1, 2] if rows > 6 else [1, 2, 2, 3]) for _ in range(rank - 1)]
        if self._aim or (rows > 0 and rows * math.prod(more) not in allowed):
            return (rows,)
        return tuple(self._rng.permutation([rows, *more]).tolist())

    def _shapes(self, extents: dict[str, int]) -> list[tuple[int, ...]]:
        whole = self._leading_shape(extents.get(ROWS, 1))
        batched = [each for each in self._terms.parameters if each.leading]
        # An index goes with its row, so beside one nothing is broadcast.
        indexed = any(isinstance(each.kind, Integers) for each in batched)
        broadcasts = (
            self._terms.broadcast and len(batched) > 1 and not indexed and self._chance(0.4)
        )
        keeper = self._pick(batched) if broadcasts else None
        shapes = []
        for each in self._terms.parameters:
            leading = whole if each.leading else ()
            if broadcasts and each is not keeper:
                leading = leading[self._rng.integers(len(leading) + 1) :]
                leading = tuple(1 if self._chance(0.4) else extent for extent in leading)
            shapes.append((*leading, *(axis.extent(extents) for axis in each.axes)))
        return shapes

    def _layout(self, odds: float, written: bool, shapes: Sequence[tuple[int, ...]]) -> Layout:
        """`shapes` are those that the tensor may have."""
        has_channels = any(len(shape) in RANKS_WITH_CHANNELS for shape in shapes)
        fits = {"stretched": not written, CHANNELS_LAST: has_channels}
        names = [name for name in self._terms.layouts if fits.get(name, True)]
        if CONTIGUOUS in names and not self._chance(odds):
            return Layout()
        return Layout(self._pick(names or [CONTIGUOUS]), int(self._rng.integers(60)))

    def _mode(self) -> Mode:
        if not self._aim and not self._edge:
            return self._pick(recipes.modes(self._terms))
        mode = self._aim.mode if self._aim else Mode.BACKWARD
        return Mode.VALUES if mode is Mode.BACKWARD and not self._terms.gradients else mode

    def _regime(self) -> str:
        if self._aim:
            return self._aim.regime
        if self._edge and self._chance(0.7):
            return self._pick(["ordinary", "spike", "positive"])
        weights = np.array(list(values.REGIMES.values()))
        return str(self._rng.choice(list(values.REGIMES), p=weights / weights.sum()))

    def _operand(
        self, parameter: Parameter, shape: tuple[int, ...], regime: str, extents: dict[str, int]
    ) -> Operand:
        kind, rng = parameter.kind, self._rng
        layout = self._layout(0.15 if self._edge else 0.3, parameter.written, [shape])
        if isinstance(kind, Integers):
            below = extents[kind.below] if isinstance(kind.below, str) else kind.below
            return Operand(values.integers(rng, shape, kind, below), layout)
        if parameter.floats is None:
            return Operand(values.booleans(rng, shape), layout)
        drawn = values.floats(rng, shape, regime, self._terms.precision(self._dtype))
        gradient = self._terms.gradients and parameter.floats.gradient
        gradient = gradient and not self._chance(0.05 if self._edge else 0.25)
        return Operand(values.within(rng, drawn, parameter.floats, self._dtype), layout, gradient)

    def _case(self, extents: dict[str, int], shapes: list[tuple[int, ...]]) -> Case:
        mode, regime = self._mode(), self._regime()
        parameters = self._terms.parameters
        first = next(each for each in parameters if each.floats)
        aimed = (
            self._pick([each for each in parameters if each.floats]) if self._chance(0.3) else first
        )
        everywhere = regime == "positive" or self._chance(0.25)
        arguments = tuple(
            self._operand(
                each, shape, regime if everywhere or each is aimed else "ordinary", extents
            )
            for each, shape in zip(parameters, shapes, strict=True)
        )
        of_upstream = self._pick(["ties", "tiny", "large"]) if self._chance(0.1) else "ordinary"
        if regime == "positive":  # A long sum loses most where no terms cancel.
            of_upstream = regime
        pattern = values.floats(self._rng, (_PATTERN,), of_upstream, "float16")
        layout = self._layout(0.15 if self._edge else 0.35, self._terms.consumes_upstream, shapes)
        case = Case(self._dtype, mode, arguments, Operand(rounded(pattern, self._dtype), layout))
        case = replace(case, is_tiny=regime == "tiny")
        return self._used(case, self._aim or self._random_use(mode, regime))

    def _random_use(self, mode: Mode, regime: str) -> Aim:
        terms, use = self._terms, Aim(self._dtype)
        place = int(self._rng.integers(len(terms.parameters)))
        is_simple = mode is Mode.VALUES and regime == "ordinary" and not self._edge
        if is_simple and self._chance(0.5):
            return replace(use, nan=place if terms.may_have_nan(terms.parameters[place]) else None)
        if terms.library == "torch" and self._chance(0.3 if self._edge else 0.1):
            use = replace(use, no_grad=NoGrad.NO_GRAD)
        if terms.is_mutable and self._chance(0.08):
            use = replace(use, changed=place)
        if terms.may_be_overwritten and mode in (Mode.VALUES, Mode.BACKWARD) and self._chance(0.15):
            use = replace(use, overwritten=int(self._rng.integers(60)))
        return use

    def _used(self, case: Case, use: Aim) -> Case:
        if use.changed is not None:
            case = case.with_argument(use.changed, changed=True)
        if use.nan is not None:
            drawn = case.arguments[use.nan].values
            case = case.with_argument(use.nan, values=values.with_nan(self._rng, drawn))
        one_thread = self._terms.threads is None and self._chance(0.25)
        return replace(
            case, no_grad=use.no_grad, overwritten=use.overwritten, one_thread=one_thread
        )


def with_scaled_values(case: Case, terms: Terms, factor: float) -> Case:
    for place, (parameter, each) in enumerate(zip(terms.parameters, case.arguments, strict=True)):
        if parameter.floats:
            fresh = values.scaled(each.values, factor, parameter.floats, case.dtype)
            case = case.with_argument(place, values=fresh)
    upstream = rounded(case.upstream.values * factor, case.dtype)
    return replace(case, upstream=replace(case.upstream, values=upstream))


def with_ordinary_values(case: Case, terms: Terms) -> Case:
    rng = np.random.default_rng(0)
    for place, parameter in enumerate(terms.parameters):
        if parameter.floats:
            drawn = values.floats(rng, case.arguments[place].values.shape, "ordinary", case.dtype)
            case = case.with_argument(
                place, values=values.within(rng, drawn, parameter.floats, case.dtype)
            )
    return replace(case, is_tiny=False)
