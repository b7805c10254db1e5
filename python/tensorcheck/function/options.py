"""The terms on which a function takes its arguments. A mistake in them raises ValueError."""

import inspect
import math
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from tensorcheck.function.dtypes import FLOATS, coarser, name_of
from tensorcheck.function.layouts import CHANNELS_LAST

LARGEST_EXTENT = 1 << 20
TILE = 64
"""A pass has taken each extent past this, if the terms allow it."""
ROWS = "..."
"""As the name of an extent: the number of rows that the leading axes make."""


@dataclass(frozen=True)
class Floats:
    """A tensor of the dtype that is being checked. By default each argument is one."""

    low: float = -math.inf
    high: float = math.inf
    gradient: bool = True
    """False: it never needs one."""
    written: bool = False
    """The function may write to it."""
    minus_infinity: bool = False
    """Some of its elements may be -inf, as masked scores are."""


@dataclass(frozen=True)
class Integers:
    """Indices from 0 to below a number or a named extent, and perhaps a value to be ignored."""

    below: int | str
    ignored: int | None = None
    dtype: Any = "int64"


@dataclass(frozen=True)
class Booleans:
    """A mask."""


Kind = Floats | Integers | Booleans


class Axis(NamedTuple):
    """Its extent is the factor times the named extent, or with no name the factor alone."""

    factor: int
    name: str

    def extent(self, extents: Mapping[str, int]) -> int:
        return self.factor * (extents[self.name] if self.name else 1)


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Kind
    leading: bool
    """Its shape starts with `...`."""
    axes: tuple[Axis, ...]

    @property
    def floats(self) -> Floats | None:
        return self.kind if isinstance(self.kind, Floats) else None

    @property
    def written(self) -> bool:
        return self.floats is not None and self.floats.written

    def dtype(self, of_floats: str) -> str:
        if isinstance(self.kind, Integers):
            return name_of(self.kind.dtype)
        return of_floats if self.floats else "bool"


@dataclass(frozen=True)
class Terms:
    """The options of `check_function`, checked and in a regular form."""

    library: str
    parameters: tuple[Parameter, ...]
    extents: dict[str, Sequence[int]]
    """For every name, those that it may have, in order."""
    dtypes: tuple[str, ...]
    layouts: tuple[str, ...]
    broadcast: bool
    empty: bool
    gradients: bool
    second_order: bool
    consumes_upstream: bool
    device: str
    tf32: bool
    exp_error: float
    intermediates: str | None
    nan: bool = field(repr=False)
    aliases: bool = field(repr=False)
    threads: int | None = field(repr=False)
    cancels: tuple[str, ...] = field(default=(), repr=False)

    @property
    def key(self) -> str:
        """For a saved case, which fits the terms that it was drawn for. Caches have this form.

        It is older than the channels-last layout, of which only the case itself tells.
        """
        older = replace(self, layouts=tuple(x for x in self.layouts if x != CHANNELS_LAST))
        return repr(older) + " nan=False" * (not self.nan) + " aliases=True" * self.aliases

    @property
    def narrowest(self) -> str:
        """The dtype for which a kernel most likely has code of its own."""
        return max(self.dtypes, key=lambda name: FLOATS[name].roundoff)

    @property
    def widest(self) -> str:
        return min(self.dtypes, key=lambda name: FLOATS[name].roundoff)

    @property
    def is_mutable(self) -> bool:
        return self.library != "jax"

    @property
    def may_be_overwritten(self) -> bool:
        """Whether a caller may write to a result."""
        return self.is_mutable and not self.aliases

    def may_have_nan(self, parameter: Parameter) -> bool:
        """No NaN lies within a stated range."""
        kind = parameter.floats
        return self.nan and kind is not None and (kind.low, kind.high) == (-math.inf, math.inf)

    def at_least(self, name: str, extent: int) -> int:
        """Or else the largest that is allowed."""
        allowed = self.extents[name]
        return allowed[min(bisect_left(allowed, extent), len(allowed) - 1)]

    def past_a_tile(self, name: str) -> int:
        return self.at_least(name, TILE + 1)

    def precision(self, dtype: str) -> str:
        """The dtype by whose roundings a case is judged."""
        return coarser(dtype, self.intermediates or dtype)


def chosen(option: str, given: Any, known: Iterable[str]) -> tuple[str, ...]:
    """One name or several, each of which must be known."""
    many = isinstance(given, Iterable) and not isinstance(given, str | type)
    names = tuple(dict.fromkeys(map(name_of, given if many else [given])))
    known = list(known)
    if not names or any(name not in known for name in names):
        raise ValueError(f"{option}={given!r}: choose from {', '.join(known)}")
    return names


