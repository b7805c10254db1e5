"""`check_function` itself: from its options to a verdict."""

import numbers
import secrets
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np

from tensorcheck.function import context
from tensorcheck.function import options as stated
from tensorcheck.function.case import Case
from tensorcheck.function.dtypes import HALVES
from tensorcheck.function.examiner import Examiner
from tensorcheck.function.failure import report
from tensorcheck.function.failure.minimize import smallest
from tensorcheck.function.judge.client import Judge
from tensorcheck.function.judge.verdict import Fault
from tensorcheck.function.layouts import LAYOUTS
from tensorcheck.function.options import Kind, Terms
from tensorcheck.function.run.subject import Subject
from tensorcheck.function.run.worker import Worker
from tensorcheck.function.search import Search
from tensorcheck.function.summary import Checked, Unchecked


def check_function(
    function: Callable[..., Any],
    like: Callable[..., Any],
    shapes: str,
    seed: int | None = None,
    *,
    library: str = "torch",
    dtypes: Any = ("float32", "float64"),
    layouts: Any = None,
    device: Any = "cpu",
    extents: Mapping[str, Any] | None = None,
    broadcast: bool = True,
    empty: bool = True,
    arguments: Mapping[Any, Kind] | None = None,
    constants: Mapping[str, Any] | None = None,
    gradients: bool = True,
    second_order: bool = False,
    consumes_upstream: bool = False,
    nan: bool = True,
    aliases: bool = False,
    threads: int | None = None,
    tf32: bool = False,
    exp_error: float = 0,
    intermediates: Any = None,
    cancels: str | Iterable[str] = (),
    timeout: float = 10,
    effort: float = 1,
) -> Checked:
    """Checks the values and gradients of `function` against those of the plain formula `like`.

    In `shapes`, as in "... d, d", commas part the arguments, a name is an extent that they share,
    a number is a fixed one, and `...` is any leading axes.

    It returns what was checked, or raises AssertionError with a shrunk case. Bad usage raises
    ValueError or TypeError, and a run that judged too little raises Unchecked.

    library            "torch", "numpy" or "jax": whose arrays the function takes
    dtypes             of the float arguments; also "float16" and "bfloat16"
    layouts            those that it takes, such as ["contiguous"]; by default all
    device             of PyTorch's tensors
    extents            those that a name may have, as {"d": range(8, 129, 8)}
    broadcast          False: the leading axes of all arguments are equal
    empty              False: it takes no empty batch
    arguments          by name or position: Floats(...), Integers(...) or Booleans()
    constants          keyword arguments for both the function and the formula
    gradients          False: it has no backward
    second_order       also differentiate its backward
    consumes_upstream  its backward may write to the upstream gradient
    nan                False: it never gets a NaN
    aliases            a result may share memory where that of the formula does not
    threads            PyTorch's; by default both one and several
    tf32               its matrix products round their operands to TF32
    exp_error          the relative error of its exponential, beyond the usual
    intermediates      "float16" or "bfloat16", if it rounds any to that
    cancels            results or gradients that come from terms which cancel, as ["out", "x.grad"]
    timeout            the seconds after which a call counts as a hang
    effort             scales the number of cases, and the size of the largest
    """
    __tracebackhide__ = True
    (library,) = stated.chosen("library", [library], LAYOUTS)
    constants = dict(constants or {})
    parameters = stated.parameters_of(like, shapes, arguments or {}, constants)
    stated.check_takes("the function", function, len(parameters), constants)
    terms = Terms(
        library=library,
        parameters=parameters,
        extents=stated.extents_of(parameters, extents or {}),
        dtypes=stated.float_dtypes("dtypes", dtypes, library),
        layouts=stated.chosen(
            "layouts", LAYOUTS[library] if layouts is None else layouts, LAYOUTS[library]
        ),
        broadcast=broadcast,
        empty=empty,
        gradients=gradients and library != "numpy",
        second_order=second_order,
        consumes_upstream=consumes_upstream,
        device=str(device),
        tf32=tf32,
        exp_error=exp_error,
        intermediates=intermediates and stated.chosen("intermediates", [intermediates], HALVES)[0],
        nan=nan,
        aliases=aliases,
        threads=threads,
        cancels=(cancels,) if isinstance(cancels, str) else tuple(cancels),
    )
    _check_numbers(terms, timeout, effort)
    subject = Subject(function, like, constants, library, terms.device, threads)
    with np.errstate(all="ignore"):
        verdict = _verdict(subject, terms, _seed(seed), timeout, effort)
    if isinstance(verdict, str):
        raise AssertionError(verdict)
    context.current.passed(str(verdict))
    return verdict


