"""A case as a program for the reference, in which the formula defines a user's op."""

from dataclasses import dataclass, field

import numpy as np

from tensorcheck.function.case import Mode
from tensorcheck.function.dtypes import FLOATS, HALVES, Array, coarser
from tensorcheck.function.plan import Plan, gradient_name, written_name
from tensorcheck.function.trace.graph import Formula
from tensorcheck_adapters.protocol import Json


@dataclass(frozen=True)
class Input:
    dtype: str
    values: Array
    error: float
    requires_grad: bool = False


@dataclass
class Program:
    inputs: dict[str, Input] = field(default_factory=dict)
    functions: dict[str, Json] = field(default_factory=dict)
    steps: list[Json] = field(default_factory=list)
    results: list[str] = field(default_factory=list)
    gradients: list[str] = field(default_factory=list)

    def scale(self) -> float:
        """The size of its smallest operand that is not all zeros, and at most 1."""
        sizes = (float(np.abs(each.values).max(initial=0)) for each in self.inputs.values())
        return min([1, *filter(None, sizes)])


def operand_error(dtype: str) -> float:
    """A stable algorithm gives the formula's result for operands that are off by this much."""
    return FLOATS[dtype].roundoff * (2 if dtype in HALVES else 4) if dtype in FLOATS else 0


def program_of(plan: Plan, narrowest: str) -> Program:
    """No float in it is wider than `narrowest`. Raises ValueError if it cannot be written."""
    program, formula = Program(), plan.formula
    order = 2 if plan.mode is Mode.SECOND_ORDER else int(bool(plan.backwards))
    if order in formula.unfollowed:
        raise ValueError(
            f"like calls {formula.unfollowed[order]}: that is outside the ops of tensorcheck's "
            "reference. Write that part of the formula without a custom rule"
        )
    for tensor in [*plan.arguments, *plan.seeds]:
        dtype, operand = _narrowed(tensor.dtype, narrowest), tensor.operand
        program.inputs[tensor.name] = Input(
            dtype, operand.shown, operand_error(dtype), operand.gradient
        )
    add_formula(program, formula, _floats(plan, 0), narrowest)
    _add_calls(program, plan)
    if plan.mode is Mode.SECOND_ORDER:
        _add_second_order(program, plan)
    else:
        for seeds in plan.backwards:
            program.steps += [{"op": "backward", "args": list(pair)} for pair in seeds.items()]
    for leaf in plan.leaves:
        program.gradients.append(gradient_name(leaf.name))
        program.steps.append({"out": program.gradients[-1], "op": "grad", "args": [leaf.name]})
    return program


def add_formula(program: Program, formula: Formula, arguments: list[str], narrowest: str) -> None:
    """As the function "formula", of the float arguments and then the constants."""
    for name, constant in formula.constants.items():
        dtype = _narrowed(constant.dtype, narrowest)
        # A small whole number may be an exponent, and is the same in every kernel.
        is_whole = np.all(
            (constant.values == np.rint(constant.values)) & (abs(constant.values) <= 256)
        )
        error = constant.error + (0 if is_whole else operand_error(dtype))
        if constant.roundoffs:
            error += constant.roundoffs * FLOATS["float32" if dtype in HALVES else dtype].roundoff
        program.inputs[name] = Input(dtype, constant.values, error)
    program.functions["formula"] = {
        "kernel": True,
        "params": [*arguments, *formula.constants],
        "returns": [each.name for each in [*formula.results, *formula.written.values()]],
        "steps": [
            x | {"dtype": _narrowed(x["dtype"], narrowest)} if "dtype" in x else x
            for x in formula.steps
        ],
    }


def _narrowed(dtype: str, narrowest: str) -> str:
    return coarser(dtype, narrowest) if dtype in FLOATS else dtype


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
    program.inputs["#one"] = Input(dtype, np.ones(()), 0)
    inner = {"function": "weighed", "wrt": params.index(plan.inner.name)}
    program.steps += [
        {"out": "#first", "op": "vjp", "args": [*params, "#one"], **inner},
        {"op": "backward", "args": ["#first", plan.seeds[-1].name]},
    ]
