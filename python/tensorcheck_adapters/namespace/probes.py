"""Tiny cases that find out what a namespace has. A crash or a hang in one costs only a child."""

import math
import multiprocessing
import os
import signal
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from tensorcheck_adapters import ops
from tensorcheck_adapters.processes import fork
from tensorcheck_adapters.protocol import Backend, Json

# The first call may have to start the library.
_FIRST_SECONDS = 15.0
_LEAST_SECONDS = 2.0

_KEYS: dict[str, Json] = {
    "broadcast_to": {"shape": [2, 2]},
    "reshape": {"shape": [2]},
    "permute_dims": {"axes": [1, 0]},
    "expand_dims": {"axis": 0},
    "squeeze": {"axis": 0},
    **{op: {"axis": 1} for op in ("concat", "stack", "take", "take_along_axis")},
    **{op: {"axis": 1} for op in ("softmax", "log_softmax")},
    **{op: {"axis": 1} for op in ("cumulative_sum", "cumulative_prod", "cumulative_max")},
    **{op: {"at": [0, "..."]} for op in ("index", *ops.KEYED_WRITES)},
    "index_tensors": {"op": "index", "args": ["a"], "at": [0, {"tensor": "b"}]},
    "roll": {"shift": 1, "axis": 1},
    **{op: {"axis": 1, "descending": False, "stable": True} for op in ("sort", "argsort")},
    **{op: {"axis": -1} for op in ("vecdot", "logcumsumexp")},
    "searchsorted": {"side": "left"},
    "vector_norm": {"ord": 2},
    "tensordot": {"left_axes": [1], "right_axes": [1]},
    "einsum": {"equation": "ij,ij->i"},
    "moveaxis": {"source": 0, "destination": 1},
    "repeat": {"repeats": 2, "axis": 1},
    "unstack": {"axis": 1, "position": 0},
    "tile": {"repetitions": [2]},
    "pad": {"widths": [[0, 1], [1, 0]]},
}

_PLAIN_REFUSALS = ("NotImplementedError:", "TypeError:", "ValueError:")
# These exceptions are bugs: no library uses one to say that it lacks a dtype or an operand kind.
_BUGS = (
    *("NameError:", "UnboundLocalError:", "IndexError:", "ZeroDivisionError:", "RecursionError:"),
    *("ImportError:", "ModuleNotFoundError:", "SystemError:", "MemoryError:", "OSError:"),
)
INDEXING = ("take", "take_along_axis", "index_tensors")
_OF_TWO = (
    *ops.MIXING,
    *INDEXING,
    *ops.KEYED_WRITES,
    "searchsorted",
    "vecdot",
    "tensordot",
    "einsum",
)

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Answer:
    """The reply to a probe; empty if it crashed or hung, or another of its group had hung."""

    reply: Json = field(default_factory=dict)

    @property
    def accepted(self) -> bool:
        return self.reply.get("outcome") == "completed"

    @property
    def refused(self) -> bool:
        return self._raised and not self.message.startswith(_BUGS)

    @property
    def refused_index(self) -> bool:
        return self.refused or (self._raised and self.message.startswith("IndexError:"))

    @property
    def _raised(self) -> bool:
        return self.reply.get("outcome") == "refused"

    @property
    def failed(self) -> bool:
        """It crashed, hung or hit a bug. The feature counts as present, so a run finds that."""
        return not self.accepted and not self.refused

    @property
    def plainly_absent(self) -> bool:
        """Whether it was refused as libraries refuse what they lack."""
        return self.refused and self.message.startswith(_PLAIN_REFUSALS)

    @property
    def not_implemented(self) -> bool:
        return self.message.startswith("NotImplementedError:")

    @property
    def message(self) -> str:
        return str(self.reply.get("message", ""))

    def tensor(self, name: str) -> Json:
        tensor: Json = self.reply.get("tensors", {}).get(name, {})
        return tensor


def ones(dtype: str, shape: Sequence[int]) -> Json:
    return {"dtype": dtype, "shape": list(shape), "values": [1] * math.prod(shape)}


def one_step(op: str, first: str | float, second: str | float | None = None, **keys: Any) -> Json:
    """The plainest valid use of the op. An operand is a dtype's name, or a host scalar."""
    second = first if second is None else second
    operands = [first, second] if op in _OF_TWO else [first]
    operands = {"where": ["bool", *operands], "clip": [*operands, second]}.get(op, operands)
    shape = {"matmul": [2, 2], "searchsorted": [2]}.get(op, [1, 2])
    named = dict(zip("abc", operands, strict=False))
    step = {
        "op": op.removesuffix("_at"),
        "args": [name if isinstance(each, str) else each for name, each in named.items()],
        **({} if op.removesuffix("_at") in ops.WRITES else {"out": "out"}),
        **({"dtype": first} if op == "astype" else _KEYS.get(op, {})),
        **keys,
    }
    inputs = {name: ones(each, shape) for name, each in named.items() if isinstance(each, str)}
    if op in ("take", "index_tensors", *ops.KEYED_WRITES):
        inputs["b"]["shape"] = [2]
    return {"inputs": inputs, "steps": [step]}


def ask(
    backend: Backend, groups: Sequence[Mapping[Key, Json]], first: Json | None = None
) -> dict[Key, Answer]:
    """Runs the probes in a child. A hang skips the rest of its group, and shortens the timeout.

    `first` is a case that is known to work. It takes the time that the library needs to start.
    """
    answers = {key: Answer() for group in groups for key in group}
    waiting = [(i, key, case) for i, group in enumerate(groups) for key, case in group.items()]
    opening = [first] if first else []
    # A probe has as long as a case, since a library may compile a kernel at its first call.
    seconds = max(_LEAST_SECONDS, float(os.environ.get("TENSORCHECK_TIMEOUT", 0)))
    while waiting:
        replies, hung = _replies(backend, [*opening, *(case for _, _, case in waiting)], seconds)
        if hung:
            seconds = _LEAST_SECONDS
        del replies[: len(opening)]
        answers |= {
            key: Answer(reply) for (_, key, _), reply in zip(waiting, replies, strict=False)
        }
        rest = waiting[len(replies) :]
        waiting = [probe for probe in rest[1:] if not hung or probe[0] != rest[0][0]]
    return answers


def _replies(backend: Backend, cases: list[Json], seconds: float) -> tuple[list[Json], bool]:
    """The replies that come before a crash or a hang, and whether it was a hang."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = fork(partial(_reply_to_all, backend, cases, sender))
    sender.close()
    replies: list[Json] = []
    try:
        while len(replies) < len(cases):
            if not receiver.poll(seconds if replies else max(seconds, _FIRST_SECONDS)):
                return replies, True
            replies.append(receiver.recv())
    except EOFError:
        pass
    finally:
        receiver.close()
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
    return replies, False


def _reply_to_all(backend: Backend, cases: list[Json], sender: Connection) -> None:
    for case in cases:
        sender.send(backend.run(case))
