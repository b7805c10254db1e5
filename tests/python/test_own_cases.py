"""A known fault holds only while its own case fails as it did, and its file stays the user's."""

import json
import re

from harness import CommandTest

PAIRS = ("--suite=broadcast/pairs", "--cases=300")
KNOWN = "--known-faults=known.json"
NEAR_3 = "np.where(abs(c - 3) < 0.5, np.sin(c * 977) * 1e3 + 7, c)"
"""Wrong in a way for which no formula is found."""


def case_of(op, *values):
    inputs = {"a": {"dtype": "float64", "shape": [len(values)], "values": values}}
    return {"format": 1, "inputs": inputs, "steps": [{"out": "b", "op": op, "args": ["a", "a"]}]}


class OwnCaseTest(CommandTest):
    def library(self, add, subtract="c"):
        """Each op gives this expression of its right result `c`."""
        lines = ["import os, time, numpy as np\nfrom numpy import asarray, float32, float64"]
        for op, given in (("add", add), ("subtract", subtract)):
            lines.append(f"def {op}(a, b):\n    c = np.asarray(np.{op}(a, b))")
            lines.append(f"    return np.asarray({given}).astype(c.dtype)")
        (self.folder / "mine.py").write_text("\n".join(lines))

    def write(self, name, content):
        (self.folder / name).write_text(json.dumps(content))
        return name

    def write_entry(self, **keys):
        """As release 2 stored it: with no record, and a match that predicts nothing."""
        match = {"ops": ["add"], "kinds": ["value"]}
        entry = {"id": "mine", "match": match, "case": case_of("add", 1.5)} | keys
        self.write("known.json", {"format": 2, "known_faults": [entry]})

    def record(self):
        return self.tensorcheck("record-known", "known.json", "--backend=python:mine")

    def replay(self, case, status):
        words = ("replay", self.write("case.json", case), "--backend=python:mine", KNOWN)
        return self.tensorcheck(*words, status=status)

    def entry_in_report(self):
        return self.report()["backends"][0]["known_faults"][-1]


