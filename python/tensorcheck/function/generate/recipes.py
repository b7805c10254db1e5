"""The cases that a run does not leave to chance, whatever its seed and effort."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from tensorcheck.function.case import Mode, NoGrad
from tensorcheck.function.dtypes import HALVES
from tensorcheck.function.options import TILE, Terms

_LANES = 33
"""An extent at which most elements go through a vector loop, and not through its tail."""


@dataclass(frozen=True)
class Aim:
    """A case whose arguments are contiguous and need gradients, if the terms allow that."""

    dtype: str
    regime: str = "ordinary"
    large: Mapping[str, int] = field(default_factory=dict)
    others: int = 0
    """Each extent that is not large. With 0 they differ, from 3 to 5."""
    required: bool = False
    """The large extents are not cut down, and the budget makes room for them."""
    mode: Mode = Mode.BACKWARD
    no_grad: NoGrad | None = None
    overwritten: int | None = None
    changed: int | None = None
    """The place of the argument that an earlier call finds with other values."""
    nan: int | None = None
    """The place of the argument that has one."""
    measures: bool = False
    """It is the case by which a pass says how large an error it would have seen."""


def plain(terms: Terms) -> Iterator[Aim]:
    return (Aim(dtype, regime) for dtype in terms.dtypes for regime in ("ordinary", "positive"))


def for_accuracy(terms: Terms) -> Iterator[Aim]:
    """With so many elements that a bias stands out from the roundings."""
    for dtype in terms.dtypes:
        extents = (32, 2 * TILE) if terms.precision(dtype) in HALVES else (32,)
        for extent in extents if dtype != "float64" else ():
            yield Aim(dtype, large=dict.fromkeys(terms.extents, extent), measures=True)


def past_a_tile(terms: Terms, name: str) -> Iterator[Aim]:
    """For as long as some tensor is undecided, or the formula refuses the shape."""
    narrow, wide = terms.narrowest, terms.widest
    for dtype, regime, extent, others in [
        (narrow, "ordinary", TILE + 1, 2),
        (narrow, "positive", TILE + 2, 3),
        (wide, "ordinary", TILE + 8, 4),
        (wide, "positive", 2 * TILE, 4),
        (wide, "tiny", TILE + 1, 3),
    ]:
        yield Aim(dtype, regime, {name: extent}, others, required=True)


def on_the_way(terms: Terms, name: str) -> Aim:
    """It shows how the time of a slow function grows."""
    return Aim(terms.narrowest, large={name: TILE // 4 + 1}, others=2, required=True)


def each_use(terms: Terms) -> Iterator[Aim]:
    """Each way to call a function, once."""
    dtype = terms.narrowest
    for mode in dict.fromkeys(modes(terms)):
        yield Aim(dtype, mode=mode)
    if terms.library == "torch":
        yield Aim(dtype, no_grad=NoGrad.NO_GRAD)
    if terms.may_be_overwritten:
        yield from (Aim(dtype, x, overwritten=k) for k, x in enumerate(["ordinary", "positive"]))
    for place, parameter in enumerate(terms.parameters):
        if terms.is_mutable:
            yield Aim(dtype, changed=place)
        if terms.may_have_nan(parameter):
            yield Aim(dtype, mode=Mode.VALUES, nan=place)
            lanes = {axis.name: _LANES for axis in parameter.axes[-1:] if axis.name}
            yield Aim(dtype, large=lanes, others=2, mode=Mode.VALUES, nan=place)


def last(terms: Terms) -> Iterator[Aim]:
    """What a function caches in inference mode is of no use to a later backward."""
    if terms.library != "torch":
        return
    for large in [{}, *({name: TILE + 1} for name in terms.extents)]:
        others = 2 if large else 0
        yield Aim(terms.narrowest, "ordinary", large, others, False, Mode.VALUES, NoGrad.INFERENCE)


def modes(terms: Terms) -> list[Mode]:
    """Those that the terms allow, each as often as it is to be drawn."""
    if not terms.gradients:
        return [*[Mode.VALUES] * 6, Mode.TWO_CALLS]
    usual = [Mode.VALUES, *[Mode.BACKWARD] * 4, *[Mode.SECOND_ORDER] * 2 * terms.second_order]
    if terms.library != "torch":
        return usual
    writes = terms.consumes_upstream or any(each.written for each in terms.parameters)
    return [*usual, Mode.TWO_CALLS, *[Mode.TWICE] * (not writes)]
