"""Hands the tensors of a run to the judge, and turns its answer into a fault or a pass."""

from collections import Counter
from dataclasses import dataclass, field, replace
from enum import Enum

import numpy as np

from tensorcheck.function.case import Case
from tensorcheck.function.judge.client import Expected, Inaccuracy, Judge, Observation, WrongValues
from tensorcheck.function.plan import Plan
from tensorcheck.function.run.hosts import Ended
from tensorcheck.function.run.script import Script
from tensorcheck.function.run.stage import Read, Role, Stage
from tensorcheck.function.run.subject import Run, Seen


class Kind(Enum):
    VALUES = "values"
    INACCURATE = "inaccurate"
    """Within the bounds, but far beyond the typical error."""
    FORM = "form"
    """Another type, shape or dtype."""
    ERROR = "error"
    CRASH = "crash"
    HANG = "hang"


@dataclass(frozen=True, eq=False)
class Trial:
    """A case that has been run."""

    case: Case
    plan: Plan
    script: Script
    outcome: Run | Ended
    seconds: float
    """That it took, or 0 if that includes the start of a process."""


@dataclass(frozen=True, eq=False)
class Fault:
    trial: Trial
    kind: Kind
    stage: int
    text: str = ""
    """What happened, unless values are wrong."""
    read: Read | None = None
    shape: tuple[int, ...] = ()
    """The one that `read` should have."""
    wrong: WrongValues | None = None
    is_lasting: bool = False
    """After it, nothing works in that process."""
    threads: int = 0
    """The number on which it shows, if it passes on another."""

    @property
    def case(self) -> Case:
        return self.trial.case

    @property
    def inaccuracy(self) -> Inaccuracy | None:
        return self.wrong.inaccuracy if self.wrong else None

    def is_like(self, other: "Fault") -> bool:
        patterns = {each.inaccuracy and each.inaccuracy.pattern for each in (self, other)}
        return self.kind is other.kind and len(patterns) == 1

    @property
    def place(self) -> Stage:
        return self.trial.script.stages[self.stage]


@dataclass
class Passed:
    trial: Trial
    decided: Counter[Role] = field(default_factory=Counter)
    """Elements."""
    undecided: Counter[Role] = field(default_factory=Counter)
    tensors: dict[str, Expected] = field(default_factory=dict)
    """By their labels."""
    score: float = 0
    """As `Judge.score`. Above 1, fresh values have not confirmed it."""


def first_fault(
    judge: Judge,
    trial: Trial,
    expected: dict[str, Expected],
    may_narrow: bool,
    confirms: bool = False,
) -> Fault | None:
    """The judge must hold the trial's case. With `may_narrow`, float32 may stand for float64.

    An inaccuracy is yet to be confirmed.
    """
    outcome, stages = trial.outcome, trial.script.stages
    if isinstance(outcome, Ended):
        return Fault(trial, Kind.HANG if outcome.hung else Kind.CRASH, len(stages) - 1, outcome.how)
    last = Fault(trial, Kind.ERROR, len(outcome.seen), outcome.error) if outcome.error else None
    reads = [
        (number, read, seen)
        for number, (stage, tensors) in enumerate(zip(stages, outcome.seen, strict=False))
        for read, seen in zip(stage.reads, tensors, strict=True)
    ]
    observations, faults_if_wrong = [], []
    for number, read, seen in reads:
        shape = expected[read.name].shape if read.held is None else read.held.shape
        text = _other_form(read, seen, shape, may_narrow)
        fault = Fault(trial, Kind.FORM if text else Kind.VALUES, number, text, read, shape)
        is_missing_gradient = seen == "NoneType" and read.role is Role.GRADIENT
        if text and not is_missing_gradient:
            last = fault
            break
        # Autograd gives None for a gradient of zeros.
        values = np.zeros(shape) if isinstance(seen, str) else seen[1]
        observations.append(Observation(read.name, values, read.held))
        faults_if_wrong.append(fault)
    if (found := judge.first_wrong(observations, confirms)) is None:
        return last
    fault, wrong = faults_if_wrong[found[0]], found[1]
    if fault.kind is not Kind.VALUES:
        return fault
    if wrong.inaccuracy:
        return last or replace(fault, kind=Kind.INACCURATE, wrong=wrong)
    return replace(fault, wrong=wrong)


def passed(trial: Trial, expected: dict[str, Expected], stages: int) -> Passed:
    """Counts what the first so many stages have checked. A case with a NaN does not count."""
    found = Passed(trial)
    reads = {x.name: x for stage in trial.script.stages[:stages] for x in stage.reads if x.label}
    for name, read in reads.items():
        mask = expected[name].undecided
        if mask.size > 0 and not trial.case.has_nan:
            undecided = int(np.count_nonzero(mask))
            found.undecided[read.role] += undecided
            found.decided[read.role] += mask.size - undecided
            found.tensors[read.label] = expected[name]
    return found


def _other_form(read: Read, seen: Seen, shape: tuple[int, ...], may_narrow: bool) -> str:
    if isinstance(seen, str):
        return f"is {'None' if seen == 'NoneType' else 'a ' + seen}, and should be a tensor"
    dtype, values = seen
    if values.shape != shape:
        return f"has the shape {list(values.shape)}, and should have {list(shape)}"
    if dtype != read.dtype and not (may_narrow and (dtype, read.dtype) == ("float32", "float64")):
        return f"is {dtype}, and should be {read.dtype}"
    return ""
