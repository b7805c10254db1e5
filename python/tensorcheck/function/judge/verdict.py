"""Compares what the function gave with what the formula allows."""

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum

import numpy as np

from tensorcheck.function.case import Case
from tensorcheck.function.dtypes import Array
from tensorcheck.function.judge.bounds import Bounds
from tensorcheck.function.plan import Plan
from tensorcheck.function.run.hosts import Ended
from tensorcheck.function.run.script import Script
from tensorcheck.function.run.stage import Read, Role, Stage
from tensorcheck.function.run.subject import Run, Seen


class Kind(Enum):
    VALUES = "values"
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
    expected: Bounds | None = None
    observed: Array | None = None
    is_lasting: bool = False
    """After it, nothing works in that process."""
    threads: int = 0
    """The number on which it shows, if it passes on another."""

    @property
    def case(self) -> Case:
        return self.trial.case

    @property
    def place(self) -> Stage:
        return self.trial.script.stages[self.stage]


@dataclass
class Passed:
    trial: Trial
    decided: Counter[Role] = field(default_factory=Counter)
    """Elements."""
    undecided: Counter[Role] = field(default_factory=Counter)
    tensors: dict[str, Bounds] = field(default_factory=dict)
    """By their labels."""


def first_fault(trial: Trial, expected: dict[str, Bounds], may_narrow: bool) -> Fault | None:
    """With `may_narrow`, float32 may stand for float64."""
    outcome, stages = trial.outcome, trial.script.stages
    if isinstance(outcome, Ended):
        return Fault(trial, Kind.HANG if outcome.hung else Kind.CRASH, len(stages) - 1, outcome.how)
    for number, (stage, tensors) in enumerate(zip(stages, outcome.seen, strict=False)):
        for read, seen in zip(stage.reads, tensors, strict=True):
            bounds = expected[read.name] if read.held is None else _exactly(read.held)
            if (
                seen == "NoneType"
                and read.role is Role.GRADIENT
                and not np.any(bounds.excludes(np.zeros(())))
            ):
                continue
            if text := _other_form(read, seen, bounds, may_narrow):
                return Fault(trial, Kind.FORM, number, text, read, bounds)
            if not isinstance(seen, str) and bounds.excludes(seen[1]).any():
                return Fault(trial, Kind.VALUES, number, "", read, bounds, seen[1])
    return Fault(trial, Kind.ERROR, len(outcome.seen), outcome.error) if outcome.error else None


def passed(trial: Trial, expected: dict[str, Bounds], stages: int) -> Passed:
    """What the first so many stages have judged. A case with a NaN says little about the rest."""
    found = Passed(trial)
    reads = {x.name: x for stage in trial.script.stages[:stages] for x in stage.reads if x.label}
    for name, read in reads.items():
        if expected[name].mid.size > 0 and not trial.case.has_nan:
            undecided = int(expected[name].undecided.sum())
            found.undecided[read.role] += undecided
            found.decided[read.role] += expected[name].mid.size - undecided
            found.tensors[read.label] = expected[name]
    return found


def _exactly(values: Array) -> Bounds:
    return Bounds(values.astype(np.float64), np.zeros(values.shape))


def _other_form(read: Read, seen: Seen, bounds: Bounds, may_narrow: bool) -> str:
    if isinstance(seen, str):
        return f"is {'None' if seen == 'NoneType' else 'a ' + seen}, and should be a tensor"
    dtype, values = seen
    if values.shape != bounds.mid.shape:
        return f"has the shape {list(values.shape)}, and should have {list(bounds.mid.shape)}"
    if dtype != read.dtype and not (may_narrow and (dtype, read.dtype) == ("float32", "float64")):
        return f"is {dtype}, and should be {read.dtype}"
    return ""
