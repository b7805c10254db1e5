"""What a pass must have judged, and the ways in which a function is called, on NumPy arrays."""

import json
import os
import queue
import subprocess
import sys
import tempfile
import threading
import time
import unittest.mock
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from checking import CheckTest, openmp_total
from tensorcheck import Booleans, Floats, Integers
from tensorcheck.function import context
from tensorcheck.function.layouts import LAYOUTS

POOL = ThreadPoolExecutor(1)


def double(x):
    return 2 * x


def relu(x):
    return np.maximum(x, 0)


def pooled(x):
    return POOL.submit(double, x).result()


class NumPyTest(CheckTest):
    library = "numpy"


class Coverage(NumPyTest):
    def test_each_result_must_be_judged(self):
        def like(x):
            return 2 * x, np.log(-1 - x * x)

        self.unchecked(lambda x: (2 * x, x + 1), like, saying=["result 1 is undecided", "Floats("])

    def test_a_few_decided_values_are_not_enough(self):
        def like(x):
            return np.sqrt(np.where(np.arange(x.size) == 0, x * x, -1 - x * x))

        self.unchecked(like, like, "n", extents={"n": range(3, 999)}, saying="is undecided")

    def test_a_formula_that_is_always_zero_is_judged(self):
        def like(x):
            return (x - x.mean(-1, keepdims=True)).sum(-1)

        self.passes(lambda x: 0 * x.sum(-1), like)

    def test_most_cases_must_be_judged(self):
        def like(x):
            return x.reshape(-1, 5).sum(-1)

        self.unchecked(like, like, "n", saying=["cases were skipped", "cannot reshape"])
        self.passes(like, like, "5*n")

    def test_each_extent_gets_past_a_tile_at_any_effort(self):
        def like(x):
            return x.sum((1, 2, 3))

        checked = self.passes(like, like, "a b c d", effort=0.001)
        self.assertEqual(checked.largest, dict.fromkeys("abcd", 65))
        self.fails(lambda x: like(x[..., :64]), like, "a b c d", effort=0.001, saying="1, 65]")

    def test_an_extent_that_the_formula_keeps_small_must_be_capped(self):
        def like(x):
            return x * np.arange(1, 33, dtype=x.dtype)[: len(x)]

        self.unchecked(like, like, "n", saying=["a pass needs 65", "broadcast", 'extents={"n"'])
        self.assertEqual(self.passes(like, like, "n", extents={"n": range(33)}).largest["n"], 32)

    def test_one_large_shape_gets_enough_cases_for_a_pass(self):
        def like(x, y):
            return np.abs(x @ y) * 2 + 1

        checked = self.passes(like, like, "1024 64, 64 1024", dtypes="float32", effort=1)
        self.assertEqual(checked.cases.total(), 20)

    def test_an_extent_that_is_too_much_work(self):
        def like(x):
            return (x[:, None, None, None] * x[:, None, None] * x[:, None] * x).sum()

        self.unchecked(like, like, "n", effort=0.05, saying=["a pass needs 65", "raise effort"])

    def test_a_slow_function_gets_past_a_tile_before_its_time_is_spent(self):
        def slow(x, columns=None):
            time.sleep(0.01 * len(x))
            return x[:, :columns].sum(-1)

        like, options = lambda x: x.sum(-1), {"dtypes": "float32", "effort": 0.05}
        self.fails(lambda x: slow(x, 64), like, "b t", saying="[1, 65]", **options)
        self.assertEqual(self.passes(slow, like, "b t", **options).largest, {"b": 65, "t": 65})

    def test_one_that_is_too_slow_for_that_says_so(self):
        def slow(x):
            time.sleep(0.05 * len(x))
            return 2 * x

        options = {"dtypes": "float32", "effort": 0.01, "timeout": 1.5}
        self.unchecked(slow, double, "n", saying=["n=17", "raise timeout"], **options)


