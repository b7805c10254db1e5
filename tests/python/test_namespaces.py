"""python:MODULE on right, partial and faulty namespaces."""

import importlib
import os
import shutil
import sys
import textwrap
from unittest import mock

from harness import BASICS, HERE, PROGRAM_SUITES, VERDICTS, CommandTest

sys.path.append(str(HERE / "namespaces"))
planted = importlib.import_module("planted")


class NamespaceTest(CommandTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(HERE / "namespaces", self.folder, dirs_exist_ok=True)

    def write(self, source, base="from wrapped import *\n"):
        text = f"import os\nimport time\nimport numpy as np\n{base}{textwrap.dedent(source)}"
        (self.folder / "mine.py").write_text(text)

    def replay(self, backend, op, dtype="float32"):
        inputs = {"a": {"dtype": dtype, "shape": [2, 2], "values": 1}}
        case = self.write_case(inputs, [{"out": "b", "op": op, "args": ["a", "a"]}])
        return self.tensorcheck("replay", case, "--backend", backend, status=None)


class Right(NamespaceTest):
    def test_numpy_backed_conforms(self):
        self.search("python:wrapped", "--cases=25", *PROGRAM_SUITES)
        self.assertGreater(self.report()["cases"], 900)

    def test_own_array_type_conforms(self):
        self.search("python:boxed", "--cases=25")
        self.assertGreater(self.report()["cases"], 250)

    def test_what_is_missing_is_unsupported(self):
        self.assertIn("it has no multiply", self.replay("python:boxed", "multiply"))
        self.assertIn("it has no matmul", self.replay("python:boxed", "matmul"))
        self.assertIn("it has no add for int32", self.replay("python:boxed", "add", "int32"))

    def test_one_function_and_no_dtype_names(self):
        self.write("from numpy import add, asarray", base="")
        self.search("python:mine", "--cases=25", "--suite=broadcast/pairs")
        self.assertEqual(self.report()["cases"], 25)


class PartialArrays(NamespaceTest):
    """An array is checked on the methods that it has, and only on those."""

    def check(self, status=0, **methods):
        lines = (f"Array.{name} = {method}" for name, method in methods.items())
        self.write("\n".join(lines), base="from minimal import *\n")
        self.search("python:mine", "--cases=10", status=status)
        return self.ops_run()

    def test_without_setitem(self):
        ops = self.check(tolist="tolist", __getitem__="get_item", __iadd__="add_in_place")
        self.assertLessEqual({"index", "add_assign"}, ops)
        self.assertFalse({"assign", "assign_at", "add_assign_at"} & ops)

    def test_without_getitem(self):
        ops = self.check(tolist="tolist", __setitem__="set_item", __iadd__="add_in_place")
        self.assertLessEqual({"assign", "add_assign", "reshape"}, ops)
        self.assertFalse({"index", "index_tensors", "add_assign_at"} & ops)

    def test_a_way_of_reading_that_refuses_gives_way_to_the_next(self):
        refusing = dict.fromkeys(("tolist", "__dlpack__", "__array__"), "refuse")
        self.assertIn("add", self.check(**refusing, todense="lambda x: x.data"))
        self.assertNotIn("index", self.check(**refusing, __getitem__="lambda x, at: x.data[at]"))

    def test_an_array_that_cannot_be_read_at_all_is_an_error(self):
        self.write("Array.__array__ = refuse", base="from minimal import *\n")
        self.assertIn("does not convert by itself", self.search("python:mine", status=2))

    def test_what_it_has_is_still_judged(self):
        wrong = "lambda x, b: add_in_place(add_in_place(x, b), b)"
        self.check(1, tolist="tolist", __iadd__=wrong)
        self.assertIn(("add_assign", "value"), self.new_faults())


class Faulty(NamespaceTest):
    def assert_found(self, source, suite, fault, cases=200):
        self.write(source)
        self.search("python:mine", f"--cases={cases}", f"--suite={suite}", status=1)
        self.assertEqual(self.new_faults(), {fault})

    def test_subtle_fault_and_its_reproducer(self):
        source = """
            def mean(x, axis=None, keepdims=False):
                return np.mean(x, axis=axis, keepdims=keepdims and axis != -1)
            """
        self.assert_found(source, "reduce/axes", ("mean", "shape"), cases=1000)
        case = self.folder / "out" / self.report()["faults"][0]["case_file"]
        self.assertEqual(self.reproduce(case, "python:mine").returncode, 1)
        self.assertLess(len((self.folder / "reproducer.py").read_text().splitlines()), 15)
        self.write("")
        self.start([self.python, "reproducer.py"], 0)

    def test_softmax_is_checked_if_it_is_there(self):
        source = """
            def softmax(x, axis):
                e = np.exp(x - np.max(x, axis, keepdims=True, initial={}))
                return e / np.sum(e, axis, keepdims=True)
            """
        self.assert_found(source.format(0), "axis/softmax", ("softmax", "value"))
        self.write(source.format("-np.inf"))
        self.search("python:mine", "--cases=200", "--suite=axis/softmax")

    def test_planted_faults_are_found_by_a_default_run(self):
        for name in ("matmul-drops-a-partial-tile", "take-clips", "roll-ignores-strides"):
            with self.subTest(name), mock.patch.dict(os.environ, PLANTED=name):
                op, suite, _ = planted.FAULTS[name]
                self.search("python:planted", f"--suite={suite}", "--fail-fast", status=1)
                self.assertEqual(self.new_faults(), {(op, "value")})
                shutil.rmtree(self.folder / "out")

    def test_a_fault_that_needs_no_empty_tensor_is_shown_without_one(self):
        self.write("""
            def mean(x, axis=None, keepdims=False):
                if not isinstance(axis, tuple) or len(axis) < 2:
                    return np.mean(x, axis=axis, keepdims=keepdims)
                return np.sum(x, axis=axis, keepdims=keepdims) / x.shape[axis[0]]
        """)
        output = self.search("python:mine", "--suite=reduce/axes", "--cases=2000", status=1)
        self.assertIn(("mean", "value"), self.new_faults())
        self.assertNotIn("] {}", output)

    def test_always_raising_is_not_missing(self):
        self.assert_found("def add(a, b): raise KeyError", "broadcast/pairs", ("add", "refusal"))

    def test_always_crashing_is_not_missing(self):
        self.assert_found("def add(a, b): os.abort()", "broadcast/pairs", ("add", "crash"))

    def test_always_hanging_is_not_missing(self):
        self.write("def add(a, b): time.sleep(600)")
        case = BASICS / "column-plus-row.json"
        output = self.tensorcheck("replay", case, "--backend=python:mine", "--timeout=2", status=1)
        self.assertIn("hangs", output)

    def test_wrong_promotion_in_one_function(self):
        source = (
            "def add(a, b): return np.add(a, b).astype(getattr(a, 'dtype', np.add(a, b).dtype))"
        )
        self.assert_found(source, "broadcast/promotion", ("add", "dtype"))

    def test_known_fault_of_numpy_does_not_cover_another_in_the_same_place(self):
        self.write("def pow(a, b): return np.where(np.isinf(a), 7, np.power(a, b))")
        inputs = {"a": {"dtype": "float64", "shape": [1], "values": ["-inf"]}}
        case = self.write_case(inputs, [{"out": "b", "op": "pow", "args": ["a", 0.5]}])
        self.tensorcheck("replay", case, "--backend=python:wrapped")
        self.tensorcheck("replay", case, "--backend=python:mine", status=1)

    def test_result_that_is_no_array_of_a_case_dtype(self):
        for result in ("None", "np.sum(x, **keys) + 0j"):
            self.assert_found(
                f"def sum(x, **keys): return {result}", "reduce/axes", ("sum", "unreadable")
            )


class Discovery(NamespaceTest):
    """What goes wrong in a probe is a fault. Only a declared or a plain absence is unsupported."""

    def replay_half_add(self, function, misdeed, status):
        self.write(f"""
            def {function}(a, *rest, **keys):
                if getattr(a, "dtype", None) == np.float16:
                    {misdeed}
                return np.{function}(a, *rest, **keys)
            """)
        inputs = {"a": {"dtype": "float16", "shape": [2], "values": 1}}
        case = self.write_case(inputs, [{"out": "b", "op": "add", "args": ["a", "a"]}])
        return self.tensorcheck(
            "replay", case, "--backend=python:mine", "--timeout=1", status=status
        )

    def test_in_an_op(self):
        for misdeed in ("os.abort()", "time.sleep(600)", "return None", "mistyped_name"):
            self.assertIn(", add: ", self.replay_half_add("add", misdeed, 1))

    def test_in_a_conversion(self):
        for misdeed in ("os.abort()", "return np.float32(a)"):
            self.write(f"""
                def asarray(a, dtype=None, **keys):
                    if dtype == np.float16:
                        {misdeed}
                    return np.asarray(a, dtype, **keys)
                """)
            self.assertIn("FAULT python:mine, input", self.replay("python:mine", "add", "float16"))

    def test_in_a_feature(self):
        for condition in ("np.size(a) == 0", "np.ndim(a) == 0"):
            result = f"os.abort() if {condition} else np.asarray(a, **keys)"
            self.write(f"def asarray(a, **keys): return {result}")
            self.search(
                "python:mine", "--suite=broadcast/pairs", "--cases=200", "--fail-fast", status=1
            )

    def test_a_slip_with_host_scalars(self):
        self.write(
            """
            def careless(function):
                return lambda a, b: mistyped if np.isscalar(a) or np.isscalar(b) else function(a, b)
            for name in "add subtract multiply divide pow remainder floor_divide maximum".split():
                globals()[name] = careless(getattr(np, name.replace("pow", "power")))
            for name in "minimum equal not_equal less less_equal greater greater_equal".split():
                globals()[name] = careless(getattr(np, name))
            """,
            base="from numpy import *\n",
        )
        self.search(
            "python:mine", "--suite=broadcast/scalars", "--cases=40", "--fail-fast", status=1
        )

    def test_a_plain_refusal_is_an_absence(self):
        self.assertIn("unsupported", self.replay_half_add("add", "raise TypeError", 2))

    def test_also_if_the_library_compiles_for_seconds_before_it_refuses(self):
        self.write("""
            def add(a, b):
                if np.result_type(a, b) == np.float16:
                    time.sleep(2.5)
                    raise NotImplementedError
                return np.add(a, b)
            """)
        self.assertIn("unsupported", self.replay("python:mine", "add", "float16"))

    def test_so_is_a_dtype_that_the_namespace_disowns(self):
        self.write("""
            class __array_namespace_info__:
                def dtypes(self): return {"float32": np.float32}
            def asarray(a, dtype=None, **keys):
                return np.asarray(a, np.float32 if dtype == np.float64 else dtype, **keys)
            """)
        self.assertIn("unsupported", self.replay("python:mine", "add", "float64"))


class OpenPoints(NamespaceTest):
    """Where the standard is silent, a refusal or any readable result is right."""

    def test_a_refusal_or_any_result_passes_and_a_crash_or_no_array_does_not(self):
        for op, name in (("clip", "crossed-clip"), ("max", "empty-max")):
            for misdeed, status in [
                ("raise ValueError", 0),
                ("return np.full(5, 42)", 0),
                ("os.abort()", 1),
                ("return None", 1),
            ]:
                self.write(f"""
                    def {op}(a, *rest, **keys):
                        if a.size == 0 or rest == (0, -1):
                            {misdeed}
                        return np.{op}(a, *rest, **keys)
                    """)
                self.tensorcheck(
                    "replay", VERDICTS / f"{name}.json", "--backend=python:mine", status=status
                )

    def test_a_namespace_that_takes_every_liberty_conforms(self):
        self.write("""
            def clip(a, low, high):
                if {getattr(each, "dtype", a.dtype) for each in (low, high)} != {a.dtype}:
                    raise TypeError
                return np.minimum(np.maximum(a, low), high).astype(a.dtype)
            def floor_divide(a, b):
                c = np.floor_divide(a, b)
                return np.floor(np.divide(a, b, dtype=c.dtype)) if c.dtype.kind == "f" else c
            def multiply(a, b):
                c = np.multiply(a, b)
                if c.dtype.kind != "f":
                    return c
                return np.where(abs(c) < np.finfo(c.dtype).tiny, c * np.zeros_like(c), c)
            """)
        suites = [f"--suite=broadcast/{name}" for name in ("promotion", "special", "pairs")]
        self.search("python:mine", "--cases=1500", *suites)


class Unusable(NamespaceTest):
    def test_no_such_module(self):
        self.assertIn("no module named 'absent'", self.search("python:absent", status=2))

    def test_import_fails(self):
        for source, cause in [("1 / 0", "ZeroDivisionError"), ("import absent", "'absent'")]:
            self.write(source)
            output = self.search("python:mine", status=2)
            self.assertIn("'mine' does not import", output)
            self.assertIn(cause, output)

    def test_no_namespace(self):
        self.assertIn("no asarray", self.search("python:json", status=2))

    def test_asarray_fails(self):
        self.write("def asarray(*args, **keys): raise OSError('no device')")
        self.assertIn("makes no array: OSError: no device", self.search("python:mine", status=2))

    def test_name_is_never_source(self):
        for name in ("wrapped.py", "os; print(1)"):
            self.assertIn("takes a module's name", self.search(f"python:{name}", status=2))
