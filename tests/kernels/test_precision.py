"""The typical error, as check_function judges by it."""

import math
import re
import unittest

import torch
import torch.nn.functional as F  # noqa: N812

import custom
import precision
from checking import CheckTest
from tensorcheck import Floats, check_function

ALL = {"dtypes": ["bfloat16", "float16", "float32"]}


class Wrong(CheckTest):
    def rejects(self, name, saying):
        function, like, shapes, terms = precision.WRONG[name]
        text = self.fails(function, like, shapes, saying=["is inaccurate", *saying], **terms)
        if " at hand:" in text:
            self.assertRaises(AssertionError, self.reproduce, text, function)
        return text

    def test_a_scale_error_is_measured(self):
        for name, size in [
            ("swiglu 2% too large", 2),
            ("layer_norm: dx 3% too large", 3),
            ("attention: dk 5% too large", 5),
            ("linear loss: dw 5% too large", 5),
            ("attention at 256 keys: 0.01% too large", 0.01),
        ]:
            with self.subTest(name):
                text = self.rejects(name, ["times the usual rounding error", "a scale error"])
                measured = float(re.search(r"it is ([\d.]+)% too large", text)[1])
                self.assertAlmostEqual(measured / size, 1, delta=0.3)

    def test_the_reproducer_of_a_barely_wrong_element_fails(self):
        def forward(ctx, x, b):
            ctx.save_for_backward(x, b)
            return precision.in_float32(formula)(x, b)

        def backward(ctx, g):
            z = sum(each.float() for each in ctx.saved_tensors)
            s = torch.sigmoid(1.702 * z)
            dx = (g.float() * (s + z * s * (1 - s) * 1.702)).to(g.dtype)
            return dx, sum(dx, torch.zeros_like(ctx.saved_tensors[1]))

        def formula(x, b):
            z = x + b
            return z * torch.sigmoid(1.702 * z)

        function = custom.custom(forward, backward)
        text = self.fails(function, formula, "n d, d", dtypes="bfloat16", saying="gradient of b")
        self.assertRaises(AssertionError, self.reproduce, text, function)

    def test_truncation(self):
        self.rejects("rms_norm by truncation", ["is rounded toward zero"])

    def test_a_formula_promises_its_dtypes(self):
        name = "softmax rounded before the subtraction"
        self.rejects(name, ["the gradient of x", 'say intermediates="bfloat16"'])
        function, like, shapes, terms = precision.WRONG[name]
        self.passes(function, like, shapes, intermediates="bfloat16", **terms)

    def test_a_result_in_float32_promises_more_than_its_operands(self):
        def formula(a, b):
            return (a.float() * b.float()).sum(-1)

        options = {"dtypes": "bfloat16", "gradients": False}
        self.fails(
            lambda a, b: (a * b).float().sum(-1),
            formula,
            "n d, n d",
            saying="is inaccurate",
            **options,
        )
        self.passes(
            lambda a, b: torch.einsum("nd,nd->n", a.float(), b.float()),
            formula,
            "n d, n d",
            **options,
        )


class Right(CheckTest):
    def test_kernels_that_round_otherwise_than_their_formulas(self):
        for name in [
            "fused geglu",
            "glu",
            "relu of a linear layer",
            "softmax with masks",
            "layer_norm from saved statistics",
            "chunked linear loss",
            "flash attention",
        ]:
            with self.subTest(name):
                function, like, shapes, terms = precision.RIGHT[name]
                self.passes(function, like, shapes, **(ALL | terms))

    def test_a_backward_may_compute_large_scores_anew(self):
        function, like, _, _ = precision.RIGHT["scaled_dot_product_attention"]
        self.unchecked(
            function,
            like,
            "2 3 4 17, 2 3 15 17, 2 3 15 17",
            dtypes="float32",
            arguments={0: Floats(998, 1002), 1: Floats(-202, -198)},
            saying="the gradient of v is undecided",
        )

    def test_attention_is_decided_in_bfloat16(self):
        function, like, shapes, _ = precision.RIGHT["scaled_dot_product_attention"]
        checked = self.passes(function, like, shapes, dtypes="bfloat16")
        self.assertLess(checked.undecided_gradients, 0.05 * checked.gradients)
        self.assertRegex(
            str(checked), r"In bfloat16 the check would have caught .* [\d.]+% in the result"
        )

    def test_an_error_that_a_pass_would_have_seen_is_seen(self):
        options = {"shapes": "n 64, 64", "extents": {"n": range(32, 65)}, "dtypes": "bfloat16"}
        like = precision.rms_norm
        checked = self.passes(precision.in_float32(like), like, **options)
        error = checked.resolutions["bfloat16"]["the gradient of x"]
        self.assertLess(error, 0.03)
        wrong = precision.gradient_times(1 + error, 0, like)
        self.fails(wrong, like, saying="the gradient of x", **options)


