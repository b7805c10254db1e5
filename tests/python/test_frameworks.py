"""PyTorch, TensorFlow, JAX and MLX, in the environment of adapters/python/environment.yml."""

import json
import os
import unittest

from harness import BASICS, FAULTS, FORMAT_2, CommandTest

PYTHON = os.environ.get("TENSORCHECK_FRAMEWORKS_PYTHON")


class Framework:
    """What is asked of each."""

    python = PYTHON
    cases = 5
    by_processor = frozenset()  # Faults in kernels that only some processors are given.

    def assert_generated(self, fault, suite, cases):
        self.search(self.backend, f"--suite={suite}", f"--cases={cases}")
        self.assertIn(fault, [each["known_fault"] for each in self.report()["faults"]])

    def test_conforms(self):
        self.search(self.backend, f"--cases={self.cases}", "--timeout=60")
        known = self.report()["backends"][0]["known_faults"]
        self.assertLessEqual({each["id"] for each in known if each["stale"]}, self.by_processor)

    def test_softmax_and_concat_pass(self):
        cases = [FORMAT_2 / "softmax.json", FORMAT_2 / "concat.json"]
        self.assertIn("2 passed", self.tensorcheck("replay", *cases, "--backend", self.backend))

    def test_gradient_reproducer_passes(self):
        done = self.reproduce(BASICS / "broadcast-gradient.json", self.backend)
        self.assertEqual(done.returncode, 0, done.stdout)

    def test_reproducers_of_known_faults_fail(self):
        folder = FAULTS / self.backend
        listed = folder / "known-faults.json"
        for fault in json.loads(listed.read_text())["known_faults"]:
            with self.subTest(fault["id"]):
                done = self.reproduce(folder / fault["case"], self.backend)
                if fault["id"] not in self.by_processor:
                    self.assertNotEqual(done.returncode, 0, done.stdout)
                self.assertNotRegex(done.stdout, "NameError|SyntaxError|ImportError")


needs_frameworks = unittest.skipUnless(PYTHON, "TENSORCHECK_FRAMEWORKS_PYTHON is not set")


@needs_frameworks
class Torch(Framework, CommandTest):
    backend = "torch"

    def test_cuda_without_a_device(self):
        if self.start(
            [PYTHON, "-c", "import torch; exit(torch.cuda.is_available())"], None
        ).returncode:
            self.skipTest("there is a CUDA device")
        self.assertIn("finds no CUDA device", self.search("torch", "--device=cuda", status=2))


@needs_frameworks
class TensorFlow(Framework, CommandTest):
    backend = "tensorflow"
    by_processor = frozenset({"truncated-matmul", "matmul-damages-heap", "vector-reciprocal"}) | {
        "softmax-rank-limit",
        "softmax-drops-nan",
    }

    def test_five_group_limit_is_generated(self):
        self.assert_generated("five-groups", "broadcast/high-rank", 40)


@needs_frameworks
class Jax(Framework, CommandTest):
    backend = "jax"
    cases = 1

    def test_jit_hint_replays(self):
        inputs = {"a": {"dtype": "float32", "shape": [2], "values": [1, 2]}}
        steps = [
            {"out": "b", "op": "negative", "args": ["a"], "lazy": True},
            {"out": "c", "op": "sum", "args": ["b"], "hints": {"compile": "jit"}},
        ]
        self.assertEqual(self.reproduce(self.write_case(inputs, steps), "jax").returncode, 0)
        source = (self.folder / "reproducer.py").read_text()
        self.assertIn("    b = jnp.negative(a)", source)
        self.assertIn("c = jit(forward)(a)", source)


@needs_frameworks
class Mlx(Framework, CommandTest):
    backend = "mlx"

    def test_slice_gradient_is_generated(self):
        self.assert_generated("slice-gradient", "gradient/views", 200)
