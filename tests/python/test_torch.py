"""A sample of the backends torch and torch-compile, which is short enough for every change."""

import json

from harness import FAULTS, CommandTest, own_backend


def altered(statements):
    return own_backend("altered_torch.py", statements)


class TorchTest(CommandTest):
    def compiled_case(self):
        steps = [
            {"out": "s", "op": "add", "args": ["x", "x"]},
            {"out": "y", "op": "sum", "args": ["s"], "axes": [1]},
        ]
        case = {
            "format": 2,
            "functions": {"f": {"params": ["x"], "returns": ["y"], "steps": steps}},
            "inputs": {"a": {"dtype": "float32", "shape": [2, 3], "values": [1, 2, 3, 4, 5, 6]}},
            "steps": [{"out": "r", "op": "call", "function": "f", "args": ["a"]}],
        }
        (self.folder / "compiled.json").write_text(json.dumps(case))
        return "compiled.json"


class Eager(TorchTest):
    def test_it_conforms_but_for_its_known_faults(self):
        self.search("torch", "--cases=5", "--timeout=60")
        self.assertGreater(self.report()["cases"], 300)
        self.assertTrue(self.report()["backends"][0]["known_faults"])

    def test_a_known_fault_shows_and_reproduces(self):
        case = FAULTS / "torch/empty-axes-reduce-all.json"
        self.assertIn("known fault", self.tensorcheck("replay", case, "--backend=torch"))
        self.assertEqual(self.reproduce(case, "torch").returncode, 1)

    def test_a_new_fault_is_found_beside_them(self):
        backend = altered("torch.amax = torch.amin")
        self.search(backend, "--suite=reduce/axes", "--cases=100", "--fail-fast", status=1)
        self.assertEqual({op for op, _ in self.new_faults()}, {"max"})

    def test_an_op_that_this_version_lacks_is_not_declared(self):
        self.search(altered("del torch.nn.functional.rms_norm"), "--suite=layers", "--cases=20")
        self.assertEqual(self.ops_run() & {"layer_norm", "rms_norm"}, {"layer_norm"})

    def test_too_old_a_version_is_named(self):
        backend = altered("torch.__version__ = type(torch.__version__)('2.2.2')")
        self.assertIn("needs PyTorch 2.3 or later, not 2.2.2", self.search(backend, status=2))


class Compiled(TorchTest):
    def test_a_right_case_passes_and_a_fault_of_inductor_gets_its_stage(self):
        cases = self.compiled_case(), FAULTS / "inductor/result-aliases-input.json"
        output = self.tensorcheck("replay", *cases, "--backend=torch-compile", "--strict", status=1)
        self.assertIn("1 passed", output)
        self.assertRegex(output, "stage +inductor")


class Oldest(TorchTest):
    def test_rms_norm_is_left_out(self):
        self.search("torch", "--suite=layers/norms", "--cases=20", status=None)
        self.assertEqual(self.ops_run() & {"layer_norm", "rms_norm"}, {"layer_norm"})

    def test_so_are_losses_in_float16(self):
        self.search("torch", "--suite=layers/losses", "--cases=100")

    def test_it_compiles(self):
        replay = ("replay", self.compiled_case(), "--backend=torch-compile")
        self.assertIn("1 passed", self.tensorcheck(*replay))
