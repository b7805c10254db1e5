"""What a pass must have judged, and the ways in which a function is called, on PyTorch."""

import itertools
import os
import unittest.mock

os.environ["TRITON_INTERPRET"] = "1"

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice
from triton.language.extra.libdevice import tanh

import custom
from checking import CheckTest, openmp_total
from tensorcheck import Floats, Unchecked
from tensorcheck.function.run.subject import Subject


def double(x):
    return 2 * x


class Coverage(CheckTest):
    def test_a_result_that_rounding_alone_changes_wholly_is_no_pass(self):
        def waves(x):
            return (x * 1001).sin()

        options = {"arguments": {"x": Floats(1, 2)}, "effort": 0.2}
        saying = ["In bfloat16, the gradient of x is undecided", "a wider dtype"]
        self.unchecked(waves, waves, "n", dtypes="bfloat16", saying=saying, **options)
        self.passes(waves, waves, "n", dtypes="float32", **options)

    def test_attention_at_a_usual_width_passes_in_float32(self):
        function, like, *_ = custom.RIGHT["causal_attention"]
        self.passes(function, like, "b n 64, b n 64, b n 64", dtypes="float32", effort=0.1)

    def test_a_gradient_that_is_zero_is_judged(self):
        def shifted(x, c):
            return (x + c).softmax(-1)

        self.passes(shifted, shifted, "... d, ")
        self.fails(lambda x, c: shifted(x, c) + c - c.detach(), shifted, "... d, ", saying="of c")

    def test_the_gradient_of_each_extent_is_judged_past_a_tile(self):
        def forgetful(q, k):
            return (q @ torch.cat([k[:64], k[64:].detach()]).T).softmax(-1)

        def like(q, k):
            return (q @ k.T).softmax(-1)

        self.fails(forgetful, like, "n d, t d", effort=0.01, saying=["gradient of k", "[65, 1]"])


class Uses(CheckTest):
    def test_ops_whose_gradient_is_a_view_of_the_upstream_one(self):
        for function, shapes in [
            (lambda x: x.sum(-1), "... 1"),
            (lambda x: x.flatten(), "m n"),
            (lambda x, y: torch.cat([x, y]), "m d, n d"),
            (lambda x, y: x.flatten() + y.flatten(), "m n, m n"),
        ]:
            self.assertEqual(self.passes(function, function, shapes).skipped, {})

    def test_a_compiled_function_is_not_run_eagerly_after_its_first_shapes(self):
        def compiled(wrong_at):
            def backend(graph, inputs):
                shift = float(inputs[0].numel() == wrong_at)
                return lambda x: [each + shift for each in graph(x)]

            return torch.compile(lambda x: 2 * x, backend=backend, dynamic=False)

        options = {"dtypes": [torch.float32], "layouts": ["contiguous"], "gradients": False}
        options["extents"] = {"n": range(1, 66)}
        self.fails(compiled(16), double, "n", saying="[16]", **options)
        self.passes(compiled(-1), double, "n", **options)

    def test_a_backward_that_gives_a_view_of_one_buffer(self):
        buffers = {}

        def backward(ctx, g):
            buffer = buffers.setdefault((g.shape, g.dtype), g.new_empty(g.shape))
            return torch.mul(g, 2, out=buffer).view(g.shape)

        self.fails(custom.custom(lambda ctx, x: 2 * x, backward), double, "n", saying="gradient")

    def test_a_weight_that_is_packed_once(self):
        def packing(version):
            packed = {}

            def pack(w):
                return packed.setdefault((id(w), version(w)), (w, w.detach().clone()))[1]

            def forward(ctx, x, w):
                ctx.save_for_backward(x, w)
                return x * w

            def backward(ctx, g):
                x, w = ctx.saved_tensors
                return g * pack(w), g * x

            return custom.custom(forward, backward)

        like = lambda x, w: x * w  # noqa: E731
        self.tells_apart(packing(lambda w: 0), like, "n, n", saying=["of x", "w has changed"])
        self.passes(packing(lambda w: w._version), like, "n, n")

    def test_a_result_that_is_its_argument(self):
        def lazy(x):
            return x.relu() if (x <= 0).any() else x

        self.tells_apart(lazy, lambda x: x.relu(), saying="returns memory of x")

    def test_a_result_that_the_backward_needs_and_does_not_guard(self):
        def forward(ctx, x):
            ctx.square = (y := x * x).detach()
            ctx.save_for_backward(x)
            return y

        def backward(ctx, g):
            return 2 * g * ctx.square.sqrt() * ctx.saved_tensors[0].sign()

        self.fails(custom.custom(forward, backward), lambda x: x * x, "n", saying="aliases=True")

    def test_each_way_to_turn_gradients_off(self):
        def softmax(x):
            return x.softmax(-1)

        for is_off, saying in [
            (lambda: not torch.is_grad_enabled(), "under torch.no_grad()"),
            (torch.is_inference_mode_enabled, "under torch.inference_mode()"),
        ]:
            self.tells_apart(
                lambda x, is_off=is_off: softmax(x.flip(-1) if is_off() else x),
                softmax,
                saying=saying,
                effort=0.01,
            )

    def test_a_table_that_is_cached_on_first_use_is_right(self):
        tables = {}

        def function(x):
            return x * tables.setdefault((len(x), x.dtype), torch.full_like(x, 2))

        self.passes(function, double, "n")

    def test_nan(self):
        self.tells_apart(lambda x: x.where(x > 0, 0), lambda x: x.relu(), saying="nan=False")
        self.passes(torch.sign, torch.sign)  # PyTorch's gives 0, and the reference NaN.

    def test_attention_may_drop_a_nan_in_its_scores_and_none_in_its_values(self):
        function, like, shapes, _ = custom.RIGHT["causal_attention"]
        self.passes(function, like, shapes, effort=0.01)
        self.fails(lambda q, k, v: function(q, k, v.nan_to_num()), like, shapes, saying="nan")

    def test_the_callers_autocast_holds(self):
        def function(a, b):
            assert torch.is_autocast_enabled("cpu")
            return a @ b

        with torch.autocast("cpu", torch.float16):
            self.passes(function, lambda a, b: a @ b, "m k, k n", dtypes="float16", effort=0.01)


