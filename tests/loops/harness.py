"""Runs the built command on a loop, as a user does."""

import json
import os
import subprocess
import sys
import tempfile
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
COMMAND = os.environ.get("TENSORCHECK_COMMAND", str(ROOT / "build/bin/tensorcheck"))
FULL = "TENSORCHECK_LOOPS_FULL" in os.environ
"""Whether to run as much as docs/figures.md reports, and print the times."""


@dataclass
class Result:
    status: int
    output: str
    report: dict

    @property
    def mistakes(self):
        return {name for fault in self.report["faults"] for name in fault["diagnosis"]["mistakes"]}

    @property
    def words(self):
        """The diagnosis in report.json, on one line."""
        lines = [line for fault in self.report["faults"] for line in fault["diagnosis"]["text"]]
        return " ".join(" ".join(lines).split())


def tensorcheck(*arguments):
    done = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def check_backend(backend, *flags, python=sys.executable, label=""):
    with tempfile.TemporaryDirectory() as folder:
        began = time.monotonic()
        fixed = ["--backend", backend, "--python", python, "--out", folder, "--seed", 1]
        status, output = tensorcheck("run", *fixed, "--jobs", 1, *flags)
        path = Path(folder, "report.json")
        result = Result(status, output, json.loads(path.read_text()) if path.exists() else {})
    if FULL:
        seconds, cases = time.monotonic() - began, result.report.get("cases")
        print(f"{seconds:5.1f} s, {cases} cases, exit {status}: {label or backend}", flush=True)
    return result


def check(source, *flags):
    """Checks the loop file with this text. It may import the modules of this folder."""
    source = textwrap.dedent(source)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "my loop.py")
        path.write_text(f"import sys; sys.path.append({str(HERE)!r})\n{source}\n")
        return check_backend(f"loop:{path}", *flags, label=source.strip().splitlines()[-1])
