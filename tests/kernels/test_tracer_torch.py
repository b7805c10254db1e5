"""The PyTorch tracer beyond single operators: writes, decompositions, devices and verdicts."""

import math
import re
import unittest.mock
from contextlib import suppress
from functools import partial

import torch
import torch.nn.functional as F  # noqa: N812
from torch._decomp import decomposition_table

import aten_samples
import simulated_device
import torch_samples
import tracing
from aten_samples import MATRIX, POSITIVE, ROW
from checking import CheckTest
from tensorcheck import Floats, Integers, check_function
from tensorcheck.function.judge.client import UnspecifiedError
from tensorcheck.function.trace.graph import Untraceable
from tensorcheck.function.trace.of_torch import RULES, rule_of
from tensorcheck.function.trace.rules import Rule
from tracing_torch import TorchTest, run_in_torch


def formula(source):
    """Of matrices `x` and `y` and a row `w`. `t` has classes, and `keep` is a mask."""
    names = {"torch": torch, "F": F, "math": math}
    names["t"] = torch.tensor([2, 0, 2], device=tracing.DEVICE)
    names["keep"] = torch.tensor(~aten_samples.MASK, device=tracing.DEVICE)
    return eval(f"lambda x, y, w: ({source})", names), [MATRIX, MATRIX, ROW]


class Calls(TorchTest):
    def test_what_pytorch_decomposes(self):
        for source in torch_samples.DECOMPOSED:
            with self.subTest(source):
                self.agrees(*formula(source))

    def test_each_elementwise_operator_with_a_decomposition_passes_or_is_refused(self):
        pool = {"Tensor": POSITIVE, "number": 0.7, "Optional[float]": 0.3, "Optional[number]": 0.7}
        passed = 0
        for operator in filter(torch_samples.is_elementwise, decomposition_table):
            kinds = {each.name: str(each.type) for each in operator._schema.arguments}
            if rule_of(operator) or "out" in kinds or not pool.keys() >= {*kinds.values()}:
                continue
            given = {name: pool[kind] for name, kind in kinds.items()}
            like, operands = tracing.as_formula(partial(torch_samples.call, operator), given)
            if operands and self.accepts(like, operands):
                with self.subTest(str(operator)), suppress(Untraceable):
                    self.agrees(like, operands)
                    passed += 1
        self.assertGreater(passed, 15)

    def test_an_option_that_its_rule_does_not_name_is_refused(self):
        like, operands = formula("torch.tril(x, -1)")
        with unittest.mock.patch.dict(RULES, tril=Rule(lambda _, x, /: x.op("tril"))):
            rule_of.cache_clear()
            self.addCleanup(rule_of.cache_clear)
            self.refuses(like, operands, "tril with diagonal=-1")
            self.agrees(*formula("torch.tril(x)"))

    def test_what_is_refused_is_named(self):
        for source, saying in torch_samples.REFUSED:
            with self.subTest(source):
                self.refuses(*formula(source), re.escape(saying))

    def test_an_operator_of_another_library_is_not_taken_for_its_namesake(self):
        library = torch.library.Library("tracer_test", "DEF")
        library.define("exp(Tensor x) -> Tensor")
        library.impl("exp", torch.sin, "CompositeExplicitAutograd")
        self.refuses(torch.ops.tracer_test.exp, [ROW], "needs tracer_test.exp")

    def test_a_step_that_the_reference_cannot_take_names_its_line(self):
        def at_the_peak(x):
            return x.gather(0, (x * 0 + 1).argmax(0, keepdim=True))

        with self.assertRaisesRegex(
            UnspecifiedError, r"not known exactly, at .*torch.py:\d+: return x.gather"
        ):
            self.agrees(at_the_peak, [ROW])

    def test_either_gradient_passes_where_binary_cross_entropy_limits_its_own(self):
        def like(x, t):
            return F.binary_cross_entropy(x.sigmoid(), t, reduction="none")

        operands = [tracing.floats(9, within=(-200, -30)), tracing.floats(9, within=(0, 1))]
        self.agrees(like, operands, decided=False, dtype="float64")

    def test_an_empty_tensor_that_pytorch_refuses_is_refused_in_the_formula(self):
        def like(x):
            return F.interpolate(x, scale_factor=2, mode="linear")

        with self.assertRaisesRegex(RuntimeError, "Non-empty"):
            tracing.trace("torch", like, tracing.drawn([tracing.floats(1, 0, 2)]))

    def test_more_tensors_are_joined_than_one_step_takes(self):
        self.agrees(lambda x: torch.stack([x] * 1001), [tracing.floats()])


