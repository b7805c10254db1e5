"""Talks to the C++ judge, which runs in a process beside this one.

runner/commands/judge_function.cpp is the other end, and describes the messages.
"""

import math
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from typing import BinaryIO, NamedTuple, cast

import numpy as np

from tensorcheck import command
from tensorcheck.function.dtypes import FLOATS, Array
from tensorcheck.function.judge.program import Program
from tensorcheck_adapters.protocol import Json, frames, send_frame


class UnspecifiedError(Exception):
    """The reference does not say what is right for this case."""


class Evidence(Enum):
    """What a pass on a tensor shows. properties/judge/function_case.hpp defines the three."""

    JUDGED = "judged"
    ZERO = "zero"
    UNDECIDED = "undecided"


@dataclass(frozen=True, eq=False)
class Expected:
    """How sharply the judge can check one result or gradient."""

    undecided: Array
    """A mask with the shape of the tensor."""
    has_nan: bool
    evidence: Evidence
    resolution: float
    """The least relative error that shows, if every element has it."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.undecided.shape)


class Observation(NamedTuple):
    """A tensor to judge: the result or gradient `name`, or one that must still be `held`."""

    name: str
    values: Array
    held: Array | None = None


class WrongElement(NamedTuple):
    place: tuple[int, ...]
    observed: float
    mid: float
    radius: float


class Inaccuracy(NamedTuple):
    """properties/judge/inaccuracy.hpp defines these."""

    pattern: str
    summary: str
    explanation: str
    fresh_factors: list[float]


@dataclass(frozen=True, eq=False)
class WrongValues:
    observed: Array
    positions: Array
    """Those of all wrong elements, in the flattened tensor."""
    worst: list[WrongElement]
    """The first is furthest outside its bound."""
    relative_error: float
    """The largest in the whole tensor."""
    inaccuracy: Inaccuracy | None
    """If so, all are within their bounds, and the elements here only show it best."""


class Judge:
    """Holds one case at a time: `first_wrong` is about the last one given to `take_case`."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [command.executable(), "--judge-function"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self._requests = cast(BinaryIO, self._process.stdin)
        self._replies = frames(cast(BinaryIO, self._process.stdout))
        self.score = 0.0
        """The last tensors' largest error, over the limit that their typical errors set."""

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()

    def take_case(self, program: Program, measures: bool = False) -> dict[str, Expected]:
        """Describes each result and gradient, by its name. Raises `UnspecifiedError`.

        With `measures` it takes enough samples to know their resolutions.
        """
        inputs, values, data = {}, {}, bytearray()
        for name, x in program.inputs.items():
            inputs[name] = {"dtype": x.dtype, "shape": x.values.shape, "values": 0}
            inputs[name]["requires_grad"] = x.requires_grad
            values[name] = _append(data, x.values, "<f8" if x.dtype in FLOATS else "<i8")
            values[name] |= {"role": x.role, "error": x.error, "roundoffs": x.roundoffs}
        request = {
            "case": {"functions": program.functions, "inputs": inputs, "steps": program.steps},
            "values": values,
            "results": program.results,
            "gradients": program.gradients,
            "cancelling": program.cancelling,
            "widened": program.widened,
            "measures": measures,
            **program.accuracy._asdict(),
        }
        reply, undecided = self._ask(request, data, UnspecifiedError)
        return {
            name: Expected(
                np.frombuffer(undecided, bool, math.prod(x["shape"]), x["offset"]).reshape(
                    x["shape"]
                ),
                x["has_nan"],
                Evidence(x["evidence"]),
                float(x["resolution"]),
            )
            for name, x in reply["tensors"].items()
        }

    def first_wrong(
        self, observations: Sequence[Observation], confirms: bool = False
    ) -> tuple[int, WrongValues] | None:
        """Its place among the observations, each of which must have the expected shape.

        With `confirms`, the only inaccuracy that counts is the one last found without.
        """
        tensors, data = [], bytearray()
        for name, values, held in observations:
            source = {"name": name} if held is None else {"held": _append(data, held)}
            tensors.append({"values": _append(data, values), **source})
        request = {"observed": tensors, "confirms": confirms}
        reply, raw_positions = self._ask(request, data, RuntimeError)
        self.score = float(reply.get("score", 0))
        if "wrong" not in reply:
            return None
        observed, positions = (
            observations[reply["wrong"]].values,
            np.frombuffer(raw_positions, "<i8"),
        )
        worst = []
        for position, (mid, radius) in zip(positions, reply["worst"], strict=False):
            place = tuple(map(int, np.unravel_index(position, observed.shape)))
            worst.append(WrongElement(place, float(observed[place]), float(mid), float(radius)))
        inaccuracy = Inaccuracy(**reply["inaccuracy"]) if "inaccuracy" in reply else None
        error = float(reply.get("relative_error", 0))
        return reply["wrong"], WrongValues(observed, positions, worst, error, inaccuracy)

    def _ask(self, request: Json, data: bytearray, error: type[Exception]) -> tuple[Json, bytes]:
        send_frame(self._requests, request, data)
        if (frame := next(self._replies, None)) is None:
            raise RuntimeError(f"the judge has ended with status {self._process.wait()}")
        if "error" in frame[0]:
            raise error(frame[0]["error"])
        return frame


def _append(data: bytearray, values: Array, dtype: str = "<f8") -> Json:
    """Adds the values to the bytes of a request, and says where they are."""
    offset = len(data)
    data += np.asarray(values, dtype).ravel().data
    return {"offset": offset, "count": values.size}
