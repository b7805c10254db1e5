"""How a call becomes steps. Each argument of the call is followed, or else refused by its name."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from tensorcheck.function.trace.graph import Untraceable, Value, words


class Unfollowed(Exception):  # noqa: N818 - it says what the argument is
    """Our ops cannot say what an argument does. The message names it, and not the call."""

    @staticmethod
    def of(name: str, value: Any) -> "Unfollowed":
        is_tensor = isinstance(value, Value) or getattr(value, "ndim", 0) > 0
        return Unfollowed(name if is_tensor else f"{name}={value!r}")


@contextmanager
def naming(call: str) -> Iterator[None]:
    try:
        yield
    except Unfollowed as argument:
        raise Untraceable(f"{call} with {argument}") from None


class Rule:
    """`steps` gets the library's result and the operands by position, and the options by name.

    So its signature says which options it follows, and it has no way to accept one unseen.
    Two kinds are listed apart. An `inert` option changes no value or gradient, or only the shape
    and dtype, which `steps` reads from the result. One that is `replayed` only says where elements
    go, and `steps` hands it on to the library.
    """

    def __init__(self, steps: Callable[..., Any], inert: str = "", replayed: str = "") -> None:
        self.steps = steps
        parameters = list(inspect.signature(steps).parameters.values())[1:]
        named = [x.name for x in parameters if x.kind in (x.POSITIONAL_OR_KEYWORD, x.KEYWORD_ONLY)]
        self.operands = sum(x.kind is x.POSITIONAL_ONLY for x in parameters)
        self.followed = frozenset(named) | words(replayed)
        self.inert = words(inert)

    def follow(
        self,
        out: Any,
        operands: Sequence[Any],
        options: Mapping[str, Any],
        defaults: Mapping[str, Any],
    ) -> Any:
        """Raises `Unfollowed`. An option that has no default counts as absent if it is None."""
        for name, value in options.items():
            is_known = name in self.followed or name in self.inert
            if not is_known and not _is_same(value, defaults.get(name)):
                raise Unfollowed.of(name, value)
        followed = {name: value for name, value in options.items() if name in self.followed}
        return self.steps(out, *operands, **followed)

    def follow_named(
        self, out: Any, arguments: Mapping[str, Any], defaults: Mapping[str, Any]
    ) -> Any:
        """For a call whose first arguments are the operands."""
        operands = list(arguments.values())[: self.operands]
        return self.follow(out, operands, dict(list(arguments.items())[self.operands :]), defaults)


def rules(names: str, steps: Callable[..., Any], inert: str = "") -> dict[str, Rule]:
    """Entries of a table, for calls that take the same steps."""
    return dict.fromkeys(names.split(), Rule(steps, inert))


def _is_same(value: Any, default: Any) -> bool:
    return value is default or (isinstance(value, int | float | str | list) and value == default)
