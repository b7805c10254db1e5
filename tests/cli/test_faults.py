"""A fault of each sort is reported, shrunk, saved and replayed."""

import json
import xml.etree.ElementTree as ET

from support import BASICS, CommandTest, planted

PAIRS = ("--suite", "broadcast/pairs", "--cases", 300)


class Faults(CommandTest):
    def first_fault(self, plant, *args):
        result, report = self.check(planted(plant), "--fail-fast", *args, status=1)
        (fault,) = report["faults"]
        self.assertFalse(fault["known"])
        self.assertIn(fault["replay"], result.stdout)
        self.assertIn("FAULT", self.execute(fault["replay"], 1, shell=True).stdout)
        self.tensorcheck("replay", self.folder / "out" / fault["case_file"], "--backend=reference")
        return fault, self.case_of(fault)

    def assert_small(self, case, elements):
        self.assertEqual(len(case["steps"]), 1)
        self.assertLessEqual(sum(len(x["values"]) for x in case["inputs"].values()), elements)

    def test_left_aligning_adapter(self):
        fault, case = self.first_fault("left-aligned", *PAIRS)
        self.assertEqual((fault["op"], fault["property"]), ("add", "broadcast/pairs"))
        self.assert_small(case, 6)

    def test_mean_of_means(self):
        fault, case = self.first_fault("mean-of-means", "--suite", "accumulation/partitions")
        self.assertEqual((fault["op"], fault["kind"]), ("train", "value"))
        self.assertEqual(sorted(len(b["y"]) for b in case["training"]["micro_batches"]), [1, 2])

    def test_a_side_branch_is_blamed_though_its_upstream_gradient_is_infinite(self):
        inputs = {
            "a": {"dtype": "float64", "shape": [2], "values": [4, 9], "requires_grad": True},
            "b": {"dtype": "float64", "shape": [2], "values": 1, "requires_grad": True},
            "up": {"dtype": "float64", "shape": [32], "values": [1, "inf"] * 16},
        }
        steps = [{"out": "x", "op": "sqrt", "args": ["a"]}]
        steps += [{"out": f"y{i}", "op": "negative", "args": ["b"]} for i in range(15)]
        steps += [
            {"out": "all", "op": "concat", "args": [step["out"] for step in steps], "axis": 0},
            {"op": "backward", "args": ["all", "up"]},
            {"out": "g", "op": "grad", "args": ["a"]},
        ]
        case = {"format": 2, "inputs": inputs, "steps": steps}
        (self.folder / "case.json").write_text(json.dumps(case))
        backend = planted("sqrt-half-in-float32")
        result = self.tensorcheck("replay", "case.json", "--backend", backend, status=1)
        self.assertIn(", sqrt: the gradient of a", result.stdout)

    def test_segfault(self):
        fault, case = self.first_fault("segfault", *PAIRS)
        self.assertEqual((fault["op"], fault["kind"]), ("multiply", "crash"))
        self.assertIn("signal 11", fault["message"])
        self.assert_small(case, 2)

    def test_endless_loop(self):
        fault, case = self.first_fault("endless-loop", *PAIRS, "--timeout", 1)
        self.assertEqual((fault["op"], fault["kind"]), ("multiply", "timeout"))
        self.assert_small(case, 2)

    def test_a_flood_of_output_is_contained(self):
        fault, _ = self.first_fault("flood", *PAIRS, "--timeout", 1)
        self.assertEqual(fault["kind"], "timeout")
        self.assertLessEqual(len(fault["message"]), 4000)

    def test_the_run_goes_on_past_a_crash_and_counts_it_once(self):
        _, report = self.check(planted("segfault"), *PAIRS, "--suite", "reduce/axes", status=1)
        (fault,) = report["faults"]
        self.assertGreater(fault["count"], 5)
        self.assertEqual(report["cases"], 600)

    def test_an_abort_is_a_refusal_only_where_declared(self):
        refusals = ("--suite", "broadcast/refusals", "--cases", 30)
        self.check(planted("aborts-as-declared"), *refusals)
        self.check(planted("aborts"), *refusals, "--fail-fast", status=1)

    def test_refusing_everything_is_no_refusal(self):
        _, report = self.check(
            planted("refuses-every-where"), "--suite", "broadcast/refusals", status=1
        )
        self.assertEqual([(f["op"], f["kind"]) for f in report["faults"]], [("where", "refusal")])

    def test_a_failure_that_does_not_repeat_comes_with_its_predecessors(self):
        result, report = self.check(
            planted("wears-out"), "--suite", "broadcast/pairs", "--jobs", 1, status=1
        )
        self.assertIn("did not repeat", result.stdout)
        self.assertTrue(all(not fault["repeats"] for fault in report["faults"]))
        self.assertIn("77  <- wrong", result.stdout)
        self.assertTrue(report["faults"][0]["preceding"])
        for name in report["faults"][0]["preceding"]:
            self.assertTrue((self.folder / "out" / name).is_file())

    def test_a_known_crash_that_strikes_late_is_not_blamed_on_a_later_case(self):
        backend, search = planted("stray-write"), ("--suite", "reduce/empty", "--cases", 300)
        _, report = self.check(backend, *search, status=1)
        self.assertIn(("prod", False), [(f["op"], f["repeats"]) for f in report["faults"]])
        case = next(f["case_file"] for f in report["faults"] if f["op"] == "sum")
        match = {"ops": ["sum"], "kinds": ["crash"], "tags": ["zero-size"]}
        entry = {"id": "stray", "summary": "it strays", "match": [match], "case": f"out/{case}"}
        (self.folder / "known.json").write_text(json.dumps({"format": 1, "known_faults": [entry]}))
        _, report = self.check(backend, *search, "--known-faults", "known.json")
        self.assertEqual([f["known_fault"] for f in report["faults"]], ["stray"])

    def test_saved_failures_are_tried_first(self):
        backend = planted("max-starts-at-zero")
        self.check(backend, "--suite", "reduce/axes", "--cases", 200, status=1)
        _, report = self.check(backend, *PAIRS, "--fail-fast", status=1)
        self.assertEqual(report["faults"][0]["property"], "saved/earlier-failures")
        self.assertEqual(report["cases"], 1)

    def test_a_failure_becomes_a_known_fault_and_then_a_stale_one(self):
        search = ("--suite", "reduce/axes", "--cases", 300)
        backend = planted("max-starts-at-zero")
        _, report = self.check(backend, *search, status=1)
        case = self.folder / "out" / report["faults"][0]["case_file"]
        self.tensorcheck("add-known", case, "--backend", backend, "--id", "negative-max")
        known = (*search, "--known-faults", "known-faults.json")
        _, report = self.check(backend, *known)
        self.assertEqual([f["known_fault"] for f in report["faults"]], ["negative-max"])
        self.check(backend, *known, "--strict", status=1)
        self.assertIn("stale", self.check(planted("none"), *known)[0].stdout)
        self.check(planted("keepdims-lost"), *known, "--suite", "reduce/special", status=1)

    def test_shrink_minimises_a_written_case(self):
        result = self.tensorcheck(
            "shrink", BASICS / "bias.json", "--backend", planted("left-aligned"), status=1
        )
        self.assert_small(json.loads(result.stdout), 5)

    def test_text_from_a_backend_stays_text(self):
        result, report = self.check(planted("markup-in-message"), *PAIRS, status=1)
        self.assertIn("<script>", report["faults"][0]["message"])
        self.assertNotIn("\x1b", result.stdout)
        page = (self.folder / "out/report.html").read_text()
        self.assertNotIn("<script>", page)
        self.assertRegex(page, "run --seed [0-9]+ --backend exec:")
        failure = ET.parse(self.folder / "out/junit.xml").find(".//failure")
        self.assertIn("<script>alert(1)</script> \\x1b[2J ]]> & \\xff", failure.text)
