"""A case as lines in the library's own idiom. The same lines are run, and shown to reproduce it."""

from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum

import numpy as np

from tensorcheck.function.case import Mode
from tensorcheck.function.dtypes import Array
from tensorcheck.function.layouts import library_alias
from tensorcheck.function.plan import Call, Plan, Tensor, gradient_name, written_name
from tensorcheck.function.terms import Terms

# In the lines, these stand for what is at hand when they run, and spelled out when they are shown.
FUNCTION, CONSTANTS, DATA = "_function", "_constants", "_data"

IMPORTS = {
    "torch": "import numpy as np, torch",
    "numpy": "import numpy as np",
    "jax": "import jax, jax.numpy as jnp, numpy as np",
}


class Role(Enum):
    RESULT = "result"
    GRADIENT = "gradient"
    UNCHANGED = "unchanged"
    AROUND = "around"


@dataclass(frozen=True, eq=False)
class Read:
    """A tensor that is compared: with the reference's of that name, or with what it has held."""

    expression: str
    role: Role
    name: str
    dtype: str
    held: Array | None = None
    """NaN where it may change."""


@dataclass
class Stage:
    lines: list[str] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)


class Script:
    def __init__(self, plan: Plan, terms: Terms) -> None:
        self._plan, self._terms = plan, terms
        self.data: list[Array] = []
        self.stages = [self._forward()]
        if plan.backwards:
            self.stages.append(self._of_jax() if terms.library == "jax" else self._of_torch())

    def _define(self, tensor: Tensor) -> str:
        library, operand = self._terms.library, tensor.operand
        base, view = operand.layout.arranged(operand.values, library)
        self.data.append(np.array(base, order="C"))
        alias = library_alias(library)
        maker = "torch.tensor" if library == "torch" else f"{alias}.array"
        dtype = (
            "bool" if tensor.dtype == "bool" and library != "torch" else f"{alias}.{tensor.dtype}"
        )
        device = "" if self._terms.device == "cpu" else f", device={self._terms.device!r}"
        made = view.format(f"{maker}({DATA}[{len(self.data) - 1}], dtype={dtype}{device})")
        leaf = ".requires_grad_()" if operand.gradient and library == "torch" else ""
        return f"{tensor.name} = {made}{leaf}"

    def _unchanged(self, tensors: list[Tensor]) -> list[Read]:
        reads = []
        for each in tensors if self._terms.library != "jax" else []:
            values, layout = each.operand.shown, each.operand.layout
            if not each.written or each.operand.gradient:
                reads.append(Read(each.name, Role.UNCHANGED, each.name, each.dtype, values))
            around = layout.arranged(np.full(values.shape, np.nan), self._terms.library)[0]
            if around.size > values.size and values.dtype.kind == "f":
                base = each.name + ("._base" if self._terms.library == "torch" else ".base")
                reads.append(Read(base, Role.AROUND, each.name, each.dtype, around))
        return reads

    def _called(self, call: Call) -> str:
        names = [call.copies.get(each.name, each.name) for each in call.arguments]
        return f"{FUNCTION}({', '.join(names)}, **{CONSTANTS})"

    def _results(self) -> list[Read]:
        return [
            Read(name, Role.RESULT, name, result.dtype)
            for call in self._plan.calls
            for name, result in call.results.items()
        ]

    def _forward(self) -> Stage:
        plan = self._plan
        stage = Stage(list(map(self._define, plan.arguments)), self._results())
        for number, call in enumerate(plan.calls):
            method = "clone" if self._terms.library == "torch" else "copy"
            stage.lines += [f"{copy} = {name}.{method}()" for name, copy in call.copies.items()]
            targets = _listed(call.results) if plan.formula.is_tuple else "".join(call.results)
            stage.lines.append(f"{targets} = " * bool(targets) + self._called(call))
            for first, each in zip(plan.arguments, call.arguments, strict=False):
                if each.written and first.name in plan.formula.written:
                    passed = call.copies.get(each.name, each.name)
                    name = written_name(first.name, number)
                    stage.reads.append(Read(passed, Role.RESULT, name, each.dtype))
        stage.reads += self._unchanged(plan.arguments)
        return stage

    def _of_torch(self) -> Stage:
        plan = self._plan
        stage = Stage(list(map(self._define, plan.seeds)))
        for number, seeds in enumerate(plan.backwards):
            outs, upstream = ", ".join(seeds), ", ".join(seeds.values())
            keep = ", retain_graph=True" if plan.mode is Mode.TWICE and number == 0 else ""
            if plan.mode is Mode.SECOND_ORDER:
                first, asked = plan.fresh("gradient"), f"[{outs}], {plan.inner.name}, [{upstream}]"
                stage.lines += [
                    f"{first}, = torch.autograd.grad({asked}, create_graph=True)",
                    f"if {first}.requires_grad: {first}.backward({plan.seeds[-1].name})",
                ]
            elif len(seeds) == 1:
                stage.lines.append(f"{outs}.backward({upstream}{keep})")
            else:
                stage.lines.append(f"torch.autograd.backward([{outs}], [{upstream}]{keep})")
        stage.reads = [_gradient(f"{each.name}.grad", each) for each in plan.leaves]
        stage.reads += self._unchanged(plan.arguments)
        if not self._terms.consumes_upstream:
            stage.reads += self._unchanged(plan.seeds)
        if not any(each.written for each in plan.arguments):
            stage.reads += self._results()
        return stage

    def _of_jax(self) -> Stage:
        plan = self._plan
        stage = Stage(list(map(self._define, plan.seeds)))
        (call,), (seeds,) = plan.calls, plan.backwards
        leaves = ", ".join(each.name for each in plan.leaves)
        body, upstream = self._called(call), ", ".join(seeds.values())
        again, back = plan.fresh("again"), plan.fresh("back")
        if plan.formula.is_tuple:
            body, upstream = f"[{body}[k] for k in {plan.seeded}]", f"[{upstream}]"
        if plan.mode is Mode.SECOND_ORDER:
            body = f"jax.vjp(lambda {plan.inner.name}: {body}, {plan.inner.name})[1]({upstream})[0]"
            upstream = plan.seeds[-1].name
        else:  # A custom rule computes the result anew.
            for k, name in enumerate(seeds):
                read = f"{again}[{k}]" if plan.formula.is_tuple else again
                stage.reads.append(Read(read, Role.RESULT, name, call.results[name].dtype))
        gradients = {plan.fresh(f"d{each.name}"): each for each in plan.leaves}
        stage.lines.append(f"{again}, {back} = jax.vjp(lambda {leaves}: {body}, {leaves})")
        stage.lines.append(f"{_listed(gradients)} = {back}({upstream})")
        stage.reads += [_gradient(name, each) for name, each in gradients.items()]
        return stage


def _gradient(expression: str, leaf: Tensor) -> Read:
    return Read(expression, Role.GRADIENT, gradient_name(leaf.name), leaf.dtype)


def _listed(names: Collection[str]) -> str:
    return ", ".join(names) + "," * (len(names) == 1)
