"""Runs the built command as its users do."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
BASICS = HERE.parent / "cases" / "basics"
FORMAT_2 = HERE.parent / "cases" / "format-2"
VERDICTS = HERE.parent / "cases" / "verdicts"
SOURCE = HERE.parents[1]
FAULTS = SOURCE / "python" / "tensorcheck_adapters" / "faults"
PROGRAM_SUITES = [
    f"--suite={name}"
    for name in ("broadcast", "reduce", "axis", "views", "inplace", "index", "layers", "gradient")
]


def odd_adapter(*quirks):
    return "exec:" + shlex.join([sys.executable, "-B", "-S", str(HERE / "odd_adapter.py"), *quirks])


def own_backend(script, *words):
    """One of this folder that is built on tensorcheck_adapters."""
    path = shlex.quote(str(SOURCE / "python"))
    return f"exec:PYTHONPATH={path} " + shlex.join(
        [sys.executable, "-B", str(HERE / script), *words]
    )


class CommandTest(unittest.TestCase):
    """Each test works in a folder of its own."""

    python = sys.executable
    command = os.environ["TENSORCHECK_COMMAND"]

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def start(self, command, status):
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        if status is not None:
            self.assertEqual(done.returncode, status, done.stdout[-4000:])
        return done

    def tensorcheck(self, *arguments, status=0):
        command = [self.command, *arguments, "--python", self.python]
        return self.start(command, status).stdout

    def search(self, backend, *arguments, status=0):
        """The output of `tensorcheck run`."""
        fixed = ["--backend", backend, "--seed=1", "--jobs=1", "--out=out"]
        return self.tensorcheck("run", *fixed, *arguments, status=status)

    def report(self):
        return json.loads((self.folder / "out" / "report.json").read_text())

    def new_faults(self):
        return {(each["op"], each["kind"]) for each in self.report()["faults"] if not each["known"]}

    def ops_run(self):
        return {op for op, cases in self.report()["backends"][0]["cases_by_op"].items() if cases}

    def reproduce(self, case, backend):
        """Writes the case's reproducer, and runs it with nothing of tensorcheck on its path."""
        self.tensorcheck("reproduce", case, "--backend", backend, "--out=reproducer.py")
        self.assertNotIn("tensorcheck_adapters", (self.folder / "reproducer.py").read_text())
        return self.start([self.python, "reproducer.py"], None)

    def mutate_known_faults(self, backend, python):
        """No known fault of the backend hides another."""
        program = Path(self.command).with_name("mutate-known-faults")
        self.start([program, backend, HERE.parent / "known/neighbours" / backend, python], 0)

    def write_case(self, inputs, steps):
        path = self.folder / "case.json"
        path.write_text(json.dumps({"format": 1, "inputs": inputs, "steps": steps}))
        return path
