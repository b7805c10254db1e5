"""A backend made of conversions to and from its tensors, and a line of source for each op."""

import json
import marshal
import math
import pkgutil
import re
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from tensorcheck_adapters import ops
from tensorcheck_adapters.protocol import Backend, Json, SetupError, Unsupported, json_values
from tensorcheck_adapters.reproducer import listed, reproducer
from tensorcheck_adapters.script import Script, form_of, numbers

Contents = tuple[str, Iterable[int], list[Any]]
"""A tensor's dtype name, shape, and values in row-major order."""

_FAULTS = Path(__file__).parent / "faults"
_MOST_PLANS = 4096


class _Statement(NamedTuple):
    position: int
    """The position of its step, or -1 if it comes before the steps."""
    code: CodeType
    takes: str | None = None
    """The input whose data it needs."""


class _Plan(NamedTuple):
    """All of a case's run that does not depend on its inputs' shapes and values."""

    script: Script
    statements: list[_Statement]
    results: list[tuple[str, str, int]]
    """The name, the variable and the step's position of each tensor to read."""


class UnreadableError(Exception):
    """A step's result cannot be read as a tensor of the case format."""


class Library(Backend):
    """An exception from a line is the library's refusal of that step.

    `header` is the source that imports and sets up the library. `helpers` are the functions that
    lines call. One of them is `read`, which gives the Contents of a tensor. As in a reproducer,
    they run in the header's scope, and so can use nothing but the header and each other.
    """

    forks = True

    reuses_statements = False
    """Set it if no statement depends on an input's shape or values. They are then cached."""

    def __init__(self, name: str, version: str, header: str, helpers: Iterable[Any]) -> None:
        self.name = name
        self.version = version
        self.header = header
        self.helpers: dict[str, Any] = {}
        self.lines: dict[str, str] = {}
        self.scalar_lines: dict[str, str] = {}
        """The lines for steps with a host scalar, where those differ."""
        self.into_lines: dict[str, str] = {}
        """The lines that put their result into the tensor `{into}`."""
        self.kernel_lines: dict[str, str] = {}
        """The lines of the user's own ops."""
        self.before_each_case = ""
        """A statement that comes before a case's inputs."""
        self.no_rule: list[str] = []
        """Patterns of the exceptions that say that a transform or the compiler lacks a rule."""
        self.dtypes: dict[str, str] = {}
        """The source of each dtype."""
        self.capabilities: Json = {"ops": {}, "hints": []}
        self.conventions: Json = {}
        self.known_faults = read_known_faults(name)
        self.scope: dict[str, Any] = {"inf": float("inf"), "nan": float("nan")}
        self._plans: dict[bytes, _Plan] = {}
        self.add_helpers(*helpers)
        exec(header, self.scope)
        warnings.simplefilter("ignore")  # Overflows and NaNs are made on purpose.

    def add_helpers(self, *helpers: Any) -> None:
        """A helper replaces an earlier one of the same name."""
        for helper in helpers:
            self.helpers[helper.__name__] = helper
            self.scope[helper.__name__] = FunctionType(helper.__code__, self.scope)

    def allow(self, op_names: Iterable[str], dtypes: Iterable[str]) -> None:
        """Declares these ops for these dtypes and no others."""
        known = [dtype for dtype in dtypes if dtype in self.dtypes]
        self.capabilities["ops"].update(dict.fromkeys(op_names, known))

    def allow_into(self, lines: dict[str, str]) -> None:
        """Declares that these ops take a destination, for the dtypes that they have."""
        self.into_lines |= lines
        self.capabilities["into"] = list(self.into_lines)
        self.allow(["into"], ops.DTYPES)

    def define_op(self, name: str, line: str, definition: Json) -> None:
        """An op of your own. `definition` is its entry in the capability `kernels`."""
        holes = "abcdefgh"[: len(definition["params"])]
        try:
            _compile(line.format_map({hole: hole for hole in holes} | {"operands": "a"}))
        except (KeyError, IndexError, ValueError, SyntaxError) as error:
            known = ", ".join(f"{{{hole}}}" for hole in holes)
            raise SetupError(f"the line of {name} must be Python over {known}: {error!r}") from None
        self.capabilities.setdefault("kernels", {})[name] = definition
        self.kernel_lines[name] = line

    def hint(self, key: str, value: str, op_names: Iterable[str] = ()) -> None:
        """Asks for the hint now and then on steps of these ops, or on inputs if there are none."""
        self.capabilities["hints"].append({"key": key, "value": value, "ops": list(op_names)})

    def only_if(self, op_names: Iterable[str], condition: str, source: str) -> None:
        """The library takes these steps only on this condition: docs/reference/expressions.md."""
        part = {"ops": list(op_names), "only_if": condition, "source": source}
        self.capabilities.setdefault("domain", []).append(part)

    def convention(self, name: str, value: str | float, source: str) -> None:
        self.conventions[name] = {"value": value, "source": source}

    def can_spell(self, case: Json) -> bool:
        """Whether it has the dtype of each input, and a line for each step."""
        return all(data["dtype"] in self.dtypes for data in case["inputs"].values()) and all(
            form_of(step) in (self.into_lines if "into" in step else self.lines)
            for step in case["steps"]
        )

    def declaration(self) -> Json:
        return {
            "name": self.name,
            "version": self.version,
            "capabilities": self.capabilities,
            "conventions": self.conventions,
            "known_faults": self.known_faults,
        }

    # A subclass overrides these to spell a case in its library's way.

    def input_expression(self, script: Script, name: str, data: str) -> str:
        """`data` is the source of two arguments: the flat values, and the shape."""
        return f"tensor({data}, {self.dtypes[script.inputs[name]['dtype']]})"

    def opening(self, script: Script) -> str:
        """What comes between the inputs and the steps."""
        return ""

    def expression(self, script: Script, step: Json) -> str:
        op = form_of(step)
        if "into" in step:
            return self.into_lines[op].format_map(script.holes(step, self.dtypes))
        if script.is_plain_call(step):
            return f"{self.callee_of(script, step)}({script.holes(step, self.dtypes)['operands']})"
        if op == "call":
            return self.kernel_lines[step["function"]].format_map(script.holes(step, self.dtypes))
        lines = self.scalar_lines if op in self.scalar_lines and script.has_scalar(step) else None
        return (lines or self.lines)[op].format_map(script.holes(step, self.dtypes))

    def statement(self, script: Script, step: Json) -> str:
        return script.targets(step) + self.expression(script, step)

    def callee_of(self, script: Script, call: Json) -> str:
        return script.callees[call["function"]]

    def definitions(self, script: Script) -> list[str]:
        """A `def` for each function that is transformed."""
        names = dict.fromkeys(step["function"] for step in script.transforms)
        return [self.definition(script.callees[name], script.body(name)) for name in names]

    def definition(self, name: str, body: Script, *first_lines: str) -> str:
        results = ", ".join(body.variables[each] for each in body.returns)
        steps = (self.statement(body, step) for step in body.steps)
        lines = [*first_lines, *steps, f"return {results}".strip() if results else ""]
        parameters = ", ".join(body.variables[each] for each in body.inputs)
        block = textwrap.indent("\n".join(filter(None, lines)) or "pass", "    ")
        return f"def {name}({parameters}):\n{block}\n"

    def run(self, case: Json) -> Json:
        script, statements, results = self._plan_of(case)
        scope = self.scope.copy()
        reply: Json = {"outcome": "completed", "tensors": {}}
        preamble = (_Statement(-1, _compile(source)) for source in self.preamble(script, scope))
        for position, code, takes in chain(preamble, statements):
            if takes is not None:  # Passed as a variable, which is faster than as source.
                data = case["inputs"][takes]
                scope["_data"] = numbers(data), tuple(data["shape"])
            try:
                exec(code, scope)
            except Exception as error:
                reply |= _ending("refused", position, error)
                break
        self._read_back(results, scope, reply)
        if reply["outcome"] == "refused" and (script.transforms or script.calls):
            for pattern in self.no_rule:
                if words := re.search(pattern, reply["message"]):
                    return reply | {"outcome": "unsupported", "message": words[0]}
        return reply

    def reproduce(self, request: Json) -> str:
        script = self.script_of(request["case"])
        statements = [*self.definitions(script), *self.statements(script)]
        helpers = self.reproducer_helpers(request["case"])
        return reproducer(request, self.header, helpers, statements, script.variables)

    def reproducer_helpers(self, case: Json) -> dict[str, Any]:
        """They may be shorter than those that must cope with any case."""
        return self.helpers

    def statements(self, script: Script) -> list[str]:
        """The statements of the inputs, with their values written out, and of the steps."""
        inputs = [
            self._input_statement(script, name, f"{listed(numbers(data))}, {tuple(data['shape'])}")
            for name, data in script.inputs.items()
        ]
        steps = [self.statement(script, step) for step in script.steps]
        return [self.before_each_case, *inputs, self.opening(script), *steps]

    def preamble(self, script: Script, scope: dict[str, Any]) -> Iterator[str]:
        """The statements that define the case's functions in the scope that runs it."""
        yield from self.definitions(script)

    def script_of(self, case: Json) -> Script:
        if "training" in case:
            raise Unsupported("it takes no training case whole")
        return Script(case, self.scope)

    def _input_statement(self, script: Script, name: str, data: str) -> str:
        return f"{script.variables[name]} = {self.input_expression(script, name, data)}"

    def _plan_of(self, case: Json) -> _Plan:
        if not self.reuses_statements or "training" in case:
            return self._planned(self.script_of(case))
        outline = _without_data(case)
        key = marshal.dumps(outline, 2)  # Later versions may write equal values differently.
        if key not in self._plans:
            if len(self._plans) == _MOST_PLANS:
                self._plans.clear()
            self._plans[key] = self._planned(self.script_of(outline))
        return self._plans[key]

    def _planned(self, script: Script) -> _Plan:
        statements = [
            _Statement(position, _compile(source), takes)
            for position, source, takes in self._sources(script)
            if source
        ]
        lazy = {step.get("out") for step in script.steps if "lazy" in step}
        results = [
            (name, variable, script.producers.get(name, -1))
            for name, variable in script.variables.items()
            if name not in lazy
        ]
        return _Plan(script, statements, results)

    def _sources(self, script: Script) -> Iterator[tuple[int, str, str | None]]:
        yield -1, self.before_each_case, None
        for name in script.inputs:
            yield -1, self._input_statement(script, name, "*_data"), name
        yield -1, self.opening(script), None
        for position, step in enumerate(script.steps):
            yield position, self.statement(script, step), None

    def _read_back(
        self, results: list[tuple[str, str, int]], scope: dict[str, Any], reply: Json
    ) -> None:
        """A result that cannot be read counts against its step."""
        for name, variable, position in results:
            if variable not in scope:
                continue
            try:
                reply["tensors"][name] = _json_of(self.scope["read"](scope[variable]))
            except Exception as error:
                if reply["outcome"] == "completed" or position < reply["step"]:
                    reply |= _ending(self.outcome_of(scope[variable], error), position, error)

    def outcome_of(self, tensor: Any, error: Exception) -> str:
        """What an exception from reading the tensor means. Some libraries compute only then."""
        return "unreadable" if isinstance(error, UnreadableError) else "refused"