class Entries(OwnCaseTest):
    def test_add_known_records_the_result_and_another_one_is_new(self):
        self.library(NEAR_3)
        case = self.write("case.json", case_of("add", 1.5))
        self.tensorcheck("add-known", case, "--backend=python:mine", "--out=known.json")
        self.assertIn("that a known fault hides", self.search("python:mine", *PAIRS, KNOWN))
        self.library("c * 0 + 42")
        self.assertIn("changed: its case", self.search("python:mine", *PAIRS, KNOWN, status=1))
        self.assertIn(("add", "value"), self.new_faults())
        self.assertIn("is off", self.replay(case_of("add", 20), 1))

    def test_a_nan_is_not_put_down_to_a_cast_that_would_also_give_one(self):
        self.library("c", subtract="np.where(abs(a) > 1e6, np.nan, c)")
        case = self.write("case.json", case_of("subtract", 1e16))
        output = self.tensorcheck("add-known", case, "--backend=python:mine")
        self.assertIn('"gives": "nan"', output)

    def test_a_zero_for_tiny_values_hides_no_zero_for_others(self):
        self.library("np.where((abs(c) < 1e-35) | (abs(c) > 1e35), 0, c)")
        (self.folder / "cases").mkdir()
        self.write("cases/tiny.json", case_of("add", 1e-36))
        self.write("cases/huge.json", case_of("add", 1e36))
        self.write("cases/right.json", case_of("add", 2))
        output = self.tensorcheck(
            "add-known", "cases", "--backend=python:mine", "--out=known.json", "--time=2"
        )
        self.assertIn("since it passes: right.json", output)
        self.library("np.where((abs(c) < 1e-35) | (abs(c) > 1e35) | (c == 16), 0, c)")
        self.replay(case_of("add", 3e-37), 0)
        self.replay(case_of("add", 8), 1)

    def test_one_whose_case_passes_hides_nothing(self):
        self.write_entry()
        self.library("np.where(c < 0, 42, c)")
        self.search("python:mine", *PAIRS, KNOWN, status=1)
        self.assertTrue(self.entry_in_report()["stale"])
        self.replay(case_of("add", -1), 1)

    def test_nor_does_one_that_this_processor_lacks_unless_it_predicts(self):
        self.library("np.where(c < 0, 42, c)")
        self.write_entry(by_processor=True)
        self.replay(case_of("add", -1), 1)
        match = {"ops": ["add"], "kinds": ["value"], "gives": "42"}
        self.write_entry(by_processor=True, match=match)
        self.replay(case_of("add", -1), 0)

    def test_a_hang_that_is_gone_makes_no_slow_case_a_fault(self):
        self.write_entry(match={"ops": ["add"], "kinds": ["timeout"]})
        self.library("(time.sleep(0.3 * (c.size > 1)), c)[1]")
        self.assertIn("1 passed", self.replay(case_of("add", 1, 2), 0))
        self.search("python:mine", "--suite=broadcast/pairs", "--cases=8", KNOWN)
        self.assertEqual(self.report()["faults"], [])

    def test_a_slow_case_is_waited_for_if_its_record_is_no_hang(self):
        self.write_entry(match={"ops": ["add"], "kinds": ["value", "timeout"]})
        self.library("c + 1")
        self.record()
        self.library("(time.sleep(0.3), c + 1)[1]")
        self.assertNotIn("is off", self.replay(case_of("add", 1.5), 0))

    def test_a_case_that_only_another_entry_matches_upholds_nothing(self):
        self.library("c + 1", "c * 0 + 42")
        entries = [
            {"id": op, "match": {"ops": [op], "kinds": ["value"]}, "case": case_of("add", 1)}
            for op in ("add", "subtract")
        ]
        self.write("known.json", {"format": 2, "known_faults": entries})
        self.search("python:mine", *PAIRS, KNOWN, status=1)
        self.assertEqual(self.new_faults(), {("subtract", "value")})

    def test_a_known_refusal_hides_none_with_another_cause_or_code(self):
        def refusing(words):
            self.library(f"c if c.ndim < 1 else exec('raise OSError(\"[Lib] {words}\")')")

        for known, other in (("no such rank", "read past the end"), ("error 700", "error 209")):
            refusing(known)
            (self.folder / "known.json").unlink(missing_ok=True)
            case = self.write("case.json", case_of("add", 1))
            self.tensorcheck("add-known", case, "--backend=python:mine", "--out=known.json")
            self.replay(case_of("add", 5, 6), 0)
            refusing(other)
            self.replay(case_of("add", 5, 6), 1)

    def test_a_case_that_fails_otherwise_is_a_fault_though_no_suite_meets_it(self):
        self.write_entry(case=case_of("add", 1234.25))
        self.library("np.where(c == 2468.5, os.abort() if (c == 2468.5).any() else 0, c)")
        self.search("python:mine", *PAIRS, KNOWN, status=1)
        self.assertEqual(self.new_faults(), {("add", "crash")})
        self.assertEqual(self.report()["faults"][0]["property"], "saved/known-faults")
        self.assertIn("<failure", (self.folder / "out/junit.xml").read_text())
        self.assertIn("mine", self.tensorcheck("doctor", "--backend=python:mine", KNOWN, status=1))

    def test_the_verdict_counts_the_cases_behind_a_match_that_predicts_nothing(self):
        self.library("np.where(c == 3, 42, c)")
        self.write_entry()
        output = self.search("python:mine", *PAIRS, KNOWN)
        count = self.entry_in_report()["count"]
        self.assertGreater(count, 1)
        self.assertIn(f"seed 1. Not checked: {count} cases that a known fault hides", output)
        self.write_entry(match={"ops": ["add"], "kinds": ["value"], "gives": "42"})
        self.assertNotIn("known fault hides", self.search("python:mine", *PAIRS, KNOWN))

    def test_a_run_or_a_replay_that_is_mostly_behind_one_is_unchecked(self):
        self.library("c * 0 + 42", "c * 0 + 42")
        self.write_entry(match={"ops": ["add", "subtract"], "kinds": ["value"]})
        self.assertIn("Unchecked:", self.search("python:mine", *PAIRS, KNOWN, status=2))
        self.search("python:mine", *PAIRS, KNOWN, "--strict", status=1)
        self.record()
        self.replay(case_of("add", 1.5), 0)
        self.assertIn("Not checked: 1 case", self.replay(case_of("add", 7), 2))


class Records(OwnCaseTest):
    def test_an_entry_of_release_2_gets_one_and_a_second_for_another_version(self):
        self.write_entry()
        for wrong in ("c + 1", "c + 2"):
            self.library(wrong)
            self.assertIn("mine: recorded", self.record())
        self.assertIn("mine: as recorded", self.record())
        for wrong, status in (("c + 1", 0), ("c + 2", 0), ("c + 3", 1)):
            self.library(wrong)
            self.replay(case_of("add", 1.5), status)

    def test_stray_memory_may_vary_and_the_values_beside_it_may_not(self):
        self.write_entry(case=case_of("add", 1, 2))
        self.library("np.where(c == 2, os.getpid(), c + 1)")
        self.record()
        self.replay(case_of("add", 1, 2), 0)
        self.library("np.where(c == 2, os.getpid(), c + 2)")
        self.replay(case_of("add", 1, 2), 1)

    def test_a_wrong_result_may_be_rounded_otherwise(self):
        self.write_entry(case=case_of("add", 0.1))
        self.library("c + 1")
        self.record()
        for wrong, status in (("np.nextafter(c + 1, 9)", 0), ("c + 1 + 1e-12", 1)):
            self.library(wrong)
            self.replay(case_of("add", 0.1), status)

    def test_a_failure_that_no_match_covers_is_not_recorded(self):
        self.write_entry()
        self.library("os.abort()")
        self.assertIn("no match covers", self.record())
        self.assertNotIn("observed", (self.folder / "known.json").read_text())


