"""The worker's side of docs/reference/protocol.md: frames of JSON on descriptors 3 and 4."""

import gc
import json
import math
import os
import socket
import struct
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, BinaryIO

from tensorcheck_adapters import raw_values
from tensorcheck_adapters.processes import fork

VERSION = 1
REQUEST_DESCRIPTOR = 3
REPLY_DESCRIPTOR = 4

Json = dict[str, Any]

_HEADER = struct.Struct("<I")
_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode


class SetupError(Exception):
    """The backend cannot start. The message is shown to the user as it is."""


class Unsupported(Exception):  # noqa: N818 - the protocol's word for it
    """The library has no way to do what a request asks."""


class Backend(ABC):
    """A library under test. Everything that goes in or out is in the protocol's JSON form."""

    forks = False
    """Whether a new worker may be a fork of this process, which saves importing the library."""

    @abstractmethod
    def declaration(self) -> Json:
        """The name, version, capabilities, conventions and known faults."""

    @abstractmethod
    def run(self, case: Json) -> Json:
        """The outcome of a case, and its tensors."""

    def warm_up(self) -> None:  # noqa: B027 - most libraries need none
        """Slow work that every worker would repeat. It comes after the greeting, before a fork."""

    def reproduce(self, request: Json) -> str:
        """A stand-alone program that exits non-zero unless the request's checks hold."""
        raise Unsupported("this adapter writes no reproducers")


def json_values(values: list[Any]) -> list[Any]:
    """Numbers as the protocol spells them: JSON has no NaN or infinity, so those are strings."""
    if math.isfinite(sum(values)):
        return values
    return [value if math.isfinite(value) else str(value) for value in values]


def serve(make_backend: Callable[[], Backend]) -> int:
    """Greets the runner and answers it until it hangs up. Returns the exit status."""
    # A process that the library starts must not keep the connection open.
    os.set_inheritable(REQUEST_DESCRIPTOR, False)
    os.set_inheritable(REPLY_DESCRIPTOR, False)
    with open(REQUEST_DESCRIPTOR, "rb") as requests, open(REPLY_DESCRIPTOR, "wb") as replies:
        gc.disable()  # An import makes many objects, and hardly any garbage.
        try:
            backend = make_backend()
            declaration = backend.declaration()
        except Exception as error:
            cause = str(error) if isinstance(error, SetupError) else traceback.format_exc()
            send_frame(replies, {"protocol": VERSION, "error": cause})
            return 2
        greeting = {"protocol": VERSION, "forks": backend.forks, "raw_values": True}
        send_frame(replies, greeting | {"declaration": declaration})
        backend.warm_up()
        gc.freeze()  # No collection need go through the library's own objects again.
        gc.enable()
        if backend.forks:
            _fork_until_closed(backend, replies)
        else:
            _answer_until_closed(backend, requests, replies)
    return 0


def tell(names: list[str]) -> None:
    """Sends the names to a runner that has started this process only to ask for them."""
    with open(REPLY_DESCRIPTOR, "wb") as replies:
        send_frame(replies, names)


def _fork_until_closed(backend: Backend, replies: BinaryIO) -> None:
    """Forks a worker for each socket that arrives, and reports its id and then how it ended."""
    with socket.fromfd(REQUEST_DESCRIPTOR, socket.AF_UNIX, socket.SOCK_STREAM) as runner:
        while descriptors := socket.recv_fds(runner, 1, 1)[1]:
            worker = fork(partial(_work, backend, descriptors[0]))
            os.close(descriptors[0])
            send_frame(replies, worker)
            send_frame(replies, os.waitpid(worker, 0)[1])


def _work(backend: Backend, descriptor: int) -> None:
    os.set_inheritable(descriptor, False)
    with open(descriptor, "rb") as requests, open(descriptor, "wb", closefd=False) as replies:
        _answer_until_closed(backend, requests, replies)


def _answer_until_closed(backend: Backend, requests: BinaryIO, replies: BinaryIO) -> None:
    for request in _receive(requests):
        send_frame(replies, *raw_values.packed(_answer(backend, request)))


def _answer(backend: Backend, request: Json) -> Json:
    try:
        if request["request"] == "run":
            return backend.run(request["case"])
        if request["request"] == "reproduce":
            return {"source": backend.reproduce(request)}
        raise Unsupported(f"this adapter does not know the request {request['request']!r}")
    except Unsupported as error:
        return {"outcome": "unsupported", "message": str(error)}


def _receive(stream: BinaryIO) -> Iterator[Json]:
    for request, data in frames(stream):
        if data:
            raw_values.unpack(request["case"]["inputs"], memoryview(data))
        yield request


def frames(stream: BinaryIO) -> Iterator[tuple[Json, bytes]]:
    """Each message with the bytes that follow it, until the stream ends."""
    while len(header := stream.read(_HEADER.size)) == _HEADER.size:
        (length,) = _HEADER.unpack(header)
        if len(payload := stream.read(length)) < length:
            return
        text, _, data = payload.partition(b"\0")
        yield json.loads(text), data


def send_frame(stream: BinaryIO, message: object, data: bytes | bytearray = b"") -> None:
    text = _encode(message).encode() + (b"\0" if data else b"")
    stream.writelines((_HEADER.pack(len(text) + len(data)) + text, data))
    stream.flush()
