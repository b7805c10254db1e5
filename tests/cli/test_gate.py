"""A run beside an old build, or beside a baseline: only what is worse fails it."""

import json
import re
import shlex
import sys

from support import SOURCE, CommandTest

SEARCH = ("--suite", "broadcast/pairs", "--suite", "broadcast/chains", "--cases", 150)
OLD = "plus-one strays refuses"
REGRESSIONS = [
    ("plus-two strays refuses", {("add", "changed")}),
    ("plus-one-and-a-bit strays refuses", {("add", "changed")}),
    (f"{OLD} threes", {("add", "new")}),
    (f"{OLD} subtract-negates", {("subtract", "new")}),
    ("plus-one strays crashes", {("multiply", "changed")}),
]


def build(quirks=""):
    script = SOURCE / "tests/python/two_builds.py"
    return f"exec:{shlex.join([sys.executable, '-B', '-S', str(script)])} {quirks}"


def changes(report, *wanted):
    return {(f["op"], f["change"]) for f in report["faults"] if f["change"] in wanted}


class Against(CommandTest):
    def compare(self, new, old, *options, status=0, seed=1):
        self.runs = getattr(self, "runs", 0) + 1
        out = f"out{self.runs}"
        words = ["run", "--backend", build(new), "--against", build(old), "--seed", seed]
        result = self.tensorcheck(*words, "--out", out, *(options or SEARCH), status=status)
        return result, self.report(out), out

    def test_old_faults_leave_it_green_on_any_seed(self):
        for seed in (1, 2, 3):
            # The refusal's words differ too, as a path in them would.
            result, report, _ = self.compare(f"{OLD} and-so-on", OLD, seed=seed)
            self.assertNotIn("FAULT", result.stdout + result.stderr)
            self.assertRegex(result.stdout, r"no worse, \d+ failing")
            self.assertEqual({f["op"] for f in report["faults"]}, {"add", "subtract", "multiply"})
            self.assertEqual(report["backends"][0]["fixed"], {})

    def test_each_regression_turns_it_red(self):
        for quirks, expected in REGRESSIONS:
            with self.subTest(quirks):
                result, report, _ = self.compare(quirks, OLD, status=1)
                self.assertLessEqual(expected, changes(report, "new", "changed"))
                self.assertRegex(result.stdout, r"FAULT \((new|changed)\)")

    def test_shrinking_keeps_a_failure_new(self):
        # Any smaller case of this fault is one of the old build's.
        _, report, out = self.compare("plus-one threes", "threes", status=1)
        (fault,) = (each for each in report["faults"] if each["change"] == "new")
        self.assertEqual(len(fault["tensor"]["cells"]), 5)
        self.tensorcheck("replay", f"{out}/{fault['case_file']}", "--backend", build("threes"))

    def test_a_fix_is_reported_and_uncovers_nothing(self):
        result, report, _ = self.compare("subtract-negates", "subtract-negates plus-one")
        self.assertEqual(list(report["backends"][0]["fixed"]), ["add: value"])
        self.assertRegex(result.stdout, r"fixed +\d+ cases  add: value")

    def test_a_result_that_starts_to_vary_is_new(self):
        _, report, _ = self.compare("strays plus-one", "plus-one", status=1)
        self.assertIn(("subtract", "new"), changes(report, "new"))

    def test_the_search_goes_on_past_old_crashes_and_hangs(self):
        search = ("--suite", "broadcast/pairs", "--timeout", 1, "--jobs", 1, "--cases")
        for quirk, cases in [("crashes", 400), ("hangs", 60)]:
            with self.subTest(quirk):
                _, report, _ = self.compare(quirk, quirk, *search, cases)
                self.assertEqual(report["cases"], cases)
                self.assertEqual(changes(report, "unchanged"), {("multiply", "unchanged")})

    def test_a_known_fault_excuses_nothing(self):
        _, report = self.check(build("plus-one"), *SEARCH, status=1)
        case = f"out/{report['faults'][0]['case_file']}"
        entry = {"id": "any", "match": {"ops": ["add"], "kinds": ["value"]}, "case": case}
        (self.folder / "known.json").write_text(json.dumps({"format": 3, "known_faults": [entry]}))
        self.compare("plus-two", "plus-one", *SEARCH, "--known-faults", "known.json", status=1)

    def test_shards_are_merged(self):
        old = "plus-one subtract-negates"
        shards = [
            self.compare(
                "plus-two refuses", f"{old} refuses", *SEARCH, "--shard", f"{i}/2", status=1
            )[2]
            for i in (1, 2)
        ]
        self.tensorcheck("merge", *shards, "--out", "all", status=1)
        report = self.report("all")
        self.assertEqual(changes(report, "new", "changed"), {("add", "changed")})
        self.assertIn(("multiply", "unchanged"), changes(report, "unchanged"))
        self.assertEqual(list(report["backends"][0]["fixed"]), ["subtract: value"])

    def test_one_backend_under_two_interpreters(self):
        (self.folder / "mine.py").write_text(
            "import os\nfrom numpy import add as right, asarray, float64\n"
            "def add(a, b): return right(a, b) + ('OLD' not in os.environ)\n"
        )
        old = self.folder / "old-python"
        old.write_text(f'#!/bin/sh\nOLD=1 exec {shlex.quote(sys.executable)} "$@"\n')
        old.chmod(0o755)
        search = ("--suite", "broadcast/pairs", "--cases", 30)
        _, report = self.check("python:mine", *search, "--against-python", old, status=1)
        self.assertEqual(changes(report, "new"), {("add", "new")})

    def test_an_old_build_that_does_not_start_is_no_verdict(self):
        result, _ = self.check(build(), *SEARCH, "--against", "exec:false", status=2)
        self.assertIn("old build", result.stderr)


