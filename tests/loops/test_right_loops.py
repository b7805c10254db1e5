"""A right loop is never blamed, however it is written."""

import os
import unittest

from harness import FULL, check, check_backend
from right_loops import PRECISION_OF

CASES = 5000 if FULL else 100  # Of each property. Every loop has two or more.

STEPS = """
    import numpy as np

    def train(weights, batches, window, lr, weight_decay=0.0, momentum=0.0, loss_scale=1.0):
        velocity = 0
        for start in range(0, len(batches), window):
            now = batches[start : start + window]
            scaled = sum(x.T @ (x @ weights - y) for x, y in now) * loss_scale
            gradient = scaled * {inverse} / sum(len(y) for _, y in now)
            decoupled = {decoupled}
            velocity = momentum * velocity + gradient + (not decoupled) * weight_decay * weights
            weights = weights - lr * (velocity + decoupled * weight_decay * weights)
        return weights
"""


def loop_with(decoupled="False", inverse="(1 / loss_scale)"):
    return STEPS.format(decoupled=decoupled, inverse=inverse)


class AsLibrariesDoIt(unittest.TestCase):
    def test_a_loss_scale_whose_reciprocal_is_a_float32_but_nothing_coarser(self):
        for dtype, status in (("float32", 0), ("float16", 1)):
            result = check(loop_with(inverse=f"float(np.{dtype}(1 / loss_scale))"))
            self.assertEqual(result.status, status, result.output)

    def test_either_form_of_weight_decay_passes_and_is_named(self):
        for decoupled, form in (("False", "coupled"), ("True", "decoupled")):
            result = check(loop_with(decoupled))
            self.assertEqual(result.status, 0, result.output)
            self.assertIn(f"found to have sgd_decay={form}", result.output)

    def test_a_declared_form_is_enforced(self):
        for decoupled, declared, mistake in [
            ("True", "coupled", "decay-decoupled"),
            ("False", "decoupled", "decay-coupled"),
        ]:
            result = check(loop_with(decoupled), f"--convention=sgd_decay={declared}")
            self.assertEqual(result.mistakes, {mistake}, result.output)

    def test_a_loop_that_mixes_the_forms_fails(self):
        self.assertEqual(check(loop_with("len(now) == 1")).status, 1)

    def test_a_spawned_process_can_import_the_loop(self):
        source = """
            import multiprocessing

            def gradient(rows, weights):
                return sum(x.T @ (x @ weights - y) for x, y in rows) / sum(len(y) for _, y in rows)

            def train(weights, batches, window, lr):
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    for start in range(0, len(batches), window):
                        weights -= lr * pool.apply(gradient, (batches[start:][:window], weights))
                return weights
        """
        result = check(source, "--suite=accumulation/partitions", "--cases=3")
        self.assertEqual(result.status, 0, result.output)


class RightLoops(unittest.TestCase):
    def test_each_passes_in_the_precision_that_it_has(self):
        for loop, precision in PRECISION_OF.items():
            with self.subTest(loop.__name__):
                result = check(
                    f"from right_loops import {loop.__name__} as train", "--cases", CASES
                )
                self.assertEqual(result.status, 0, result.output)
                self.assertGreaterEqual(result.report["cases"], 2 * CASES)
                self.assertEqual(result.report["backends"][0]["version"], f"in {precision}")

    def test_a_loop_with_every_option_passes(self):
        result = check("from planted import plant; train = plant()", "--cases", CASES)
        self.assertEqual(result.status, 0, result.output)
        coverage = result.report["backends"][0]["coverage"]
        for tag in ("epochs", "fully-masked", "ranks", "adam", "clipping", "loss-scale"):
            self.assertGreater(coverage[tag], 0, tag)

    def test_only_the_named_options_are_generated(self):
        result = check("from right_loops import skips_overflows as train", "--cases", 40)
        backend = result.report["backends"][0]
        self.assertGreater(backend["coverage"]["skipped-window"], 0)
        self.assertEqual(backend["coverage"]["momentum"], 0)
        self.assertIn("momentum", backend["unchecked_options"])
        self.assertNotIn("loss-scale", backend["unchecked_options"])
        self.assertRegex(result.output, r"broadcast\b.* +-  unsupported")
        self.assertNotIn("broadcast/pairs", result.output)

    @unittest.skipUnless("TENSORCHECK_PLAIN_LOOP" in os.environ, "CTest names the program")
    def test_the_cpp_example_passes_and_is_diagnosed_against_a_declaration(self):
        backend = f"exec:'{os.environ['TENSORCHECK_PLAIN_LOOP']}'"
        self.assertEqual(check_backend(backend, "--cases", CASES).status, 0)
        result = check_backend(backend, "--cases", 20, "--convention", "last_window=dropped")
        self.assertEqual(result.mistakes, {"not-as-declared"}, result.output)
