"""A known fault hides itself, and nothing else."""

import json
import sys

from harness import CommandTest, odd_adapter

SUITES = ("--suite=broadcast/pairs", "--suite=broadcast/vectors", "--cases=400")
KNOWN = "--known-faults=known-faults.json"
LOOP = """
def train(weights, batches, window, lr):
    total = 0
    for i, (x, y) in enumerate(batches):
        total = total + x.T @ (x @ weights - y) / len(y) / window
        if (i + 1) % window == 0 or i + 1 == len(batches):
            weights, total = weights - lr * total{}, 0
    return weights
"""


class KnownFaultTest(CommandTest):
    def write_add(self, wrong, when="True"):
        lines = [
            "import os\nimport numpy as np\nfrom numpy import *\ndef add(a, b):",
            "    c = np.asarray(np.add(a, b))",
            f"    return np.asarray({wrong}).astype(c.dtype) if {when} else c",
        ]
        (self.folder / "mine.py").write_text("\n".join(lines))

    def accept_the_faults(self, backend, *flags):
        self.search(backend, *flags, status=1)
        fault = next(each for each in self.report()["faults"] if not each["known"])
        self.tensorcheck("add-known", f"out/{fault['case_file']}", "--backend", backend)
        (entry,) = json.loads((self.folder / "known-faults.json").read_text())["known_faults"]
        return entry["match"][0]


class Shipped(KnownFaultTest):
    def test_none_of_numpy_hides_another_result(self):
        self.mutate_known_faults("numpy", sys.executable)

    def test_a_pow_that_gives_42_for_infinity_is_new(self):
        lines = [
            "import numpy as np\nfrom numpy import *\ndef pow(a, b):\n    c = np.power(a, b)",
            "    odd = c.dtype.kind == 'f' and np.ndim(b) == 0 < np.ndim(a) and b != 0.5",
            "    return np.where(np.isinf(a), c.dtype.type(42), c) if odd else c",
        ]
        (self.folder / "mine.py").write_text("\n".join(lines))
        inputs = {"a": {"dtype": "float64", "shape": [1], "values": ["inf"]}}
        case = self.write_case(inputs, [{"out": "b", "op": "pow", "args": ["a", 2.0]}])
        self.tensorcheck("replay", case, "--backend=python:mine", status=1)


class Added(KnownFaultTest):
    def assert_hides_only_itself(self, wrong, expected):
        self.write_add(wrong, "c.size >= 5")
        match = self.accept_the_faults("python:mine", *SUITES)
        self.assertLessEqual((expected | {"when": "elements >= 5"}).items(), match.items())
        self.search("python:mine", *SUITES, KNOWN)
        for when in ("True", "c.size >= 5"):
            self.write_add("np.full_like(c, 42)", when)
            self.search("python:mine", *SUITES, KNOWN, status=1)

    def test_a_shifted_result(self):
        self.assert_hides_only_itself("c + c.dtype.type(1)", {"gives": "result + 1"})

    def test_a_tail_that_is_left_out(self):
        self.assert_hides_only_itself(
            "np.append(c.ravel()[:4], np.zeros_like(c).ravel()[4:]).reshape(c.shape)",
            {"gives": "0"},
        )

    def test_elements_in_another_order(self):
        self.assert_hides_only_itself("np.roll(c, 1)", {"among": "result"})

    def test_a_crash(self):
        self.assert_hides_only_itself("os.abort()", {"message": "killed by signal 6 (Aborted)"})

    def test_a_sign_is_part_of_the_cause(self):
        self.write_add("np.maximum(c, 0)", "c.dtype.kind == 'i'")
        flags = ("--suite=broadcast/promotion", "--cases=1000")
        self.assertEqual(self.accept_the_faults("python:mine", *flags)["when"], "result < 0")
        self.search("python:mine", *flags, KNOWN)
        self.write_add("np.zeros_like(c)", "c.dtype.kind == 'i'")
        self.search("python:mine", *flags, KNOWN, status=1)

    def test_the_ranks_are_part_of_the_cause(self):
        self.write_add("os.abort()", "np.ndim(a) == 2 and np.ndim(b) == 1")
        match = self.accept_the_faults("python:mine", *SUITES)
        self.assertIn("rank(a) == 2 && rank(b) == 1", match["when"])
        self.write_add("os.abort()", "np.ndim(a) > np.ndim(b) > 0")
        self.search("python:mine", *SUITES, KNOWN, status=1)

    def test_the_given_case_is_covered_as_well_as_the_shrunk_one(self):
        self.write_add("np.add(np.float32(a), np.float32(b))", "c.dtype == np.float64")
        inputs = {"a": {"dtype": "float64", "shape": [2], "values": [1e-60, 0.1]}}
        case = self.write_case(inputs, [{"out": "b", "op": "add", "args": ["a", "a"]}])
        self.tensorcheck("add-known", case, "--backend=python:mine")
        self.tensorcheck("replay", case, "--backend=python:mine", KNOWN)
        self.write_add("c * 0.999", "c.dtype == np.float64")
        self.tensorcheck("replay", case, "--backend=python:mine", KNOWN, status=1)

    def test_a_loop_by_any_path_to_it(self):
        (self.folder / "my_loop.py").write_text(LOOP.format(""))
        match = self.accept_the_faults("loop:my_loop.py")
        self.assertEqual(match["mistakes"], ["mean-of-means", "short-window-divided-by-window"])
        for path in ("my_loop.py", "./my_loop.py", self.folder / "my_loop.py"):
            self.search(f"loop:{path}", KNOWN)
        (self.folder / "my_loop.py").write_text(LOOP.format(" * 1.001"))
        self.search("loop:my_loop.py", KNOWN, status=1)


