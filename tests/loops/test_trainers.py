"""The drivers of examples/loops, on the real libraries."""

import os
import re
import unittest

from harness import FULL, HERE, ROOT, check_backend, tensorcheck

PYTHON = os.environ.get("TENSORCHECK_TRAINERS_PYTHON")
CASES = [
    ROOT / f"tests/cases/basics/accumulate-{name}.json" for name in ("unequal", "short-window")
]
FLAGS = [] if FULL else ["--cases", 20]
SPAWN_FLAGS = ["--suite", "accumulation/ranks", "--cases", 3]


def backend(name):
    return f"loop:{ROOT}/examples/loops/{name}.py"


@unittest.skipUnless(PYTHON, "TENSORCHECK_TRAINERS_PYTHON is not set")
class Trainers(unittest.TestCase):
    def assert_passes(self, name):
        result = check_backend(backend(name), *FLAGS, python=PYTHON)
        self.assertEqual(result.status, 0, result.output)

    def assert_differs(self, name, weights, mistakes):
        _, output = tensorcheck(
            "replay", *CASES, "--backend", backend(name), "--python", PYTHON, "--trace"
        )
        observed = re.findall(r"observed float64\[1\] \{(.*)\}", output)
        self.assertEqual([round(float(each), 4) for each in observed], weights, output)
        result = check_backend(backend(name), *FLAGS, python=PYTHON)
        self.assertEqual(result.mistakes, mistakes, result.output)
        self.assertNotIn("no known mistake", result.words)

    def test_plain_torch(self):
        self.assert_passes("plain_torch")

    def test_pytorch_as_its_users_write_it(self):
        for name, flags in [("grad_scaler", FLAGS), ("adamw", FLAGS), ("spawn", SPAWN_FLAGS)]:
            result = check_backend(f"loop:{HERE}/with_torch/{name}.py", *flags, python=PYTHON)
            self.assertEqual(result.status, 0, result.output)

    def test_lightning(self):
        mistakes = {"mean-of-means", "short-window-divided-by-window"}
        self.assert_differs("lightning_usual", [1.875, 1.4711], mistakes)
        self.assert_passes("lightning_fixed")

    def test_accelerate(self):
        mistakes = {"mean-of-means", "short-window-divided-by-window"}
        self.assert_differs("accelerate_usual", [1.875, 1.4711], mistakes)
        self.assert_passes("accelerate_fixed")

    def test_transformers(self):
        self.assert_differs("transformers_usual", [1.875, 1.94], {"mean-of-means"})
        self.assert_passes("transformers_fixed")

    def test_keras(self):
        self.assert_differs(
            "keras_usual", [1.875, 0.5333], {"mean-of-means", "last-window-carried"}
        )
        self.assert_passes("keras_fixed")