class Baseline(CommandTest):
    def setUp(self):
        super().setUp()
        self.check(build(OLD), *SEARCH, "--write-baseline", "base.json")
        self.file = self.folder / "base.json"

    def test_it_is_green_and_takes_the_seed_of_the_file(self):
        words = ["run", "--backend", build(OLD), *SEARCH, "--baseline", "base.json"]
        self.assertRegex(self.tensorcheck(*words).stdout, r"unchanged +\d+ cases  add: value")
        self.assertLess(self.file.stat().st_size, 3000)

    def test_each_regression_turns_it_red(self):
        for quirks, expected in REGRESSIONS:
            with self.subTest(quirks):
                _, report = self.check(build(quirks), *SEARCH, "--baseline", "base.json", status=1)
                self.assertLessEqual(expected, changes(report, "new", "changed"))

    def test_a_fix_is_reported_and_changes_only_its_own_lines(self):
        _, report = self.check(build("plus-one strays"), *SEARCH, "--baseline", "base.json")
        self.assertEqual(list(report["backends"][0]["fixed"]), ["multiply: refusal"])
        self.check(build("plus-one"), *SEARCH, "--write-baseline", "base.json")
        self.assertEqual(list(json.loads(self.file.read_text())["faults"]), ["add: value"])

    def test_a_fault_that_varies_in_any_case_is_not_called_fixed(self):
        stored = json.loads(self.file.read_text())
        lines = stored["faults"]["multiply: refusal"]
        lines[0] = re.sub(r" (\d+)\S*", r" \1?", lines[0], count=1)
        self.file.write_text(json.dumps(stored))
        _, report = self.check(build("plus-one strays"), *SEARCH, "--baseline", "base.json")
        self.assertEqual(report["backends"][0].get("fixed", {}), {})

    def test_one_from_another_run_says_how_to_renew_it(self):
        def refuses(cause, quirks=OLD, *options):
            words = ["run", "--backend", build(quirks), *(options or SEARCH)]
            error = self.tensorcheck(*words, "--baseline", "base.json", status=2).stderr
            self.assertIn(cause, error)
            return error.splitlines()[-1], words

        refuses("seed 1", OLD, *SEARCH, "--seed", 2)
        refuses("cases 150", OLD, "--suite", "broadcast/pairs", "--cases", 10)
        refuses("lacks cases of broadcast/edges", OLD, "--suite", "broadcast/edges", "--cases", 150)
        refuses("declared other", f"{OLD} ranks")
        self.file.write_text(self.file.read_text().replace('"tensorcheck": "', '"tensorcheck": "9'))
        renewal, words = refuses("version 9")
        self.execute(["sh", "-c", renewal], 0)
        self.tensorcheck(*words, "--baseline", "base.json")
        self.file.write_text("<<<<<<< HEAD\n")
        refuses("--write-baseline base.json")

    def test_shards_write_and_read_it(self):
        steady = build("plus-one refuses")
        self.check(steady, *SEARCH, "--write-baseline", "whole.json")
        for i in (1, 2):
            shard = (*SEARCH, "--shard", f"{i}/2")
            self.check(steady, *shard, "--write-baseline", f"part{i}.json", out=f"shard{i}")
            self.check(steady, *shard, "--write-baseline", "shared.json")
            self.check(steady, *shard, "--baseline", "whole.json")
        self.check(steady, *SEARCH, "--baseline", "part1.json", status=2)
        self.tensorcheck("merge", "shard1", "shard2", "--write-baseline", "merged.json")
        texts = {
            (self.folder / f"{name}.json").read_text() for name in ("whole", "shared", "merged")
        }
        self.assertEqual(len(texts), 1)
