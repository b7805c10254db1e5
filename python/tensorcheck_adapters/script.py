"""A case as Python source. The same statements are run and printed, so a reproducer is faithful."""

import builtins
import keyword
from collections.abc import Container, Iterator, Mapping
from functools import cached_property
from typing import Any

from tensorcheck_adapters.ops import FURTHER_VIEWS, TRANSFORMS, VIEWS, WRITES
from tensorcheck_adapters.protocol import Json

# Names that the statements or the reproducer use, so that no tensor may have them.
_RESERVED = {*keyword.kwlist, *dir(builtins), "inf", "nan", "math"} | {
    *("forward", "gradients", "tape", "error", "dtype", "shape", "values"),
}

_DEFAULTS: Json = {
    **dict.fromkeys(("axes", "axis", "axis_tuple")),
    **{"keepdims": False, "causal": False, "k": 0, "correction": 0},
    **{"epsilon": 1e-5, "ignore_index": -100},
}
_NOT_ATTRIBUTES = ("op", "out", "args", "into", "function", "lazy", "hints")


class Script:
    """Writes the parts of a case as source. Of the case's text, only plain names reach that."""

    def __init__(self, case: Json, taken: Container[str], caller: "Script | None" = None) -> None:
        self.outermost: Script = caller.outermost if caller else self
        self.functions: dict[str, Json] = caller.functions if caller else case.get("functions", {})
        self.callees = {
            name: name if _is_plain(name) and name not in taken else f"_f{position}"
            for position, name in enumerate(self.functions)
        }
        """The variable of each function."""
        self._taken = taken
        self.inputs: dict[str, Json] = case["inputs"]
        self.steps: list[Json] = case["steps"]
        self.producers = {name: i for i, step in enumerate(self.steps) for name in outs_of(step)}
        self.written = {name for step in self.steps for name in self._destinations(step)}
        self.returns: list[str] = case.get("returns", [])
        self.leaves = [name for name, data in self.inputs.items() if data.get("requires_grad")]
        self.variables = {
            name: name
            if _is_plain(name) and name not in taken and name not in self.callees
            else f"_t{position}"
            for position, name in enumerate((*self.inputs, *self.producers))
        }

    def body(self, function: str) -> "Script":
        """The function's steps, with its parameters as inputs."""
        definition = self.functions[function]
        inputs: Json = {name: {} for name in definition["params"]}
        return Script(definition | {"inputs": inputs}, self._taken, self)

    def called(self, call: Json) -> "Script":
        """The body of a `call`. A parameter is a leaf there if its argument is a view of one."""
        body = self.body(call["function"])
        passed = zip(body.inputs, call["args"], strict=True)
        body.leaves = [own for own, name in passed if self.is_of_a_leaf(name)]
        return body

    @cached_property
    def transforms(self) -> list[Json]:
        """The `vjp`, `jvp` and `vmap` steps, each after those inside its function."""
        return [step for step in self._with_functions(self.steps) if step["op"] in TRANSFORMS]

    @cached_property
    def calls(self) -> list[Json]:
        """The calls of functions that are not a user's ops, in the same order."""
        return [step for step in self._with_functions(self.steps) if self.is_plain_call(step)]

    def is_plain_call(self, step: Json) -> bool:
        return step["op"] == "call" and not self.functions[step["function"]].get("kernel")

    def _with_functions(self, steps: list[Json]) -> Iterator[Json]:
        for step in steps:
            if step["op"] in TRANSFORMS or self.is_plain_call(step):
                yield from self._with_functions(self.functions[step["function"]]["steps"])
                yield step

    def _destinations(self, step: Json) -> list[str]:
        if self.is_plain_call(step):
            body = self.body(step["function"])
            passed = zip(body.inputs, step["args"], strict=True)
            return [name for own, name in passed if own in body.written]
        if "into" in step:
            return [step["into"]]
        return [step["args"][0]] if step["op"] in WRITES else []

    def base_of(self, name: str) -> str:
        """The tensor whose storage this one is a view of, or else itself."""
        while name in self.producers:
            step = self.steps[self.producers[name]]
            if self.is_plain_call(step):
                body = self.body(step["function"])
                own = body.base_of(body.returns[outs_of(step).index(name)])
                if own not in body.inputs:
                    break
                name = step["args"][list(body.inputs).index(own)]
            elif form_of(step) in VIEWS + FURTHER_VIEWS:
                name = step["args"][0]
            else:
                break
        return name

    def is_of_a_leaf(self, name: str) -> bool:
        return bool(self.leaves) and self.base_of(name) in self.leaves

    def targets(self, step: Json) -> str:
        """What stands before the step's expression in a statement."""
        names = ", ".join(self.variables[name] for name in outs_of(step))
        return f"{names} = " if names else ""

    def joint_backward(self, step: Json) -> list[Json]:
        """The `backward` steps that are taken in one call at this one's place.

        One with the hint `with: next` waits for the next. So the programs that share a compiled
        graph go back through it once.
        """
        last = next(i for i, each in enumerate(self.steps) if each is step)
        first = last
        while first > 0 and self._waits(first - 1):
            first -= 1
        return [] if self._waits(last) else self.steps[first : last + 1]

    def outputs_and_upstream(self, calls: list[Json], default: str = "None") -> tuple[str, str]:
        """Two lists as source: the outputs of these backward steps, and their upstream gradients.

        `default` is used where a step has no upstream gradient, with {} for its output.
        """
        given = [[self.variables[name] for name in step["args"]] for step in calls]
        outputs = ", ".join(each[0] for each in given)
        upstream = ", ".join(each[1] if each[1:] else default.format(each[0]) for each in given)
        return f"[{outputs}]", f"[{upstream}]"

    def _waits(self, position: int) -> bool:
        ops = [step["op"] for step in self.steps[position : position + 2]]
        return ops == ["backward"] * 2 and has_hint(self.steps[position], "with", "next")

    def operands(self, step: Json) -> list[str]:
        """The names of the step's tensor arguments, and of the tensors in its key."""
        return [arg for arg in step["args"] if arg in self.variables] + _index_tensors(step)

    def has_scalar(self, step: Json) -> bool:
        return any(arg not in self.variables for arg in step["args"])

    def holes(self, step: Json, dtypes: Mapping[str, str]) -> dict[str, Any]:
        """The text for each `{hole}` that the step's line may have."""
        holes = _DEFAULTS | {
            hole: self.variables.get(arg) or repr(float(arg) if isinstance(arg, str) else arg)
            for hole, arg in zip("abcdefgh", step["args"], strict=False)
        }
        holes["operands"] = ", ".join(self.variables[name] for name in self.operands(step))
        holes |= {key: _literal(value) for key, value in step.items() if key not in _NOT_ATTRIBUTES}
        for key in step.keys() & {"correction", "ord"}:
            number = float(step[key])  # Some libraries take a whole number only as an integer.
            holes[key] = int(number) if number.is_integer() else number
        if "axes" in step:
            holes["axes"], holes["axis_tuple"] = _axes(step), tuple(step["axes"])
        if "at" in step:
            holes["at"] = ", ".join(map(self._subscript, step["at"])) or "()"
        if "dtype" in step:
            holes["dtype"] = dtypes[step["dtype"]]
        if "into" in step:
            holes["into"] = self.variables[step["into"]]
        if step["op"] in TRANSFORMS:
            holes |= self._transform_holes(step)
        return holes

    def _transform_holes(self, step: Json) -> dict[str, Any]:
        function = self.callees[step["function"]]
        if step["op"] == "vmap":
            axes = {"in_axes": tuple(step["in_axes"]), "out_axis": step.get("out_axis", 0)}
            return {"function": function, **axes}
        # The vector is the cotangent of a vjp, or the tangent of a jvp.
        *arguments, vector = (self.variables[name] for name in step["args"])
        wrt = step.get("wrt", 0)
        primal, arguments[wrt] = arguments[wrt], "_x"
        if len(arguments) > 1:
            function = f"lambda _x: {function}({', '.join(arguments)})"
        return {"function": function, "primal": primal, "vector": vector}

    def _subscript(self, subscript: int | str | list[int | None] | Json) -> str:
        if isinstance(subscript, dict):
            return self.variables[subscript["tensor"]]
        if isinstance(subscript, list):
            parts = subscript[:2] if subscript[2] is None else subscript
            return ":".join("" if part is None else str(part) for part in parts)
        return "None" if subscript == "newaxis" else str(subscript)


