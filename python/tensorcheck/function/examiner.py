"""Takes one case through the formula, the reference and the function."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tensorcheck.function.case import Case
from tensorcheck.function.generate.draw import with_scaled_values
from tensorcheck.function.judge.attention import is_query_or_key
from tensorcheck.function.judge.client import Expected, Judge, UnspecifiedError
from tensorcheck.function.judge.program import Accuracy, program_of
from tensorcheck.function.judge.verdict import Fault, Kind, Passed, Trial, first_fault, passed
from tensorcheck.function.options import Terms
from tensorcheck.function.plan import Plan
from tensorcheck.function.run import triton_interpreter
from tensorcheck.function.run.hosts import Ended
from tensorcheck.function.run.script import Script
from tensorcheck.function.run.subject import NoFormula, Run
from tensorcheck.function.run.worker import Worker
from tensorcheck.function.trace.graph import Formula, TooMuchWork, Untraceable

_SECONDS_TO_TRACE = 120


@dataclass(frozen=True)
class Skipped:
    cause: str
    detail: str = ""
    tensors: tuple[str, ...] = ()
    """The labels of those of which the reference says nothing."""
    is_fatal: bool = False
    """It may hide a fault, so the run cannot pass."""


TOO_MUCH_WORK = Skipped("too much work for the reference, at this effort")
_LOST = Skipped(
    "The function runs in this process, and has left it unusable. "
    "Define it at the top level of a module, so that it can have a process of its own",
    is_fatal=True,
)


class Examiner:
    def __init__(self, terms: Terms, worker: Worker, judge: Judge, timeout: float) -> None:
        self.terms = terms
        self.worker = worker
        self.widest = "float64"
        """The dtype as which float64 is judged."""
        self._judge = judge
        self._timeout = timeout
        self._first_pass: Trial | None = None
        self._first_formula: Formula | None = None
        """Of a plain case. At an extent of 1 a product may be traced as other ops."""

    def formula(self, case: Case, most_work: float = math.inf) -> Formula | Skipped:
        """Raises ValueError if it leaves our ops."""
        if self.worker.is_lost:
            return _LOST
        pairs = zip(self.terms.parameters, case.arguments, strict=True)
        arguments = [(p.name, p.dtype(case.dtype), np.array(x.shown)) for p, x in pairs]
        traced = self.worker.ask(
            "trace", case.dtype, arguments, most_work, self.terms.tf32, timeout=_SECONDS_TO_TRACE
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
            self._survives()
            return Skipped("the formula raises an error", traced.cause)
        if not traced.results and not traced.written:
            if self._first_formula:
                return Skipped("the formula gives no tensor")
            raise ValueError("like returns no tensor, and writes to no argument")
        formula: Formula = traced
        if not self._first_formula:
            _check_cancels(self.terms, Plan(case, formula, self.terms))
            self._first_formula = formula
        return formula

    def examine(
        self,
        case: Case,
        formula: Formula | None = None,
        patience: float = 1,
        measures: bool = False,
    ) -> Fault | Passed | Skipped:
        """The timeout is multiplied by `patience`. `measures` is that of `Judge.take_case`."""
        traced = formula or self.formula(case)
        if isinstance(traced, Skipped):
            return traced
        plan = Plan(case, traced, self.terms)
        script = Script(plan, self.terms)
        try:
            expected = self._show_to_judge(plan, self.widest, measures)
        except UnspecifiedError as cause:
            labels = tuple(x.label for stage in script.stages for x in stage.reads if x.label)
            return Skipped("the reference does not say what is right", str(cause), labels)
        trial = self._run(case, plan, script, patience)
        fault = first_fault(self._judge, trial, expected, self.widest != "float64")
        score = self._judge.score
        if fault and self._is_confirmed(fault, patience):
            return self._unless_excused(fault, expected)
        self._first_pass = self._first_pass or trial
        return replace(passed(trial, expected, len(script.stages)), score=score)

    def fault_in(self, case: Case) -> Fault | None:
        verdict = self.examine(case)
        return verdict if isinstance(verdict, Fault) else None

    def examine_with(self, case: Case, **other_terms: Any) -> Fault | Passed | Skipped:
        usual, self.terms = self.terms, replace(self.terms, **other_terms)
        try:
            return self.examine(case)
        finally:
            self.terms = usual

    def passes(self, case: Case, **other_terms: Any) -> bool:
        return isinstance(self.examine_with(case, **other_terms), Passed)

    def fault_as_float32(self, trial: Trial) -> tuple[Fault | None, dict[str, Expected]]:
        """Judges a float64 trial again, by the roundings of float32. Raises `UnspecifiedError`."""
        expected = self._show_to_judge(trial.plan, "float32")
        return first_fault(self._judge, trial, expected, may_narrow=True), expected

    def _is_confirmed(self, fault: Fault, patience: float) -> bool:
        """An inaccurate tensor must be so, or even wrong, on fresh values too."""
        for factor in fault.inaccuracy.fresh_factors if fault.inaccuracy else []:
            case = with_scaled_values(fault.case, self.terms, factor)
            if isinstance(formula := self.formula(case), Skipped):
                return False
            plan = Plan(case, formula, self.terms)
            try:
                expected = self._show_to_judge(plan, self.widest)
            except UnspecifiedError:
                return False
            trial = self._run(case, plan, Script(plan, self.terms), patience)
            again = first_fault(self._judge, trial, expected, may_narrow=True, confirms=True)
            if not (again and again.read and fault.read and again.read.name == fault.read.name):
                return False
        return True

    def _show_to_judge(
        self, plan: Plan, widest: str, measures: bool = False
    ) -> dict[str, Expected]:
        may_drop_nan = any(
            is_query_or_key(self._first_formula or plan.formula, each.name)
            for each in plan.arguments
            if np.isnan(each.operand.shown).any()
        )
        accuracy = Accuracy(
            plan.case.dtype,
            self.terms.precision(widest),
            float(self.terms.exp_error),
            bool(plan.formula.gave_nan),
            may_drop_nan,
        )
        return self._judge.take_case(program_of(plan, accuracy, self.terms.cancels), measures)

    def _run(
        self, case: Case, plan: Plan, script: Script, patience: float = 1, of_formula: bool = False
    ) -> Trial:
        stages = [
            ("\n".join(x.lines), [read.expression for read in x.reads]) for x in script.stages
        ]
        request = case.dtype, stages, script.data, case.one_thread, of_formula
        outcome = self.worker.ask("run", *request, timeout=self._timeout * patience * script.calls)
        seconds = 0 if self.worker.was_new else self.worker.host.seconds
        return Trial(case, plan, script, outcome, seconds)

    def _unless_excused(
        self, fault: Fault, expected: dict[str, Expected]
    ) -> Fault | Passed | Skipped:
        trial = fault.trial
        if isinstance(trial.outcome, Ended):
            return fault
        if trial.outcome.error and not self._survives():
            return replace(fault, is_lasting=True)
        stage = trial.script.stages[fault.stage]
        if fault.kind is Kind.ERROR and stage.may_raise:
            return passed(trial, expected, fault.stage)
        if fault.kind is Kind.ERROR and (refusal := stage.refusal or _refusal(trial, expected)):
            return Skipped(f"the function {refusal}", fault.text)
        if trial.outcome.doubt:
            return self._without_the_interpreters_fault(fault, trial.outcome.doubt)
        if (
            stage.follows_formula
            and not fault.inaccuracy
            and self._formula_fails_too(fault, expected)
        ):
            return passed(trial, expected, fault.stage)
        return fault

    def _formula_fails_too(self, fault: Fault, expected: dict[str, Expected]) -> bool:
        """As the library itself runs it, in the function's place."""
        own = self._run(fault.case, fault.trial.plan, fault.trial.script, of_formula=True)
        other = first_fault(self._judge, own, expected, may_narrow=True)
        return other is not None and not other.inaccuracy and other.stage <= fault.stage

    def _without_the_interpreters_fault(self, fault: Fault, doubt: str) -> Fault | Skipped:
        """A mistake that shows in float32 too is the kernel's."""
        if doubt == triton_interpreter.BFLOAT16 and fault.case.dtype == "bfloat16":
            wide = self.fault_in(fault.case.as_dtype("float32"))
            if wide and (wide.kind is fault.kind or (wide.wrong and fault.wrong)):
                return wide
        return Skipped(doubt, is_fatal=True)

    def _survives(self) -> bool:
        """After an error. Some, such as CUDA's illegal access, make every later call fail too."""
        answer = self.worker.ask("health", timeout=_SECONDS_TO_TRACE)
        if isinstance(answer, Run) and not answer.error and (first := self._first_pass):
            answer = self._run(first.case, first.plan, first.script).outcome
        if isinstance(answer, Run) and not answer.error:
            return True
        self.worker.discard()
        return False


def _check_cancels(terms: Terms, plan: Plan) -> None:
    known = dict.fromkeys(plan.given_names().values())
    for name in terms.cancels:
        if name not in known:
            raise ValueError(f"cancels has {name!r}: choose from {', '.join(known)}")


def _refusal(trial: Trial, expected: dict[str, Expected]) -> str:
    """A function may raise an error where that cannot mislead anyone."""
    if trial.case.has_nan:
        return "refuses NaN"
    results = [expected[name] for call in trial.plan.calls for name in call.results]
    if trial.plan.formula.gave_nan or any(each.has_nan for each in results):
        return "raises an error where the formula gives NaN"
    return ""
