"""A library's first day: its templates, its causes, its declarations and its known faults."""

import json
import re
import shutil

from support import CommandTest, planted
from test_gate import build

PAIRS = ("--suite", "broadcast/pairs", "--cases", 300)
SPECIAL = ("--suite", "broadcast/special", "--cases", 300)
SOURCE_TO_FILL_IN = "WHERE YOUR DOCS PROMISE IT"


class Causes(CommandTest):
    def declare_as_printed(self, output, source="the manual"):
        lines = {"conventions": [], "domain": []}
        for line in output.splitlines():
            if SOURCE_TO_FILL_IN in line:
                lines["domain" if '"ops"' in line else "conventions"].append(line)
        text = '{{"conventions": {{{}}}, "domain": [{}]}}'.format(*map("".join, lines.values()))
        (self.folder / "declared.json").write_text(text.replace(SOURCE_TO_FILL_IN, source))
        return "--declarations", "declared.json"

    def test_the_most_harmful_come_first(self):
        result, _ = self.check(build("refuses plus-one"), *PAIRS, status=1)
        self.assertRegex(
            result.stdout, r"(?s)Silent wrong.*FAULT[^\n]*add.*Errors on valid.*multiply"
        )
        self.assertEqual(result.stdout.count(SOURCE_TO_FILL_IN), 1)

    def test_the_printed_lines_settle_what_is_intended(self):
        for backend, search, line in [
            (build("drops-nan"), SPECIAL, '"maximum.special_values"'),
            (build("refuses"), PAIRS, '"only_if": "!(rank(result) >= 3)"'),
            (
                build("truncates"),
                PAIRS,
                '"remainder_sign": {"value": "dividend',
            ),
            (planted("exp-12-ulps-off"), ("--suite", "broadcast/unary"), '"exp_ulps"'),
            (planted("repeated-axis-accepted"), ("--suite", "reduce/refusals"), ".bad_index"),
        ]:
            with self.subTest(backend):
                shutil.rmtree(self.folder / "out", ignore_errors=True)
                result, _ = self.check(backend, *search, status=1)
                self.assertIn(line, result.stdout)
                self.check(backend, *search, *self.declare_as_printed(result.stdout))

    def test_a_wrong_value_is_not_put_down_to_arguments_that_are_refused(self):
        (self.folder / "unsorted.py").write_text(
            "import numpy\n"
            "from numpy import asarray, float64\n"
            "def mean(x, axis=None, keepdims=False):\n"
            "    is_unsorted = isinstance(axis, tuple) and list(axis) != sorted(axis)\n"
            "    return numpy.mean(x, axis=axis, keepdims=keepdims) + is_unsorted\n"
        )
        result, _ = self.check("python:unsorted", "--suite", "reduce", "--cases", 200, status=1)
        self.assertNotIn("unsorted_axes", result.stdout)

    def test_one_cause_is_printed_once(self):
        result, report = self.check(build("drops-nan"), *SPECIAL, status=1)
        self.assertEqual({fault["op"] for fault in report["faults"]}, {"maximum", "minimum"})
        self.assertEqual(result.stdout.count("FAULT"), 1)

    def test_faults_that_each_need_their_own_declaration_stay_apart(self):
        result, _ = self.check(build("drops-nan infinities-cancel"), *SPECIAL, status=1)
        self.assertEqual(result.stdout.count("FAULT"), 2)
        self.assertRegex(result.stdout, r"FAULT [^\n]*, subtract:")

    def test_faults_that_share_only_a_declaration_each_say_what_they_do(self):
        result, _ = self.check(build("flushes"), *SPECIAL, status=1)
        self.assertEqual(result.stdout.count("FAULT"), 1)
        self.assertRegex(result.stdout, r"\w+ gives \S+ in place of \S+ for float64")

    def test_an_error_says_whether_the_backward_raised_it(self):
        inputs = {
            "a": {"dtype": "float64", "shape": [], "values": 1, "requires_grad": True},
            "m": {"dtype": "bool", "shape": [], "values": True},
        }
        steps = [
            {"out": "b", "op": "where", "args": ["m", "a", "a"]},
            {"op": "backward", "args": ["b"]},
        ]
        case = {"format": 2, "inputs": inputs, "steps": steps}
        (self.folder / "case.json").write_text(json.dumps(case))
        for plant, who in [("refuses-backward", "its backward"), ("refuses-every-where", "it")]:
            result = self.tensorcheck("replay", "case.json", "--backend", planted(plant), status=1)
            self.assertIn(f"where: {who} raises an error", result.stdout)

    def test_a_declaration_needs_its_source_and_hides_nothing_else(self):
        result, _ = self.check(build("drops-nan"), *SPECIAL, status=1)
        unfilled = self.declare_as_printed(result.stdout, SOURCE_TO_FILL_IN)
        error = self.tensorcheck("run", "--backend", build(), *unfilled, status=2).stderr
        self.assertIn("docs promise", error)
        declared = self.declare_as_printed(result.stdout)
        _, report = self.check(build("drops-nan plus-one"), *SPECIAL, *declared, status=1)
        self.assertEqual({fault["op"] for fault in report["faults"]}, {"add"})

    def test_it_shows_what_was_checked_and_what_would_open_more(self):
        result, report = self.check(build(), "--suite", "broadcast", "--cases", 20, "--verbose")
        self.assertRegex(result.stdout, r"float64 .*\n +x +add, multiply, subtract\n")
        self.assertRegex(
            result.stdout, r"broadcast/triples .*unsupported: it needs one of where, clip"
        )
        self.assertEqual(report["backends"][0]["checked_dtypes"]["add"], ["float64"])


