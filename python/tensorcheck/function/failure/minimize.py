"""Makes the most of a fault: a small case that fails in a new process too, and notes on it."""

from collections.abc import Callable
from contextlib import nullcontext

from tensorcheck.function.case import Case
from tensorcheck.function.examiner import Examiner
from tensorcheck.function.failure import causes
from tensorcheck.function.failure.shrink import shrink
from tensorcheck.function.judge.verdict import Fault, Kind


def smallest(fault: Fault, examiner: Examiner) -> tuple[Fault, list[str]]:
    if examiner.worker.is_lost:
        return fault, list(causes.of_the_case(fault, examiner.terms))
    is_hang = fault.kind is Kind.HANG
    shrunk, notes = _shrunk(fault, examiner, causes.true_fault_in)
    if _repeats(shrunk, examiner):
        return shrunk, notes
    if shrunk.case is not fault.case and _repeats(fault, examiner):
        # It has read what happened to be in memory, or was only slow.
        return (fault, [causes.ONLY_SLOW]) if is_hang else _shrunk(fault, examiner, _twice)
    return shrunk, [
        "It did not fail so in a new process: it keeps something from earlier calls, "
        "reads memory that is not its own, or has a race.",
        *[causes.ONLY_SLOW] * is_hang,
    ]


def _shrunk(
    fault: Fault, examiner: Examiner, fault_in: Callable[[Case, Examiner], Fault | None]
) -> tuple[Fault, list[str]]:
    with examiner.worker.hurried() if fault.kind is Kind.HANG else nullcontext():
        shrunk = shrink(fault, examiner.terms, lambda case: fault_in(case, examiner))
        shrunk = causes.with_threads(shrunk, examiner)
        return shrunk, list(causes.explanations(shrunk, examiner))


def _repeats(fault: Fault, examiner: Examiner) -> bool:
    examiner.worker.stop()
    again = examiner.fault_in(fault.case)
    return again is not None and again.kind is fault.kind


def _twice(case: Case, examiner: Examiner) -> Fault | None:
    fault = causes.true_fault_in(case, examiner)
    return fault if fault and _repeats(fault, examiner) else None
