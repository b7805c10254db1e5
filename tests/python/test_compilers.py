"""The compilers, in their own environments, and one of NumPy functions that needs none."""

import json
import shutil

from harness import FAULTS, HERE, CommandTest, own_backend


class OfNumPy(CommandTest):
    suites = ("--suite=compiled/ops", "--suite=compiled/writes", "--cases=48")

    def backend(self, quirk=""):
        return own_backend("numpy_compiler.py", quirk)

    def test_a_right_one_conforms_in_few_graphs_and_runs_its_own_suite_alone(self):
        self.search(self.backend(), "--cases=24")
        backend = self.report()["backends"][0]
        self.assertEqual(
            {each["name"].split("/")[0] for each in backend["properties"]}, {"compiled"}
        )
        self.assertLess(2 * backend["graphs"], self.report()["cases"])
        self.assertGreater(backend["compiled_runs"], 2 * self.report()["cases"])

    def test_a_lost_write_is_named_with_its_stage_and_reproduces(self):
        output = self.search(self.backend("copies"), *self.suites, status=1)
        self.assertIn("clever (right in eager, plain)", output)
        fault = next(each for each in self.report()["faults"] if not each["known"])
        self.assertEqual((fault["stage"], fault["transforms"]), ("clever", ["call"]))
        done = self.reproduce(self.folder / "out" / fault["case_file"], self.backend("copies"))
        self.assertEqual(done.returncode, 1, done.stdout)
        self.assertIn("AssertionError", done.stdout)

    def test_a_fall_back_to_eager_mode_is_no_pass(self):
        output = self.search(
            self.backend("falls-back"), "--suite=compiled/results", "--cases=8", status=2
        )
        self.assertIn("it fell back to eager mode", output)


class Compiler:
    """What is asked of each."""

    def test_conforms_and_compiles_what_it_is_given(self):
        self.search(self.backend, "--cases=4")
        backend = self.report()["backends"][0]
        self.assertEqual([each["id"] for each in backend["known_faults"] if each["stale"]], [])
        self.assertGreater(backend["graphs"], 0)
        self.assertLess(10 * sum(backend["no_rule"].values()), self.report()["cases"])

    def test_no_known_fault_hides_another(self):
        neighbours = self.folder / "neighbours"
        for folder in (*self.inherited, *self.own):
            if (HERE.parent / "known/neighbours" / folder).is_dir():
                shutil.copytree(
                    HERE.parent / "known/neighbours" / folder, neighbours, dirs_exist_ok=True
                )
        mutator = self.command.removesuffix("tensorcheck") + "mutate-known-faults"
        self.start([mutator, self.backend, neighbours, self.python], 0)

    def test_reproducers_of_known_faults_fail(self):
        for folder in self.own:
            listed = json.loads((FAULTS / folder / "known-faults.json").read_text())
            for fault in listed["known_faults"]:
                with self.subTest(fault["id"]):
                    done = self.reproduce(FAULTS / folder / fault["case"], self.backend)
                    self.assertTrue(done.returncode != 0 or fault.get("by_processor"), done.stdout)
                    self.assertNotRegex(done.stdout, "NameError|SyntaxError|ImportError")

    def assert_stage(self, folder, fault, stage):
        case = FAULTS / folder / f"{fault}.json"
        output = self.tensorcheck("replay", case, "--backend", self.backend, "--strict", status=1)
        self.assertRegex(output, f"stage +{stage}")


class TorchCompile(Compiler, CommandTest):
    backend, inherited, own = "torch-compile", ["torch"], ["dynamo", "aot_eager", "inductor"]

    def test_names_the_first_wrong_stage(self):
        self.assert_stage("inductor", "result-aliases-input", "inductor")
        self.assert_stage("aot_eager", "compiled-shared-gradient", "aot_eager")
        self.assert_stage("torch", "empty-axes-reduce-all", "eager")


class DynamoBackends(CommandTest):
    def check(self, name, status):
        shutil.copy(HERE / "dynamo_backends.py", self.folder)
        backend = f"torch-compile:{name}"
        return self.search(backend, "--suite=compiled/rewrites", "--cases=300", status=status)

    def test_a_wrong_rewrite_is_caught(self):
        name = "dynamo_backends:drops_square_transposes"
        self.check(name, 1)
        self.assertIn(("permute_dims", "value"), self.new_faults())
        stages = {each["stage"] for each in self.report()["faults"] if not each["known"]}
        self.assertEqual(stages, {name})

    def test_a_right_rewrite_passes(self):
        self.assertNotIn("stale", self.check("dynamo_backends:negates_by_multiplying", 0))

    def test_swapped_operands_make_a_common_subexpression_only_if_they_commute(self):
        self.check("dynamo_backends:commutes_differences", 1)
        self.assertIn(("subtract", "value"), self.new_faults())
        self.check("dynamo_backends:commutes_sums", 0)

    def test_an_unknown_name_is_an_error(self):
        self.assertIn("is no backend that Dynamo knows", self.check("dynamo_backends:nothing", 2))


class JaxJit(Compiler, CommandTest):
    backend, inherited, own = "jax-jit", ["jax"], ["jax-jit"]


class TensorFlowXla(Compiler, CommandTest):
    backend, inherited, own = "tensorflow-xla", ["tensorflow"], ["tensorflow-xla"]


class OnnxRuntime(Compiler, CommandTest):
    backend, inherited, own = "onnxruntime", [], ["onnxruntime"]

    def test_the_models_of_valid_steps_are_valid_onnx(self):
        suites = [f"--suite={each}" for each in ("compiled", "reduce/axes", "views/chains")]
        self.search(own_backend("checked_onnx.py"), "--cases=150", *suites)
        verdicts = (self.folder / "checked.log").read_text().splitlines()
        self.assertGreater(len(verdicts), 1000)
        self.assertEqual(set(verdicts), {"valid"})

    def test_names_the_first_wrong_level(self):
        self.assert_stage("onnxruntime", "transposed-matvec", "extended")

    def test_a_transpose_that_is_moved_past_a_sum_is_the_same_fault(self):
        case = json.loads((FAULTS / "onnxruntime/transposed-matvec.json").read_text())
        steps = case["functions"]["f"]["steps"]
        steps[1:] = [
            {"out": "s", "op": "add", "args": ["t", "t"]},
            {"out": "z", "op": "matmul", "args": ["s", "y"]},
        ]
        (self.folder / "sum.json").write_text(json.dumps(case))
        output = self.tensorcheck("replay", "sum.json", "--backend", self.backend, status=0)
        self.assertIn("known fault sum.json: transposed-matvec", output)
