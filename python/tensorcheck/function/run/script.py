"""A case as lines in the library's own idiom. The same lines are run, and shown to reproduce it."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from tensorcheck.function.case import Mode, NoGrad, Operand
from tensorcheck.function.dtypes import Array
from tensorcheck.function.generate.values import earlier
from tensorcheck.function.layouts import FILLER, library_alias
from tensorcheck.function.options import Terms
from tensorcheck.function.plan import Call, Plan, Tensor, gradient_name, written_name
from tensorcheck.function.run.stage import Read, Role, Stage

# In the lines, these stand for what is at hand when they run, and spelled out when they are shown.
FUNCTION, CONSTANTS, DATA = "_function", "_constants", "_data"

IMPORTS = {
    "torch": "import numpy as np, torch",
    "numpy": "import numpy as np",
    "jax": "import jax, jax.numpy as jnp, numpy as np",
}
_MOST_LABELS = 16


class Script:
    def __init__(self, plan: Plan, terms: Terms) -> None:
        self._plan, self._terms = plan, terms
        self.data: list[Array] = []
        self.calls = 0
        """Of the function."""
        definitions, self.stages = self._arguments()
        if plan.case.no_grad:
            self.stages.append(self._without_gradients(plan.case.no_grad))
        self.stages.append(self._forward())
        self.stages[0].lines[:0] = definitions
        overwrites = plan.case.overwritten is not None and bool(plan.formula.results)
        if overwrites:
            self.stages += self._overwritten(plan.case.overwritten or 0)
        if plan.backwards and terms.library == "jax":
            self.stages.append(self._of_jax())
        elif plan.backwards:
            self.stages += self._of_torch(overwrites)

    def _made(self, tensor: Tensor) -> str:
        library, operand = self._terms.library, tensor.operand
        base, view = operand.layout.arranged(operand.values, library)
        self.data.append(np.array(base, order="C"))
        alias = library_alias(library)
        maker = "torch.tensor" if library == "torch" else f"{alias}.array"
        dtype = (
            "bool" if tensor.dtype == "bool" and library != "torch" else f"{alias}.{tensor.dtype}"
        )
        device = "" if self._terms.device == "cpu" else f", device={self._terms.device!r}"
        return view.format(f"{maker}({DATA}[{len(self.data) - 1}], dtype={dtype}{device})")

    def _define(self, tensor: Tensor) -> str:
        is_leaf = tensor.operand.gradient and self._terms.library == "torch"
        return f"{tensor.name} = {self._made(tensor)}" + ".requires_grad_()" * is_leaf

    def _arguments(self) -> tuple[list[str], list[Stage]]:
        """One that is changed gets its values in place after a call, as from an optimizer."""
        plan, is_torch = self._plan, self._terms.library == "torch"
        kinds = {each.name: each.floats for each in self._terms.parameters}
        lines, writes = [], []
        for each in plan.arguments:
            operand = each.operand
            if operand.changed and operand.layout.name != "stretched" and each.name in kinds:
                values = self._made(replace(each, operand=Operand(operand.values)))
                name = each.name
                writes.append(
                    f"{name}.detach().copy_({values})" if is_torch else f"{name}[...] = {values}"
                )
                operand = replace(operand, values=earlier(operand.values, kinds[name], each.dtype))
            lines.append(self._define(replace(each, operand=operand)))
        return lines, [self._earlier_call(), Stage(writes)] if writes else []

    def _earlier_call(self) -> Stage:
        plan = self._plan
        line, reads = self._spare_call("earlier")
        lines = [line]
        if plan.backwards:
            outs = [reads[place].expression for place in plan.seeded]
            ones = ", ".join(f"{out}.new_ones({out}.shape)" for out in outs)
            lines.append(f"torch.autograd.backward([{', '.join(outs)}], [{ones}])")
            lines.append(" = ".join([*(f"{each.name}.grad" for each in plan.leaves), "None"]))
        return Stage(lines, refusal="refuses values at which the formula was not evaluated")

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

    def _copy(self, name: str) -> str:
        return f"{name}.{'clone' if self._terms.library == 'torch' else 'copy'}()"

    def _called(self, call: Call) -> str:
        self.calls += 1
        names = [call.copies.get(each.name, each.name) for each in call.arguments]
        return f"{FUNCTION}({', '.join(names)}, **{CONSTANTS})"

    def _assigned(self, names: Collection[str], call: Call) -> str:
        targets = _listed(names) if self._plan.formula.is_tuple else "".join(names)
        return f"{targets} = " * bool(targets) + self._called(call)

    def _spare_call(self, name: str) -> tuple[str, list[Read]]:
        """The first call once more, on copies of what it writes to."""
        call = self._plan.calls[0]
        copies = {each.name: self._copy(each.name) for each in call.arguments if each.written}
        reads = [
            Read(self._plan.fresh(name), Role.RESULT, own, result.dtype)
            for own, result in call.results.items()
        ]
        return self._assigned([x.expression for x in reads], replace(call, copies=copies)), reads

    def _results(self) -> list[Read]:
        def label(place: int) -> str:
            if not self._plan.formula.is_tuple:
                return "the result"
            # Their number may grow with an extent, and the last ones are in too few cases to count.
            return f"result {place}" if place < _MOST_LABELS else "a later result"

        return [
            Read(name, Role.RESULT, name, result.dtype, label=label(place))
            for call in self._plan.calls
            for place, (name, result) in enumerate(call.results.items())
        ]

    def _without_gradients(self, context: NoGrad) -> Stage:
        line, reads = self._spare_call("inferred")
        return Stage(
            [f"with torch.{context.value}(): {line}"],
            reads + self._unchanged(self._plan.arguments),
            when=f"under torch.{context.value}()",
            follows_formula=True,
            refusal="refuses inference mode" if context is NoGrad.INFERENCE else "",
        )

    def _forward(self) -> Stage:
        plan = self._plan
        stage = Stage([], self._results(), follows_formula=plan.case.has_nan)
        for number, call in enumerate(plan.calls):
            stage.lines += [f"{copy} = {self._copy(name)}" for name, copy in call.copies.items()]
            stage.lines.append(self._assigned(call.results, call))
            for first, each in zip(plan.arguments, call.arguments, strict=False):
                if each.written and first.name in plan.formula.written:
                    passed = call.copies.get(each.name, each.name)
                    name, label = (
                        written_name(first.name, number),
                        f"what it writes to {first.name}",
                    )
                    stage.reads.append(Read(passed, Role.RESULT, name, each.dtype, label=label))
        stage.reads += self._unchanged(plan.arguments)
        return stage

    def _overwritten(self, number: int) -> list[Stage]:
        """A result that shares its memory shows in an argument, another result or the next call."""
        others, arguments = self._results(), self._plan.arguments
        out = others.pop(number % len(others)).expression
        is_torch = self._terms.library == "torch"
        write = f"{out}.detach().fill_({FILLER:g})" if is_torch else f"{out}[...] = {FILLER:g}"
        when = f"once the caller has written to {out}"
        reads = self._unchanged(arguments) + others
        stages = [Stage([write], reads, when, follows_formula=True, may_raise=True)]
        if not any(each.written for each in arguments):
            line, reads = self._spare_call("again")
            stages.append(Stage([line], reads, when, follows_formula=True))
        return stages

    def _of_torch(self, after_a_write: bool) -> list[Stage]:
        """A stage for each backward call."""
        plan = self._plan
        refusal = "refuses a second backward call on one graph" * (plan.mode is Mode.TWICE)
        stages = [
            Stage(self._backward(number), when="in its backward", is_backward=True, refusal=refusal)
            for number in range(len(plan.backwards))
        ]
        stages[0].lines[:0] = map(self._define, plan.seeds)
        stage = stages[-1]
        stage.reads = [self._gradient(f"{each.name}.grad", each) for each in plan.leaves]
        stage.reads += self._unchanged(plan.arguments)
        if not self._terms.consumes_upstream:
            stage.reads += self._unchanged(plan.seeds)
        if after_a_write:
            stage.when += ", once the caller has written to a result"
            stage.follows_formula = stage.may_raise = True
        elif not any(each.written for each in plan.arguments):
            stage.reads += self._results()
        return stages

    def _backward(self, number: int) -> list[str]:
        plan, seeds = self._plan, self._plan.backwards[number]
        outs, upstream = ", ".join(seeds), ", ".join(seeds.values())
        if plan.mode is Mode.SECOND_ORDER:
            first, asked = plan.fresh("gradient"), f"[{outs}], {plan.inner.name}, [{upstream}]"
            return [
                f"{first}, = torch.autograd.grad({asked}, create_graph=True)",
                f"if {first}.requires_grad: {first}.backward({plan.seeds[-1].name})",
            ]
        keep = ", retain_graph=True" if plan.mode is Mode.TWICE and number == 0 else ""
        call = f"torch.autograd.backward([{outs}], [{upstream}]{keep})"
        call = f"{outs}.backward({upstream}{keep})" if len(seeds) == 1 else call
        if number == 0:
            return [call]
        leaf, memory = plan.fresh("leaf"), "untyped_storage().data_ptr()"
        given = ", ".join(f"{name}.{memory}" for name in plan.backwards[0].values())
        return [
            f"for {leaf} in [{', '.join(each.name for each in plan.leaves)}]:"
            "  # Autograd may keep a view of the upstream gradient, and would add to it.",
            f"    if {leaf}.grad is not None and {leaf}.grad.{memory} in [{given}]:",
            f"        {leaf}.grad = {leaf}.grad.clone()",
            call,
        ]

    def _gradient(self, expression: str, leaf: Tensor) -> Read:
        name = gradient_name(leaf.name)
        label = (
            f"the second derivative in {leaf.name}"
            if self._plan.mode is Mode.SECOND_ORDER
            else name
        )
        is_argument = any(each.name == leaf.name for each in self._terms.parameters)
        return Read(expression, Role.GRADIENT, name, leaf.dtype, label=label * is_argument)

    def _of_jax(self) -> Stage:
        plan = self._plan
        stage = Stage(list(map(self._define, plan.seeds)), when="in its backward", is_backward=True)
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
        stage.reads += [self._gradient(name, each) for name, each in gradients.items()]
        return stage


def _listed(names: Collection[str]) -> str:
    return ", ".join(names) + "," * (len(names) == 1)
