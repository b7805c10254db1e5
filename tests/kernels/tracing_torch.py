"""PyTorch's side of a comparison with the reference."""

import torch
from torch.utils._pytree import tree_leaves

import tracing
from tensorcheck.function.dtypes import name_of
from tracing_calls import TracerTest


def run_in_torch(like, arguments, device=tracing.DEVICE):
    def tensor(values, dtype):
        return torch.tensor(values, dtype=dtype, device=device)

    def array(x):
        return x.detach().to_dense().cpu().double().numpy()

    leaves = [tensor(x, getattr(torch, dtype)).requires_grad_() for dtype, x in arguments]
    results = tree_leaves(like(*(each.clone() for each in leaves)))
    seeded = {k: each for k, each in enumerate(results) if each.requires_grad}
    seeds = [
        tensor(tracing.upstream(k, y.shape, name_of(y.dtype)), y.dtype).to(y.device)
        for k, y in seeded.items()
    ]
    try:
        torch.autograd.backward(list(seeded.values()), seeds)
    except RuntimeError as error:
        if "not implemented" not in str(error):
            raise
        return list(map(array, results)), None
    gradients = [torch.zeros_like(x) if x.grad is None else x.grad for x in leaves]
    return list(map(array, results)), list(map(array, gradients))


class TorchTest(TracerTest):
    library = "torch"
    run_in_library = staticmethod(run_in_torch)

    def accepts(self, like, operands):
        """On the CPU first, since on a GPU an index out of range spoils every later call."""
        accepts = super().accepts
        return all(accepts(like, operands, x) for x in dict.fromkeys(["cpu", tracing.DEVICE]))
