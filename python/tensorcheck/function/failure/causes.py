"""What a fault depends on, found by changing one thing about its case."""

import json
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tensorcheck.function.case import Case, Mode
from tensorcheck.function.dtypes import HALVES, rounded
from tensorcheck.function.examiner import Examiner
from tensorcheck.function.judge.client import UnspecifiedError
from tensorcheck.function.judge.verdict import Fault, Kind, Passed
from tensorcheck.function.layouts import CONTIGUOUS, Layout
from tensorcheck.function.options import Terms
from tensorcheck.function.run.stage import Role
from tensorcheck.function.run.subject import Run

ONLY_SLOW = "If it is only slow, raise timeout, or limit its extents."

_FAR = 8
"""Values lie far from zero if they are this many times as large as their spread."""
_RUNS_OF_A_RACE = 40
"""A race may give the right result many times in a row."""
_OF_ROUNDING = ("outliers", "noise")
"""The patterns of an inaccuracy that a right function can have."""
_EXPONENTIALS = {"exp", "softmax", "log_softmax", "logsumexp", "logaddexp", "sigmoid", "silu"}
_SHORTCUTS = (
    ("multiplies matrices in TF32", "tf32", True),
    *(("approximates exp", "exp_error", error) for error in (1e-5, 1e-4, 1e-3)),
    *((f"rounds its steps to {half}", "intermediates", half) for half in ("float16", "bfloat16")),
)


def refuses_float64(fault: Fault, examiner: Examiner) -> bool:
    if fault.case.dtype != "float64" or fault.kind is not Kind.ERROR:
        return False
    narrow = examiner.fault_in(fault.case.as_dtype("float32"))
    return narrow is None or narrow.kind is not Kind.ERROR


def is_rounding_of_float32(fault: Fault, examiner: Examiner) -> bool:
    """Whether a float64 result is as good as one in float32, and is not just unstable."""
    if fault.case.dtype != "float64" or examiner.widest != "float64" or fault.read is None:
        return False
    try:
        other, expected = examiner.fault_as_float32(fault.trial)
    except UnspecifiedError:
        return False
    if other and (other.stage, other.read) == (fault.stage, fault.read):
        return False
    if fault.wrong is None:
        return True
    undecided = expected[fault.read.name].undecided.ravel()[fault.wrong.positions]
    return not undecided.all() and not _far_argument(fault, examiner)


def true_fault_in(case: Case, examiner: Examiner) -> Fault | None:
    fault = examiner.fault_in(case)
    return None if fault is None or is_rounding_of_float32(fault, examiner) else fault


def with_threads(fault: Fault, examiner: Examiner) -> Fault:
    """Notes the number of threads, if the case passes on the other and then fails again."""
    case, terms = fault.case, examiner.terms
    if terms.library != "torch" or terms.threads == 1 or not isinstance(fault.trial.outcome, Run):
        return fault
    other = replace(case, one_thread=not case.one_thread)
    runs = 1 if case.one_thread or fault.kind is Kind.HANG else _RUNS_OF_A_RACE
    depends = examiner.passes(other) and any(examiner.fault_in(case) for _ in range(runs))
    return replace(fault, threads=fault.trial.outcome.threads) if depends else fault


def of_the_case(fault: Fault, terms: Terms) -> Iterator[str]:
    """The explanations that need no further call."""
    if fault.inaccuracy:
        yield fault.inaccuracy.explanation
    yield from _of_the_read(fault)
    yield from _of_calls(fault, terms)
    yield from _of_shapes(fault, terms)


def explanations(fault: Fault, examiner: Examiner) -> Iterator[str]:
    """Sentences, each with the option that would make it a term of the function."""
    yield from of_the_case(fault, examiner.terms)
    yield from _of_layouts(fault, examiner)
    if fault.kind is Kind.HANG:
        yield ONLY_SLOW
        if examiner.worker.suspects_fork():
            yield "It ran in a fork, which lacks the other threads of this process."
        return
    if fault.inaccuracy and fault.inaccuracy.pattern not in _OF_ROUNDING:
        return
    if name := _far_argument(fault, examiner):
        yield f"Here {name} lies far from zero, and it passes once that is moved to around zero."
        yield from _of_far_values(fault)
    if option := _option_for_rounding(fault, examiner):
        yield option
    elif name:
        return
    elif fault.case.dtype == "float64" and _is_right_in_float32(fault.case, examiner):
        yield 'This case passes in float32. If float64 is not needed, say dtypes=["float32"].'
    elif option := _shortcut_that_explains(fault, examiner):
        yield option


def _is_right_in_float32(case: Case, examiner: Examiner) -> bool:
    """It may also pass there because the narrower dtype leaves the wrong element undecided."""
    verdict = examiner.examine(case.as_dtype("float32"))
    return isinstance(verdict, Passed) and not any(verdict.undecided.values())


def _option_for_rounding(fault: Fault, examiner: Examiner) -> str:
    """For a function that may be right on paper, and only rounds otherwise than its formula."""
    if fault.wrong is None or fault.read is None:
        return ""
    case = fault.case
    if fault.inaccuracy:
        for half in [case.dtype] if case.dtype in HALVES else HALVES:
            if examiner.passes(case, intermediates=half):
                return (
                    f"It is as accurate as the formula would be with every step in {half}. "
                    f'If that is meant, say intermediates="{half}".'
                )
    name = fault.trial.plan.given_names().get(fault.read.name, "")
    cancels = (*examiner.terms.cancels, name)
    largest = max(np.abs(x.shown).max(initial=0) for x in case.arguments)
    if name.endswith(".grad"):
        largest = max(largest, 1) * np.abs(case.upstream.values).max(initial=0)
    is_small = abs(fault.wrong.worst[0].mid) < largest / 4
    if not (name and is_small and examiner.passes(case, cancels=cancels)):
        return ""
    # In a half type the option allows much, but a rearrangement would pass with it in any dtype.
    narrows = examiner.terms.intermediates is not None
    if case.dtype in HALVES or narrows:
        wide = examiner.examine_with(case.as_dtype("float32"), cancels=cancels, intermediates=None)
        if isinstance(wide, Fault) and wide.wrong:
            return "" if narrows else "It is wrong in float32 too, so rounding is not the cause."
    return (
        "This element is small, and its error is tiny beside the arguments. So the function may be "
        "a valid rearrangement, whose terms cancel where those of the formula do not. "
        f"If that is accurate enough, say cancels={json.dumps(cancels)}."
    )


