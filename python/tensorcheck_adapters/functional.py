"""Autograd for libraries that return gradients, and leave it to the user to accumulate them."""

from typing import Any

from tensorcheck_adapters import ops
from tensorcheck_adapters.library import Library
from tensorcheck_adapters.protocol import Json
from tensorcheck_adapters.script import Script, outs_of

_CONSTANT_RESULTS = (
    *(*ops.EQUALITIES, *ops.ORDERINGS, *ops.LOGICAL, "logical_xor", "grad"),
    *("argmax", "argmin", "argsort", "searchsorted", "count_nonzero"),
)


def accumulate(gradients: dict[str, Any], names: list[str], shares: list[Any]) -> None:
    for name, share in zip(names, shares, strict=True):
        if share is not None:
            gradients[name] = gradients[name] + share if name in gradients else share


def gradient_lines(xp: str) -> dict[str, str]:
    return {
        "grad": f'gradients["{{a}}"] if "{{a}}" in gradients else {xp}.zeros_like({{a}})',
        "zero_grad": 'gradients.pop("{a}", None)',
    }


class Functional(Library):
    """For `backward`, it differentiates a function that repeats the steps from the leaves on.

    Its helpers include `accumulate`, and `pull_back(function, leaves, upstream)`.
    """

    def opening(self, script: Script) -> str:
        return "gradients = {}" if script.leaves else ""

    def statement(self, script: Script, step: Json) -> str:
        if step["op"] != "backward":
            return super().statement(script, step)
        calls = script.joint_backward(step)
        if not calls:
            return ""
        outputs = [each["args"][0] for each in calls]
        definition, parameters = self.define(script, outputs, self.recomputed(script))
        leaves = [script.variables[name] for name in script.leaves]
        leaves = [leaf for leaf in leaves if leaf in parameters]
        function = self.callee(step)
        if leaves != parameters:
            function = f"lambda {', '.join(leaves)}: {function}({', '.join(parameters)})"
        listed = script.outputs_and_upstream(calls)[1]
        upstream = listed if len(calls) > 1 else listed.strip("[]")
        shares = f"pull_back({function}, [{', '.join(leaves)}], {upstream})"
        return f"{definition}\naccumulate(gradients, {leaves}, {shares})"

    def callee(self, step: Json) -> str:
        """How the function that is defined for this step is called."""
        return "forward"

    def recomputed(self, script: Script) -> set[str]:
        """The results that `forward` computes again: those with a gradient to a leaf."""
        # After a write to its leaf, a detached tensor could not be made again.
        constant = (*_CONSTANT_RESULTS, "detach") if script.written else _CONSTANT_RESULTS
        reached = set(script.leaves)
        for name, position in script.producers.items():
            step = script.steps[position]
            if step["op"] not in constant and not reached.isdisjoint(step["args"]):
                reached.add(name)
        return reached.difference(script.leaves)

    def define(self, script: Script, outputs: list[str], inner: set[str]) -> tuple[str, list[str]]:
        """A function `forward` that gives the outputs, and its parameters.

        Of the tensors that it needs, it computes those in `inner`, and takes the rest as arguments.
        """
        needed = set(outputs)
        body = [f"return {', '.join(script.variables[name] for name in outputs)}"]
        for step in reversed(script.steps):
            if not needed.isdisjoint(inner.intersection(outs_of(step))):
                needed.update(script.operands(step))
                body.append(script.targets(step) + self.expression(script, step))
        passed = needed - inner
        parameters = [variable for name, variable in script.variables.items() if name in passed]
        lines = [f"def forward({', '.join(parameters)}):", *reversed(body)]
        return "\n    ".join(lines), parameters
