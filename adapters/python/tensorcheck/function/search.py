"""Tries cases until one fails, and then makes the most of that one."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import astuple

from tensorcheck.function import causes
from tensorcheck.function.case import Case
from tensorcheck.function.draw import Draw, with_ordinary_values
from tensorcheck.function.examiner import TOO_MUCH_WORK, Examiner, Skipped
from tensorcheck.function.shrink import shrink
from tensorcheck.function.tally import Checked, Unchecked
from tensorcheck.function.trace.graph import Formula
from tensorcheck.function.verdict import Counts, Fault, Kind

_CASES = {"torch": 300, "numpy": 300, "jax": 90}
"""JAX compiles each op anew for each shape."""
# In elements that the reference computes: for a run, and at least for a case.
_WORK, _LEAST_WORK = 6_000_000, 8_000


class Search:
    def __init__(self, examiner: Examiner, checked: Checked, effort: float) -> None:
        self._examiner = examiner
        self._terms = examiner.terms
        self._checked = checked
        self._effort = effort
        self._work_left = _WORK * effort
        self._takes_float64 = True
        self._first_skip = ""

    def first_fault(self) -> Fault | None:
        """Raises Unchecked, if there is none because nothing was judged."""
        for number in range(max(1, round(_CASES[self._terms.library] * self._effort))):
            if fault := self.take(
                Draw(self._terms, self._checked.seed, number).cases(self._share())
            ):
                return fault
        if self._checked.values == 0:
            cause = self._first_skip or (
                "every element is undecided, as where the formula overflows or gives NaN. "
                "State the range of an argument with arguments={NAME: Floats(low, high)}"
            )
            raise Unchecked(f"nothing was judged of {self._checked.function}: {cause}")
        return None

    def take(self, ever_smaller: Iterable[Case]) -> Fault | None:
        """Judges the first that is not too much work."""
        for drawn in ever_smaller:
            refused = drawn.dtype == "float64" and not self._takes_float64
            case = drawn.as_dtype("float32") if refused else drawn
            formula = self._examiner.formula(case, self._most_work(case))
            if isinstance(formula, Formula):
                self._work_left -= formula.work
                return self._judge(case, formula)
            if formula is not TOO_MUCH_WORK:
                return self._skip(formula)
        return self._skip(TOO_MUCH_WORK)

    def smallest(self, fault: Fault) -> tuple[Fault, list[str]]:
        """The fault on a shrunk case that fails in a new process too, and notes on its cause."""
        shrunk, notes = self._shrunk(fault, self._fault_in)
        if self._repeats(shrunk):
            return shrunk, notes
        if shrunk is not fault and self._repeats(fault):
            # It has read what happened to be in memory, or was only slow.
            return (fault, []) if fault.kind is Kind.HANG else self._shrunk(fault, self._twice)
        return shrunk, [
            "It did not fail so in a new process: it keeps something from earlier calls, "
            "reads memory that is not its own, or has a race."
        ]

    def _share(self) -> float:
        return max(_LEAST_WORK, self._work_left / 10)

    def _most_work(self, case: Case) -> float:
        """A case that the terms let be no smaller may take all that is left."""
        extents = case.extents(self._terms).items()
        is_least = all(n <= self._terms.extents.get(name, [1])[0] for name, n in extents)
        return max(self._share(), self._work_left if is_least else 0)

    def _judge(self, case: Case, formula: Formula) -> Fault | None:
        verdict = self._examiner.examine(case, formula)
        if isinstance(verdict, Skipped):
            return self._skip(verdict)
        if isinstance(verdict, Counts):
            self._checked.add(case.dtype, case.extents(self._terms), verdict)
            return None
        if causes.refuses_float64(verdict, self._examiner):
            self._takes_float64, how = False, "refuses float64"
        elif not causes.is_rounding_of_float32(verdict, self._examiner):
            return verdict
        elif gross := self._fault_in(with_ordinary_values(case, self._terms)):
            return gross  # Its own values had made the error look small.
        else:
            self._examiner.widest, how = "float32", "computes float64 no better than float32"
        self._checked.notes.append(f"It {how}, so it was judged as float32.")
        return self.take([case])

    def _skip(self, skipped: Skipped) -> Fault | None:
        self._checked.skipped[skipped.cause] += 1
        self._first_skip = self._first_skip or ": ".join(filter(None, astuple(skipped)))
        return None

    def _shrunk(
        self, fault: Fault, fault_in: Callable[[Case], Fault | None]
    ) -> tuple[Fault, list[str]]:
        with self._examiner.hurried() if fault.kind is Kind.HANG else nullcontext():
            shrunk = shrink(fault, self._terms, fault_in)
            return shrunk, list(causes.explanations(shrunk, self._examiner))

    def _repeats(self, fault: Fault) -> bool:
        self._examiner.worker.stop()
        again = self._examiner.fault_in(fault.case)
        return again is not None and again.kind is fault.kind

    def _fault_in(self, case: Case) -> Fault | None:
        fault = self._examiner.fault_in(case)
        return (
            None if fault is None or causes.is_rounding_of_float32(fault, self._examiner) else fault
        )

    def _twice(self, case: Case) -> Fault | None:
        fault = self._fault_in(case)
        return fault if fault and self._repeats(fault) else None