def _of_far_values(fault: Fault) -> Iterator[str]:
    if not _EXPONENTIALS & {step["op"] for step in fault.trial.plan.formula.steps}:
        yield "So it loses digits to cancellation, as a one-pass variance does."
        yield "For mean(x * x) - mean(x) ** 2, subtract the mean first, or use Welford's method."
    elif fault.wrong and not np.isfinite(fault.wrong.observed).all():
        yield "An exponential may leave the dtype's range: subtract the largest value first."


def _shortcut_that_explains(fault: Fault, examiner: Examiner) -> str:
    """Kernels take products and exponentials roughly. An option is offered only if it helps."""
    if fault.wrong is None or fault.inaccuracy or fault.case.dtype == "float64":
        return ""
    ops = {step["op"] for step in fault.trial.plan.formula.steps}
    if fault.wrong.relative_error > 0.02 or not ops & {"matmul", *_EXPONENTIALS}:
        return ""
    for shortcut, option, value in _SHORTCUTS:
        if examiner.passes(fault.case, **{option: value}):
            setting = f"{option}={value!r}".replace("'", '"')
            return (
                "A bug, such as a wrong term, can give an error this small. "
                f"So can a shortcut: only if the function {shortcut} on purpose, say {setting}."
            )
    return ""


def _of_the_read(fault: Fault) -> Iterator[str]:
    seeds = [each.name for each in fault.trial.plan.seeds]
    if fault.case.overwritten is not None:
        yield (
            "A result shares its memory with an argument, another result or something that the "
            "function keeps, and the formula's does not. If that is meant, say aliases=True."
        )
    elif fault.read and fault.read.role is Role.UNCHANGED:
        option = f'arguments={{"{fault.read.name}": Floats(written=True)}}'
        option = "consumes_upstream=True" if fault.read.name in seeds else option
        yield f"If that is meant, say {option}."
    if fault.kind is Kind.ERROR and "does not require grad" in fault.text:
        yield "If it has no backward, say gradients=False. If a result has none, detach it in like."


def _of_layouts(fault: Fault, examiner: Examiner) -> Iterator[str]:
    case = fault.case
    dense = {
        parameter.name: (x.layout, case.with_argument(place, values=x.shown, layout=Layout()))
        for place, (parameter, x) in enumerate(
            zip(examiner.terms.parameters, case.arguments, strict=True)
        )
    }
    upstream = replace(case.upstream, layout=Layout())
    dense["the upstream gradient"] = case.upstream.layout, replace(case, upstream=upstream)
    for name, (layout, other) in dense.items():
        if layout.name != CONTIGUOUS and examiner.passes(other):
            yield (
                f"Here {name} is {layout.name}, and it passes if that is contiguous. "
                'If the function needs contiguous tensors, say layouts=["contiguous"].'
            )


def _of_calls(fault: Fault, terms: Terms) -> Iterator[str]:
    if fault.is_lasting:
        yield "After this error every call fails, as after an illegal access on a GPU."
    if fault.threads == 1:
        yield "It shows on one thread, and passes on several."
    if fault.threads > 1:
        yield f"It shows on {fault.threads} threads, and passes on one."
    for parameter, each in zip(terms.parameters, fault.case.arguments, strict=True):
        if each.changed:
            yield (
                f"It shows only if {parameter.name} has changed in place since an earlier call, "
                "as after an optimizer's step. So it keeps something that is stale."
            )
    if fault.case.has_nan:
        yield "It treats NaN otherwise than the formula does. If it never gets one, say nan=False."
    mode = fault.case.mode
    if mode in (Mode.TWICE, Mode.TWO_CALLS):
        yield f"It shows only after {mode.value}."
    if mode is Mode.SECOND_ORDER:
        yield "This is a second derivative."


def _of_shapes(fault: Fault, terms: Terms) -> Iterator[str]:
    if len(fault.case.leading_shapes(terms)) > 1:
        yield "The leading axes broadcast. If they must be equal, say broadcast=False."
    if any(each.values.size == 0 for each in fault.case.arguments):
        yield "The batch is empty. If it never is, say empty=False."


def _far_argument(fault: Fault, examiner: Examiner) -> str:
    if fault.wrong is None:
        return ""
    for place, parameter in enumerate(examiner.terms.parameters):
        if parameter.floats and any(map(examiner.passes, _centred(fault.case, place))):
            return parameter.name
    return ""


def _centred(case: Case, place: int) -> Iterator[Case]:
    values = case.arguments[place].shown
    for axis in [*reversed(range(values.ndim)), None] if values.size > 1 else []:
        if axis is not None and values.shape[axis] == 1:
            continue
        centre = values.mean(axis, keepdims=True)
        spread = np.abs(values - centre).max(axis, keepdims=True)
        is_far = (np.abs(centre) > _FAR * spread) & (np.abs(centre) > 1)
        if is_far.any():
            moved = rounded(np.where(is_far, values - centre, values), case.dtype)
            yield case.with_argument(place, values=moved)
