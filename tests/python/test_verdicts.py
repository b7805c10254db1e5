"""A pass means checked, and a failure means wrong."""

import json
import xml.etree.ElementTree as ET

from harness import BASICS, VERDICTS, CommandTest, odd_adapter

PAIRS = ("--suite=broadcast/pairs", "--cases=40")


def tensor(values, dtype="float64"):
    return {"dtype": dtype, "shape": [len(values)], "values": values}


def step(op, *args, **keys):
    return {"out": "out", "op": op, "args": list(args), **keys}


class Numbers(CommandTest):
    def explain(self, case):
        return self.start([self.command, "explain", case], 0).stdout

    def replay_with(self, source, case, status):
        (self.folder / "mine.py").write_text(f"import numpy as np\nfrom numpy import *\n{source}\n")
        return self.tensorcheck("replay", case, "--backend=python:mine", status=status)

    def test_minus_infinity_to_the_lowest_integer_is_zero(self):
        self.tensorcheck("replay", VERDICTS / "pow-of-minus-infinity.json", "--backend=numpy")

    def test_explain_shows_the_word_or_a_range(self):
        self.assertIn("b = float16[] {undecided}", self.explain(VERDICTS / "half-mean.json"))
        case = self.write_case({"a": tensor([0.1] * 300, "float16")}, [step("sum", "a")])
        self.assertIn("out = float16[] {24.9 to 35.1}", self.explain(case))

    def test_an_infinite_gradient_behind_a_mask_is_undecided(self):
        output = self.explain(VERDICTS / "infinity-behind-a-mask.json")
        self.assertIn("d = float64[1, 1] {undecided}", output)

    def test_a_case_with_nothing_decided_is_no_pass(self):
        output = self.replay_with("", VERDICTS / "half-mean-overflows.json", 2)
        self.assertIn("every element of its results is undecided", output)
        self.assertIn("0 passed", output)

    def test_a_certain_overflow_is_decided(self):
        case = VERDICTS / "certain-overflow.json"
        self.assertIn("b = float32[] {inf}", self.explain(case))
        self.replay_with("", case, 0)
        self.replay_with("def sum(x, **keys): return np.nan_to_num(np.sum(x, **keys))", case, 1)

    def test_from_three_terms_on_it_may_be_nan(self):
        gives_nan = "def sum(x, **keys): return np.sum(x, **keys) * np.float32('nan')"
        for terms, status in ((2, 1), (3, 0)):
            case = self.write_case({"a": tensor([-3e38] * terms, "float32")}, [step("sum", "a")])
            self.replay_with(gives_nan, case, status)

    def test_a_matmul_that_overflows_is_decided_and_mixed_signs_and_mean_are_not(self):
        clamps = "\n".join(
            f"def {op}(*x, **keys): return np.nan_to_num(np.{op}(*x, **keys))"
            for op in ("matmul", "sum", "mean")
        )
        for values, own, status in [
            ([1e30, 1e30], step("matmul", "a", "a"), 1),
            ([3e38, 3e38, -3e38], step("sum", "a"), 2),
            ([3e38, 3e38], step("mean", "a"), 2),
        ]:
            self.replay_with(
                clamps, self.write_case({"a": tensor(values, "float32")}, [own]), status
            )

    def test_floor_divide_in_a_half_type_is_decided(self):
        case = json.loads((VERDICTS / "half-floor-divide.json").read_text())
        case["expect"]["q"]["values"] = 187
        (self.folder / "wrong.json").write_text(json.dumps(case))
        output = self.tensorcheck("replay", "wrong.json", "--backend=reference", status=2)
        self.assertIn("is 186, not 187", output)

    def test_a_result_is_a_value_of_its_dtype(self):
        case = self.write_case({"a": tensor([0.1], "float32")}, [step("multiply", "a", "a")])
        self.tensorcheck("replay", case, "--backend", odd_adapter("float32", "rounds"))
        output = self.tensorcheck("replay", case, "--backend", odd_adapter("float32"), status=1)
        self.assertIn("0.010000000298023226, which is not a value of float32", output)

    def test_floats_as_other_languages_print_them(self):
        case = self.write_case({"a": tensor([-0.0, 2.0**59])}, [step("add", "a", "a")])
        for quirk in ("prints-like-c", "prints-like-go"):
            self.tensorcheck("replay", case, "--backend", odd_adapter(quirk))


