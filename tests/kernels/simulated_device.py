"""PyTorch's rules for a CUDA device, on the CPU.

An operator refuses tensors from both, but for a 0-d one on the CPU, or indices on the CPU. NumPy
reads none that is on the device.
"""

from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves

_INDEXING = ("index", "index_put", "index_put_")


class _Device(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self._storages = {}

    def has(self, tensor):
        return tensor.untyped_storage()._cdata in self._storages

    def put(self, tensor):
        self._storages[tensor.untyped_storage()._cdata] = tensor
        return tensor

    def __torch_dispatch__(self, func, _, args=(), kwargs=None):
        tensors = [each for each in tree_leaves((args, kwargs)) if torch.is_tensor(each)]
        is_indexed = func.overloadpacket.__name__ in _INDEXING and self.has(args[0])
        strays = [x for x in tensors if not self.has(x) and x.ndim > 0]
        is_here = any(map(self.has, tensors))
        if is_here and any(x.is_floating_point() or not is_indexed for x in strays):
            raise RuntimeError(f"{func} expected all tensors to be on the same device")
        out = func(*args, **(kwargs or {}))
        for each in tree_leaves(out):
            if is_here and torch.is_tensor(each):
                self.put(each)
        return out


@contextmanager
def cuda():
    """`torch.tensor` and `torch.arange` make their result on the device, if they are given one."""
    device, to_numpy = _Device(), torch.Tensor.numpy

    def placing(make):
        def made(*args, **keys):
            is_placed = keys.pop("device", None) is not None
            return device.put(make(*args, **keys)) if is_placed else make(*args, **keys)

        return made

    def cpu(tensor):
        with _disable_current_modes():
            return tensor.clone() if device.has(tensor) else tensor

    def numpy(tensor):
        if device.has(tensor):
            raise TypeError("can't convert cuda:0 device type tensor to numpy")
        return to_numpy(tensor)

    with ExitStack() as stack:
        for name in ("tensor", "arange"):
            stack.enter_context(patch.object(torch, name, placing(getattr(torch, name))))
        stack.enter_context(patch.object(torch.Tensor, "cpu", cpu))
        stack.enter_context(patch.object(torch.Tensor, "numpy", numpy))
        stack.enter_context(device)
        yield