def parameters_of(
    like: Callable[..., Any], shapes: str, kinds: Mapping[Any, Kind], constants: Mapping[str, Any]
) -> tuple[Parameter, ...]:
    if not isinstance(shapes, str):
        raise TypeError(f'shapes must be text such as "... d, d", and is {shapes!r}')
    parts = [part.replace("\N{HORIZONTAL ELLIPSIS}", "...") for part in shapes.split(",")]
    check_takes("like", like, len(parts), constants)
    names = _argument_names(like, len(parts))
    for key in kinds:
        if key not in names and key not in range(len(names)):
            raise ValueError(f"arguments has {key!r}, and the arguments are {', '.join(names)}")
    parameters = tuple(
        _parameter(name, kinds.get(name, kinds.get(place, Floats())), part.replace("...", " ... "))
        for place, (name, part) in enumerate(zip(names, parts, strict=True))
    )
    if not any(each.floats for each in parameters):
        raise ValueError("at least one argument must be a tensor of floats")
    return parameters


def extents_of(
    parameters: Sequence[Parameter], given: Mapping[str, Any]
) -> dict[str, Sequence[int]]:
    names = [axis.name for each in parameters for axis in each.axes if axis.name]
    names += [ROWS] * any(each.leading for each in parameters)
    bounds = [each.kind.below for each in parameters if isinstance(each.kind, Integers)]
    for name in [*given, *(bound for bound in bounds if isinstance(bound, str))]:
        if name not in names:
            raise ValueError(f"shapes has no extent named {name!r}")
    return {name: _allowed(name, given.get(name, range(1, LARGEST_EXTENT))) for name in names}


def check_takes(
    role: str, function: Callable[..., Any], count: int, constants: Mapping[str, Any]
) -> None:
    if not callable(function):
        raise TypeError(f"{role} must be callable, and is {function!r}")
    if isinstance(function, type) and (hasattr(function, "apply") or hasattr(function, "forward")):
        raise TypeError(f"{role} is the class {function.__name__}: pass its apply, or an instance")
    try:
        inspect.signature(function, follow_wrapped=False).bind(*range(count), **constants)
    except ValueError:
        return  # One that is written in C does not tell.
    except TypeError as error:
        raise TypeError(f"shapes has {count} arguments, which do not fit {role}: {error}") from None


def _argument_names(like: Callable[..., Any], count: int) -> list[str]:
    try:
        given = inspect.signature(like).parameters.values()
        names = [each.name for each in given if each.kind <= each.POSITIONAL_OR_KEYWORD]
    except ValueError:
        names = []
    return names[:count] if len(names) >= count else [f"x{place}" for place in range(count)]


def _parameter(name: str, kind: Kind, shape: str) -> Parameter:
    _check_kind(name, kind)
    words = re.sub(r"\s*\*\s*", "*", shape).split()
    leading = words[:1] == ["..."]
    return Parameter(name, kind, leading, tuple(map(_axis, words[leading:])))


def _axis(word: str) -> Axis:
    if word.isdecimal():
        axis = Axis(int(word), "")
    elif match := re.fullmatch(r"(?:([1-9]\d*)\*)?([^\W\d]\w*)", word):
        axis = Axis(int(match[1] or 1), match[2])
    else:
        raise ValueError(f"in shapes, {word!r} is not a name, a number, 2*name, or a first '...'")
    if axis.factor > LARGEST_EXTENT:
        raise ValueError(f"in shapes, {word} is past the limit of {LARGEST_EXTENT}")
    return axis


def _check_kind(name: str, kind: Kind) -> None:
    if not isinstance(kind, Kind):
        raise TypeError(f"{name} must be Floats(), Integers() or Booleans(), and is {kind!r}")
    if isinstance(kind, Floats) and not kind.low <= kind.high:
        raise ValueError(f"no value of {name} lies from {kind.low} to {kind.high}")
    if isinstance(kind, Integers):
        chosen(f"the dtype of {name}", kind.dtype, ["int32", "int64"])
        if not isinstance(kind.below, str) and kind.below < 1:
            raise ValueError(f"no index of {name} lies below {kind.below}")


def _allowed(name: str, given: Any) -> Sequence[int]:
    allowed: Sequence[int]
    if isinstance(given, tuple) and len(given) == 2:
        raise ValueError(f"the extents of {name} are {given}: write a range, or a list of two")
    if isinstance(given, range) and given.step > 0:
        allowed = range(given.start or given.step, min(given.stop, LARGEST_EXTENT), given.step)
    else:
        allowed = sorted(set(given)) if isinstance(given, Iterable) else [given]
    ends = [*allowed[:1], *allowed[-1:]]
    if not ends or not all(isinstance(end, int) and 0 < end <= LARGEST_EXTENT for end in ends):
        raise ValueError(f"the extents of {name} must be whole numbers from 1 to {LARGEST_EXTENT}")
    return allowed


def float_dtypes(option: str, given: Any, library: str) -> tuple[str, ...]:
    known = [name for name in FLOATS if (library, name) != ("numpy", "bfloat16")]
    return chosen(option, given, known)