class Threads(CheckTest):
    def test_a_race_in_openmp(self):
        total, like = openmp_total(), lambda x: x.sum()
        total(torch.ones(100), True)

        def summing(atomic):
            return lambda x: x.new_tensor(total(x, atomic))

        saying = ["threads, and passes on one", "torch.set_num_threads("]
        self.needs({"threads": 1}, summing(False), like, "n", gradients=False, saying=saying)
        self.assertEqual(self.passes(summing(True), like, "n", gradients=False).notes, [])

    def test_a_race_that_mostly_ends_well_is_blamed_on_the_threads(self):
        calls = itertools.count()

        def racing(x):
            return x * (3 if torch.get_num_threads() > 1 and next(calls) % 7 == 0 else 2)

        self.fails(racing, double, saying="threads, and passes on one", gradients=False)

    def test_one_thread_and_several_are_tried_whatever_the_caller_has(self):
        self.addCleanup(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        self.fails(lambda x: x * (1 + torch.get_num_threads()), double, saying="on 2 threads")
        self.fails(lambda x: x * torch.get_num_threads(), double, saying="shows on one thread")
        self.assertEqual(torch.get_num_threads(), 1)


class SecondBackward(CheckTest):
    def refusing(self, lasts):
        """If the error lasts, every later call in the process fails, as on a GPU."""
        errors = []

        def forward(ctx, x):
            assert not errors, "illegal access"
            ctx.factors = [2]
            return 2 * x

        def backward(ctx, g):
            errors.extend(["illegal access"] * (lasts and not ctx.factors))
            return g * ctx.factors.pop()

        return custom.custom(forward, backward)

    def test_it_may_be_refused(self):
        self.assertIn("refuses a second backward", str(self.passes(self.refusing(False), double)))

    def test_so_may_the_first_one_that_keeps_the_graph(self):
        def backward(ctx, g):
            assert not torch._C._autograd._get_current_graph_task_keep_graph(), "as torch.compile"
            return 2 * g

        checked = self.passes(custom.custom(lambda ctx, x: 2 * x, backward), double)
        self.assertIn("refuses a second backward", str(checked))

    def test_an_error_that_lasts_is_a_fault(self):
        saying = ["raised an error in its backward", "every call fails"]
        self.fails(self.refusing(True), double, saying=[*saying, "[1] {0.0}"])
        with unittest.mock.patch.object(Subject, "may_fork", lambda self: False):
            self.fails(self.refusing(True), double, saying=saying)


@triton.jit
def _cube(x, out, n, end, widens: tl.constexpr):
    places = tl.program_id(0) * 128 + tl.arange(0, 128)
    v = tl.load(x + places, mask=places < end, other=0)
    v = v.to(tl.float32) if widens else v
    tl.store(out + places, v * v * v, mask=places < n)


@triton.jit
def _copy_in_a_loop(x, out, n):
    for place in range(n):
        tl.store(out + place, tl.load(x + place))


@triton.jit
def _scale(x, out, factor, size: tl.constexpr, casts: tl.constexpr):
    factor = tl.cast(factor, tl.float32) if casts else factor.to(tl.float32)
    tl.store(out + tl.arange(0, size), tl.load(x + tl.arange(0, size)) * factor)


@triton.jit
def _tanh_by_name(x, out):
    tl.store(out, tanh(tl.load(x)))


@triton.jit
def _tanh_by_module(x, out):
    tl.store(out, 1 * libdevice.tanh(tl.load(x)))


@triton.jit
def _stores_nothing(x, out):
    tl.store(out, None)


@triton.jit
def _copy_one(x, out):
    tl.store(out, tl.load(x))


def on_one_element(kernel):
    def function(x):
        kernel[(1,)](x, out := torch.empty_like(x))
        return out

    return function


def cube(widens, most=1 << 30):
    def function(x):
        out = torch.empty_like(x)
        _cube[(triton.cdiv(len(x), 128),)](x, out, len(x), min(len(x), most), widens)
        return out

    return function, lambda x: x * x * x, "n"


class Interpreter(CheckTest):
    options = {"layouts": "contiguous", "gradients": False, "effort": 0.1}  # noqa: RUF012

    def test_arithmetic_in_bfloat16_is_the_interpreters_fault(self):
        saying = "Triton's interpreter computes on the raw bits"
        self.unchecked(*cube(False), dtypes=["float32", "bfloat16"], saying=saying, **self.options)
        self.passes(*cube(False), dtypes=["float32", "float16"], **self.options)
        self.passes(*cube(True), dtypes="bfloat16", **self.options)

    def test_an_error_that_is_allowed_is_not_blamed_on_it(self):
        function, like, shapes = cube(True)

        def refusing_nan(x):
            out = function(x)
            assert not x.isnan().any()
            return out

        self.passes(refusing_nan, like, shapes, dtypes="bfloat16", **self.options)

    def test_it_is_not_blamed_for_the_kernels_mistake(self):
        for widens in (False, True):
            self.fails(*cube(widens, most=64), dtypes="bfloat16", saying="[65]", **self.options)
        self.fails(
            lambda x: x * (3 if x.dtype == torch.bfloat16 else 2),
            double,
            dtypes="bfloat16",
            saying="wrong",
        )

    def test_a_float_argument_is_no_tensor_there_and_other_errors_are_the_kernels(self):
        def scaling(size, casts):
            def function(x):
                _scale[(1,)](x, out := torch.empty_like(x), 2.0, size, casts)
                return out

            return function, double, "4"

        self.unchecked(*scaling(4, False), saying="Write tl.cast(", **self.options)
        self.passes(*scaling(4, True), **self.options)
        self.fails(*scaling(3, True), saying=["power of 2", "tl.store(out"], **self.options)

    def test_libdevice_gives_none_there_and_another_none_is_the_kernels(self):
        for kernel in (_tanh_by_name, _tanh_by_module):
            function = on_one_element(kernel)
            self.unchecked(function, torch.tanh, "1", saying="libdevice", **self.options)
        function = on_one_element(_stores_nothing)
        self.fails(function, torch.clone, "1", saying="NoneType", **self.options)

    @unittest.skipIf(torch.cuda.is_available(), "With a GPU, the configurations can be timed")
    def test_it_cannot_choose_among_configurations(self):
        def tuned(*warps):
            configurations = [triton.Config({}, num_warps=each) for each in warps]
            return on_one_element(triton.autotune(configurations, [])(_copy_one)), torch.clone, "1"

        self.unchecked(*tuned(1, 2), saying="triton.autotune", **self.options)
        self.passes(*tuned(1), **self.options)

    def test_a_loop_with_a_bound_at_run_time_passes_or_is_blamed_on_it(self):
        def function(x):
            _copy_in_a_loop[(1,)](x, out := torch.empty_like(x), len(x))
            return out

        try:
            function(torch.ones(2))
        except triton.runtime.errors.InterpreterError:
            with self.assertRaisesRegex(Unchecked, "Triton's interpreter fails on a loop"):
                self.passes(function, torch.clone, "n", **self.options)
        else:
            self.passes(function, torch.clone, "n", **self.options)