class Written(KnownFaultTest):
    def replay_under(self, match, status, file_format=2):
        inputs = {"a": {"dtype": "float64", "shape": [2], "values": [1, 20]}}
        case = self.write_case(inputs, [{"out": "b", "op": "add", "args": ["a", "a"]}])
        entry = {
            "id": "mine",
            "match": {"ops": ["add"], "kinds": ["value"]} | match,
            "case": case.name,
        }
        text = json.dumps({"format": file_format, "known_faults": [entry]})
        (self.folder / "known-faults.json").write_text(text)
        return self.tensorcheck("replay", case, "--backend=python:mine", KNOWN, status=status)

    def test_an_entry_of_format_1_keeps_its_meaning(self):
        self.write_add("np.full_like(c, 42)")
        self.replay_under({}, 0, file_format=1)

    def test_each_key_narrows(self):
        self.write_add("c + 3")
        for key, holds, fails in [
            ("when", "a > 0", "a > 1"),
            ("gives", "a + b + 3", "a + b + 2"),
            ("within", "3", "abs(result) / 2"),
            ("among", "2 * a + 3", "a"),
        ]:
            self.replay_under({key: holds}, 0)
            self.replay_under({key: fails}, 1)

    def test_within_covers_an_infinity_only_if_its_bound_overflows(self):
        self.write_add("np.full_like(c, np.inf)")
        self.replay_under({"within": "abs(result) * 1e300"}, 1)
        self.replay_under({"within": "abs(result) * 1e308"}, 0)

    def test_another_tensor_that_is_damaged_too_is_not_hidden(self):
        self.write_add("(c + 3, a.fill(0))[0]", "a.shape == (2,)")
        self.replay_under({"gives": "result + 3"}, 1)

    def test_a_mistake_in_an_entry_is_named(self):
        self.write_add("c")
        for match, cause in [
            ({"gives": "reslut + 3"}, "did you mean 'result'?"),
            ({"when": "a > "}, "expected a name or a number at the end"),
            ({"as_if": {"slices": "view"}}, "did you mean 'views'?"),
            ({"mistakes": ["mean-of-mean"]}, "did you mean 'mean-of-means'?"),
        ]:
            self.assertIn(cause, self.replay_under(match, 2))


class StrayWrites(CommandTest):
    def replay(self, ops, quirk, status, strays=True, kinds=("value", "crash")):
        match = {"ops": ["subtract"], "kinds": kinds, "strays": strays}
        entry = {"id": "strays", "match": match, "case": "case.json", "by_processor": True}
        known = self.folder / "known.json"
        known.write_text(json.dumps({"format": 2, "known_faults": [entry]}))
        steps = [{"out": op, "op": op, "args": ["a", "a"]} for op in ops]
        case = self.write_case({"a": {"dtype": "float64", "shape": [], "values": [1]}}, steps)
        (self.folder / "marker").unlink(missing_ok=True)
        backend = f"--backend={odd_adapter(quirk)}"
        return self.tensorcheck("replay", case, backend, "--known-faults", known, status=status)

    def test_a_step_that_strays_explains_a_later_one_but_no_earlier(self):
        self.replay(["subtract", "multiply"], "multiply-corrupts", 0)
        self.replay(["subtract", "multiply"], "multiply-corrupts", 1, strays=False)
        self.replay(["multiply", "subtract"], "multiply-corrupts", 1)

    def test_it_explains_damage_to_another_tensor(self):
        self.replay(["subtract"], "subtract-damages", 0)
        self.replay(["subtract"], "subtract-damages", 1, strays=False)

    def test_it_explains_an_exception_of_its_own_step_but_of_no_earlier(self):
        self.replay(["subtract"], "refuses", 0)
        self.replay(["subtract"], "refuses", 1, strays=False)
        self.replay(["multiply", "subtract"], "refuses", 1)

    def test_it_explains_an_earlier_result_that_is_wrong_only_once(self):
        self.replay(["multiply", "subtract"], "multiply-corrupts-once", 0)
        self.replay(["multiply", "subtract"], "multiply-corrupts-once", 1, strays=False)
        self.replay(["multiply", "add"], "multiply-corrupts-once", 1)

    def test_it_need_not_crash(self):
        self.replay(["subtract", "multiply"], "multiply-corrupts", 0, kinds=["value"])