def gated(q, k, g):
    state, rows = torch.zeros_like(k[0]), []
    for t in range(len(q)):
        state = state * g[t].exp() + k[t]
        rows.append(q[t] * state)
    return torch.stack(rows) * 0.3


def gated_by_running_sum(of_gate=1, of_key=1):
    """The gate's gradient follows from the other two, with no need of the states."""

    def forward(ctx, q, k, g):
        ctx.save_for_backward(q, k, g)
        return gated(q, k, g)

    def backward(ctx, upstream):
        q, k, g = (each.detach() for each in ctx.saved_tensors)
        with torch.enable_grad():
            out = gated(q.requires_grad_(), k.requires_grad_(), g)
            dq, dk = torch.autograd.grad(out, (q, k), upstream)
        return dq, dk * of_key, (q * dq - k * dk).detach().flip(0).cumsum(0).flip(0) * of_gate

    return precision.custom(forward, backward)


class Cancels(CheckTest):
    def test_a_gradient_by_a_running_sum(self):
        case = gated, "t d, t d, t d"
        options = {"dtypes": "float32", "arguments": {"g": Floats(-5, 0)}, "effort": 0.2}
        option, saying = {"cancels": ["g.grad"]}, 'say cancels=["g.grad"]'
        checked = self.needs(option, gated_by_running_sum(), *case, saying=saying, **options)
        self.assertIn("cancels=['g.grad']", str(checked))
        options |= option
        self.fails(gated_by_running_sum(of_gate=1.001), *case, saying="gradient of g", **options)
        self.fails(gated_by_running_sum(of_key=1.00001), *case, saying="gradient of k", **options)

    def test_a_moving_average_with_one_product(self):
        def average(decay):
            return lambda m, g: (m - g) * decay + g

        case = lambda m, g: m * 0.99 + g * (1 - 0.99), "n, n"
        options = {"dtypes": "float32", "gradients": False}
        self.needs(
            {"cancels": "out"}, average(0.99), *case, saying='say cancels=["out"]', **options
        )
        text = self.fails(average(0.9901), *case, saying="out is wrong", **options)
        self.assertNotIn("cancels", text)
        self.fails(average(0.9901), *case, saying="out is wrong", cancels="out", **options)

    def test_its_gradient_cancels_however_small_the_arguments_are(self):
        case = lambda m, g: m * 0.99 + g * (1 - 0.99), "n, n"
        options = {"dtypes": "float32", "cancels": ["out"]}
        needed, saying = {"cancels": ["out", "g.grad"]}, 'say cancels=["out", "g.grad"]'
        self.fails(lambda m, g: (m - g) * 0.99 + g, *case, saying=saying, **options)
        for seed in range(1, 5):
            self.passes(lambda m, g: (m - g) * 0.99 + g, *case, seed=seed, **options | needed)

    def test_a_wrong_constant_in_a_half_type_is_not_taken_for_it(self):
        def formula(x, b):
            return (x + b) * torch.sigmoid(1.702 * (x + b))

        def forward(ctx, x, b):
            ctx.save_for_backward(x, b)
            return precision.in_float32(formula)(x, b)

        def backward(ctx, g):
            x, b = ctx.saved_tensors
            z = x.float() + b.float()
            s = torch.sigmoid(1.702 * z)
            dz = g.float() * (s + 1.602 * z * s * (1 - s))
            return dz.to(x.dtype), custom.over_rows(dz).to(b.dtype)

        wrong = custom.custom(forward, backward)
        text = self.fails(wrong, formula, "... d, d", dtypes="bfloat16", saying="in float32 too")
        self.assertNotIn("cancels", text)

    def test_nor_is_a_wrong_gradient_under_narrow_intermediates(self):
        def formula(x):
            return 30 * torch.tanh(x / 30)

        def forward(ctx, x):
            ctx.save_for_backward(torch.tanh(x / 30))
            return formula(x)

        def backward(ctx, g):
            (t,) = ctx.saved_tensors
            return g * (1 - t * t.abs())

        wrong = custom.custom(forward, backward)
        options = {"dtypes": "float32", "intermediates": "bfloat16", "saying": "gradient of x"}
        self.assertNotIn("cancels", self.fails(wrong, formula, "n", **options))

    def test_a_name_that_is_no_result(self):
        for name in ["y.grad", "x", "out[1]"]:
            with self.subTest(name), self.assertRaisesRegex(ValueError, re.escape(name)):
                check_function(
                    F.gelu, lambda x: x * (1 + (x / math.sqrt(2)).erf()) / 2, "n", cancels=name
                )


if __name__ == "__main__":
    unittest.main()