class Writes(TorchTest):
    def test_a_write_shows_where_it_does_in_pytorch(self):
        for like in torch_samples.WRITES:
            with self.subTest(like.__name__):
                self.agrees(like, [MATRIX, MATRIX])

    def test_any_element_may_be_kept_where_an_index_repeats(self):
        index = torch.tensor([1, 3, 1, 0, 1], device=tracing.DEVICE)

        def in_order(order):
            def function(x, source):
                for k in order:
                    x[index[k]] = source[k]
                return x

            return function

        def wrong(like, function):
            def run(_, arguments):
                return run_in_torch(function, arguments)

            arguments = tracing.drawn([ROW, tracing.floats(5)])
            return tracing.compare("torch", like, run, arguments).wrong

        for like in (lambda x, v: x.scatter(0, index, v), lambda x, v: x.index_put((index,), v)):
            for right in (like, *map(in_order, [range(5), range(4, -1, -1), (0, 1, 4, 3, 2)])):
                self.assertEqual(wrong(like, right), [])
            self.assertTrue(wrong(like, in_order([0, 2, 3, 4])))
            self.assertTrue(wrong(like, in_order([1, 3])))
            self.assertTrue(wrong(like, lambda x, v: x.scatter_add(0, index, v)))
        self.agrees(lambda x: x.scatter(0, index, 2.0), [ROW])  # Equal rivals leave nothing open.


class Device(TorchTest):
    def test_indices_and_floats_stay_together_on_a_device(self):
        def like(x):
            rows = torch.arange(3, device=x.device)
            y = x[rows, rows.flip(0)] + x.take(rows) + F.embedding(rows, x).sum(1)
            x = x.scatter(1, rows[:, None], 0.0).index_put((rows, rows), y).roll(1, 0)
            return x.masked_select(rows[:, None] > 0), F.pad(x[rows.cpu()], (1, 0))

        arguments = tracing.drawn([MATRIX])
        with simulated_device.cuda():
            on_device = tracing.trace("torch", like, arguments, "cuda")
            indices = torch.tensor([0], device="cuda")
            self.assertRaisesRegex(RuntimeError, "device", torch.ones(2).take, indices)
        on_cpu = tracing.trace("torch", like, arguments, "cpu")
        self.assertEqual(repr(on_device.constants), repr(on_cpu.constants))
        self.assertEqual(*([step["args"] for step in x.steps] for x in (on_device, on_cpu)))


class Verdicts(CheckTest):
    """From `check_function` itself."""

    def test_padding_idx(self):
        def padded(w, i):
            return F.embedding(i, w, padding_idx=0)

        terms = {"arguments": {"i": Integers("v")}, "device": tracing.DEVICE}
        self.passes(padded, padded, "v d, n", **terms)
        self.fails(lambda w, i: w[i], padded, "v d, n", saying="the gradient of w", **terms)

    def test_scatter_with_indices_that_repeat(self):
        def like(x, i, v):
            return x.scatter(0, i, v)

        terms = {"arguments": {"i": Integers("c")}}
        for right in (like, lambda x, i, v: like(x, i.flip(0), v.flip(0))):
            self.assertEqual(self.passes(right, like, "c, n, n", **terms).skipped, {})
        for wrong in (
            lambda x, i, v: x.scatter_add(0, i, v),
            lambda x, i, v: like(x, i, 2 * v - v.detach()),
        ):
            self.fails(wrong, like, "c, n, n", saying="wrong", **terms)

    def test_logcumsumexp(self):
        def like(x):
            return x.logcumsumexp(-1)

        # Each of PyTorch's 2,000 steps rounds a number near a million.
        far = {"arguments": {"x": Floats(999_999, 1_000_001)}, "dtypes": "float64"}
        self.passes(like, like, "2000", effort=0.05, **far)
        self.passes(like, like, "n")
        self.fails(lambda x: like(x) * 1.0001, like, "n", saying="out is wrong")
        self.fails(lambda x: like(x + (x - x.detach()) / 1000), like, "n", saying="gradient")

    def test_the_gradients_of_xlogy_and_kl_div_are_judged(self):
        def kl_div(a, t):
            return F.kl_div(a, t, reduction="none")

        terms = {"arguments": {1: Floats(0, 1)}}
        for like in (torch.xlogy, kl_div):
            checked = self.passes(like, like, "n, n", **terms)
            self.assertLess(checked.undecided_gradients, checked.gradients / 10)

            def steeper(a, t, like=like):
                return like(a, t + (t - t.detach()) / 100)

            self.fails(steeper, like, "n, n", saying="the gradient of", **terms)

    def test_each_case_is_judged_of_a_write_to_the_result_of_einsum(self):
        def like(a, b, c):
            out = torch.einsum("bhij,bhj->bhi", a[:, None], b[:, None])
            out += c[:, None]
            return out

        self.assertEqual(self.passes(like, like, "b i j, b j, b i").skipped, {})
        self.fails(lambda a, b, c: like(a, b, -c), like, "b i j, b j, b i", saying="out is wrong")

    def test_an_argument_that_is_written_through_a_view_is_compared(self):
        def like(x):
            x.T[0].exp_()

        terms = {"arguments": {"x": Floats(written=True)}, "gradients": False}
        self.passes(like, like, "m n", **terms)
        self.fails(lambda x: x[0].exp_(), like, "m n", saying="x is wrong", **terms)

    def test_the_bits_of_a_float_are_not_taken_for_its_value(self):
        with self.assertRaisesRegex(ValueError, "like calls view with dtype=torch.int32"):
            check_function(abs, lambda x: x.view(torch.int32).float(), "n", dtypes="float32")
