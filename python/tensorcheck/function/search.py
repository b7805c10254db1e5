"""Tries cases until one fails: first those with an aim, and then random ones."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from tensorcheck.function.case import Case
from tensorcheck.function.examiner import TOO_MUCH_WORK, Examiner, Skipped
from tensorcheck.function.failure import causes
from tensorcheck.function.generate import recipes
from tensorcheck.function.generate.budget import Budget
from tensorcheck.function.generate.draw import Draw, with_ordinary_values
from tensorcheck.function.generate.recipes import Aim
from tensorcheck.function.judge.coverage import Coverage
from tensorcheck.function.judge.verdict import Fault, Passed
from tensorcheck.function.layouts import CHANNELS_LAST
from tensorcheck.function.run.worker import FIRST_CALL
from tensorcheck.function.summary import Checked
from tensorcheck.function.trace.graph import Formula

_CASES = {"torch": 300, "numpy": 300, "jax": 90}
"""JAX compiles each op anew for each shape."""
_SLOW = 1.0
"""The seconds of a large case, from which on a smaller one is tried first."""
_MANY = 200
"""Undecided elements in one case."""


class Search:
    def __init__(self, examiner: Examiner, checked: Checked, effort: float, timeout: float) -> None:
        self._examiner = examiner
        self._terms = examiner.terms
        self._checked = checked
        self._effort = effort
        self._budget = Budget(examiner.terms, effort, timeout)
        self._coverage = Coverage(examiner.terms)
        self._takes_float64 = True
        self._drawn = 0

    def first_fault(self) -> Fault | None:
        fault = next((each for each in self._verdicts() if isinstance(each, Fault)), None)
        if fault and fault.inaccuracy and fault.inaccuracy.pattern == "outliers":
            # On more elements it may show as a scale or a bias, which says more about its cause.
            for larger in map(self._draw, recipes.for_accuracy(self._terms)):
                if isinstance(larger, Fault) and larger.inaccuracy:
                    return larger
        return fault

    def gaps(self) -> list[str]:
        """What keeps a run without a fault from being a pass."""
        return self._coverage.gaps(self._checked)

    def saved_fault(self, case: Case) -> Fault | None:
        has_channels_last = CHANNELS_LAST in [
            x.layout.name for x in (*case.arguments, case.upstream)
        ]
        if has_channels_last and CHANNELS_LAST not in self._terms.layouts:
            return None
        verdict = self._take([case], required=True)
        self._coverage = Coverage(self._terms)  # It takes its tensors from the first plain case.
        return verdict if isinstance(verdict, Fault) else None

    def _verdicts(self) -> Iterable[Fault | Passed | Skipped]:
        terms = self._terms
        yield from map(self._draw, recipes.plain(terms))
        for name in terms.extents:
            yield from self._past_a_tile(name)
        yield from map(self._draw, recipes.for_accuracy(terms))
        yield from map(self._draw, recipes.each_use(terms))
        last = list(recipes.last(terms))
        left = round(_CASES[terms.library] * self._effort) - self._drawn - len(last)
        yield from (
            self._draw(number) for number in range(left) if self._budget.allows_another_case()
        )
        yield from map(self._draw, last)
        if self._budget.was_slow:
            self._note("The function is slow, so some large cases were cut down. Try effort=2.")
        self._checked.resolutions = self._coverage.resolutions

    def _past_a_tile(self, name: str) -> Iterable[Fault | Passed | Skipped]:
        least = {each: allowed[0] for each, allowed in self._terms.extents.items()}
        goal = self._terms.past_a_tile(name)
        small = {each: self._terms.at_least(each, 2) for each in least}
        if self._budget.seconds(small | {name: goal}) > _SLOW:
            yield self._draw(recipes.on_the_way(self._terms, name))
        for aim in recipes.past_a_tile(self._terms, name):
            if self._coverage.has_passed_a_tile(name):
                return
            if self._budget.is_too_slow(least | {name: goal}, required=True):
                seconds = self._budget.seconds(least | {name: goal})
                self._coverage.obstacles[name] = f"That may take {seconds:.3g} s: raise timeout"
                return
            yield (verdict := self._draw(aim))
            if verdict is TOO_MUCH_WORK:
                self._coverage.obstacles.setdefault(name, f"That is {verdict.cause}: raise effort")
                return
            if isinstance(verdict, Skipped):
                self._coverage.obstacles[name] = f"There {verdict.cause}: {verdict.detail}"

    def _draw(self, aim: Aim | int) -> Fault | Passed | Skipped:
        required = isinstance(aim, Aim) and aim.required
        draw = Draw(self._terms, self._checked.seed, self._drawn, aim)
        self._drawn += 1
        cases = draw.cases(partial(self._budget.allows, required=required))
        return self._take(cases, required, measures=isinstance(aim, Aim) and aim.measures)

    def _take(
        self, ever_smaller: Iterable[Case], required: bool, measures: bool = False
    ) -> Fault | Passed | Skipped:
        """Judges the first that is not too much work."""
        for drawn in ever_smaller:
            refused = drawn.dtype == "float64" and not self._takes_float64
            case = drawn.as_dtype("float32") if refused else drawn
            extents = case.extents(self._terms)
            formula = self._examiner.formula(case, self._budget.most_work(extents, required))
            if isinstance(formula, Formula):
                return self._judge(case, formula, required, measures)
            if formula is not TOO_MUCH_WORK:
                self._coverage.skip(case.dtype, formula)
                return self._skip(formula)
            self._budget.was_too_large(extents)
        return self._skip(TOO_MUCH_WORK)

    def _note(self, note: str) -> None:
        if note not in self._checked.notes:
            self._checked.notes.append(note)

    def _judge(
        self, case: Case, formula: Formula, required: bool, measures: bool
    ) -> Fault | Passed | Skipped:
        verdict = self._examiner.examine(case, formula, FIRST_CALL if required else 1, measures)
        self._budget.spend_work(formula, required)
        if formula.has_parameters and self._terms.gradients:
            self._note("The gradients of parameters that are not arguments were not checked.")
        if isinstance(verdict, Skipped):
            self._coverage.skip(case.dtype, verdict)
            return self._skip(verdict)
        if isinstance(verdict, Fault):
            return self._unless_only_narrow(verdict, required)
        if isinstance(again := self._on_ordinary_values(verdict), Fault):
            return self._unless_only_narrow(again, required)
        verdict, case = again, again.trial.case
        extents, trial = case.extents(self._terms), verdict.trial
        if trial.seconds:
            self._budget.spend_time(extents, trial.seconds, trial.script.calls, required)
        self._checked.add(case, extents, verdict)
        self._coverage.add(case, extents, verdict.tensors)
        return verdict

    def _on_ordinary_values(self, drawn: Passed) -> Fault | Passed:
        """A large case that leaves much undecided has not tested its blocks and edges. So it is
        taken again, and the one that decides more counts."""
        undecided = drawn.undecided.total()
        if undecided < max(_MANY, drawn.decided.total() / 10):
            return drawn
        again = self._examiner.examine(with_ordinary_values(drawn.trial.case, self._terms))
        self._budget.spend_work(drawn.trial.plan.formula, required=True)
        if isinstance(again, Passed) and 2 * again.undecided.total() < undecided:
            self._checked.retaken += 1
            return replace(again, score=max(again.score, drawn.score))
        return again if isinstance(again, Fault) else drawn

    def _unless_only_narrow(self, fault: Fault, required: bool) -> Fault | Passed | Skipped:
        """If the fault only shows that float64 is to be judged as float32, it is from now on."""
        if causes.refuses_float64(fault, self._examiner):
            self._takes_float64 = False
            error = fault.text.splitlines()[0][:200]
            self._note(f"It refuses float64, so it was judged as float32: {error}")
        elif not causes.is_rounding_of_float32(fault, self._examiner):
            return fault
        elif self._examiner.passes(ordinary := with_ordinary_values(fault.case, self._terms)):
            # It may as well be unstable, which only float64's bounds can show in later cases.
            return self._skip(Skipped("on rare values it has only float32's accuracy in float64"))
        elif gross := causes.true_fault_in(ordinary, self._examiner):
            return gross  # Its own values had made the error look small.
        else:
            self._examiner.widest = "float32"
            self._note("In float64 it only has float32's accuracy, so it was judged as float32.")
        return self._take([fault.case], required)

    def _skip(self, skipped: Skipped) -> Skipped:
        self._checked.skipped[skipped.cause] += 1
        self._checked.examples.setdefault(skipped.cause, skipped.detail)
        return skipped
