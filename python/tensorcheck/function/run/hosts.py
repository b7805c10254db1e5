"""The three places where the user's function can run. Each answers questions over a pipe."""

import faulthandler
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

from tensorcheck.function.run.subject import Subject
from tensorcheck_adapters.processes import fork

_SECONDS_TO_START = 120
_SECONDS_TO_LOOK_AGAIN = 0.2
_WAIT_POLICY = "OMP_WAIT_POLICY"


@dataclass(frozen=True)
class Ended:
    """The host gave no answer, and has been stopped."""

    hung: bool
    how: str


BLOCKED = Ended(True, "waits for a thread that the fork lacks")


class NoStartError(RuntimeError):
    """The library or the function does not work in this host."""


class Host:
    is_isolated = True
    lacks_threads = False
    """The user's process has threads that this one does not have."""

    def __init__(self, connection: Connection, pickled: bytes | None = None) -> None:
        self._connection = connection
        self.is_new = True
        """It has not run the function yet, which may then have to be compiled."""
        self.seconds = 0.0
        """That the last answer took."""
        if (greeting := self.ask(pickled, _SECONDS_TO_START)) is not True:
            self.stop()
            raise NoStartError(greeting.how if isinstance(greeting, Ended) else greeting)

    @property
    def is_running(self) -> bool:
        return not self._connection.closed

    def ask(self, question: object, timeout: float, may_block: bool = True) -> Any:
        """Unless it `may_block`, this gives up as soon as every thread waits for another."""
        began, self.seconds, looks = time.monotonic(), 0.0, 0
        with suppress(EOFError, ConnectionError):
            self._connection.send(question)
            while not self._connection.poll(min(timeout, _SECONDS_TO_LOOK_AGAIN)):
                looks = looks + 1 if not may_block and self._is_blocked() else 0
                if looks > 2 or time.monotonic() - began >= timeout:
                    self.stop()
                    hang = Ended(True, f"gave no answer in {timeout:.3g} s")
                    return BLOCKED if looks > 2 else hang
            self.seconds = time.monotonic() - began
            return self._connection.recv()
        return Ended(False, self.stop())

    def stop(self) -> str:
        """Says how it has ended."""
        self._connection.close()
        return "ended its thread"

    def _is_blocked(self) -> bool:
        return False


class ThisProcess(Host):
    is_isolated = False

    def __init__(self, subject: Subject) -> None:
        ours, theirs = Pipe()
        _on_a_new_thread(partial(_serve, theirs, subject))
        super().__init__(ours)


class _Child(Host):
    def __init__(self, work: Callable[[Connection], None], pickled: bytes | None = None) -> None:
        ours, theirs = Pipe()
        with theirs, _sleeping_teams():
            self._pid = fork(partial(work, theirs))
        super().__init__(ours, pickled)

    def stop(self) -> str:
        if not self.is_running:
            return ""
        for end in (os.killpg, os.kill):  # It may not have its own group yet.
            with suppress(ProcessLookupError):
                end(self._pid, signal.SIGKILL)
        super().stop()
        status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        if status >= 0:
            return f"ended its process with status {status}"
        return f"was killed by signal {-status} ({signal.strsignal(-status)})"

    def _is_blocked(self) -> bool:
        with suppress(OSError):  # A thread has just ended.
            threads = Path(f"/proc/{self._pid}/task").iterdir()
            return all("futex" in (each / "wchan").read_text() for each in threads)
        return False


class Fork(_Child):
    def __init__(self, subject: Subject) -> None:
        super().__init__(partial(_serve_as_child, subject=subject))
        # Counted afterwards, since pools that know of forks, such as OpenBLAS's, have ended by now.
        self.lacks_threads = len(list(Path("/proc/self/task").iterdir())) > 1


class NewInterpreter(_Child):
    def __init__(self, pickled: bytes) -> None:
        super().__init__(_renew, pickled)


@contextmanager
def _sleeping_teams() -> Iterator[None]:
    """OpenMP's idle threads would spin while the reference works. It reads this during a fork."""
    is_ours = _WAIT_POLICY not in os.environ
    os.environ.setdefault(_WAIT_POLICY, "passive")
    try:
        yield
    finally:
        if is_ours:
            del os.environ[_WAIT_POLICY]


def _renew(connection: Connection) -> None:
    os.set_inheritable(connection.fileno(), True)
    code = f"import sys; sys.path = {list(map(str, sys.path))!r}; import {__name__} as h; h.main()"
    os.execv(sys.executable, [sys.executable, "-c", code, str(connection.fileno())])


def main() -> None:
    _serve_as_child(Connection(int(sys.argv[1])))


def _serve_as_child(connection: Connection, subject: Subject | None = None) -> None:
    os.setpgid(0, 0)  # Ctrl-C is for the parent, which ends the whole group.
    faulthandler.disable()  # pytest's would print a stack for every crash.
    # GNU OpenMP keeps a team for each thread, and that of the forked thread is gone.
    _on_a_new_thread(partial(_serve, connection, subject)).join()


def _on_a_new_thread(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=copy_context().run, args=[work], daemon=True)
    thread.start()
    return thread


def _serve(connection: Connection, subject: Subject | None) -> None:
    with connection, suppress(EOFError, ConnectionError):
        pickled = connection.recv()
        try:
            subject = subject or pickle.loads(pickled)
            subject.start()
        except Exception as error:
            connection.send(str(error))
            return
        connection.send(True)
        while True:
            method, args = connection.recv()
            answer = getattr(subject, method)(*args)
            sys.stdout.flush()
            connection.send(answer)
