"""Whether a run that found no fault has judged enough to be a pass."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from tensorcheck.function.case import Case
from tensorcheck.function.dtypes import FLOATS
from tensorcheck.function.examiner import TOO_MUCH_WORK, Skipped
from tensorcheck.function.generate.budget import FEW_CASES
from tensorcheck.function.judge.client import Evidence, Expected
from tensorcheck.function.options import ROWS, Terms
from tensorcheck.function.summary import Checked

_ONE_IN = 20
"""Of so many cases in which a tensor is not zero, one at least must judge it."""
_RANGE = "If the formula overflows or gives NaN, state a range: arguments={NAME: Floats(low, high)}"
_SHAPES = "Check shapes and extents, and state any range, Integers or Booleans in arguments"


class Coverage:
    """Results and gradients go by their labels, such as "the gradient of w"."""

    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self._cases: dict[tuple[str, str], Counter[Evidence]] = defaultdict(Counter)
        self._largest: dict[str, Counter[str]] = {}
        """For each tensor of the first case, the extents up to which it was judged."""
        self.resolutions: dict[str, dict[str, float]] = {}
        """By dtype and label, the least relative error that would have shown."""
        self._doubts: set[str] = set()
        self.obstacles: dict[str, str] = {}
        """For the name of an extent, why its large case was not judged."""

    def add(self, case: Case, extents: Mapping[str, int], tensors: Mapping[str, Expected]) -> None:
        self._expect(tensors)
        for label, expected in tensors.items():
            key, evidence = (label, case.dtype), expected.evidence
            if evidence is not Evidence.UNDECIDED and label in self._largest:
                self._largest[label] |= Counter(extents)
            if case.is_tiny:
                continue  # It shows a lost tile, but little about the formula.
            self._cases[key][evidence] += 1
            if evidence is Evidence.JUDGED:
                least = self.resolutions.setdefault(case.dtype, {})
                least[label] = min(least.get(label, 1), expected.resolution)

    def skip(self, dtype: str, skipped: Skipped) -> None:
        self._expect(skipped.tensors)
        for label in skipped.tensors:
            self._cases[label, dtype][Evidence.UNDECIDED] += 1
        self._doubts |= {skipped.cause} if skipped.is_fatal else set()

    def has_passed_a_tile(self, name: str) -> bool:
        return bool(self._largest) and not self._short_of_a_tile(name)

    def gaps(self, checked: Checked) -> list[str]:
        """Each with what to do. Only the first kind is given, since it explains the others."""
        return (
            sorted(self._doubts)
            or list(_skipped(checked))
            or list(self._undecided())
            or list(self._small())
        )

    def _expect(self, labels: Iterable[str]) -> None:
        self._largest = self._largest or {label: Counter() for label in labels}

    def _short_of_a_tile(self, name: str) -> list[str]:
        goal = self._terms.past_a_tile(name)
        return [label for label, largest in self._largest.items() if largest[name] < goal]

    def _undecided(self) -> Iterator[str]:
        if not self._cases:
            yield "Every result is empty. Check shapes"
        lines, remedy = [], _RANGE
        for (label, dtype), cases in self._cases.items():
            judged, undecided = cases[Evidence.JUDGED], cases[Evidence.UNDECIDED]
            # A zero may be left undecided now and then, where its terms overflow.
            is_zero = not judged and cases[Evidence.ZERO] > undecided
            if undecided and not is_zero and (not judged or self._is_seldom_judged(label)):
                lines.append(
                    f"In {dtype}, {label} is undecided in {undecided} of {cases.total()} cases"
                )
                remedy = self._remedy(dtype)
        yield from [*lines, remedy] if lines else []

    def _is_seldom_judged(self, label: str) -> bool:
        cases = sum((self._cases.get((label, x), Counter()) for x in FLOATS), Counter[Evidence]())
        judged = cases[Evidence.JUDGED]
        return judged * _ONE_IN < judged + cases[Evidence.UNDECIDED]

    def _remedy(self, dtype: str) -> str:
        if self._terms.precision(dtype) == "float64":
            return _RANGE
        return f"If the bounds are too wide, check a wider dtype or a part of the formula. {_RANGE}"

    def _small(self) -> Iterator[str]:
        remedy = self._remedy(self._terms.widest)
        for name in self._terms.extents:
            if labels := self._short_of_a_tile(name):
                largest = self._largest[labels[0]][name]
                sizes = f"{largest} rows" if name == ROWS else f"{name}={largest}"
                cap = f'extents={{"{name}": range(1, {largest + 1})}}'
                yield (
                    f"Only up to {sizes} was {labels[0]} judged, and a pass needs "
                    f"{self._terms.past_a_tile(name)}, which is past one tile. "
                    + self.obstacles.get(name, f"There it is undecided. {remedy}")
                    + f". If the function takes no more, say {cap}" * (largest > 0)
                )


def _skipped(checked: Checked) -> Iterator[str]:
    """Cases for which the budget did not last are not held against a run that has judged some."""
    judged, skipped = checked.cases.total(), checked.skipped.copy()
    unaffordable = skipped.pop(TOO_MUCH_WORK.cause, 0)
    if skipped.total() > judged:
        ((cause, _),) = skipped.most_common(1)
        yield (
            f"{skipped.total()} of {skipped.total() + judged} cases were skipped: {cause}. "
            f"{checked.examples[cause]}\n{_SHAPES}"
        )
    elif judged < min(unaffordable, FEW_CASES):
        yield (
            f"{unaffordable} of {unaffordable + judged} cases were {TOO_MUCH_WORK.cause}. "
            "Allow smaller extents, or raise effort"
        )
