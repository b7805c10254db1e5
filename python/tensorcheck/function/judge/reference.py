"""The C++ reference, in a process beside this one. runner/commands/bounds.cpp is the other end."""

import math
import subprocess
from dataclasses import replace
from typing import Any, BinaryIO, cast

import numpy as np

from tensorcheck import command
from tensorcheck.function.dtypes import FLOATS, HALVES
from tensorcheck.function.judge.bounds import Bounds
from tensorcheck.function.judge.program import Program
from tensorcheck_adapters.protocol import Json, frames, send_frame

_FUNCTIONS = ("exp", "log", "tanh", "pow", "sqrt", "math")


class Open(Exception):  # noqa: N818 - a verdict, and no error
    """The reference does not say what is right for this case."""


def settings(precision: str, exp_error: float) -> Json:
    """Those of a kernel that computes in `precision`."""
    # A function of a half type is computed in float32, and then rounded.
    ulps = "1" if precision in HALVES else "4"
    conventions = {f"{name}_ulps": ulps for name in _FUNCTIONS}
    conventions |= {"promotion": "torch", "half_accumulator": "float32"}
    # Fast kernels flush them, and in float16 another order of the steps underflows elsewhere.
    conventions["subnormals"] = "flushed"
    return {"conventions": conventions, "more_exp_ulps": exp_error / 2 / FLOATS[precision].roundoff}


class Reference:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [command.executable(), "--bounds"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self._requests = cast(BinaryIO, self._process.stdin)
        self._replies = frames(cast(BinaryIO, self._process.stdout))

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()

    def bounds(self, program: Program, settings: Json, gave_nan: bool) -> dict[str, Bounds]:
        """Of the program's results and gradients. Raises `Open`."""
        found = self._ask(program, settings)
        if gave_nan or not any(each.open.any() for each in found.values()):
            return found
        unmasked = _with_finite_masks(program)
        if unmasked is None:
            return found
        return _filled_in(found, self._ask(unmasked[0], settings), program.results, unmasked[1])

    def _ask(self, program: Program, settings: Json) -> dict[str, Bounds]:
        wanted = [*program.results, *program.gradients]
        request, data = _encoded(program)
        send_frame(self._requests, request | settings | {"wanted": wanted}, data)
        if (frame := next(self._replies, None)) is None:
            raise RuntimeError(f"the reference has ended with status {self._process.wait()}")
        reply, data = frame
        if "open" in reply:
            raise Open(reply["open"])
        ends = np.cumsum([math.prod(shape) for shape in reply["shapes"]])
        parts = np.split(np.frombuffer(data).reshape(-1, 2), ends)
        scale = program.scale()
        return {
            name: Bounds(balls[:, 0].reshape(shape), balls[:, 1].reshape(shape), scale)
            for name, shape, balls in zip(wanted, reply["shapes"], parts, strict=False)
        }


def _encoded(program: Program) -> tuple[Json, bytes]:
    inputs, places, data = {}, {}, bytearray()
    for name, each in program.inputs.items():
        shape = each.values.shape
        inputs[name] = {
            "dtype": each.dtype,
            "shape": shape,
            "values": 0,
            "requires_grad": each.requires_grad,
        }
        places[name] = {"offset": len(data), "count": each.values.size, "error": each.error}
        data += each.values.astype("<f8" if each.dtype in FLOATS else "<i8").tobytes()
    case = {"functions": program.functions, "inputs": inputs, "steps": program.steps}
    return {"case": case, "values": places}, bytes(data)


def _with_finite_masks(program: Program) -> tuple[Program, float] | None:
    """The program with a very low number for each mask, and that number. None if it has no mask.

    The reference leaves the gradient through an infinity open, and so all that comes of the lowest
    float. Such a score has no weight, and neither has one that is only very low. Its weight may be
    off by a flushed subnormal, which leaves undecided what the mask itself would multiply.
    """
    highest = min(FLOATS[x.dtype].highest for x in program.inputs.values() if x.dtype in FLOATS)
    low = -highest / 8

    def finite(arg: Any) -> Any:
        return low if arg == "-inf" or (isinstance(arg, float) and arg < 4 * low) else arg

    formula = program.functions["formula"]
    steps = [step | {"args": list(map(finite, step["args"]))} for step in formula["steps"]]
    masked = {name: x for name, x in program.inputs.items() if np.any(x.values < 4 * low)}
    if not masked and steps == formula["steps"]:
        return None
    inputs = {
        name: replace(x, values=np.where(x.values < 4 * low, low, x.values))
        for name, x in masked.items()
    }
    functions = program.functions | {"formula": formula | {"steps": steps}}
    return replace(program, inputs=program.inputs | inputs, functions=functions), low


def _filled_in(
    true: dict[str, Bounds], finite: dict[str, Bounds], results: list[str], low: float
) -> dict[str, Bounds]:
    """What the true program leaves open is taken from the other, if their results agree."""
    for name in results:
        known = np.isfinite(true[name].mid) & ~true[name].open
        if np.any(known & finite[name].excludes(true[name].mid)):
            return true
    filled = {}
    for name, own in true.items():
        other = finite[name]
        taken = own.open & ~other.undecided & (np.abs(other.mid) < -low / 64)
        mid, radius = np.where(taken, other.mid, own.mid), np.where(taken, other.radius, own.radius)
        filled[name] = replace(own, mid=mid, radius=radius)
    return filled
