"""PyTorch, TensorFlow, JAX and MLX, in the environment of python/environments/frameworks."""

import json

from harness import BASICS, FAULTS, FORMAT_2, VERDICTS, CommandTest


class Framework:
    """What is asked of each."""

    cases = 5

    def assert_generated(self, fault, suite, cases):
        self.search(self.backend, f"--suite={suite}", f"--cases={cases}")
        self.assertIn(fault, [each["known_fault"] for each in self.report()["faults"]])

    def test_conforms(self):
        self.search(self.backend, f"--cases={self.cases}", "--timeout=60")
        known = self.report()["backends"][0]["known_faults"]
        self.assertEqual([each["id"] for each in known if each["stale"]], [])

    def test_no_known_fault_hides_another(self):
        self.mutate_known_faults(self.backend, self.python)

    def test_softmax_and_concat_pass(self):
        cases = [FORMAT_2 / "softmax.json", FORMAT_2 / "concat.json"]
        self.assertIn("2 passed", self.tensorcheck("replay", *cases, "--backend", self.backend))

    def test_gradient_reproducer_passes(self):
        done = self.reproduce(BASICS / "broadcast-gradient.json", self.backend)
        self.assertEqual(done.returncode, 0, done.stdout)

    def test_reproducers_of_known_faults_fail(self):
        folder = FAULTS / self.backend
        listed = folder / "known-faults.json"
        self.search(self.backend, "--suite=broadcast/pairs", "--cases=1")
        applying = {each["id"] for each in self.report()["backends"][0]["known_faults"]}
        self.assertTrue(applying)
        for fault in json.loads(listed.read_text())["known_faults"]:
            with self.subTest(fault["id"]):
                done = self.reproduce(folder / fault["case"], self.backend)
                if fault["id"] in applying and not fault.get("by_processor"):
                    self.assertNotEqual(done.returncode, 0, done.stdout)
                self.assertNotRegex(done.stdout, "NameError|SyntaxError|ImportError")


class ArrayApi(CommandTest):
    def test_the_strict_namespace_and_compat_numpy_conform(self):
        for module in ("array_api_strict", "array_api_compat.numpy"):
            self.search(f"python:{module}", "--cases=40")
            self.tensorcheck("replay", VERDICTS / "crossed-clip.json", f"--backend=python:{module}")

    def test_dask_runs_to_its_end_and_its_empty_max_is_a_fault(self):
        backend = "python:array_api_compat.dask.array"
        self.search(backend, "--suite=reduce/empty", "--cases=200", status=1)
        self.assertEqual(self.report()["cases"], 200)
        self.assertIn(("max", "unreadable"), self.new_faults())
        done = self.reproduce(VERDICTS / "empty-max.json", backend)
        self.assertIn("AssertionError: ((3,), [])", done.stdout)


class Torch(Framework, CommandTest):
    backend = "torch"

    def test_cuda_without_a_device(self):
        if self.start(
            [self.python, "-c", "import torch; exit(torch.cuda.is_available())"], None
        ).returncode:
            self.skipTest("there is a CUDA device")
        self.assertIn("finds no CUDA device", self.search("torch", "--device=cuda", status=2))


class TensorFlow(Framework, CommandTest):
    backend = "tensorflow"

    def test_five_group_limit_is_generated(self):
        self.assert_generated("five-groups", "broadcast/high-rank", 40)

    def test_cumprod_gradient_is_generated(self):
        self.assert_generated("cumprod-zero-gradient", "gradient/ties", 200)


