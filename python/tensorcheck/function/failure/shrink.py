"""Makes a failing case smaller and plainer, for as long as it fails in the same way."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from tensorcheck.function.case import Case, Mode, NoGrad, Operand
from tensorcheck.function.dtypes import Array, rounded
from tensorcheck.function.judge.verdict import Fault
from tensorcheck.function.layouts import CONTIGUOUS, Layout
from tensorcheck.function.options import ROWS, Floats, Integers, Parameter, Terms

_SECONDS = 15
_SECONDS_IF_INACCURATE = 3
"""Each candidate that fails then takes a hundred samples."""
_FEW = 12
"""Up to so many elements are simplified one by one."""


def shrink(fault: Fault, terms: Terms, fault_in: Callable[[Case], Fault | None]) -> Fault:
    deadline = time.monotonic() + (_SECONDS_IF_INACCURATE if fault.inaccuracy else _SECONDS)
    began = None
    while began is not fault:
        began = fault
        for simpler in (_uses, _calls, _layouts, _leading_axes, _extents, _values, _upstream):
            tried = 0
            while time.monotonic() < deadline:
                # After a success, those that come before have most likely failed already.
                candidates = enumerate(simpler(fault.case, terms))
                for number, case in (pair for pair in candidates if pair[0] >= tried):
                    found = fault_in(case) if time.monotonic() < deadline else None
                    if found and found.is_like(fault):
                        fault, tried = found, number
                        break
                else:
                    break
    return fault


def _uses(case: Case, _: Terms) -> Iterator[Case]:
    if case.no_grad:
        yield replace(case, no_grad=None)
    if case.no_grad is NoGrad.INFERENCE:
        yield replace(case, no_grad=NoGrad.NO_GRAD)
    if case.overwritten is not None:
        yield replace(case, overwritten=None)
    for place, each in enumerate(case.arguments):
        if each.changed:
            yield case.with_argument(place, changed=False)


def _calls(case: Case, terms: Terms) -> Iterator[Case]:
    if case.mode is Mode.VALUES:
        return
    yield replace(case, mode=Mode.VALUES)
    if case.mode is not Mode.BACKWARD and terms.gradients:
        yield replace(case, mode=Mode.BACKWARD)
    for place, each in enumerate(case.arguments):
        if each.gradient:
            yield case.with_argument(place, gradient=False)


def _layouts(case: Case, terms: Terms) -> Iterator[Case]:
    if CONTIGUOUS not in terms.layouts:
        return
    for place, each in enumerate(case.arguments):
        if each.layout.name != CONTIGUOUS:
            yield case.with_argument(place, values=each.shown, layout=Layout())
    if case.upstream.layout.name != CONTIGUOUS:
        yield replace(case, upstream=Operand(case.upstream.values))


def _parts(extent: int, sizes: list[int]) -> Iterator[Array]:
    """The places that stay: the first so many, the last, or all but one."""
    places = np.arange(extent)
    for size in dict.fromkeys(size for size in sizes if 0 < size < extent):
        yield places[:size]
        yield places[-size:]
        if size == extent - 1 and extent <= _FEW:
            yield from (np.delete(places, k) for k in range(1, extent - 1))


def _sizes_below(extent: int) -> list[int]:
    past_blocks = [(1 << k) + 1 for k in range(1, extent.bit_length())]
    return sorted({1, 2, *past_blocks, extent // 2, extent - extent // 8, extent - 1})


def _each_argument(case: Case, terms: Terms, change: Callable[[Parameter, Array], Array]) -> Case:
    pairs = zip(terms.parameters, case.arguments, strict=True)
    return replace(case, arguments=tuple(replace(x, values=change(p, x.values)) for p, x in pairs))


def _leading_axes(case: Case, terms: Terms) -> Iterator[Case]:
    def cut(back: int, kept: Array | None) -> Case:
        def change(parameter: Parameter, values: Array) -> Array:
            axis = values.ndim - len(parameter.axes) - back
            if axis < 0 or (kept is not None and values.shape[axis] == 1):
                return values
            return np.asarray(values.take(0 if kept is None else kept, axis))

        return _each_argument(case, terms, change)

    whole = np.broadcast_shapes(*case.leading_shapes(terms))
    for back, extent in enumerate(reversed(whole), 1):
        if extent == 1:
            yield cut(back, None)
        for kept in _parts(extent, _sizes_below(extent)):
            if (rows := math.prod(whole) // extent * len(kept)) == 0 or rows in terms.extents[ROWS]:
                yield cut(back, kept)


def _extents(case: Case, terms: Terms) -> Iterator[Case]:
    def cut(name: str, extent: int, kept: Array) -> Case:
        def change(parameter: Parameter, values: Array) -> Array:
            for back, axis in enumerate(reversed(parameter.axes), 1):
                if axis.name == name:
                    places = [kept + part * extent for part in range(axis.factor)]
                    values = values.take(np.concatenate(places), -back)
            if isinstance(kind := parameter.kind, Integers) and kind.below == name:
                moved = np.minimum(np.searchsorted(kept, values), len(kept) - 1)
                return np.where(values == kind.ignored, values, moved)
            return values

        return _each_argument(case, terms, change)

    for name, allowed in terms.extents.items():
        if name == ROWS:
            continue
        extent = case.extents(terms)[name]
        places = np.searchsorted(allowed[:extent], _sizes_below(extent), side="right") - 1
        sizes = [allowed[max(place, 0)] for place in places]
        yield from (cut(name, extent, kept) for kept in _parts(extent, sizes))


def _cost(values: Array) -> Array:
    """Roughly the characters of each, with 0 first and 1 next."""
    sizes = np.abs(values)
    cost = (values != 0) * 1.0 + (values != 1) * (values != 0) + (values < 0)
    for digits in (1, 2, 3, 5):
        cost = cost + ~np.isclose(values, _to_digits(values, digits), rtol=2e-7, atol=0)
    return np.asarray(cost + (sizes >= 10) + ((sizes > 0) & (sizes < 0.1)) + np.isinf(values))


def _to_digits(values: Array, digits: int) -> Array:
    sizes = np.where(np.isfinite(values) & (values != 0), np.abs(values), 1)
    places = digits - 1 - np.floor(np.log10(sizes))
    up, down = 10.0 ** np.maximum(places, 0), 10.0 ** np.maximum(-places, 0)  # Both are exact.
    return np.asarray(np.rint(values * up / down) * down / up)


def _plainer(values: Array, kind: Floats, dtype: str) -> Iterator[Array]:
    """All elements at once, then halves of them, and so on."""
    if values.size == 0:
        return
    middle = _to_digits(np.median(values), 1)
    choices = [np.zeros(()), np.ones(()), middle, np.rint(values)]
    choices += [_to_digits(values, digits) for digits in (1, 2, 3, 5)]
    places = np.arange(values.size).reshape(values.shape)
    counts = [1, values.size] if values.size <= _FEW else [1, 2, 8]
    parts = [
        places * count // values.size == k for count in dict.fromkeys(counts) for k in range(count)
    ]
    if values.size > _FEW:
        parts.insert(1, places < values.size - 1)
    cost = _cost(values)
    choices = [rounded(np.broadcast_to(each, values.shape), dtype) + 0.0 for each in choices]
    gains = [(_cost(each) < cost) & (kind.low <= each) & (each <= kind.high) for each in choices]
    for part in parts:
        for choice, gain in zip(choices, gains, strict=True):
            if np.any(part & gain):
                yield np.where(part & gain, choice, values)


def _values(case: Case, terms: Terms) -> Iterator[Case]:
    for place, (parameter, each) in enumerate(zip(terms.parameters, case.arguments, strict=True)):
        if parameter.floats:
            for values in _plainer(each.values, parameter.floats, case.dtype):
                yield case.with_argument(place, values=values)
        elif each.values.any():
            yield case.with_argument(place, values=np.zeros_like(each.values))


def _upstream(case: Case, _: Terms) -> Iterator[Case]:
    if case.mode is Mode.VALUES:
        return
    pattern = case.upstream.values
    shorter = [pattern[:size] for size in (1, 2, 3, 5, _FEW) if size < pattern.size]
    for values in [*shorter, *_plainer(pattern, Floats(), case.dtype)]:
        yield replace(case, upstream=replace(case.upstream, values=values))
