"""Each operator that the PyTorch tracer has a rule for, with each argument of each schema."""

from functools import partial

import numpy as np
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

import aten_samples
import torch_samples
from tensorcheck.function.trace.of_torch import RULES, rule_of
from tracing_torch import TorchTest


def overloads(namespace, name):
    """Those that arrive at the rule, in place too. The others are TorchScript's, or composite."""
    packets = [getattr(getattr(torch.ops, namespace), each, None) for each in (name, f"{name}_")]
    found = [getattr(each, overload) for each in packets if each for overload in each.overloads()]
    found = [each for each in found if each.__name__ not in aten_samples.WRONG_IN_PYTORCH]
    return [x for x in found if torch._C._dispatch_has_kernel(x.name()) and rule_of(x)]


def call(operator, given):
    devices = {x.device for x in tree_leaves(given) if torch.is_tensor(x)}
    device = min(devices, key=lambda each: each.type == "cpu")  # That of the floats.
    given = tree_map_only(torch.Tensor, lambda x: x.to(device), given)
    if operator.namespace == "prims":  # They have no backward.
        given = tree_map_only(torch.Tensor, torch.detach, given)
    out = torch_samples.call(operator, given)
    if operator is torch.ops.aten.native_group_norm.default:
        # Up to PyTorch 2.10 at least, its backward passes over these two.
        return out[0], out[1].detach(), out[2].detach()
    if operator.overloadpacket.__name__ in aten_samples.ONLY_THE_FIRST_RESULT:
        return out[0]
    return out


def as_tensor(x):
    return torch.tensor(x) if isinstance(x, np.ndarray) else x


class Operators(TorchTest):
    def test_each_argument_is_followed_or_refused_by_name(self):
        for name, rule in RULES.items():
            pool = aten_samples.OF_PRIMS | aten_samples.COMMON | aten_samples.OWN.get(name, {})
            for namespace in ("aten", "prims"):
                with self.subTest(call=f"{namespace}.{name}"):
                    found = [self.refused(x, pool, rule) for x in overloads(namespace, name)]
                    expected = aten_samples.REFUSED.get(f"{namespace}.{name}", set())
                    self.assertEqual(set().union(*found), expected if found else set())

    def refused(self, operator, pool, rule):
        arguments = operator._schema.arguments
        samples = {each.name: pool[each.name] for each in arguments}
        optional = [each.name for each in arguments if each.has_default_value()]
        with self.subTest(call=str(operator)):
            found = self.try_each(partial(call, operator), samples, optional, rule, as_tensor)
            if found is not None:
                return found
            self.assertIn(operator.__name__, aten_samples.ONLY_ON_A_GPU, "no sample is accepted")
        return set()
