"""The tensors and calls of a case, under the names that the library and the reference both use."""

from dataclasses import dataclass, replace

from tensorcheck.function.case import Case, Mode, Operand
from tensorcheck.function.dtypes import FLOATS
from tensorcheck.function.options import Terms
from tensorcheck.function.trace.graph import Formula, Result


@dataclass(frozen=True)
class Tensor:
    name: str
    dtype: str
    operand: Operand
    written: bool = False


@dataclass(frozen=True)
class Call:
    arguments: list[Tensor]
    results: dict[str, Result]
    copies: dict[str, str]
    """By the name of an argument that is written, that of the copy which is passed in its place."""


class Plan:
    def __init__(self, case: Case, formula: Formula, terms: Terms) -> None:
        self.formula = formula
        self.case = case
        self._taken = {"np", "torch", "jax", "jnp", *(each.name for each in terms.parameters)}
        needed = {
            p.name for p, x in zip(terms.parameters, case.arguments, strict=True) if x.gradient
        }
        self.seeded = [k for k, each in enumerate(formula.results) if each.gradients & needed]
        """The places of the results that get an upstream gradient."""
        self.mode = case.mode if self.seeded else Mode.VALUES
        self.arguments = [
            Tensor(p.name, p.dtype(case.dtype), self._in_mode(x), p.written)
            for p, x in zip(terms.parameters, case.arguments, strict=True)
        ]
        self.calls = [self._call(self.arguments)]
        if case.mode is Mode.TWO_CALLS:
            self._add_second_call()
        self.leaves = [each for each in self.arguments if each.operand.gradient]
        self.seeds: list[Tensor] = []
        repeats = {Mode.VALUES: 0, Mode.TWICE: 2}.get(self.mode, 1)
        self.backwards = [self._backward(call) for call in self.calls * repeats]
        """For each backward call, the names of results and of their upstream gradients."""
        if self.mode is Mode.SECOND_ORDER:
            reached = frozenset().union(*(each.gradients for each in formula.results))
            self.inner = next(each for each in self.leaves if each.name in reached)
            """Its gradient is differentiated, with the last of the seeds."""
            self._seed(self.inner.operand.values.shape, self.inner.dtype)

    def fresh(self, name: str) -> str:
        candidates = (name + (str(k) if k > 1 else "") for k in range(1, len(self._taken) + 2))
        self._taken.add(found := next(each for each in candidates if each not in self._taken))
        return found

    def given_names(self) -> dict[str, str]:
        """For the name of each result and gradient, what an option calls it."""
        names = {}
        for number, call in enumerate(self.calls):
            for place, name in enumerate(call.results):
                names[name] = f"out[{place}]" if self.formula.is_tuple else "out"
            for first, each in zip(self.arguments, call.arguments, strict=False):
                if each.dtype in FLOATS:
                    names[gradient_name(each.name)] = f"{first.name}.grad"
                if first.name in self.formula.written:
                    names[written_name(first.name, number)] = first.name
        return names

    def _in_mode(self, operand: Operand) -> Operand:
        return replace(operand, gradient=False) if self.mode is Mode.VALUES else operand

    def _call(self, arguments: list[Tensor]) -> Call:
        results = {self.fresh("out"): each for each in self.formula.results}
        # A leaf cannot be written to, and two calls must each find the argument as it was.
        shared = self.case.mode is Mode.TWO_CALLS
        copied = [x.name for x in arguments if x.written and (x.operand.gradient or shared)]
        return Call(arguments, results, {name: self.fresh(f"{name}_copy") for name in copied})

    def _add_second_call(self) -> None:
        place, operand = self.case.second_batch()
        first = self.arguments[place]
        other = replace(first, name=self.fresh(first.name), operand=operand)
        self.calls.append(self._call([other if x is first else x for x in self.arguments]))
        self.arguments = [*self.arguments, other]

    def _seed(self, shape: tuple[int, ...], dtype: str) -> str:
        operand = self.case.seed(len(self.seeds), shape, dtype)
        self.seeds.append(Tensor(self.fresh("upstream"), dtype, operand))
        return self.seeds[-1].name

    def _backward(self, call: Call) -> dict[str, str]:
        results = [list(call.results.items())[place] for place in self.seeded]
        return {name: self._seed(result.shape, result.dtype) for name, result in results}


def gradient_name(tensor: str) -> str:
    return f"the gradient of {tensor}"


def written_name(tensor: str, call: int) -> str:
    return f"{tensor} after call {call}"
