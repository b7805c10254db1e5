"""Takes one case through the formula, the reference and the function."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from tensorcheck.function import reference
from tensorcheck.function.bounds import Bounds
from tensorcheck.function.case import Case, Mode
from tensorcheck.function.dtypes import HALVES, coarser
from tensorcheck.function.plan import Plan
from tensorcheck.function.program import program_of
from tensorcheck.function.script import Script
from tensorcheck.function.subject import NoFormula
from tensorcheck.function.terms import Terms
from tensorcheck.function.trace.graph import Formula, TooMuchWork, Untraceable
from tensorcheck.function.verdict import Counts, Fault, Kind, Trial, counts_of, first_fault
from tensorcheck.function.worker import Ended, Worker

_FIRST_CALL = 3
"""Times the timeout, for a function that is compiled when it is first called."""
_SECONDS_TO_TRACE = 120


@dataclass(frozen=True)
class Skipped:
    cause: str
    detail: str = ""


TOO_MUCH_WORK = Skipped("too much work for the reference, at this effort")


class Examiner:
    def __init__(
        self, terms: Terms, worker: Worker, engine: reference.Reference, timeout: float
    ) -> None:
        self.terms = terms
        self.worker = worker
        self.widest = "float64"
        """The dtype as which float64 is judged."""
        self._reference = engine
        self._timeout = timeout
        self._slowest = 0.0
        self._is_hurried = False

    @contextmanager
    def hurried(self) -> Iterator[None]:
        """A hang is called early, and so must be confirmed."""
        self._is_hurried = True
        yield
        self._is_hurried = False

    def formula(self, case: Case, most_work: float = math.inf) -> Formula | Skipped:
        """Raises ValueError if it leaves our ops."""
        pairs = zip(self.terms.parameters, case.arguments, strict=True)
        arguments = [(p.name, p.dtype(case.dtype), np.array(x.shown)) for p, x in pairs]
        traced = self.worker.ask(
            "trace", case.dtype, arguments, most_work, timeout=_SECONDS_TO_TRACE
        )
        if isinstance(traced, Ended):
            return Skipped("the formula fails", f"like {traced.how}")
        if isinstance(traced, NoFormula) and traced.error is Untraceable:
            raise ValueError(
                f"like calls {traced.cause}: that is outside the ops of tensorcheck's reference. "
                "Write that part of the formula with other calls"
            )
        if isinstance(traced, NoFormula) and traced.error is TooMuchWork:
            return TOO_MUCH_WORK
        if isinstance(traced, NoFormula):
            return Skipped("the formula raises an error", traced.cause)
        if not traced.results and not traced.written:
            raise ValueError("like returns no tensor, and writes to no argument")
        formula: Formula = traced
        return formula

    def examine(self, case: Case, formula: Formula | None = None) -> Fault | Counts | Skipped:
        traced = formula or self.formula(case)
        if isinstance(traced, Skipped):
            return traced
        plan = Plan(case, traced, self.terms)
        try:
            expected = self.expected(plan, case.dtype, self.widest)
        except reference.Open as cause:
            return Skipped("the reference does not say what is right", str(cause))
        script = Script(plan, self.terms)
        stages = [
            ("\n".join(x.lines), [read.expression for read in x.reads]) for x in script.stages
        ]
        timeout = self._timeout * (_FIRST_CALL if self.worker.is_new else 1)
        timeout = min(timeout, 0.2 + 4 * self._slowest) if self._is_hurried else timeout
        outcome = self.worker.ask("run", case.dtype, stages, script.data, timeout=timeout)
        self._slowest = max(self._slowest, self.worker.seconds)
        fault = first_fault(Trial(case, plan, script, outcome), expected, self.widest != "float64")
        if fault is None:
            return counts_of(script, expected)
        return _excuse(fault, expected) or fault

    def fault_in(self, case: Case) -> Fault | None:
        verdict = self.examine(case)
        return verdict if isinstance(verdict, Fault) else None

    def passes(self, case: Case) -> bool:
        return isinstance(self.examine(case), Counts)

    def expected(self, plan: Plan, dtype: str, widest: str) -> dict[str, Bounds]:
        narrowest = self.terms.precision(widest)
        settings = reference.settings(coarser(dtype, narrowest), self.terms.exp_error)
        gave_nan = plan.formula.gave_nan
        found = self._reference.bounds(program_of(plan, narrowest), settings, gave_nan)
        widens = any(step.get("dtype") in ("float32", "float64") for step in plan.formula.steps)
        if dtype in HALVES and widens and plan.leaves:
            # However wide the formula computes, a backward may start from what was saved in half.
            program = program_of(plan, dtype)
            in_half = self._reference.bounds(program, settings, gave_nan)
            found |= {name: in_half[name] for name in program.gradients}
        return found


def _excuse(fault: Fault, expected: dict[str, Bounds]) -> Skipped | None:
    """A function may raise an error where that cannot mislead anyone."""
    if fault.kind is not Kind.ERROR:
        return None
    plan = fault.trial.plan
    results = [expected[name] for call in plan.calls for name in call.results]
    if plan.formula.gave_nan or any(np.isnan(each.mid).any() for each in results):
        return Skipped("the function raises an error where the formula gives NaN")
    if plan.mode is Mode.TWICE and fault.stage == 1:
        return Skipped("the function refuses a second backward call on one graph")
    return None
