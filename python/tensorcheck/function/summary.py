"""What a pass has checked."""

import textwrap
from collections import Counter
from dataclasses import dataclass, field

from tensorcheck.function.case import Case
from tensorcheck.function.judge.verdict import Passed
from tensorcheck.function.options import ROWS
from tensorcheck.function.run.stage import Role


class Unchecked(RuntimeError):  # noqa: N818 - the verdict's name in every report
    """No fault was found, but too little was judged for a pass."""


@dataclass(repr=False)
class Checked:
    function: str
    seed: int
    cases: Counter[str] = field(default_factory=Counter)
    """Those that were judged, by dtype."""
    values: int = 0
    """Elements of results that were decided."""
    gradients: int = 0
    undecided_values: int = 0
    undecided_gradients: int = 0
    largest: dict[str, int] = field(default_factory=dict)
    """By the name of an extent. `...` has the rows that the leading axes make."""
    most_elements: int = 0
    """In one argument."""
    resolutions: dict[str, dict[str, float]] = field(default_factory=dict)
    """By dtype, and by result or gradient: the least relative error that would have shown."""
    largest_score: float = 0
    """How near a case came to being inaccurate. The limit is 1."""
    unconfirmed: int = 0
    """Cases that went past that limit, but did not on fresh values."""
    retaken: int = 0
    """Large cases that left much undecided, and so count with ordinary values."""
    skipped: Counter[str] = field(default_factory=Counter)
    """Cases, by the cause."""
    examples: dict[str, str] = field(default_factory=dict)
    """For each cause, the first error."""
    notes: list[str] = field(default_factory=list)

    def add(self, case: Case, extents: dict[str, int], counts: Passed) -> None:
        self.cases[case.dtype] += 1
        self.largest_score = max(self.largest_score, counts.score)
        self.unconfirmed += counts.score > 1
        self.values += counts.decided[Role.RESULT]
        self.gradients += counts.decided[Role.GRADIENT]
        self.undecided_values += counts.undecided[Role.RESULT]
        self.undecided_gradients += counts.undecided[Role.GRADIENT]
        if counts.decided[Role.RESULT] > 0:
            self.most_elements = max(self.most_elements, *(x.values.size for x in case.arguments))
            for name, extent in extents.items():
                self.largest[name] = max(self.largest.get(name, 0), extent)

    def __repr__(self) -> str:
        cases = " and ".join(f"{count} {dtype}" for dtype, count in sorted(self.cases.items()))
        lines = [f"{self.function} conforms on {cases} cases (seed={self.seed})."]
        lines.append(_elements("Values", self.values, self.undecided_values))
        lines.append(_elements("Gradients", self.gradients, self.undecided_gradients))
        if self.largest:
            sizes = (
                f"{n:,} rows in the leading axes" if name == ROWS else f"{name}={n:,}"
                for name, n in self.largest.items()
            )
            most = f"{self.most_elements:,} elements in one argument"
            lines.append(f"Largest sizes: {'; '.join([*sizes, most])}.")
        for dtype, errors in sorted(self.resolutions.items()):
            each = ", ".join(f"{_relative(error)} in {label}" for label, error in errors.items())
            text = f"In {dtype} the check would have caught a relative error of {each}."
            lines += textwrap.wrap(text, 98, subsequent_indent="  ")
        if self.retaken:
            lines.append(
                f"{self.retaken} of the cases had too many undecided elements at first, "
                "and got milder values."
            )
        for cause, count in self.skipped.items():
            example = _brief(self.examples[cause])
            lines.append(f"Skipped {count}: {cause}. {example}".rstrip())
        return "\n  ".join(lines + self.notes)


def _elements(role: str, decided: int, undecided: int) -> str:
    if (total := decided + undecided) == 0:
        return f"{role} were not checked."
    return f"{role}: {total:,} elements, {undecided / total:.1%} of them undecided."


def _relative(error: float) -> str:
    if error == 0:
        return "any size"
    return f"{error:.1%}" if error >= 0.001 else f"{error:.0e}"


def _brief(error: str) -> str:
    """Its first line, and its last if that says where it was raised."""
    first, *rest = error.splitlines() or [""]
    return " ".join([first[:200], *(line for line in rest[-1:] if line.startswith("at "))])
