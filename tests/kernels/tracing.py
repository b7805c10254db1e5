"""Compares one call of a formula with the reference's evaluation of its trace, in this process.

That takes milliseconds, where `check_function` would start processes and search.
"""

import atexit
import importlib
import itertools
import math
import os
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from tensorcheck.function.dtypes import rounded
from tensorcheck.function.judge.client import Judge, Observation
from tensorcheck.function.judge.program import Accuracy, Input, Program, add_formula
from tensorcheck.function.trace.graph import Graph

DEVICE = os.environ.get("TENSORCHECK_TEST_DEVICE", "cpu")
"""Of PyTorch's tensors."""


class Drawn(NamedTuple):
    """Stands for an argument of floats: normal ones, or else from a range."""

    shape: tuple
    within: tuple = ()
    then: Callable = lambda x: x
    """Makes the operand of them."""

    def values(self, rng, dtype, tied):
        if tied:  # Kinks and poles are at such numbers.
            values = rng.integers(-2, 3, self.shape) / 2
            return rounded(
                np.clip(values, *(np.round(self.within) if self.within else (-1, 1))), dtype
            )
        values = (
            rng.uniform(*self.within, self.shape) if self.within else rng.normal(size=self.shape)
        )
        return rounded(values, dtype)


def floats(*shape, within=()):
    return Drawn(shape, within)


class Seen(NamedTuple):
    """What the library gives, and what the judge says of it, by the names of tensors."""

    observed: dict
    expected: dict
    wrong: list

    def undecided(self):
        """Where the library gives a finite number."""
        return [
            name
            for name, got in self.observed.items()
            if np.any(self.expected[name].undecided & np.isfinite(got))
        ]

    def is_like(self, other):
        pairs = zip(self.observed.values(), other.observed.values(), strict=False)
        return all(np.array_equal(a, b, equal_nan=True) for a, b in pairs)


def drawn(specifications, dtype="float32", tied=False):
    rng = np.random.default_rng(1)
    return [(dtype, each.values(rng, dtype, tied)) for each in specifications]


def upstream(number, shape, dtype):
    return rounded(np.random.default_rng([2, number]).normal(size=shape), dtype)


def trace(library, like, arguments, device=DEVICE):
    tracer = importlib.import_module(f"tensorcheck.function.trace.of_{library}")
    return tracer.trace(like, _named(arguments), Graph(False, math.inf), device)


def _named(arguments):
    return [(f"x{k}", dtype, values) for k, (dtype, values) in enumerate(arguments)]


@np.errstate(all="ignore")
def compare(library, like, run, arguments):
    """`arguments` has a dtype and values for each, and `run` gives the library's side.

    That is its results, and the gradients of the arguments from `upstream`, or else None.
    """
    formula = trace(library, like, arguments)
    results, gradients = run(like, arguments)

    named = _named(arguments)
    inputs = {name: Input("argument", dtype, x, True) for name, dtype, x in named}
    program = Program(Accuracy(arguments[0][0], gave_nan=bool(formula.gave_nan)), inputs)
    program.results = [f"result {k}" for k in range(len(formula.results))]
    add_formula(program, formula, [*inputs])
    outs = [*program.results, *(f"{name} afterwards" for name in formula.written)]
    operands = program.functions["formula"]["params"]
    program.steps.append({"out": outs, "op": "call", "args": operands, "function": "formula"})
    for k, result in enumerate(formula.results):
        if result.gradients and gradients is not None:
            values = upstream(k, result.shape, result.dtype)
            inputs[f"upstream {k}"] = Input("upstream", result.dtype, values)
            program.steps.append({"op": "backward", "args": [outs[k], f"upstream {k}"]})
    for name, _, _ in named if gradients is not None else []:
        program.gradients.append(f"gradient of {name}")
        program.steps.append({"out": program.gradients[-1], "op": "grad", "args": [name]})

    expected = _judge().take_case(program)
    names = program.results + program.gradients
    observed = dict(zip(names, results + (gradients or []), strict=True))
    wrong = [
        f"{name}: {difference}"
        for name, values in observed.items()
        if (difference := _difference(name, values, expected[name].shape))
    ]
    return Seen(observed, expected, wrong)


def _difference(name, values, shape):
    if values.shape != shape:
        return f"the shape is {values.shape}, and not {shape}"
    found = _judge().first_wrong([Observation(name, values)])
    return found and found[1].worst


@cache
def _judge():
    judge = Judge()
    atexit.register(judge.close)
    return judge


def combinations(samples, optional):
    """Of one sample for each name. Those that are optional may also be left out."""
    absent = object()
    choices = [[absent] * (name in optional) + values for name, values in samples.items()]
    for chosen in itertools.product(*choices):
        yield {name: x for name, x in zip(samples, chosen, strict=True) if x is not absent}


def as_formula(call, given, convert=lambda x: x):
    """A function of the floats among the named arguments `given`, and what stands for those."""
    found = []

    def filled(x, fill):
        if isinstance(x, Drawn):
            return fill(x)
        return [filled(each, fill) for each in x] if isinstance(x, list) else convert(x)

    def like(*tensors):
        supply = iter(tensors)
        return call(
            {name: filled(x, lambda each: each.then(next(supply))) for name, x in given.items()}
        )

    for each in given.values():
        filled(each, found.append)
    return like, found