def _seed(given: int | None) -> int:
    seed = context.current.seed if given is None else given
    if seed is not None and (not isinstance(seed, numbers.Integral) or seed < 0):
        raise ValueError(f"seed must be a whole number from 0 on, and is {seed!r}")
    return secrets.randbits(31) if seed is None else int(seed)


def _check_numbers(terms: Terms, timeout: float, effort: float) -> None:
    for name, value, most in (("timeout", timeout, 1e6), ("effort", effort, 1000)):
        if not isinstance(value, numbers.Real) or not 0 < float(value) <= most:
            raise ValueError(f"{name} must be above 0 and at most {most:g}, and is {value!r}")
    if not 0 <= terms.exp_error < 0.1:
        raise ValueError(f"exp_error is relative and below 0.1, and not {terms.exp_error!r}")
    if terms.threads is not None and (not isinstance(terms.threads, int) or terms.threads < 1):
        raise ValueError(f"threads must be a whole number from 1 on, and is {terms.threads!r}")
    if terms.threads is not None and terms.library != "torch":
        raise ValueError(
            "threads is for PyTorch. Other functions run on the threads that they take"
        )
    if terms.device != "cpu" and terms.library != "torch":
        raise ValueError("device is for PyTorch. JAX computes on its default device")
    if terms.second_order and not terms.gradients:
        raise ValueError("second_order needs gradients, of PyTorch or JAX")


def _verdict(
    subject: Subject, terms: Terms, seed: int, timeout: float, effort: float
) -> Checked | str:
    __tracebackhide__ = True
    checked = Checked(report.function_name(subject.function), seed)
    if terms.cancels:
        checked.notes.append(
            f"You passed cancels={list(terms.cancels)}, so those tensors got a wider bound."
        )
    with ExitStack() as stack:
        worker = Worker(subject)
        stack.callback(worker.stop)
        judge = Judge()
        stack.callback(judge.close)
        examiner = Examiner(terms, worker, judge, timeout)
        search = Search(examiner, checked, effort, timeout)

        key = f"{checked.function} {terms.key}"
        origin = "This case was saved when it failed in an earlier run."
        if (fault := _saved_fault(search, key)) is None:
            origin = f"Found with seed={seed}."
            fault = search.first_fault()
        if fault is not None:
            fault, notes = smallest(fault, examiner)
            context.current.save(key, fault.case.to_json())
            return report.message(fault, subject, checked.notes + notes, origin)
    context.current.save(key, None)
    if gaps := search.gaps():
        head = f"{checked.function} showed no fault, but too little was judged (seed={seed})."
        raise Unchecked("\n".join([head, *(f"{gap}." for gap in gaps), *checked.notes]))
    if worker.stalls:
        checked.notes.append("One call stalled, and answered when it was made again.")
    if not worker.host.is_isolated:
        checked.notes.append(
            "It ran in this process, since it does not work in a fork, "
            "and cloudpickle is missing or cannot pickle it."
        )
    return checked


def _saved_fault(search: Search, key: str) -> Fault | None:
    case = None
    with suppress(TypeError, KeyError, ValueError):  # None is saved, or the cache is damaged.
        case = Case.from_json(context.current.saved(key))
    return search.saved_fault(case) if case else None
