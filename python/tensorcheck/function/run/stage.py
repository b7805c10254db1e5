"""A part of a script: some lines, and the tensors that are compared after them."""

from dataclasses import dataclass, field
from enum import Enum

from tensorcheck.function.dtypes import Array


class Role(Enum):
    RESULT = "result"
    GRADIENT = "gradient"
    UNCHANGED = "unchanged"
    AROUND = "around"


@dataclass(frozen=True, eq=False)
class Read:
    """A tensor that is compared: with the reference's of that name, or with what it has held."""

    expression: str
    role: Role
    name: str
    dtype: str
    held: Array | None = None
    """NaN where it may change."""
    label: str = ""
    """What the user calls it, if a pass must have judged it."""


@dataclass
class Stage:
    lines: list[str] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    when: str = ""
    """For a message."""
    is_backward: bool = False
    follows_formula: bool = False
    """Right functions differ here, so it has no fault where `like` itself would have one."""
    may_raise: bool = False
    """As PyTorch's own functions often do here."""
    refusal: str = ""
    """What an error means, if it is allowed but worth a word."""
