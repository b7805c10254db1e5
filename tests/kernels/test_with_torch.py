"""check_function on PyTorch: custom functions, the formulas that it traces, and its options."""

import ctypes
import threading
import unittest.mock

import torch
import torch.nn.functional as F  # noqa: N812

import custom
import formulas
from checking import CheckTest
from tensorcheck import Floats, check_function
from tensorcheck.function.run.subject import Subject


def cube(slope=lambda g, x: 3 * g * x * x):
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x * x

    return custom.custom(forward, lambda ctx, g: slope(g, *ctx.saved_tensors))


class Custom(CheckTest):
    def test_right_ones_pass(self):
        for name, (function, like, shapes, terms) in custom.RIGHT.items():
            with self.subTest(name):
                checked = self.passes(function, like, shapes, effort=1, **terms)
                self.assertGreater(checked.gradients, 3 * checked.undecided_gradients)
                self.assertEqual((checked.notes, checked.skipped), ([], {}))

    def test_wrong_ones_fail_and_so_do_their_reproducers(self):
        for name, (function, like, shapes, terms) in custom.WRONG.items():
            with self.subTest(name):
                text = self.fails(function, like, shapes, saying="seed=1", **terms)
                self.reproduce(text, custom.RIGHT[name.partition(":")[0]][0])
                if "row stride" not in name:  # That one may read any memory.
                    self.assertRaises(AssertionError, self.reproduce, text, function)

    def test_batch_norm_of_pytorch_misreads_a_weight_that_is_not_contiguous(self):
        def norm(x, w):
            return F.batch_norm(x, None, None, w, training=True)

        self.needs({"layouts": "contiguous"}, norm, norm, "n c, c", saying="the gradient of x")


class Formulas(CheckTest):
    def test_each_passes_as_its_own_kernel_and_fails_a_little_off(self):
        for name, (formula, shapes, terms) in formulas.FORMULAS.items():

            def steeper(x, *rest, formula=formula):
                return formula(x + 0.01 * (x - x.detach()), *rest)

            with self.subTest(name):
                self.assertGreater(self.passes(formula, formula, shapes, **terms).gradients, 0)
                self.fails(steeper, formula, shapes, saying="differs", **terms)

    def test_a_call_outside_our_ops_is_named(self):
        for like, name in [
            (lambda x: torch.fft.rfft(x).real, "fft_rfft"),
            (lambda x: x.median(), "median"),
            (lambda x: torch.lgamma(x), "lgamma"),
            (lambda x: F.dropout(x), "dropout, which draws random"),
            (lambda x: x / x.max().item(), "item, which reads"),
            (lambda x: torch.tensor(x.tolist()), "tolist"),
            (lambda x: 2 * cube()(x), "an autograd.Function"),
            (lambda x: x.to(torch.float8_e5m2).float(), "to, which gives float8"),
            (lambda x: x[x > 0], "__getitem__"),
        ]:
            with self.subTest(name), self.assertRaisesRegex(ValueError, f"like calls {name}"):
                check_function(like, like, "d")

    def test_a_numpy_function_may_have_its_formula_in_pytorch(self):
        self.passes(lambda x: x * x, lambda x: x.pow(2), library="numpy")
        self.fails(lambda x: x * abs(x), lambda x: x.pow(2), library="numpy", saying="wrong")