def with_functions_in(lines: dict[str, str], prefix: str, module: str) -> dict[str, str]:
    """The lines whose functions this version of the module has. They call it `prefix`."""

    def has_functions_of(line: str) -> bool:
        try:
            for name in re.findall(rf"\b{prefix}\.([\w.]+)\(", line):
                pkgutil.resolve_name(f"{module}:{name}")
        except AttributeError:
            return False
        return True

    return {op: line for op, line in lines.items() if has_functions_of(line)}


def read_known_faults(library: str) -> list[Json]:
    """The library's known faults with their case files read in, as a greeting carries them."""
    folder = _FAULTS / library
    if not folder.is_dir():
        return []
    faults: list[Json] = json.loads((folder / "known-faults.json").read_bytes())["known_faults"]
    return [fault | {"case": json.loads((folder / fault["case"]).read_bytes())} for fault in faults]


def _without_data(case: Json) -> Json:
    blank = {"shape": None, "values": None}
    return case | {"inputs": {name: data | blank for name, data in case["inputs"].items()}}


@lru_cache(maxsize=1 << 16)
def _compile(source: str) -> CodeType:
    return compile(source, "<case>", "exec")


def _ending(outcome: str, position: int, error: Exception) -> Json:
    kind = "" if isinstance(error, UnreadableError) else f"{type(error).__name__}: "
    message = f"{kind}{error}".encode(errors="replace").decode()
    return {"outcome": outcome, "step": position, "message": message}


def _json_of(contents: Contents) -> Json:
    dtype, shape, values = contents
    if dtype not in ops.DTYPES:
        raise UnreadableError(
            f"the result has the dtype {dtype}, which this step should never give"
        )
    try:
        extents, numbers = list(map(int, shape)), json_values(values)
    except (TypeError, ValueError, OverflowError) as error:
        raise UnreadableError(f"the result does not consist of numbers ({error})") from error
    if math.prod(extents) != len(numbers):
        raise UnreadableError(f"the result has shape {extents} and {len(numbers)} values")
    return {"dtype": dtype, "shape": extents, "values": numbers}
