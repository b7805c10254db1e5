"""The numpy backend, and what every Python backend shares with it."""

import importlib.util
import itertools
import os
import re
import shlex
import unittest

from harness import BASICS, FORMAT_2, PROGRAM_SUITES, SOURCE, CommandTest


def floats(*values):
    return {"dtype": "float64", "shape": [len(values)], "values": list(values)}


class NumPy(CommandTest):
    def test_every_suite_conforms(self):
        output = self.search("numpy", "--cases=40", "--verbose", *PROGRAM_SUITES)
        lacking = set(re.findall(r"(layers|\w+/\S+)\S* +- +unsupported", output))
        # NumPy 1.x types a 0-d operand by its value.
        by_value = {"broadcast/narrowing"} if "numpy 1." in output else set()
        self.assertEqual(lacking, {"layers", "gradient/writes", "gradient/after-write"} | by_value)
        output = self.search("numpy", "--cases=3", "--suite=accumulation", "--verbose")
        # NumPy 1.x widens a 0-d float16 loss that meets a host scalar.
        lacking = ["accumulation/half"] if "numpy 1." in output else []
        found = re.findall(r"(\S+) +- +unsupported", output)
        self.assertCountEqual(found, [*lacking, "accumulation/per-example"])

    def test_functions_are_inlined(self):
        self.assertIn("6 passed", self.tensorcheck("replay", FORMAT_2, "--backend=numpy"))

    def test_cases_that_look_alike_keep_their_own_statements(self):
        folder = self.folder / "alike"
        folder.mkdir()
        forms = itertools.product(("float32", "int32"), ([4], [2, 2]), (1, 1.0, 0.0, -0.0))
        for number, (dtype, shape, factor) in enumerate(forms):
            inputs = {"a": {"dtype": dtype, "shape": shape, "values": [number, 1, 2, 3]}}
            steps = [{"out": "b", "op": "multiply", "args": ["a", factor]}]
            self.write_case(inputs, steps).rename(folder / f"{number}.json")
        self.assertIn("16 passed", self.tensorcheck("replay", folder, "--backend=numpy"))

    def test_default_interpreter_has_numpy(self):
        self.start([os.environ["TENSORCHECK_COMMAND"], "replay", BASICS, "--backend=numpy"], 0)

    def test_sum_that_would_be_uint64_is_unsupported(self):
        inputs = {"a": {"dtype": "uint8", "shape": [2], "values": [1, 2]}}
        case = self.write_case(inputs, [{"out": "b", "op": "sum", "args": ["a"]}])
        output = self.tensorcheck("replay", case, "--backend=numpy", status=2)
        self.assertIn("no sum for uint8", output)

    @unittest.skipIf(importlib.util.find_spec("mlx"), "this interpreter has MLX")
    def test_missing_library(self):
        output = self.search("mlx", status=2)
        self.assertIn("No module named 'mlx'", output)
        self.assertIn("--python", output)


class OwnOp(CommandTest):
    """The example of the manual."""

    def backend(self, line):
        manual = (SOURCE / "docs/reference/python-api.md").read_text()
        source = manual.split("```python\n")[-1].split("```")[0]
        (self.folder / "mine.py").write_text(source.replace("np.square({a} + {b})", line))
        package = shlex.quote(str(SOURCE / "python"))
        return f"exec:PYTHONPATH={package} {shlex.quote(self.python)} -B mine.py"

    def test_right_kernel_passes(self):
        self.search(self.backend("np.square({a} + {b})"), "--cases=50", "--suite=functions")
        self.assertEqual(self.report()["cases"], 150)

    def test_line_with_another_hole_is_an_error(self):
        output = self.search(self.backend("np.square({x})"), status=2)
        self.assertIn("the line of square_sum must be Python over {a}, {b}", output)

    def test_wrong_kernel_is_found_and_reproduced(self):
        backend = self.backend("np.square(abs({a}) + {b})")
        self.search(backend, "--cases=50", "--suite=functions/kernels", status=1)
        self.assertEqual(self.new_faults(), {("square_sum", "value")})
        case = self.folder / "out" / self.report()["faults"][0]["case_file"]
        self.assertEqual(self.reproduce(case, backend).returncode, 1)
        self.tensorcheck("replay", case, "--backend=numpy")


class Reproducers(CommandTest):
    def assert_passes(self, case):
        done = self.reproduce(case, "numpy")
        self.assertEqual(done.returncode, 0, done.stdout)

    def test_passing_cases_pass(self):
        for name in ("slice-is-a-view", "refuse-divisor", "broadcast-gradient", "zero-extent"):
            with self.subTest(name):
                self.assert_passes(BASICS / f"{name}.json")
        for case in FORMAT_2.iterdir():
            with self.subTest(case.name):
                self.assert_passes(case)

    def test_names_stay_text(self):
        names = ["np", "check", "class", "_t0", 'x"); raise SystemExit(7) #', "é", "a\nb"]
        inputs = {name: floats(i, "nan") for i, name in enumerate(names)}
        case = self.write_case(inputs, [{"out": "read", "op": "add", "args": names[3:5]}])
        self.tensorcheck("replay", case, "--backend=numpy")
        self.assert_passes(case)

    def test_each_kind_of_wrong_result_fails(self):
        inputs = {"a": floats(1, -0.0, "nan", "inf")}
        self.assert_passes(self.write_case(inputs, [{"out": "b", "op": "copy", "args": ["a"]}]))
        source = (self.folder / "reproducer.py").read_text()
        for wrong in ("a * 1.0000001", "a + 0.0", "np.fmin(a, np.inf)", "a[None]", "np.float32(a)"):
            with self.subTest(wrong):
                (self.folder / "wrong.py").write_text(source.replace("np.copy(a)", wrong))
                self.assertIn("AssertionError", self.start([self.python, "wrong.py"], 1).stdout)
