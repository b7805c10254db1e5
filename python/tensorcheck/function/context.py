"""What a test runner adds to `check_function`. Without one, nothing is saved."""

from typing import Any


class Context:
    seed: int | None = None

    def saved(self, key: str) -> Any:
        """The case on which this check failed last, as JSON, or None."""

    def save(self, key: str, case: Any) -> None:
        """None forgets it."""

    def passed(self, summary: str) -> None:
        """Takes what a pass has checked."""


current = Context()
