"""Keeps the user's function in a process of its own, so that a crash or a hang is only a verdict.

A fork has every function, a closure too. Where the library or the function cannot go on in a fork,
a new interpreter gets a pickle. What cannot be pickled either runs in this process.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from tensorcheck.function.run.hosts import (
    BLOCKED,
    Ended,
    Fork,
    Host,
    NewInterpreter,
    NoStartError,
    ThisProcess,
)
from tensorcheck.function.run.subject import Subject

FIRST_CALL = 3
"""Times the timeout, for a function that is compiled when it is first called."""


class Worker:
    def __init__(self, subject: Subject) -> None:
        try:
            subject.load()
        except ImportError as error:
            raise ValueError(
                f"library={subject.library!r} needs what is not here: {error}"
            ) from None
        self._subject = subject
        try:
            self._start, self.host = self._first_host(subject.may_fork(), may_stay=True)
        except NoStartError as error:
            raise ValueError(f"device={subject.device!r} cannot be used: {error}") from None
        self._trusts_fork = False
        self._slowest = 0.0
        self._is_hurried = False
        self.was_new = True
        """The last run was the first of its host."""
        self.stalls = 0
        """Hangs that did not repeat."""
        self.is_lost = False
        """The function has broken this very process, or hangs in it, and cannot be called again."""

    @contextmanager
    def hurried(self) -> Iterator[None]:
        """A hang is called early, and so must be confirmed."""
        self._is_hurried = True
        yield
        self._is_hurried = False

    def ask(self, method: str, *args: Any, timeout: float) -> Any:
        """What the subject's method gives, or `Ended`."""
        ask = partial(self._ask, (method, args), timeout)
        answer = ask()
        if self._is_hurried or not _hung(answer):
            return answer
        if answer is not BLOCKED and not _hung(again := ask()):
            if self._is_only_slow((method, args), timeout):
                return again
            self.stalls += 1
            return again if self.stalls == 1 else answer
        if self.suspects_fork():
            forked = self._start, self.host
            with suppress(NoStartError):
                # A call that hangs in this process never ends, which is harmless only if it sleeps.
                self._start, self.host = self._first_host(False, may_stay=answer is BLOCKED)
                if _hung(answer := ask()):
                    (self._start, self.host), self._trusts_fork = forked, True
        self.is_lost = _hung(answer) and not self.host.is_isolated
        return answer

    def suspects_fork(self) -> bool:
        """A hang may only mean that the function waits for a thread of the user's process."""
        return self.host.lacks_threads and not self._trusts_fork

    def stop(self) -> None:
        """The next question starts another host."""
        self.host.stop()

    def discard(self) -> None:
        """For a host in which nothing works any more."""
        self.stop()
        self.is_lost = not self.host.is_isolated

    def _is_only_slow(self, question: tuple[str, Any], timeout: float) -> bool:
        """Of a call that has timed out and then ended. One that had stalled is quick the next time,
        when nothing is left to compile."""
        answer = self._ask(question, FIRST_CALL * timeout)
        return not isinstance(answer, Ended) and self.host.seconds > timeout / 4

    def _ask(self, question: tuple[str, Any], timeout: float) -> Any:
        if not self.host.is_running:
            self.host = self._start()
        if question[0] == "run":
            self.was_new, self.host.is_new = self.host.is_new, False
            timeout *= FIRST_CALL if self.was_new else 1
            timeout = min(timeout, 0.2 + 4 * self._slowest) if self._is_hurried else timeout
        answer = self.host.ask(question, timeout, may_block=not self.suspects_fork())
        self._slowest = max(self._slowest, self.host.seconds)
        return answer

    def _first_host(self, may_fork: bool, may_stay: bool) -> tuple[Callable[[], Host], Host]:
        """The first that starts, and what starts another like it. Raises NoStartError."""
        start: Callable[[], Host] = partial(Fork, self._subject)
        if may_fork:
            with suppress(NoStartError):
                return start, start()
        with suppress(Exception):  # Each object has its own way of refusing to be pickled.
            # Imported late, since a Python that has us on its PYTHONPATH may lack cloudpickle.
            from tensorcheck.function.run import pickling

            start = partial(NewInterpreter, pickling.dumps(self._subject))
            return start, start()
        if not may_stay:
            raise NoStartError("it cannot be pickled")
        start = partial(ThisProcess, self._subject)
        return start, start()


def _hung(answer: Any) -> bool:
    return isinstance(answer, Ended) and answer.hung