class Options(CheckTest):
    def test_second_order(self):
        once = cube(lambda g, x: 3 * g * x * x.detach())
        self.passes(once, lambda x: x**3)
        self.fails(once, lambda x: x**3, second_order=True, saying="second derivative")
        for name in ("layer_norm_of_pytorch", "softmax_by_logsumexp", "geglu"):
            self.passes(*custom.RIGHT[name][:3], second_order=True)

    def test_a_missing_backward(self):
        self.needs(
            {"gradients": False},
            lambda x: 2 * x.detach(),
            lambda x: 2 * x,
            saying="gradients=False",
        )
        fixed = {"arguments": {"w": Floats(gradient=False)}}
        self.needs(fixed, lambda x, w: x * w.detach(), lambda x, w: x * w, "d, d", saying="grad")

    def test_an_upstream_gradient_that_is_consumed(self):
        function, like, shapes, terms = custom.WRONG["online_softmax: upstream overwritten"]
        self.needs(
            {"consumes_upstream": True}, function, like, shapes, saying="changed upstream", **terms
        )

    def test_the_half_types(self):
        halves = {"dtypes": [torch.float16, torch.bfloat16]}
        for name in ("layer_norm", "online_softmax", "swiglu", "cross_entropy"):
            function, like, shapes, terms = custom.RIGHT[name]
            self.passes(function, like, shapes, **halves, **terms)
        self.fails(*custom.WRONG["layer_norm: n - 1"][:3], saying="float16", **halves)
        # PyTorch adds up that gradient in the half type: its known fault half-norm-gradient.
        self.fails(*custom.RIGHT["layer_norm_of_pytorch"][:3], saying="the gradient of", **halves)

    def test_the_gradient_through_masked_scores_is_judged(self):
        def leaking(x):
            return (
                x
                + 0 * x.detach().isinf().any()
                + (x - x.detach()).nan_to_num() * x.isinf().any() * 0.01
            ).softmax(-1)

        masked = {"arguments": {"x": Floats(minus_infinity=True)}}
        self.fails(leaking, lambda x: x.softmax(-1), saying=["-inf", "the gradient of x"], **masked)

    def test_derivatives_from_the_saved_result(self):
        for formula, slope in [
            (lambda x: 1 / (1 + torch.exp(-x)), lambda y: y * (1 - y)),
            (lambda x: torch.log1p(torch.exp(x)), lambda y: 1 - torch.exp(-y)),
            (
                lambda x: torch.where(x > 0, x, torch.expm1(x)),
                lambda y: torch.where(y > 0, 1, y + 1),
            ),
        ]:

            def forward(ctx, x, formula=formula):
                ctx.save_for_backward(y := formula(x))
                return y

            function = custom.custom(
                forward, lambda ctx, g, slope=slope: g * slope(*ctx.saved_tensors)
            )
            self.passes(function, formula, effort=1)
        self.passes(function, lambda x: F.elu(x), dtypes="bfloat16", effort=1)

    def test_parameters_are_checked_as_arguments_and_otherwise_said_not_to_be(self):
        layer = torch.nn.Linear(3, 2)
        self.assertIn("parameters", str(self.passes(layer, layer, "... 3", dtypes="float32")))

        def function(x, w):
            return torch.func.functional_call(layer, {"weight": w, "bias": None}, x)

        self.assertEqual(self.passes(function, lambda x, w: x @ w.T, "... 3, 2 3").notes, [])

    def test_bad_usage(self):
        self.assertRaisesRegex(TypeError, "its apply", check_function, cube().__self__, abs, "d")
        self.assertRaisesRegex(ValueError, "device", check_function, abs, abs, "d", device="xpu:9")

    def test_under_no_grad_the_backward_is_still_checked(self):
        with torch.inference_mode():
            self.fails(cube(lambda g, x: g * x * x), lambda x: x**3, saying="gradient")


class Isolation(CheckTest):
    def test_after_this_process_has_used_its_threads(self):
        (torch.ones(1000, 1000, requires_grad=True).exp() @ torch.ones(1000, 1000)).sum().backward()
        self.passes(cube(), lambda x: x**3, effort=1)

    def test_a_crash_in_the_backward_is_shrunk(self):
        crashing = cube(lambda g, x: ctypes.string_at(0) if len(x) > 8 else 3 * g * x * x)
        self.fails(crashing, lambda x: x**3, "d", saying=["crashed in its backward", "[9]"])

    def test_where_no_fork_will_do(self):
        """As with CUDA: in a new interpreter if it can be pickled, and otherwise here."""
        with unittest.mock.patch.object(Subject, "may_fork", lambda self: False):
            self.assertEqual(self.passes(lambda x: x * x * x, lambda x: x**3).notes, [])
            self.fails(
                lambda x: ctypes.string_at(0),
                lambda x: x**3,
                "1",
                gradients=False,
                saying="crashed",
            )
            self.assertEqual(self.passes(cube(), lambda x: x**3).notes, [])
            lock = threading.Lock()
            locked = self.passes(lambda x: x * x * x + lock.locked(), lambda x: x**3)
            self.assertIn("in this process", str(locked))
