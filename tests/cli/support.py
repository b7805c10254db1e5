"""Runs the built command, which CTest names in TENSORCHECK_BIN, as a user would."""

import json
import os
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

BIN = Path(os.environ["TENSORCHECK_BIN"])
SOURCE = Path(__file__).resolve().parents[2]
BASICS = SOURCE / "tests/cases/basics"
FAULTS = SOURCE / "tests/cases/faults"


def planted(name):
    return f"exec:TENSORCHECK_PLANT={name} exec {shlex.quote(str(BIN / 'planted-worker'))}"


class CommandTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def execute(self, words, status, **options):
        result = subprocess.run(
            words, cwd=self.folder, capture_output=True, text=True, check=False, **options
        )
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result

    def tensorcheck(self, *args, status=0):
        return self.execute([BIN / "tensorcheck", *map(str, args)], status)

    def check(self, backend, *args, status=0, out="out"):
        """`tensorcheck run` with a fixed seed. Gives the process and its report."""
        result = self.tensorcheck(
            "run", "--backend", backend, "--seed", 1, "--out", out, *args, status=status
        )
        return result, self.report(out)

    def report(self, out="out"):
        return json.loads((self.folder / out / "report.json").read_text())

    def case_of(self, fault, out="out"):
        return json.loads((self.folder / out / fault["case_file"]).read_text())
