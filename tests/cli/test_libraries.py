"""The example cases, and the known faults, on the libraries that were built."""

import json
import re
import sys

from support import BASICS, BIN, FAULTS, SOURCE, CommandTest


class Libraries(CommandTest):
    def need(self, backend):
        if not (BIN / f"tensorcheck-{backend}").exists():
            self.skipTest(f"{backend} was not built")

    def assert_basics_pass(self, backend):
        output = self.tensorcheck("replay", BASICS, "--backend", backend).stdout
        known = output.count("indexing.json: negative-index") if backend == "xtensor" else 0
        count = len(list(BASICS.glob("*.json"))) - known
        self.assertIn(f"{count} passed, {known} with a known fault, 0 failed, 0 not judged", output)

    def assert_shows(self, backend, case, fault):
        self.need(backend)
        output = self.tensorcheck("replay", case, "--backend", backend, "--strict", status=1).stdout
        self.assertIn(f"known as {fault}", output)

    def assert_faults_are_known(self, backend):
        self.need(backend)
        self.assert_basics_pass(backend)
        _, report = self.check(backend, "--suite", "broadcast/pairs", "--cases", 1)
        (own,) = report["backends"]
        self.assertEqual([fault["id"] for fault in own["known_faults"] if fault["stale"]], [])
        self.assertTrue(all(convention["source"] for convention in own["conventions"]))
        for case in FAULTS.glob(f"{backend}-*.json"):
            # 0.24 throws there, as it should.
            fails = case.stem != "xtensor-mismatch-aborts" or not own["version"].startswith("0.24")
            self.tensorcheck("replay", case, "--backend", backend)
            self.tensorcheck("replay", case, "--backend", backend, "--strict", status=int(fails))

    def test_reference(self):
        self.assert_basics_pass("reference")
        self.tensorcheck("replay", FAULTS, "--backend", "reference", "--strict")

    def test_index_tensors_and_their_gradient(self):
        self.need("libtorch")
        for backend in ("reference", "libtorch"):
            for name in ("index-tensors-broadcast", "take-gradient"):
                case = SOURCE / f"tests/cases/format-2/{name}.json"
                output = self.tensorcheck("replay", case, "--backend", backend, "--strict").stdout
                self.assertIn("1 passed", output)

    def issue(self, case, backend, *more, status=0):
        self.need("libtorch")
        self.need("xtensor")
        words = ("reproduce", "--issue", case, "--backend", backend, *more)
        return self.tensorcheck(*words, status=status)

    def test_an_issue_argues_its_expected_result(self):
        text = self.issue(FAULTS / "xtensor-lazy-keepdims.json", "xtensor").stdout
        for part in (
            "<- wrong",
            "The rule is that each",
            "on `libtorch ",
            "is exact",
            "```cpp\n//",
        ):
            self.assertIn(part, text)
        self.assertNotIn("on `xtensor ", text)
        passing = self.issue(BASICS / "bias.json", "xtensor", status=2)
        self.assertIn("shows no fault", passing.stderr)

    def test_no_witness_is_one_that_shares_the_fault_or_has_no_gradient_of_its_own(self):
        case = SOURCE / "adapters/libtorch/faults/shared-gradient.json"
        for more in ([], ["--witness=libtorch"]):
            self.assertIn("No second library", self.issue(case, "libtorch", *more).stdout)

    def test_libtorch(self):
        self.assert_faults_are_known("libtorch")

    def test_xtensor(self):
        self.assert_faults_are_known("xtensor")

    def test_the_adapters_do_not_step_round_their_libraries(self):
        for backend, fault in [
            ("libtorch", "empty-axes-reduce-all"),
            ("libtorch", "half-floor-divide"),
            ("xtensor", "negative-index"),
            ("xtensor", "nearest-remainder"),
            ("xtensor", "integer-mean"),
        ]:
            self.assert_shows(backend, SOURCE / f"adapters/{backend}/faults/{fault}.json", fault)

    def test_xtensor_takes_a_lazy_step_lazily_or_says_that_it_cannot(self):
        self.need("xtensor")
        case = SOURCE / "tests/cases/verdicts/lazy-overlap.json"
        if "xtensor 0.24" not in self.tensorcheck("replay", case, "--backend=xtensor").stdout:
            self.assert_shows("xtensor", case, "overlap-unseen")
        (self.folder / "other.json").write_text(case.read_text().replace('"add"', '"subtract"'))
        output = self.tensorcheck("replay", "other.json", "--backend=xtensor", status=2).stdout
        self.assertIn("outside its domain: lazy steps", output)

    def test_the_slow_concat_of_xtensor_is_known(self):
        self.need("xtensor")
        case = SOURCE / "adapters/xtensor/faults/concat-quadratic.json"
        output = self.tensorcheck("replay", case, "--backend=xtensor", "--timeout=1").stdout
        if "xtensor 0.24" in output:
            self.skipTest("it is linear there, so the verdict depends on how busy the machine is")
        self.assertIn("1 with a known fault", output)

    def test_a_worker_runs_one_case_by_hand(self):
        self.need("xtensor")
        output = self.execute([BIN / "tensorcheck-xtensor", BASICS / "scalar.json"], 0).stdout
        self.assertEqual(json.loads(output)["tensors"]["y"]["values"], [11, 12, 13])

    def test_the_findings_list_every_known_fault(self):
        findings = (SOURCE / "docs/findings.md").read_text()
        tables = self.execute([sys.executable, SOURCE / "tools/findings.py"], 0).stdout
        self.assertTrue(tables in findings, "run tools/findings.py --write")
        silent = re.search(r"\| All \| (\d+)", tables)[1]
        self.assertIn(f"[{silent} bugs that silently", (SOURCE / "README.md").read_text())
        for folder in ("adapters", "examples"):
            for file in (SOURCE / folder).rglob("known-faults.json"):
                for fault in json.loads(file.read_text())["known_faults"]:
                    self.assertTrue(f"`{fault['id']}`" in findings, f"{fault['id']} of {file}")