class Basis(CommandTest):
    def junit_case(self, name):
        return ET.parse(self.folder / "out/junit.xml").find(f".//testcase[@name='{name}']")

    def test_it_counts_properties_ops_and_blind_spots(self):
        output = self.search(odd_adapter(), "--cases=20")
        self.assertRegex(output, r"\n  1\d\d of the \d+ properties, which got no case")
        self.assertRegex(output, r"\n  1\d\d of the \d+ ops\n")
        self.assertRegex(output, r"[\d.]+% of [\d,]+ elements, where almost any value could be")

    def test_composed_gradients_are_said_to_be(self):
        output = self.search("numpy", "--suite=gradient/steps", "--cases=5")
        self.assertIn("the library's own backward: gradients were composed", output)
        output = self.search("reference", "--suite=gradient/steps", "--cases=5")
        self.assertNotIn("backward", output)

    def test_a_property_that_judges_no_element_is_unchecked(self):
        output = self.search(
            odd_adapter(), "--suite=broadcast/empty", "--verbose", *PAIRS, status=2
        )
        self.assertIn("was not checked in broadcast/empty", output)
        self.assertRegex(output, r"broadcast/empty +40  unchecked")
        self.assertIn(
            "unchecked", self.junit_case("broadcast/empty").find("skipped").get("message")
        )
        self.assertIsNone(self.junit_case("broadcast/pairs").find("skipped"))

    def test_so_is_one_whose_every_case_meets_a_known_fault(self):
        match = {"ops": ["add", "subtract", "multiply"], "kinds": ["refusal"]}
        entry = {"id": "all", "match": match, "case": str(BASICS / "column-plus-row.json")}
        (self.folder / "known.json").write_text(json.dumps({"format": 1, "known_faults": [entry]}))
        output = self.search(odd_adapter("refuses"), *PAIRS, "--known-faults=known.json", status=2)
        self.assertIn("40  unchecked, 40 known", output)
        self.assertNotIn("Conforms", output)
        self.assertIsNotNone(self.junit_case("broadcast/pairs").find("skipped"))

    def test_junit_gives_each_test_its_time(self):
        self.search(odd_adapter("sluggish"), "--suite=broadcast/pairs", "--cases=2")
        self.assertGreater(float(self.junit_case("broadcast/pairs").get("time")), 0.1)

    def test_doctor_rejects_a_worker_that_refuses_every_step(self):
        output = self.tensorcheck("doctor", "--backend", odd_adapter("refuses"), status=1)
        self.assertIn("not today", output)
        self.tensorcheck("doctor", "--backend", odd_adapter())


class Domain(CommandTest):
    def test_generators_stay_inside_it_and_the_report_says_what_is_left_out(self):
        self.search(odd_adapter("rows-only"), *PAIRS, "--fail-fast", status=1)
        backend = odd_adapter("rows-only", "says-rows-only")
        output = self.search(backend, "--suite=broadcast", "--cases=20", "--verbose")
        self.assertRegex(output, r"broadcast/chains +20  pass")
        self.assertRegex(
            output, r"[\d,]+ op calls left out as unsupported: all but two.* \(ops: add"
        )
        case = self.write_case({"a": tensor([1])}, [step("add", "a", "a")])
        output = self.tensorcheck("replay", case, "--backend", backend, status=2)
        self.assertIn("this add is outside its domain", output)

    def test_a_fault_inside_it_is_found_and_shrunk_inside_it(self):
        self.search(odd_adapter("rows-only", "says-rows-only", "wrong"), *PAIRS, status=1)
        self.assertEqual({kind for _, kind in self.new_faults()}, {"value"})

    def test_a_condition_on_the_result_leaves_no_refusal_out(self):
        case = self.write_case(
            {"a": tensor([1, 2]), "b": tensor([1, 2, 3])}, [step("add", "a", "b")]
        )
        for quirks, status in ((["says-no-gradient"], 0), (["says-no-gradient", "accepts"], 1)):
            backend = odd_adapter(*quirks)
            self.tensorcheck("replay", case, "--backend", backend, status=status)
            self.search(backend, "--suite=broadcast/refusals", "--cases=20", status=status)

    def test_a_misspelt_condition_is_named(self):
        output = self.search(odd_adapter("says-nonsense"), *PAIRS, status=2)
        self.assertIn("did you mean 'rank'?", output)

    def test_a_result_dtype_for_one_op(self):
        case = self.write_case({"a": tensor([0.1], "float32")}, [step("multiply", "a", "a")])
        for quirks, status in [
            (["widens"], 1),
            (["widens", "says-widens"], 0),
            (["widens", "says-widens", "wrong"], 1),
        ]:
            self.tensorcheck(
                "replay", case, "--backend", odd_adapter("float32", *quirks), status=status
            )

    def test_one_op_that_copies_where_the_others_give_views(self):
        source = "import numpy as np\nfrom numpy import *\n"
        source += "def expand_dims(x, axis): return np.expand_dims(x, axis).copy()"
        (self.folder / "mine.py").write_text(source)
        flags = ["--suite=views", "--cases=150"]
        self.search("python:mine", *flags, "--convention=expand_dims.slices=copies")
        self.search("python:mine", *flags, status=1)
        self.search("numpy", *flags, "--convention=expand_dims.slices=copies", status=1)
