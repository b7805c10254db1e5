"""A sample of the backends torch and torch-compile, which is short enough for every change."""

import json
import shutil

from harness import FAULTS, HERE, CommandTest, own_backend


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
        known = self.report()["backends"][0]["known_faults"]
        self.assertTrue(known)
        self.assertEqual([each["id"] for each in known if each["stale"]], [])

    def test_no_known_fault_hides_another(self):
        self.mutate_known_faults("torch", self.python)

    def test_an_entry_that_is_stale_here_hides_no_wrong_vmap(self):
        entries = json.loads((FAULTS / "torch/known-faults.json").read_text())["known_faults"]
        (entry,) = (each for each in entries if each["id"] == "unmapped-result-axis")
        entry |= {"id": "any-version", "until": None, "case": str(FAULTS / "torch" / entry["case"])}
        (self.folder / "known.json").write_text(json.dumps({"format": 3, "known_faults": [entry]}))
        backend = altered(
            "real = torch.func.vmap; torch.func.vmap = lambda f, in_dims=0, out_dims=0: "
            "real(f if out_dims == 0 else lambda *x: torch.full_like(f(*x), 1), in_dims, out_dims)"
        )
        flags = ("--suite=transforms/vmap", "--known-faults=known.json", "--fail-fast")
        self.search(backend, *flags, status=1)
        self.assertIn(("vmap", "value"), self.new_faults())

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

    def test_the_entry_for_a_gpu_covers_flushed_subnormals_and_nothing_else(self):
        folder = FAULTS / "inductor-cuda"
        words = (
            "replay",
            folder / "flushes-subnormals.json",
            f"--known-faults={folder}/known-faults.json",
        )
        shutil.copy(HERE / "dynamo_backends.py", self.folder)
        backend = "--backend=torch-compile:dynamo_backends:"
        self.assertIn("1 with a known", self.tensorcheck(*words, backend + "flushes_subnormals"))
        self.tensorcheck(*words, backend + "flushes_and_shifts", status=1)


class Oldest(TorchTest):
    def test_rms_norm_is_left_out(self):
        self.search("torch", "--suite=layers/norms", "--cases=20", status=None)
        self.assertEqual(self.ops_run() & {"layer_norm", "rms_norm"}, {"layer_norm"})

    def test_so_are_losses_in_float16(self):
        self.search("torch", "--suite=layers/losses", "--cases=100")

    def test_it_compiles(self):
        replay = ("replay", self.compiled_case(), "--backend=torch-compile")
        self.assertIn("1 passed", self.tensorcheck(*replay))
