"""What does not depend on the library, on functions of NumPy arrays."""

import ctypes
import os
import pickle
import re
import time
from pathlib import Path

import numpy as np

from checking import CheckTest
from tensorcheck import Booleans, Floats, Integers, Unchecked, check_function
from tensorcheck.function.run import pickling


def softmax(x):
    e = np.exp(x - x.max(-1, keepdims=True))
    e /= e.sum(-1, keepdims=True)
    return e


def standardised(x):
    centred = x - x.mean(-1, keepdims=True)
    return centred / np.sqrt((centred**2).mean(-1, keepdims=True) + 1e-5)


def one_pass(x):
    mean = x.mean(-1, keepdims=True)
    return (x - mean) / np.sqrt(np.maximum((x * x).mean(-1, keepdims=True) - mean**2, 0) + 1e-5)


def double(x):
    return 2 * x


def only(condition, function=double):
    def guarded(*args):
        assert condition(*args)
        return function(*args)

    return guarded


class NumPyTest(CheckTest):
    library = "numpy"


class Verdicts(NumPyTest):
    def test_another_stable_algorithm_passes_and_says_what_was_checked(self):
        def by_logsumexp(x):
            return np.exp(x - np.logaddexp.reduce(x, -1, keepdims=True))

        checked = self.passes(by_logsumexp, softmax, effort=1)
        self.assertEqual(set(checked.cases), {"float32", "float64"})
        self.assertGreater(min(checked.largest.values()), 1024)
        self.assertLess(checked.undecided_values, checked.values / 20)
        self.assertIn("Gradients were not checked", str(checked))
        self.assertEqual(str(checked), str(self.passes(by_logsumexp, softmax, effort=1)))

    def test_one_pass_variance_fails_in_either_dtype_and_the_message_says_why(self):
        for dtype in (np.float32, "float64"):
            text = self.fails(
                one_pass, standardised, dtypes=dtype, saying=["far from zero", "one-pass"]
            )
            self.assertRaises(AssertionError, self.reproduce, text, one_pass)
            self.reproduce(text, standardised)

    def test_float32_is_not_offered_where_it_only_leaves_the_fault_undecided(self):
        def naive(x):
            return np.exp(x) / np.exp(x).sum(-1, keepdims=True)

        for seed in range(1, 4):
            text = self.fails(naive, softmax, dtypes="float64", seed=seed, saying="is wrong")
            self.assertNotIn("passes in float32", text)

    def test_an_infinite_result_does_not_make_the_check_seem_exact(self):
        def log(x):
            return np.log(np.abs(x) * (x > 0))

        self.assertGreater(self.passes(log, log).resolutions["float32"]["the result"], 1e-8)

    def test_its_first_small_error_in_float64_is_not_taken_for_the_rounding_of_float32(self):
        self.fails(one_pass, standardised, dtypes="float64", seed=2, saying="far from zero")

    def test_a_dropped_tail_is_shrunk_to_the_first_extent_that_has_one(self):
        text = self.fails(
            lambda x: x[..., :1024].sum(-1), lambda x: x.sum(-1), saying=["[1025]", "seed=1"]
        )
        self.assertLess(len(text), 1000)

    def test_two_extents_are_large_at_once(self):
        def tiled(x):
            return x * (0 if x.shape[0] > 32 and x.shape[1] > 128 else 2)

        self.fails(tiled, double, "n d", saying="[33, 129]")

    def test_terms_that_force_long_rows_still_get_several(self):
        def first_row(x):
            return np.broadcast_to(softmax(x[:1]), x.shape)

        self.fails(
            first_row,
            softmax,
            "n d",
            extents={"d": 32000},
            saying="[2, 32000]",
            layouts="contiguous",
        )

    def test_a_result_must_outlast_the_next_call(self):
        buffers = {}

        def reusing(x):
            return np.multiply(x, 2, out=buffers.setdefault((x.shape, x.dtype), np.empty_like(x)))

        self.fails(reusing, double, saying="a second call")

    def test_a_result_of_another_form_fails(self):
        for function, saying in [
            (lambda x: double(x)[None], "has the shape"),
            (lambda x: double(x).astype(float), "is float64, and should be float32"),
            (lambda x: None, "is None, and should be a tensor"),
        ]:
            text = self.fails(function, double, saying=saying)
            self.assertRaises(AssertionError, self.reproduce, text, function)
            self.reproduce(text, double)

    def test_each_result_of_a_tuple_is_judged(self):
        self.passes(lambda x: (x + x, np.argmax(x, -1)), lambda x: (2 * x, x.argmax(-1)))
        self.fails(lambda x: (x + x, x.argmin(-1)), lambda x: (2 * x, x.argmax(-1)), saying="out2")

    def test_a_write_beside_a_view_is_seen(self):
        def spills(x):
            if x.base is not None and x.base.size > x.size:
                x.base[x.base == 96] = 0
            return 2 * x

        self.fails(spills, double, saying="wrote outside x")

    def test_float64_is_judged_as_float32_if_it_is_refused_or_no_better(self):
        refusing = only(lambda x: x.dtype == np.float32)
        self.assertIn("refuses float64", str(self.passes(refusing, double)))
        for narrow in (
            lambda x: softmax(x.astype("f4")),
            lambda x: softmax(x.astype("f4")).astype(x.dtype),
        ):
            self.assertIn("judged as float32", str(self.passes(narrow, softmax)))
        self.assertEqual(self.passes(softmax, softmax).notes, [])
        self.fails(
            lambda x: softmax(x.astype("f2")).astype(x.dtype),
            softmax,
            dtypes="float64",
            saying="wrong",
        )


