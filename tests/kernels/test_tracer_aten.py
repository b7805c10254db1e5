"""Each operator that the PyTorch tracer has a rule for, with each argument of each schema."""

from functools import partial

import numpy as np
import torch

import aten_samples
import torch_samples
import tracing
from tensorcheck.function.trace.of_torch import RULES, rule_of
from tracing_torch import TorchTest


def overloads(name):
    """Those that arrive at the rule, in place too. The others are TorchScript's, or composite."""
    packets = [getattr(torch.ops.aten, each, None) for each in (name, f"{name}_")]
    found = [getattr(each, overload) for each in packets if each for overload in each.overloads()]
    found = [each for each in found if each.__name__ not in aten_samples.WRONG_IN_PYTORCH]
    return [x for x in found if torch._C._dispatch_has_kernel(x.name()) and rule_of(x)]


def call(operator, given):
    out = torch_samples.call(operator, given)
    if operator is torch.ops.aten.native_group_norm.default:
        # Up to PyTorch 2.10 at least, its backward passes over these two.
        return out[0], out[1].detach(), out[2].detach()
    return out


def on_device(x):
    return torch.tensor(x, device=tracing.DEVICE) if isinstance(x, np.ndarray) else x


class Operators(TorchTest):
    def test_each_argument_is_followed_or_refused_by_name(self):
        for name, rule in RULES.items():
            pool, refused = aten_samples.COMMON | aten_samples.OWN.get(name, {}), set()
            for operator in overloads(name):
                with self.subTest(call=str(operator)):
                    arguments = operator._schema.arguments
                    samples = {each.name: pool[each.name] for each in arguments}
                    optional = [each.name for each in arguments if each.has_default_value()]
                    found = self.try_each(
                        partial(call, operator), samples, optional, rule, on_device
                    )
                    if found is None:
                        self.assertIn(operator.__name__, aten_samples.ONLY_ON_A_GPU)
                    refused |= found or set()
            with self.subTest(name):
                self.assertEqual(refused, aten_samples.REFUSED.get(name, set()))