def form_of(step: Json) -> str:
    """The name under which a backend declares the step. With a key, `assign` is `assign_at`."""
    op: str = step["op"]
    if "at" not in step:
        return op
    if op in WRITES:
        return f"{op}_at"
    return "index_tensors" if _index_tensors(step) else op


def outs_of(step: Json) -> list[str]:
    outs: str | list[str] = step.get("out", [])
    return [outs] if isinstance(outs, str) else outs


def has_hint(owner: Json, key: str, value: str) -> bool:
    return "hints" in owner and bool(owner["hints"].get(key) == value)


def numbers(array: Json) -> list[Any]:
    """An array's values, with those that JSON spells as strings made floats again."""
    values: list[Any] = array["values"]
    return list(map(float, values)) if "float" in array["dtype"] else values


def _literal(value: object) -> str:
    """An attribute as Python source, with tuples for its lists."""
    if not isinstance(value, list):
        return repr(value)
    return f"({', '.join(map(_literal, value))}{',' if len(value) == 1 else ''})"


def _is_plain(name: str) -> bool:
    return name.isascii() and name.isidentifier() and name[0] != "_" and name not in _RESERVED


def _axes(step: Json) -> int | tuple[int, ...]:
    """A reduction's one axis is an integer, as most callers write it, unless a hint says so."""
    axes: tuple[int, ...] = tuple(step["axes"])
    bare = len(axes) == 1 and step["op"] != "permute_dims" and not has_hint(step, "axis", "tuple")
    return axes[0] if bare else axes


def _index_tensors(step: Json) -> list[str]:
    return [entry["tensor"] for entry in step.get("at", ()) if isinstance(entry, dict)]