class Uses(NumPyTest):
    def test_an_argument_changes_between_calls(self):
        def cached(prepare, use, is_fresh=lambda kept, now: True):
            cache = {}

            def function(x, w):
                if id(w) not in cache or not is_fresh(cache[id(w)][1], w):
                    cache[id(w)] = w, prepare(w)
                return use(x, cache[id(w)][1])

            return function

        def product(x, w):
            return x @ w

        stale = cached(np.copy, product)
        self.tells_apart(stale, product, "m k, k n", saying="w has changed in place")
        self.passes(cached(np.copy, product, np.array_equal), product, "m k, k n")

        def picked(x, i):
            return x[i]

        indices = {"arguments": {1: Integers("c")}}
        self.fails(cached(np.copy, picked), picked, "c, n", saying="i has changed", **indices)

    def test_a_result_that_is_an_argument(self):
        def lazy(x):
            return x if np.all(x > 0) else relu(x)

        self.tells_apart(lazy, relu, saying=["returns memory of x", "aliases=True"])
        self.passes(lazy, relu, aliases=True)

    def test_a_result_that_is_another_or_is_kept(self):
        self.fails(lambda x: (2 * x,) * 2, lambda x: (2 * x, x + x), saying="aliases=True")
        kept = {}

        def memoized(x):
            return kept.setdefault((x.tobytes(), x.shape, x.dtype), 2 * x)

        self.fails(memoized, double, "n", saying="again is wrong once the caller has written")

    def test_a_view_is_right_where_the_formula_gives_one_and_so_is_a_copy(self):
        for function in (np.transpose, lambda x: x.T.copy()):
            self.assertEqual(self.passes(function, lambda x: x.T, "m n").skipped, {})
        self.fails(np.transpose, lambda x: x.T.copy(), "m n", saying="aliases=True")

    def test_nan_follows_the_formula(self):
        def dropping(x):
            return np.where(x > 0, x, 0)

        self.tells_apart(dropping, relu, saying=["{nan}", "nan=False"])
        self.fails(relu, dropping, saying="nan=False")
        self.fails(lambda x: np.fmax.reduce(x, -1), lambda x: x.max(-1), saying="nan")
        self.passes(dropping, relu, nan=False)
        self.passes(dropping, relu, arguments={"x": Floats(-1, 1)})

    def test_a_masked_nan_may_show_or_not(self):
        def selected(x, keep):
            return np.where(keep, x, 0).sum(-1)

        def multiplied(x, keep):
            return (x * keep).sum(-1)

        for pair in [(selected, multiplied), (multiplied, selected)]:
            self.passes(*pair, "n d, n d", arguments={1: Booleans()}, effort=1)

    def test_nan_may_be_refused(self):
        checked = self.passes(lambda x: 2 * np.asarray_chkfinite(x), double)
        self.assertEqual(list(checked.skipped), ["the function refuses NaN"])


class Threads(NumPyTest):
    def test_a_pool_that_was_used_before_the_fork(self):
        pooled(np.ones(1))
        self.assertEqual(self.passes(pooled, double).notes, [])
        self.fails(pooled, relu, "1", saying="wrong")

    def test_a_thread_in_a_closure_that_cannot_be_pickled(self):
        questions, answers = queue.SimpleQueue(), queue.SimpleQueue()

        def serve():
            while (x := questions.get()) is not None:
                answers.put(2 * x)

        def function(x):
            questions.put(x)
            return answers.get()

        threading.Thread(target=serve, daemon=True).start()
        self.addCleanup(questions.put, None)
        self.assertIn("in this process", str(self.passes(function, double)))
        self.fails(function, relu, saying="wrong")

    def test_a_deadlock_is_still_a_hang(self):
        pooled(np.ones(1))
        self.fails(lambda x: threading.Event().wait(), double, "1", timeout=0.5, saying="hung")

    def test_a_function_that_spins_stays_out_of_this_process(self):
        pooled(np.ones(1))
        lock, threads = threading.Lock(), set(threading.enumerate())

        def spinning(x):
            while not lock.locked():
                pass

        self.fails(spinning, double, "1", timeout=0.2, saying=["hung", "in a fork"])
        self.assertLessEqual(set(threading.enumerate()), threads)

    def test_openmp_that_was_used_before_the_fork(self):
        total = openmp_total()
        self.assertEqual(total(np.ones(100), True), 100)
        checked = self.passes(lambda x: x.dtype.type(total(x, True)), lambda x: x.sum(), "n")
        self.assertEqual(checked.notes, [])

    def test_that_on_the_runtime_of_gnu(self):
        """Conda puts LLVM's in its place, which survives a fork anyway."""
        name = f"{__name__}.Threads.test_openmp_that_was_used_before_the_fork"
        runtime = {"LD_PRELOAD": subprocess.getoutput("gcc -print-file-name=libgomp.so.1")}
        done = subprocess.run(
            [sys.executable, "-B", "-m", "unittest", name],
            cwd=Path(__file__).parent,
            env=os.environ | runtime,
            capture_output=True,
            text=True,
        )
        self.assertEqual(done.returncode, 0, done.stderr)