class AddKnown(CommandTest):
    def matches(self):
        entries = json.loads((self.folder / "known-faults.json").read_text())["known_faults"]
        return [entry["match"][0] for entry in entries]

    def test_it_fits_the_fault_and_not_the_shrunk_case(self):
        values = {"a": "nan", "b": 0}
        inputs = {
            name: {"dtype": "float64", "shape": [], "values": x} for name, x in values.items()
        }
        steps = [{"out": "c", "op": "maximum", "args": ["a", "b"]}]
        case = {"format": 2, "inputs": inputs, "steps": steps}
        (self.folder / "case.json").write_text(json.dumps(case))
        self.tensorcheck("add-known", "case.json", "--backend", build("drops-nan"))
        (match,) = self.matches()
        self.assertEqual((match["ops"], match["gives"]), (["maximum", "minimum"], "b"))

    def test_a_fault_at_tiny_values_hides_none_at_ordinary_ones(self):
        backend = build("tiny-products")
        _, report = self.check(backend, "--suite", "broadcast/special", "--cases", 2000, status=1)
        self.tensorcheck(
            "add-known", f"out/{report['faults'][0]['case_file']}", "--backend", backend
        )
        self.assertIn("< 1e-30", self.matches()[0]["when"])
        known = ("--known-faults", "known-faults.json")
        self.check(backend, *PAIRS, *known)
        self.check(f"{backend} halves", *PAIRS, *known, status=1)

    def test_a_folder_makes_new_seeds_green_and_hides_no_other_fault(self):
        backend = build("plus-one refuses drops-nan")
        self.check(build("plus-one refuses"), *PAIRS, status=1)
        result = self.tensorcheck("add-known", "out", "--backend", backend, "--time", 8)
        self.assertRegex(
            result.stdout, "(?s)add-value.*multiply-refusal.*which the folder lacks.*imum-value"
        )
        self.assertEqual(len(self.matches()), 3)
        known = ("--suite", "broadcast", "--cases", 100, "--known-faults", "known-faults.json")
        for seed in (2, 3):
            self.tensorcheck("run", "--backend", backend, "--seed", seed, *known)
        self.check(f"{backend} threes", *known, status=1)
        again = self.tensorcheck("add-known", "out/known", "--backend", backend)
        self.assertIn("Added 0 known faults", again.stdout)


class Reproducing(CommandTest):
    def issue_of(self, backend, *search):
        _, report = self.check(backend, *search, status=1)
        case = f"out/{report['faults'][0]['case_file']}"
        options = ("--backend", backend, "--issue", "--witness", "reference")
        return self.tensorcheck("reproduce", case, *options).stdout

    def test_an_issue_needs_no_reproducer_and_its_title_says_what_is_wrong(self):
        text = self.issue_of(build("drops-nan"), *SPECIAL)
        self.assertRegex(text, r"^# `m..imum gives 0 in place of nan for float64")
        self.assertIn("steps", json.loads(re.search(r"(?s)```json\n(.*)```", text)[1]))

    def test_a_small_error_is_given_in_ulps(self):
        text = self.issue_of(planted("exp-12-ulps-off"), "--suite", "broadcast/unary")
        self.assertRegex(text, r"^# `exp is \d[\d.]* ulps off")

    def test_shrinking_gets_past_a_cache(self):
        # A product is wrong after one of the same size and another rank, in that process.
        inputs = {
            name: {"dtype": "float64", "shape": shape, "values": 3}
            for name, shape in [("a", [2, 3]), ("b", [6])]
        }
        ops = ["add aa", "subtract aa", "multiply cd", "add bb", "subtract fb", "multiply fg"]
        steps = [
            {"out": out, "op": op, "args": list(args)}
            for out, (op, args) in zip("cdefgh", map(str.split, ops), strict=True)
        ]
        case = {"format": 2, "inputs": inputs, "steps": steps}
        (self.folder / "case.json").write_text(json.dumps(case))
        result = self.tensorcheck("shrink", "case.json", "--backend", build("caches"), status=1)
        self.assertEqual(
            [step["op"] for step in json.loads(result.stdout)["steps"]], ["multiply"] * 2
        )


def test_a_bad_reply_is_shown_and_its_case_is_saved(self):
    backend = build().replace("two_builds", "stdlib_adapter") + "malformed"
    error = self.check(backend, *PAIRS, status=2)[0].stderr
    self.assertRegex(error, r"(?s)The reply was:\s+\{not json.*The case was:.* = ")
    self.assertIn("not json", self.execute(["sh", "-c", error.splitlines()[-1]], 2).stderr)


class Templates(CommandTest):
    def conforms_until(self, backend, file, right, wrong, *search):
        self.tensorcheck("doctor", "--backend", backend)
        self.check(backend, "--cases", 30)
        path = self.folder / file
        self.assertIn(right, path.read_text())
        path.write_text(path.read_text().replace(right, wrong))
        return self.check(backend, *search, status=1)[1]["faults"]

    def test_python(self):
        self.tensorcheck("new-adapter", "mine", "--language", "python", "--out", ".")
        faults = self.conforms_until(
            "python:mine_backend", "mine_backend.py", "lib.multiply(", "lib.subtract(", *PAIRS
        )
        self.assertEqual({fault["op"] for fault in faults}, {"multiply"})

    def test_javascript_with_its_gradients(self):
        self.tensorcheck("new-adapter", "mine", "--language", "javascript", "--out", ".")
        search = ("--suite", "gradient/steps", "--cases", 30)
        faults = self.conforms_until(
            "exec:node adapter.mjs",
            "stand_in.mjs",
            "(other) => other",
            "(other) => -other",
            *search,
        )
        self.assertEqual(
            {(each["op"], each["kind"]) for each in faults}, {("multiply", "gradient")}
        )