class Jax(Framework, CommandTest):
    backend = "jax"
    cases = 1

    def test_jit_hint_replays(self):
        inputs = {"a": {"dtype": "float32", "shape": [2], "values": [1, 2]}}
        steps = [
            {"out": "b", "op": "negative", "args": ["a"], "lazy": True},
            {"out": "c", "op": "sum", "args": ["b"], "hints": {"compile": "jit"}},
        ]
        self.assertEqual(self.reproduce(self.write_case(inputs, steps), "jax").returncode, 0)
        source = (self.folder / "reproducer.py").read_text()
        self.assertIn("    b = jnp.negative(a)", source)
        self.assertIn("c = jit(forward)(a)", source)

    def test_jit_may_drop_an_added_zero(self):
        inputs = {"a": {"dtype": "float64", "shape": [], "values": [-0.0]}}
        steps = [{"out": "b", "op": "add", "args": ["a", 0], "hints": {"compile": "jit"}}]
        replay = ("replay", self.write_case(inputs, steps), "--backend=jax")
        self.tensorcheck(*replay)
        self.tensorcheck(*replay, "--convention=reassociation=none", status=1)

    def test_two_functions_of_one_name_are_each_compiled(self):
        inputs = {"a": {"dtype": "float32", "shape": [2], "values": [1, 2]}}
        step = {"out": "d", "op": "jvp", "args": ["a", "a"], "function": "f"}
        paths = [self.folder / "sin.json", self.folder / "exp.json"]
        for path in paths:
            body = [{"out": "y", "op": path.stem, "args": ["x"]}]
            functions = {"f": {"params": ["x"], "returns": ["y"], "steps": body}}
            steps = [step | {"hints": {"compile": "jit"}}]
            case = {"format": 2, "functions": functions, "inputs": inputs, "steps": steps}
            path.write_text(json.dumps(case))
        self.tensorcheck("replay", *paths, "--backend", "jax")


class Mlx(Framework, CommandTest):
    backend = "mlx"

    def test_slice_gradient_is_generated(self):
        self.assert_generated("slice-gradient", "gradient/views", 200)

    def test_that_fault_also_explains_an_upstream_gradient_that_is_not_finite(self):
        leaf = {"dtype": "float64", "shape": [2], "values": 0, "requires_grad": True}
        steps = [
            {"out": "c", "op": "index", "args": ["a"], "at": [[None, None, 2]]},
            {"op": "backward", "args": ["c", "b"]},
            {"out": "d", "op": "grad", "args": ["a"]},
        ]
        for value in ("inf", "nan"):
            seed = {"dtype": "float64", "shape": [1], "values": value}
            case = self.write_case({"a": leaf, "b": seed}, steps)
            self.assertIn("slice-gradient", self.tensorcheck("replay", case, "--backend=mlx"))

    def test_a_reshaped_transpose_corrupts_a_diagonal_from_three_axes_on(self):
        matrix = {"dtype": "float32", "shape": [2, 4], "values": list(range(8))}
        steps = [
            {"out": "b", "op": "permute_dims", "args": ["a"], "axes": [1, 0]},
            {"out": "c", "op": "reshape", "args": ["b"], "shape": [2, 2, 2]},
            {"out": "d", "op": "diagonal", "args": ["c"]},
        ]
        case = self.write_case({"a": matrix}, steps)
        self.assertIn("reshaped-transpose", self.tensorcheck("replay", case, "--backend=mlx"))

    def test_an_update_by_an_index_tensor_reads_its_row_transposed(self):
        inputs = {
            "a": {"dtype": "float32", "shape": [1, 2, 2], "values": [0, 1, 2, 3]},
            "i": {"dtype": "int64", "shape": [], "values": [0]},
        }
        for rest in ([], [[None, None, None]], [[None, None, -1]]):
            steps = [
                {"out": "b", "op": "permute_dims", "args": ["a"], "axes": [0, 2, 1]},
                {"op": "add_assign", "args": ["b", 10], "at": [{"tensor": "i"}, *rest]},
            ]
            case = self.write_case(inputs, steps)
            # The match predicts nothing, so a case behind it counts as not checked.
            output = self.tensorcheck("replay", case, "--backend=mlx", status=2)
            self.assertIn("transposed-row", output)

    def test_keyed_write_is_generated(self):
        self.assert_generated("keyed-new-axis", "index/writes", 1000)
