"""A library that compiles each `call` of a case as a whole, and takes the other steps eagerly."""

import json
from collections.abc import Iterator
from typing import Any

from tensorcheck_adapters import ops
from tensorcheck_adapters.library import Library, read_known_faults
from tensorcheck_adapters.protocol import Json
from tensorcheck_adapters.reproducer import reproducer
from tensorcheck_adapters.script import Script

_FELL_BACK = "it fell back to eager mode"


class Compiler(Library):
    """A backend derives from this and then its eager class, and calls `declare_compiler`."""

    is_compiling: str
    """An expression that is true only while a function is being compiled."""

    def declare_compiler(
        self, name: str, stages: list[str], per_graph: int, seconds: tuple[float, float]
    ) -> None:
        """`seconds` is the time to compile the smallest graph, and each further program in it."""
        self.name = name
        self.stages = stages
        self._functions: dict[str, Any] = {}
        self._outline = ""
        self.no_rule = [_FELL_BACK]
        self.allow(["call"], ops.DTYPES)
        for op in ops.TRANSFORMS:
            self.capabilities["ops"].pop(op, None)
        self.capabilities["compiler"] = {
            "stages": stages,
            "programs_per_graph": per_graph,
            "seconds_per_graph": seconds[0],
            "seconds_per_program": seconds[1],
        }

    def add_known_faults(self, *folders: str) -> None:
        for folder in folders:
            self.known_faults += read_known_faults(folder)

    def compiled(self, function: str, stage: str, call: Json) -> str:
        """The expression that compiles the function up to this stage."""
        raise NotImplementedError

    def begin_case(self) -> None:
        """Drops what the compiler has learnt from other cases, so that each replays alone."""

    def callee_of(self, script: Script, call: Json) -> str:
        name = super().callee_of(script, call)
        return f"compiled_{name}" if script is script.outermost else name

    def script_of(self, case: Json) -> Script:
        taken = {*self.scope, *(f"compiled_{name}" for name in case.get("functions", ()))}
        return super().script_of(case) if "training" in case else Script(case, taken)

    def definitions(self, script: Script, *first_lines: str) -> list[str]:
        sources = {}
        for call in script.calls:
            is_outer = any(call is step for step in script.steps)
            body = script.called(call) if is_outer else script.body(call["function"])
            name = script.callees[call["function"]]
            sources[name] = self.definition(name, body, *first_lines)
        return list(sources.values())

    def preamble(self, script: Script, scope: dict[str, Any]) -> Iterator[str]:
        """A case that differs from the last only in its values reuses the compiled functions."""
        if not script.calls:
            return
        if (outline := _outline_of(script)) != self._outline:
            self._outline = ""
            self.begin_case()
            guard = f"if not {self.is_compiling}:\n    raise RuntimeError({_FELL_BACK!r})"
            yield from self.definitions(script, guard)
            compilations = self._compilations(script)
            yield from (f"{name} = {source}" for name, source in compilations.items())
            self._functions = {name: scope[name] for name in compilations}
            self._outline = outline
        scope |= self._functions

    def reproduce(self, request: Json) -> str:
        script = self.script_of(request["case"])
        compiling = [f"{name} = {source}" for name, source in self._compilations(script).items()]
        if not compiling:
            return super().reproduce(request)
        statements = [*self.definitions(script), *compiling, *self.statements(script)]
        return reproducer(request, self.header, self.helpers, statements, script.variables)

    def _compilations(self, script: Script) -> dict[str, str]:
        """By its variable, the source of each compiled function. Its first call has the hints."""
        sources: dict[str, str] = {}
        for call in filter(script.is_plain_call, script.steps):
            stage = call.get("hints", {}).get("stage")
            stage = stage if stage in self.stages[1:] else self.stages[-1]
            source = self.compiled(script.callees[call["function"]], stage, call)
            sources.setdefault(self.callee_of(script, call), source)
        return sources


def _outline_of(script: Script) -> str:
    inputs = {name: data | {"values": None} for name, data in script.inputs.items()}
    return json.dumps([script.functions, inputs, script.steps])
