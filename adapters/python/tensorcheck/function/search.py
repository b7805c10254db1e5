"""Tries cases until one fails, and then makes the most of that one."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext

from tensorcheck.function import causes
from tensorcheck.function.budget import Budget
from tensorcheck.function.case import Case
from tensorcheck.function.draw import Draw, with_ordinary_values
from tensorcheck.function.examiner import TOO_MUCH_WORK, Examiner, Skipped
from tensorcheck.function.shrink import shrink
from tensorcheck.function.tally import Checked, Unchecked
from tensorcheck.function.trace.graph import Formula
from tensorcheck.function.verdict import Fault, Kind

_CASES = {"torch": 300, "numpy": 300, "jax": 90}
"""JAX compiles each op anew for each shape."""


class Search:
    def __init__(self, examiner: Examiner, checked: Checked, effort: float) -> None:
        self._examiner = examiner
        self._terms = examiner.terms
        self._checked = checked
        self._effort = effort
        self._budget = Budget(examiner.terms, effort)
        self._takes_float64 = True

    def first_fault(self) -> Fault | None:
        """Raises Unchecked, if there is none because nothing was judged."""
        for number in range(max(1, round(_CASES[self._terms.library] * self._effort))):
            cases = Draw(self._terms, self._checked.seed, number).cases(self._budget.allows)
            if fault := self.take(cases):
                return fault
        if self._checked.values == 0:
            raise Unchecked(f"nothing was judged of {self._checked.function}: {self._obstacle()}")
        if self._budget.was_slow:
            self._note("It is slow, so some large cases were cut down. More effort allows them.")
        return None

    def take(self, ever_smaller: Iterable[Case]) -> Fault | None:
        """Judges the first that is not too much work."""
        for drawn in ever_smaller:
            refused = drawn.dtype == "float64" and not self._takes_float64
            case = drawn.as_dtype("float32") if refused else drawn
            extents = case.extents(self._terms)
            formula = self._examiner.formula(case, self._budget.most_work(extents))
            if isinstance(formula, Formula):
                return self._judge(case, extents, formula)
            if formula is not TOO_MUCH_WORK:
                return self._skip(formula)
            self._budget.was_too_large(extents)
        return self._skip(TOO_MUCH_WORK)

    def smallest(self, fault: Fault) -> tuple[Fault, list[str]]:
        """The fault on a shrunk case that fails in a new process too, and notes on its cause."""
        shrunk, notes = self._shrunk(fault, self._fault_in)
        if self._repeats(shrunk):
            return shrunk, notes
        if shrunk is not fault and self._repeats(fault):
            # It has read what happened to be in memory, or was only slow.
            is_hang = fault.kind is Kind.HANG
            return (fault, [causes.ONLY_SLOW]) if is_hang else self._shrunk(fault, self._twice)
        return shrunk, [
            "It did not fail so in a new process: it keeps something from earlier calls, "
            "reads memory that is not its own, or has a race."
        ]

    def _obstacle(self) -> str:
        if not self._checked.skipped:
            return (
                "every element is undecided, as where the formula overflows or gives NaN. "
                "State the range of an argument with arguments={NAME: Floats(low, high)}"
            )
        ((cause, _),) = self._checked.skipped.most_common(1)
        hint = "Check shapes, and name any Integers or Booleans in arguments."
        return f"{cause}. {self._checked.examples[cause]}\n{hint}"

    def _note(self, note: str) -> None:
        if note not in self._checked.notes:
            self._checked.notes.append(note)

    def _judge(self, case: Case, extents: dict[str, int], formula: Formula) -> Fault | None:
        verdict = self._examiner.examine(case, formula)
        self._budget.spend(extents, formula.work, self._examiner.worker.seconds)
        if formula.has_parameters and self._terms.gradients:
            self._note("The gradients of parameters that are not arguments were not checked.")
        if isinstance(verdict, Skipped):
            return self._skip(verdict)
        if isinstance(verdict, Fault):
            return self._unless_only_narrow(verdict)
        self._checked.add(case, extents, verdict)
        return None

    def _unless_only_narrow(self, fault: Fault) -> Fault | None:
        """If the fault only shows that float64 is to be judged as float32, it is from now on."""
        if causes.refuses_float64(fault, self._examiner):
            self._takes_float64 = False
            error = fault.text.splitlines()[0][:200]
            self._note(f"It refuses float64, so it was judged as float32: {error}")
        elif not causes.is_rounding_of_float32(fault, self._examiner):
            return fault
        elif gross := self._fault_in(with_ordinary_values(fault.case, self._terms)):
            return gross  # Its own values had made the error look small.
        else:
            self._examiner.widest = "float32"
            self._note("In float64 it only has float32's accuracy, so it was judged as float32.")
        return self.take([fault.case])

    def _skip(self, skipped: Skipped) -> Fault | None:
        self._checked.skipped[skipped.cause] += 1
        self._checked.examples.setdefault(skipped.cause, skipped.detail)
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
