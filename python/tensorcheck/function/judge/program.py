"""A case as a program for the reference, in which the formula defines a user's op."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from tensorcheck.function.case import Mode
from tensorcheck.function.dtypes import FLOATS, Array
from tensorcheck.function.plan import Plan, gradient_name, written_name
from tensorcheck.function.trace.graph import Formula
from tensorcheck_adapters.protocol import Json


class Accuracy(NamedTuple):
    """What the judge must know beside the program. See `FunctionCase` in function_case.hpp."""

    dtype: str
    widest: str = "float64"
    exp_error: float = 0
    gave_nan: bool = False
    may_drop_nan: bool = False


@dataclass(frozen=True)
class Input:
    role: Literal["argument", "upstream", "constant"]
    dtype: str
    values: Array
    requires_grad: bool = False
    error: float = 0
    roundoffs: int = 0
    """This and `error` are those of a `Constant`."""


@dataclass
class Program:
    accuracy: Accuracy
    inputs: dict[str, Input] = field(default_factory=dict)
    functions: dict[str, Json] = field(default_factory=dict)
    steps: list[Json] = field(default_factory=list)
    results: list[str] = field(default_factory=list)
    gradients: list[str] = field(default_factory=list)
    widened: dict[str, str] = field(default_factory=dict)
    """As in `Formula`."""
    cancelling: list[str] = field(default_factory=list)
    """Those of the two that the option `cancels` names."""


def program_of(plan: Plan, accuracy: Accuracy, cancels: Collection[str] = ()) -> Program:
    """Raises ValueError if the reference cannot differentiate the formula as often as needed."""
    program, formula = Program(accuracy), plan.formula
    order = 2 if plan.mode is Mode.SECOND_ORDER else int(bool(plan.backwards))
    if order in formula.unfollowed:
        raise ValueError(
            f"like calls {formula.unfollowed[order]}: that is outside the ops of tensorcheck's "
            "reference. Write that part of the formula without a custom rule"
        )
    for x in plan.arguments:
        program.inputs[x.name] = Input("argument", x.dtype, x.operand.shown, x.operand.gradient)
    for x in plan.seeds:
        program.inputs[x.name] = Input("upstream", x.dtype, x.operand.shown)
    add_formula(program, formula, _floats(plan, 0))
    _add_calls(program, plan)
    if plan.mode is Mode.SECOND_ORDER:
        _add_second_order(program, plan)
    else:
        for seeds in plan.backwards:
            program.steps += [{"op": "backward", "args": list(pair)} for pair in seeds.items()]
    for leaf in plan.leaves:
        program.gradients.append(gradient_name(leaf.name))
        program.steps.append({"out": program.gradients[-1], "op": "grad", "args": [leaf.name]})
    program.cancelling = [name for name, given in plan.given_names().items() if given in cancels]
    return program


def add_formula(program: Program, formula: Formula, arguments: list[str]) -> None:
    """Adds the function "formula", which takes the float arguments and then the constants."""
    for name, x in formula.constants.items():
        program.inputs[name] = Input("constant", x.dtype, x.values, False, x.error, x.roundoffs)
    program.widened = formula.widened
    program.functions["formula"] = {
        "kernel": True,
        "params": [*arguments, *formula.constants],
        "returns": [each.name for each in [*formula.results, *formula.written.values()]],
        "steps": formula.steps,
    }


def _floats(plan: Plan, call: int) -> list[str]:
    return [each.name for each in plan.calls[call].arguments if each.dtype in FLOATS]


def _operands(plan: Plan, call: int) -> list[str]:
    return [*_floats(plan, call), *plan.formula.constants]


def _call(plan: Plan, number: int) -> Json:
    outs = [*plan.calls[number].results, *(written_name(x, number) for x in plan.formula.written)]
    return {"out": outs, "op": "call", "args": _operands(plan, number), "function": "formula"}


def _add_calls(program: Program, plan: Plan) -> None:
    for number in range(len(plan.calls)):
        program.steps.append(_call(plan, number))
        program.results += program.steps[-1]["out"]


def _add_second_order(program: Program, plan: Plan) -> None:
    """The first gradient is that of one number: the sum of each result times its upstream."""
    (seeds,) = plan.backwards
    dtype = program.inputs[plan.inner.name].dtype
    steps = [_call(plan, 0)]
    total: str | int = 0
    for name, seed in seeds.items():
        steps += [
            {"out": f"{name}*", "op": "multiply", "args": [name, seed]},
            {"out": f"{name}*sum", "op": "sum", "args": [f"{name}*"]},
            {"out": f"{name}*cast", "op": "astype", "args": [f"{name}*sum"], "dtype": dtype},
            {"out": f"{name}*total", "op": "add", "args": [f"{name}*cast", total]},
        ]
        total = f"{name}*total"
    params = [*_operands(plan, 0), *seeds.values()]
    program.functions["weighed"] = {"params": params, "returns": [total], "steps": steps}
    program.inputs["#one"] = Input("constant", dtype, np.ones(()))
    inner = {"function": "weighed", "wrt": params.index(plan.inner.name)}
    program.steps += [
        {"out": "#first", "op": "vjp", "args": [*params, "#one"], **inner},
        {"op": "backward", "args": ["#first", plan.seeds[-1].name]},
    ]
