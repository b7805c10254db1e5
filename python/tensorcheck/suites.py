"""The conformance suites on a backend, one property at a time."""

import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tensorcheck import command


@dataclass(frozen=True)
class Outcome:
    verdict: str
    """`passed`, `failed`, `skipped` if nothing was checked, or `error` if the run broke off."""
    output: str

    @property
    def reason(self) -> str:
        """Why there is no verdict, in the command's own words."""
        return self.output.rpartition("tensorcheck: ")[2].partition("\n")[0]


@dataclass(frozen=True)
class Suites:
    """Assign one to a name in a test module, and pytest collects a test for each property.

    `backend` is as for `--backend`, and `options` are further words for `tensorcheck run`.
    """

    backend: str
    options: Sequence[str] = ()

    def properties(self) -> list[str]:
        return _start("list", "--properties").stdout.split()

    def run(self, name: str, seed: int | None, out: Path) -> Outcome:
        report = out / "report.json"
        report.unlink(missing_ok=True)
        words = ["run", "--backend", self.backend, "--suite", name, "--out", str(out)]
        has_own_seed = any(word.startswith("--seed") for word in self.options)
        seeded = [] if seed is None or has_own_seed else [f"--seed={seed}"]
        done = _start(*words, *seeded, *self.options)
        if done.returncode in (0, 1):
            return Outcome(("passed", "failed")[done.returncode], done.stdout)
        if done.returncode == 2 and report.exists():
            return Outcome(_verdict_of(json.loads(report.read_bytes())), done.stdout)
        return Outcome("error", done.stdout)


def _verdict_of(report: dict[str, Any]) -> str:
    """Of a run with status 2. A saved case can fail beside a property that checks nothing."""
    if not report["complete"] or any(backend["error"] for backend in report["backends"]):
        return "error"
    is_strict = report["options"]["strict"]
    fails = any(is_strict or not _is_excused(fault) for fault in report["faults"])
    return "failed" if fails else "skipped"


def _is_excused(fault: dict[str, Any]) -> bool:
    return bool(fault["change"] == "unchanged" if fault["change"] else fault["known"])


def _start(*words: str) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(
        [command.executable(), *words],
        env=command.environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
