"""A seed option, saved failures, and the suites as tests. See docs/reference/python-api.md."""

# pytest loads this in any environment that has the wheel, and 6.2 lacks some of the types below.
from __future__ import annotations

import hashlib
from collections.abc import Generator, Iterator
from typing import Any
from urllib.parse import quote

import pytest

from tensorcheck.function import context
from tensorcheck.suites import Suites

_PROPERTY = "tensorcheck"
_GATES = {
    "against": ("B", "the suites fail only on a fault that this old build does not share"),
    "against-python": ("PATH", "the interpreter of that old build"),
    "baseline": ("FILE", "the same from the old build's stored results"),
    "write-baseline": ("FILE", "store the results of the suites, for --tensorcheck-baseline"),
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tensorcheck")
    group.addoption(
        "--tensorcheck-seed",
        type=int,
        metavar="N",
        help="the seed of the suites, and of each check_function that names none",
    )
    group.addoption(
        "--tensorcheck-backend",
        action="append",
        default=[],
        metavar="B",
        help="also run the suites on this backend, such as numpy or python:MODULE",
    )
    for name, (metavar, text) in _GATES.items():
        group.addoption(f"--tensorcheck-{name}", metavar=metavar, help=text)


class _InPytest(context.Context):
    """Keeps a test's failing cases in pytest's cache, and its summaries in its report."""

    def __init__(self, item: pytest.Item) -> None:
        self.seed = item.config.getoption("tensorcheck_seed")
        self._item = item
        self._cache: pytest.Cache | None = getattr(item.config, "cache", None)

    def saved(self, key: str) -> Any:
        return self._cache and self._cache.get(self._place(key), None)

    def save(self, key: str, case: Any) -> None:
        if self._cache:
            self._cache.set(self._place(key), case)

    def passed(self, summary: str) -> None:
        self._item.user_properties.append((_PROPERTY, summary))

    def _place(self, key: str) -> str:
        return "tensorcheck/" + hashlib.sha256(f"{self._item.nodeid} {key}".encode()).hexdigest()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    outer, context.current = context.current, _InPytest(item)
    yield
    context.current = outer


def pytest_terminal_summary(terminalreporter: Any) -> None:
    summaries = [
        f"{report.nodeid}: {text}"
        for report in terminalreporter.getreports("passed")
        for name, text in report.user_properties
        if name == _PROPERTY
    ]
    if summaries:
        terminalreporter.section("what tensorcheck checked")
        terminalreporter.line("\n".join(summaries))


class PropertyTest(pytest.Item):
    def __init__(self, *, suites: Suites, **keys: Any) -> None:
        super().__init__(**keys)
        self._suites = suites

    def runtest(self) -> None:
        backend = quote(self._suites.backend, safe="")[-100:]
        out = self.config.rootpath / "tensorcheck-out/pytest" / backend / self.name
        given = {name: self.config.getoption(f"--tensorcheck-{name}") for name in _GATES}
        gate = [f"--{name}={value}" for name, value in given.items() if value is not None]
        suites = Suites(self._suites.backend, [*self._suites.options, *gate])
        outcome = suites.run(self.name, self.config.getoption("tensorcheck_seed"), out)
        self.add_report_section("call", "tensorcheck", outcome.output)
        if outcome.verdict == "skipped":
            pytest.skip(outcome.reason)
        if outcome.verdict != "passed":
            pytest.fail(outcome.output, pytrace=False)

    def reportinfo(self) -> tuple[Any, int, str]:
        return super().reportinfo()[0], 0, f"{self._suites.backend} {self.name}"


class SuiteTests(pytest.Collector):
    def __init__(self, *, suites: Suites, **keys: Any) -> None:
        super().__init__(**keys)
        self._suites = suites

    def collect(self) -> Iterator[PropertyTest]:
        for name in self._suites.properties():
            yield PropertyTest.from_parent(self, name=name, suites=self._suites)

    def reportinfo(self) -> tuple[str, int, str]:
        return "", 0, self.name  # pytest 6.2 sorts all that a module holds by this.


def pytest_pycollect_makeitem(collector: pytest.Collector, name: str, obj: object) -> Any:
    if type(obj) is not Suites:  # Unlike isinstance, this wakes no lazy object of the module.
        return None
    return SuiteTests.from_parent(collector, name=name, suites=obj)


@pytest.hookimpl(tryfirst=True)  # Before -k selects.
def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> None:
    for backend in session.config.getoption("tensorcheck_backend"):
        tests = SuiteTests.from_parent(
            session, name=backend, nodeid=backend, suites=Suites(backend)
        )
        items.extend(session.genitems(tests))