class Endings(NumPyTest):
    def test_one_stall_is_no_hang_and_two_are(self):
        def stalling(times):
            folder = tempfile.TemporaryDirectory()
            self.addCleanup(folder.cleanup)
            calls = Path(folder.name, "calls")

            def function(x):
                with calls.open("a") as file:
                    file.write(".")
                time.sleep(1000 if calls.stat().st_size in times else 0)
                return 2 * x

            return function

        self.assertIn("stalled", str(self.passes(stalling([40]), double, timeout=1)))
        self.fails(stalling([40, 80]), double, timeout=1, saying="hung")

    def test_calls_that_are_only_slow_are_no_hang(self):
        def slow(x):
            time.sleep(0.7 if x.size == 2 else 0)
            return 2 * x

        self.passes(slow, double, "n", timeout=0.3, extents={"n": range(1, 66)}, effort=0.1)

    def test_an_error_that_lasts_is_never_excused(self):
        def function(x):
            os.environ.update({"BROKEN": "1"} if np.isnan(x).any() else {})
            assert "BROKEN" not in os.environ
            return 2 * x

        self.fails(function, double, saying=["{nan}", "every call fails"])


class Cache(context.Context):
    def __init__(self, cases):
        self.cases = cases

    def saved(self, key):
        return self.cases.get(key)

    def save(self, key, case):
        self.cases[key] = json.loads(json.dumps(case))


class Saved(NumPyTest):
    def cache(self, cases):
        patch = unittest.mock.patch.object(context, "current", Cache(cases))
        patch.start()
        self.addCleanup(patch.stop)

    def test_a_failure_that_release_2_saved(self):
        def total(x):
            return x.sum(-1) + (x.strides == (0,) and len(x) == 6)

        stored = Path(__file__).parents[1] / "stored/release_2/check_function_failure.json"
        self.cache(json.loads(stored.read_text()))
        self.fails(total, lambda x: x.sum(-1), saying=["saved when it failed", "[6]", "stretched"])

    def test_a_saved_case_that_is_channels_last_yields_to_the_layouts(self):
        def function(x):
            is_interleaved = np.moveaxis(x, 1, -1).flags.c_contiguous and not x.flags.c_contiguous
            return 2 * x + is_interleaved

        self.cache({})
        for shapes in ("n 2 2 2", "n 2 2 2 2"):
            self.fails(function, double, shapes, saying="x is channels_last")
            others = {"layouts": [x for x in LAYOUTS["numpy"] if x != "channels_last"]}
            self.needs(others, function, double, shapes, saying="saved when it failed")

    def test_a_saved_case_keeps_its_use_and_yields_to_an_option(self):
        self.cache({})
        for function, option in [
            (lambda x: np.fmax(x, 0), {"nan": False}),
            (lambda x: x if np.all(x > 0) else relu(x), {"aliases": True}),
        ]:
            self.fails(function, relu, saying="seed=1")
            self.needs(option, function, relu, saying="saved when it failed")
