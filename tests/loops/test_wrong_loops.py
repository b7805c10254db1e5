"""Wrong loops as people write them, declarations, and bad loop files."""

import unittest

from harness import check, check_backend

QUICK = ("--cases", 30)

TUTORIAL = """
def train(weights, batches, window, lr):
    total = 0
    for i, (x, y) in enumerate(batches):
        total = total + x.T @ (x @ weights - y) / len(y) / window
        if {closes}:
            weights, total = weights - lr * total, 0
    return weights
"""
PADS = TUTORIAL.format(closes="(i + 1) % window == 0 or i + 1 == len(batches)")
DROPS = TUTORIAL.format(closes="(i + 1) % window == 0")


def changed(result):
    """A loop that returns this expression, where `right` is a right loop."""
    return f"""
        import numpy as np
        from right_loops import in_float32, sum_then_divide as right
        def train(w, batches, window, lr):
            return {result}
    """


class Named(unittest.TestCase):
    def test_the_tutorial_loop_is_told_in_words_and_shares(self):
        result = check(PADS, *QUICK)
        self.assertEqual(result.mistakes, {"mean-of-means", "short-window-divided-by-window"})
        self.assertIn("plain average of the micro-batch means", result.words)
        self.assertIn("To fix it", result.words)
        self.assertIn("should be 1 1 1/4 1/3 1 2 1/4 1/3 2 1 1/2 1/3 3 1 1/2 1", result.words)

    def test_each_way_to_be_off_by_one(self):
        for closes in ["i % window == 0", "i and i % window == 0", "(i + 1) % (window + 1) == 0"]:
            with self.subTest(closes):
                result = check(TUTORIAL.format(closes=closes), *QUICK)
                self.assertIn("boundary-off-by-one", result.mistakes, result.output)
        overlapping = """
            from right_loops import sum_then_divide as right
            def train(w, batches, window, lr):
                for i in range(0, len(batches), window):
                    w = right(w, batches[i : i + window + 1], window + 1, lr)
                return w
        """
        self.assertEqual(check(overlapping, *QUICK).mistakes, {"boundary-off-by-one"})

    def test_a_loop_in_float32_is_diagnosed_too(self):
        narrow = DROPS.replace("total = 0\n", "total, weights = 0, weights.astype('f4')\n")
        result = check(
            narrow.replace("weights - lr * total", "(weights - lr * total).astype('f4')")
        )
        self.assertEqual(result.mistakes, {"mean-of-means", "last-window-dropped"}, result.output)

    def test_a_known_mistake_is_named_beside_an_unknown_one(self):
        source = """
            from right_loops import sum_then_divide as right
            def train(w, batches, window, lr, momentum):
                return right(w, batches, 1, lr * (1 + momentum))
        """
        result = check(source, *QUICK)
        self.assertEqual(result.mistakes, {"step-per-micro-batch"}, result.output)
        self.assertIn("With momentum, it also does something that matches no known", result.words)


class NotMatching(unittest.TestCase):
    def test_an_unknown_or_tiny_error_is_caught_and_not_guessed_at(self):
        for expression in [
            "right(w, batches, window, lr * (1 + 1e-10))",
            "right(w, batches, window, lr * (1 + 2**-23))",
            "right(w, batches, window, lr).round(9)",
            "right(w, batches, window, lr) + np.random.normal(0, 1e-9, len(w))",
            "in_float32(w, batches, window, lr * 1.001)",
            "right(w, [(x.astype('f2'), y) for x, y in batches], window, lr)",
            "right(w, [(x[:32], y[:32]) for x, y in batches], window, lr)",
            "right(w, [(x, y.clip(-1000, 1000)) for x, y in batches], window, lr)",
            "right(w, batches, min(window, 8), lr)",
            "right(w, batches[::-1], window, lr)",
        ]:
            with self.subTest(expression):
                result = check(changed(expression), "--cases", 100, "--fail-fast")
                self.assertEqual((result.status, result.mistakes), (1, set()), result.output)
                self.assertIn("no known mistake", result.words)


class Declared(unittest.TestCase):
    def test_in_the_file(self):
        declared = 'CONVENTIONS = {"weighting": "mean_of_means", "last_window": "padded"}'
        self.assertEqual(check(PADS + declared, *QUICK).status, 0)
        self.assertEqual(check(DROPS + declared, *QUICK).mistakes, {"last-window-dropped"})

    def test_on_the_command_line_it_leaves_the_other_mistake(self):
        result = check(DROPS, *QUICK, "--convention", "last_window=dropped")
        self.assertEqual(result.mistakes, {"mean-of-means"})

    def test_a_carried_window(self):
        source = "from planted import plant; train = plant('last-window-carried')"
        self.assertEqual(check(source, *QUICK, "--convention", "last_window=carried").status, 0)

    def test_a_declared_float64_is_held_to(self):
        source = "from right_loops import in_float32 as train\nTRAIN_PRECISION = 'float64'"
        self.assertEqual(check(source, *QUICK).status, 1)


class BadFiles(unittest.TestCase):
    def test_an_exception_is_a_fault_with_its_traceback(self):
        result = check(changed("right(w, batches, window, lr / (window - 3))"), *QUICK)
        self.assertEqual(result.status, 1)
        (message,) = (each["message"] for each in result.report["faults"] if each["message"])
        self.assertRegex(message, r'(?s)my loop.py", line \d+, in train.*ZeroDivisionError')
        self.assertNotIn("tensorcheck_adapters", message)

    def test_each_names_its_cause(self):
        for source, cause in [
            ("def fit(): pass", "defines no function train("),
            ("def train(:", "SyntaxError"),
            ("import no_such_trainer", "--python"),
            ("def train(weights, batches): pass", "too many positional arguments"),
            ("def train(w, b, window, lr, max_norm): pass", "'max_norm'"),
            ("def train(w, b, window, lr): pass", "returned None"),
            ("def train(w, b, window, lr): return w, 0.5", "returned a tuple"),
            (PADS + "TRAIN_PRECISION = 16", "TRAIN_PRECISION must be"),
            (PADS + "CONVENTIONS = ['dropped']", "CONVENTIONS must be"),
            (PADS + "CONVENTIONS = {'last_window': 'droped'}", "dropped"),
        ]:
            with self.subTest(cause):
                result = check(source)
                self.assertEqual(result.status, 2, result.output)
                self.assertIn(cause, result.output)

    def test_a_missing_file(self):
        result = check_backend("loop:nowhere.py")
        self.assertEqual(result.status, 2)
        self.assertIn("there is no file nowhere.py", result.output)
