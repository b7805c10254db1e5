"""A right loop is never blamed, however it is written."""

import os
import unittest

from harness import FULL, check, check_backend
from right_loops import PRECISION_OF

CASES = 5000 if FULL else 100  # Of each property. Every loop has two or more.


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
        self.assertRegex(result.output, r"broadcast \(all \d+\) +-  unsupported")
        self.assertNotIn("broadcast/pairs", result.output)

    @unittest.skipUnless("TENSORCHECK_PLAIN_LOOP" in os.environ, "CTest names the program")
    def test_the_cpp_example_passes_and_is_diagnosed_against_a_declaration(self):
        backend = f"exec:'{os.environ['TENSORCHECK_PLAIN_LOOP']}'"
        self.assertEqual(check_backend(backend, "--cases", CASES).status, 0)
        result = check_backend(backend, "--cases", 20, "--convention", "last_window=dropped")
        self.assertEqual(result.mistakes, {"not-as-declared"}, result.output)