class Endings(NumPyTest):
    def test_a_crash_in_a_closure_is_a_shrunk_failure(self):
        longest = 16

        def crashing(x):
            return ctypes.string_at(0) if x.shape[-1] > longest else 2 * x

        self.fails(crashing, double, saying=["crashed", "signal 11", "[17]"])
        self.fails(lambda x: os._exit(3), double, saying=["status 3", "[1]"])

    def test_a_hang_is_one_too(self):
        def hanging(x):
            time.sleep(1000 if x.ndim > 2 else 0)
            return 2 * x

        self.fails(hanging, double, timeout=1, saying=["hung", "[1, 1, 1]"])

    def test_a_function_that_is_slow_for_each_row_gets_fewer_rows_and_does_not_hang(self):
        def slow(x):
            time.sleep(0.005 * (x.size // x.shape[-1]))
            return 2 * x

        self.assertIn("The function is slow", str(self.passes(slow, double, effort=0.2)))

    def test_an_error_names_its_line(self):
        self.fails(
            only(lambda x: x.size < 2), double, saying=["AssertionError", "assert condition(*args)"]
        )

    def test_a_fault_that_needs_earlier_calls_is_said_to(self):
        calls = []
        self.fails(
            lambda x: calls.append(x) or x * (2 + (len(calls) > 3)), double, saying="earlier calls"
        )

    def test_no_process_is_left(self):
        self.fails(lambda x: x, double, saying="wrong")
        self.passes(double, double)
        self.assertEqual(Path(f"/proc/self/task/{os.getpid()}/children").read_text(), "")

    def test_a_recursive_closure_survives_pickling(self):
        base = 3

        def power(n, first=1):
            return first if n == 0 else base * int(np.sum([power(n - 1) for _ in range(1)]))

        self.assertEqual(pickle.loads(pickling.dumps(power))(4), 81)


class Terms(NumPyTest):
    def test_layouts_and_shapes(self):
        dense = only(lambda x: x.flags.c_contiguous)
        self.needs({"layouts": "contiguous"}, dense, double, saying='layouts=["contiguous"]')
        self.needs({"empty": False}, only(lambda x: x.size), double, saying="empty=False")
        alike = only(lambda x, y: x.shape == y.shape, np.add)
        self.needs(
            {"broadcast": False},
            alike,
            lambda x, y: x + y,
            "... d, ... d",
            saying="broadcast=False",
        )

    def test_extents_hold_while_a_case_shrinks_too(self):
        blocks = only(lambda x: x.shape[-1] % 8 == 0 and x.shape[-1] <= 128)
        extents = {"extents": {"d": range(8, 129, 8)}}
        self.assertEqual(self.needs(extents, blocks, double, saying="raised").largest["d"], 128)
        self.fails(lambda x: blocks(x) + (x.shape[-1] > 20), double, saying="[24]", **extents)

    def test_the_rows_of_the_leading_axes_may_be_limited(self):
        rows = only(lambda x: x.size // x.shape[-1] in (0, 4, 8, 12))
        self.needs({"extents": {"...": [4, 8, 12]}}, rows, double, saying="raised")

    def test_ranges_and_constants(self):
        def formula(x, scale):
            return np.log(x) * scale

        def function(x, scale):
            assert np.all((x.astype(float) >= 0.1) & (x.astype(float) <= 0.7))
            return np.log(x**scale)

        options = {"arguments": {"x": Floats(0.1, 0.7)}, "constants": {"scale": 3}}
        self.passes(function, formula, dtypes=["float16", "float32"], **options)
        self.fails(lambda x, scale: np.log(x), formula, saying="(x, scale=3)", **options)

    def test_indices_and_masks(self):
        def picked(x, t, keep):
            return np.where((t != -1) & keep, x[np.arange(len(t)), t], 0)

        kinds = {"t": Integers("c", ignored=-1), "keep": Booleans()}
        self.passes(picked, picked, "n c, n, n", arguments=kinds)
        self.fails(
            lambda x, t, keep: picked(x, t % x.shape[1], keep),
            picked,
            "n c, n, n",
            arguments=kinds,
            saying="{-1}",
        )

    def test_arguments_that_are_written(self):
        def scratch(x):
            return 2 * np.multiply(x, 2, out=x) / 2 if x.flags.writeable else 2 * x

        def formula(x):
            x *= 2

        written = {"arguments": {0: Floats(written=True)}}
        self.needs(written, scratch, double, saying=["changed x", "written=True"])
        self.passes(lambda x: np.add(x, x, out=x), formula, **written)
        self.fails(lambda x: None, formula, saying="x is wrong", **written)

    def test_masked_scores(self):
        def multiplied(x):
            return softmax(x) + 0 * x

        self.passes(multiplied, softmax)
        self.fails(multiplied, softmax, arguments={"x": Floats(minus_infinity=True)}, saying="-inf")

    def test_stated_inaccuracies_and_no_more(self):
        def rough(error):
            return lambda x: np.exp(x) * (1 + error)

        def chopped(x):
            return (x.view(np.uint32) & 0xFFFFE000).view(np.float32)

        self.needs({"exp_error": 1e-4}, rough(1e-4), lambda x: np.exp(x), saying="exp_error=")
        self.fails(rough(1e-3), lambda x: np.exp(x), exp_error=1e-4, saying="wrong")
        product = (lambda a, b: a @ b, "m k, k n")
        narrow = {"dtypes": "float32", "layouts": "contiguous", "saying": "wrong"}
        in_tf32 = narrow | {"saying": "say tf32=True"}
        self.needs({"tf32": True}, lambda a, b: chopped(a) @ chopped(b), *product, **in_tf32)
        text = self.fails(lambda a, b: a @ b * 1.01, *product, tf32=True, **narrow)
        self.assertNotIn("say tf32", text)
        halved = {"intermediates": np.float16}
        self.needs(halved, lambda x: softmax(x.astype("f2")).astype("f4"), softmax, **narrow)
        self.fails(lambda x: softmax(x) * 1.05, softmax, **halved, **narrow)


class Usage(NumPyTest):
    def test_bad_usage_is_no_assertion_error_and_names_its_cause(self):
        for options, cause in [
            ({"shapes": "d, d"}, "2 arguments"),
            ({"shapes": "d ..."}, "first '...'"),
            ({"shapes": "d-1"}, "'d-1' is not a name"),
            ({"shapes": "99999999999"}, "past the limit"),
            ({"dtypes": "int32"}, "choose from float64"),
            ({"layouts": ["sparse"]}, "choose from contiguous"),
            ({"extents": {"n": 3}}, "no extent named 'n'"),
            ({"extents": {"d": []}}, "whole numbers"),
            ({"arguments": {"y": Floats()}}, "the arguments are x"),
            ({"arguments": {"x": (0, 1)}}, "must be Floats()"),
            ({"arguments": {"x": Floats(1, 0)}}, "no value of x"),
            ({"extents": {"d": (1, 128)}}, "write a range"),
            ({"timeout": None}, "timeout must be"),
            ({"seed": -1}, "seed"),
            ({"threads": 0}, "threads must be"),
            ({"threads": 2}, "threads is for PyTorch"),
            ({"second_order": True}, "needs gradients"),
            ({"like": lambda x: np.median(x)}, "like calls median"),
            ({"like": lambda x: x if x.sum() > 0 else -x}, "reads the values"),
            ({"like": lambda x: None}, "returns no tensor"),
        ]:
            with (
                self.subTest(cause),
                self.assertRaisesRegex((ValueError, TypeError), re.escape(cause)),
            ):
                check_function(
                    double, **({"like": double, "shapes": "d", "library": "numpy"} | options)
                )

    def test_a_run_that_judged_nothing_is_no_pass(self):
        with self.assertRaisesRegex(Unchecked, "undecided"):
            self.passes(double, lambda x: np.log(-1 - x * x))
        with self.assertRaisesRegex(Unchecked, "ZeroDivisionError"):
            self.passes(double, lambda x: x * (1 // 0))

    def test_shapes_as_people_type_them(self):
        for shapes in (" ...d ,d", "\N{HORIZONTAL ELLIPSIS}\td,\n d"):
            self.assertEqual(
                self.passes(np.add, lambda x, y: x + y, shapes).largest.keys(), {"d", "..."}
            )

    def test_numpy_as_it_is_written(self):
        def formula(x, w):
            first, second = np.split(x, 2, axis=-1)
            y = np.concatenate([np.tanh(first) ** 3, second[..., ::-1].clip(-1, 1)], axis=-1)
            y = y.astype(np.float64) @ w.T + np.zeros_like(x).sum() + np.arange(len(w))
            return y.var(axis=-1, ddof=0), np.linalg.norm(y, axis=-1), np.cumsum(y, -1).reshape(-1)

        self.passes(formula, formula, "... 2*d, n 2*d")