class Cancellation(OwnCaseTest):
    def one_pass_variance_of(self, *values):
        (self.folder / "mine.py").write_text(
            "from numpy import asarray, float64, mean\n"
            "def var(x, axis=None, correction=0, keepdims=False):\n"
            "    squares, plain = (mean(y, axis, keepdims=keepdims) for y in (x * x, x))\n"
            "    return squares - plain**2\n"
        )
        steps = [{"out": "b", "op": "var", "args": ["a"]}]
        case = case_of("var", *values) | {"format": 2, "steps": steps}
        return self.write("case.json", case), "--backend=python:mine"

    def test_it_is_not_shrunk_until_it_barely_fails(self):
        output = self.tensorcheck(
            "shrink", *self.one_pass_variance_of(7000.1, 7000.4, 7001.7), status=1
        )
        right, radius, seen = map(float, re.search(r"(\S+) \+- (\S+) +(\S+) +<-", output).groups())
        self.assertGreater(abs(seen - right), 3 * radius)

    def test_no_constant_is_fitted_to_one_rounding_error(self):
        output = self.tensorcheck("add-known", *self.one_pass_variance_of(55, 60, 56.5))
        self.assertIn('"gives": "roughly(result, ', output)


class Unbounded(OwnCaseTest):
    def test_a_prediction_without_a_bound_leaves_its_cases_unchecked(self):
        self.library("c + 1")
        other = case_of("add", 20)
        for radius, status in (("0.5", 0), ("inf", 2)):
            match = {"ops": ["add"], "kinds": ["value"], "gives": f"about(result + 1, {radius})"}
            self.write_entry(match=match)
            self.replay(other, status)

    def test_no_formula_is_fitted_to_an_error_within_the_bound(self):
        (self.folder / "mine.py").write_text(
            "import numpy as np\nfrom numpy import asarray, float32\n"
            "def sum(x, axis=None, keepdims=False):\n"
            "    return np.sum(x, axis, keepdims=keepdims) * float32(1 + 1e-4 * (x.size > 500))\n"
        )
        values = [(at * 0.618034) % 1 for at in range(32000)]
        inputs = {"a": {"dtype": "float32", "shape": [16, 2000], "values": values}}
        steps = [{"out": "b", "op": "sum", "args": ["a"], "axes": [1]}]
        case = self.write("case.json", {"format": 2, "inputs": inputs, "steps": steps})
        output = self.tensorcheck("add-known", case, "--backend=python:mine")
        self.assertIn('"kinds": ["inaccurate"]', output)
        self.assertNotRegex(output, '"(gives|within)"')


class Files(OwnCaseTest):
    def add_known(self, op):
        case = self.write("case.json", case_of(op, 1))
        self.tensorcheck("add-known", case, "--backend=python:mine", "--out=known.json")

    def test_comments_and_layout_outlast_each_addition(self):
        self.library("c + 1", "c + 1")
        shared = self.folder / "shared.json"
        (self.folder / "known.json").symlink_to(shared)
        text = '# Ours ]\r\n{"known_faults" : [ /* none } yet */ ], "format":2,} // "last"\r\n'
        shared.write_bytes(text.encode("utf-8-sig"))
        self.add_known("add")
        later = shared.read_bytes().replace(b"\r\n    }", b"\r\n    }, // see #12")
        shared.write_bytes(later)
        self.add_known("subtract")
        now = shared.read_bytes().decode("utf-8-sig")
        for kept in ("# Ours ]", '"known_faults" : [ /* none } yet */', "}, // see #12\r\n"):
            self.assertIn(kept, now)
        self.assertTrue(now.endswith('"format":3,} // "last"\r\n'), now)
        self.assertEqual(now.count("\n"), now.count("\r\n"))
        self.assertTrue((self.folder / "known.json").is_symlink())
        for op in ("add", "subtract"):
            self.replay(case_of(op, 5), 0)
