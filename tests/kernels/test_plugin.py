"""The pytest plugin, in pytest."""

import json
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

SUM = """
import tensorcheck

def test_sum():
    tensorcheck.check_function(
        lambda x: x[..., :{}].sum(-1), lambda x: x.sum(-1), "... d", library="numpy", effort={})
"""

WRONG_MATMUL = """
import numpy as np
from numpy import asarray, float32, float64

def matmul(a, b):
    return np.full_like(np.matmul(a, b), -7.25)
"""
MATMUL = {
    "format": 1,
    "inputs": {"a": {"dtype": "float32", "shape": [2, 2], "values": 3}},
    "steps": [{"out": "b", "op": "matmul", "args": ["a", "a"]}],
}
EVERY_MATMUL_IS_KNOWN = {
    "format": 1,
    "known_faults": [
        {"id": "any", "match": {"ops": ["matmul"], "kinds": ["value"]}, "case": MATMUL}
    ],
}


class Plugin(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def pytest(self, source, *words, status):
        (self.folder / "test_it.py").write_text(source)
        command = [sys.executable, "-B", "-m", "pytest", "-p", "tensorcheck.pytest_plugin"]
        done = subprocess.run(
            [*command, "--junitxml=junit.xml", *words],
            cwd=self.folder,
            capture_output=True,
            text=True,
        )
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout

    def results(self):
        cases = ElementTree.parse(self.folder / "junit.xml").iter("testcase")
        return {case.get("name"): "".join(each.tag for each in case) for case in cases}

    def test_a_saved_failure_comes_first_until_it_passes(self):
        self.assertIn("seed=7", self.pytest(SUM.format(1024, 1), "--tensorcheck-seed=7", status=1))
        # So few cases do not reach that extent.
        self.assertIn("saved when it failed", self.pytest(SUM.format(1024, 0.01), status=1))
        self.pytest(SUM.format(1024, 0.01), "-p", "no:cacheprovider", status=0)
        self.assertIn("Values: ", self.pytest(SUM.format(None, 0.01), status=0))
        self.pytest(SUM.format(1024, 0.01), status=0)

    def test_the_suites_are_tests_that_k_selects(self):
        source = "import tensorcheck\nsuites = tensorcheck.Suites('numpy', ['--cases=20'])"
        self.pytest(source, "-k", "reduce and axes or vjp", status=0)
        self.assertEqual(self.results()["reduce/axes"], "")
        self.assertEqual(self.results()["transforms/vjp"], "skipped")

    def test_a_skip_says_why_nothing_was_checked(self):
        (self.folder / "mine.py").write_text(WRONG_MATMUL)
        (self.folder / "known.json").write_text(json.dumps(EVERY_MATMUL_IS_KNOWN))
        options = ["--cases=5", "--seed=1", "--known-faults=known.json"]
        source = f"import tensorcheck\nsuites = tensorcheck.Suites('python:mine', {options})"
        shown = self.pytest(source, "-rs", "-k", "sizes and matmul or vjp", status=0)
        self.assertEqual(self.results(), {"sizes/matmul": "skipped", "transforms/vjp": "skipped"})
        self.assertRegex(shown, "SKIPPED.* in sizes/matmul: .*known fault")
        self.assertRegex(shown, "SKIPPED.* no case judged in transforms/vjp: .+")

    def test_a_saved_failure_is_not_skipped_with_its_property(self):
        (self.folder / "mine.py").write_text(WRONG_MATMUL)
        source = "import tensorcheck\nsuites = tensorcheck.Suites('python:mine', ['--cases=5'])"
        self.pytest(source, "-k", "broadcast and matmul", status=1)
        (saved,) = self.folder.glob("tensorcheck-out/pytest/*/broadcast/matmul")
        shutil.copytree(saved, saved.parents[1] / "transforms/vjp")
        self.assertIn("FAULT python:mine, matmul", self.pytest(source, "-k", "vjp", status=1))

    def test_only_what_is_worse_than_before_fails(self):
        for name in ("mine", "old"):
            (self.folder / f"{name}.py").write_text(WRONG_MATMUL)
        source = "import tensorcheck\nsuites = tensorcheck.Suites('python:mine', ['--cases=5'])"
        gates = "--tensorcheck-baseline=base.json", "--tensorcheck-against=python:old"
        for gate in ("--tensorcheck-write-baseline=base.json", *gates):
            self.pytest(source, "-k", "matmul", gate, status=0)
            self.assertEqual(self.results()["broadcast/matmul"], "")
        (self.folder / "mine.py").write_text(WRONG_MATMUL.replace("-7.25", "-1234.5"))
        for gate in gates:
            self.assertIn("FAULT (changed)", self.pytest(source, "-k", "matmul", gate, status=1))

    def test_a_wrong_namespace_and_a_missing_one_fail(self):
        (self.folder / "mine.py").write_text(
            "from numpy import *\nimport numpy\n"
            "def sum(x, **keys): return numpy.sum(x, **keys) + (x.ndim == 3)\n"
        )
        words = ["--tensorcheck-seed=1", "-k", "reduce and axes"]
        shown = self.pytest("", "--tensorcheck-backend=python:mine", *words, status=1)
        self.assertIn("FAULT python:mine, sum", shown)
        self.assertEqual(self.results(), {"reduce/axes": "failure"})
        self.assertIn(
            "absent", self.pytest("", "--tensorcheck-backend=python:absent", *words, status=1)
        )
