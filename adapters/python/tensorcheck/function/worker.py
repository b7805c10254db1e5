"""Keeps the user's function in a process of its own, so that a crash or a hang is only a verdict.

A fork has every function, a closure too. Where the library cannot go on in a fork, a new
interpreter gets a pickle. What cannot be pickled either runs in this process.
"""

import faulthandler
import os
import pickle
import signal
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection, Pipe
from typing import Any

from tensorcheck.function import pickling
from tensorcheck.function.subject import Subject
from tensorcheck_adapters.processes import fork

_SECONDS_TO_START = 120


@dataclass(frozen=True)
class Ended:
    """The process gave no answer."""

    hung: bool
    how: str


class Worker:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._pickled: bytes | None = None
        self._child: tuple[int, Connection] | None = None
        self.is_isolated = True
        self.is_new = True
        """It has not run the function yet, which may then have to be compiled."""
        self.seconds = 0.0
        """That the last answer took."""
        try:
            subject.load()
        except ImportError as error:
            raise ValueError(
                f"library={subject.library!r} needs what is not here: {error}"
            ) from None
        if subject.may_fork() and self._start():
            return
        with suppress(Exception):  # Each object has its own way of refusing.
            self._pickled = pickling.dumps(subject)
        if self._pickled is None or not self._start():
            self.is_isolated = False
            try:
                subject.start(forked=False)
            except Exception as error:
                raise ValueError(f"device={subject.device!r} cannot be used: {error}") from None

    def ask(self, method: str, *args: Any, timeout: float) -> Any:
        """What the subject's method gives, or `Ended`."""
        if not self.is_isolated:
            return getattr(self._subject, method)(*args)
        if self._child is None and not self._start():
            raise RuntimeError("the process for the function did not start again")
        self.is_new = self.is_new and method != "run"
        return self._exchange((method, args), timeout)

    def stop(self) -> int:
        """Gives the wait status. The next question starts another process."""
        if self._child is None:
            return 0
        (child, connection), self._child = self._child, None
        for end in (os.killpg, os.kill):  # It may not have its own group yet.
            with suppress(ProcessLookupError):
                end(child, signal.SIGKILL)
        connection.close()
        return os.waitpid(child, 0)[1]

    def _start(self) -> bool:
        ours, theirs = Pipe()
        with theirs:
            work = (
                partial(_serve, theirs, self._subject)
                if self._pickled is None
                else partial(_renew, theirs)
            )
            self._child, self.is_new = (fork(work), ours), True
        greeting = self._exchange(self._pickled, _SECONDS_TO_START)
        if greeting is not True:
            self.stop()
        return greeting is True

    def _exchange(self, question: object, timeout: float) -> Any:
        assert self._child is not None
        connection = self._child[1]
        began, self.seconds = time.monotonic(), 0.0
        with suppress(EOFError, ConnectionError):
            connection.send(question)
            if not connection.poll(timeout):
                self.stop()
                return Ended(True, f"gave no answer in {timeout:.3g} s")
            self.seconds = time.monotonic() - began
            return connection.recv()
        status = os.waitstatus_to_exitcode(self.stop())
        if status >= 0:
            return Ended(False, f"ended its process with status {status}")
        return Ended(False, f"was killed by signal {-status} ({signal.strsignal(-status)})")


def _renew(connection: Connection) -> None:
    os.set_inheritable(connection.fileno(), True)
    code = f"import sys; sys.path = {list(map(str, sys.path))!r}; import {__name__} as w; w.main()"
    os.execv(sys.executable, [sys.executable, "-c", code, str(connection.fileno())])


def main() -> None:
    _serve(Connection(int(sys.argv[1])), None)


def _serve(connection: Connection, subject: Subject | None) -> None:
    os.setpgid(0, 0)  # Ctrl-C is for the parent, which ends the whole group.
    faulthandler.disable()  # pytest's would print a stack for every crash.
    try:
        pickled = connection.recv()
        subject = subject or pickle.loads(pickled)
        subject.start(forked=pickled is None)
    except Exception:
        return  # The parent tries another way, the last of which shows the error.
    connection.send(True)
    with suppress(EOFError):
        while True:
            method, args = connection.recv()
            connection.send(getattr(subject, method)(*args))
            sys.stdout.flush()
