"""The value of each tensor that a PyTorch formula has met."""

from typing import Any

import torch

from tensorcheck.function.dtypes import name_of
from tensorcheck.function.trace.graph import Graph, Untraceable, Value
from tensorcheck.function.trace.memory import Alias, Strides


class Tensors:
    """It holds each tensor, so that no other gets its id or its storage."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._aliases: dict[int, tuple[Any, Alias]] = {}
        self._owners: dict[int, Alias] = {}

    def varies(self, tensor: Any) -> bool:
        owner = self._owners.get(_storage(tensor))
        return owner is not None and owner.storage.varies

    def value(self, tensor: Any) -> Value:
        if tensor.is_floating_point() or self.varies(tensor):
            return self.alias(tensor).read()
        return self.constant(tensor)  # PyTorch may write to it before its next use.

    def constant(self, tensor: Any) -> Value:
        self._graph.afford(tensor.numel())
        held = tensor.detach().cpu().double().numpy()
        return self._graph.constant(held, name_of(tensor.dtype))

    def alias(self, tensor: Any) -> Alias:
        """A tensor that no step has given is a constant, but for what steps have put in it."""
        if id(tensor) not in self._aliases:
            self._graph.formula.has_parameters |= tensor.requires_grad
            owner, dtype = self._owners.get(_storage(tensor)), name_of(tensor.dtype)
            if owner is None or owner.last_read.dtype != dtype:
                if self.varies(tensor):
                    raise Untraceable(f"what gives {dtype} from the bits of other numbers")
                return self.bind(tensor, self.constant(tensor))
            alias = Alias(owner.history, _strides(tensor), self.constant(tensor), 0)
            self._aliases[id(tensor)] = tensor, alias
            if owner.history.has_gradient:  # As for `x.data`.
                self.detach(tensor)
        return self._aliases[id(tensor)][1]

    def bind(self, tensor: Any, value: Value, viewed: Alias | None = None) -> Alias:
        """Notes a result, which is a view if it has the storage of `viewed`."""
        value, owner = _fitted(value, tensor), self._owners.get(_storage(tensor))
        if viewed is not None and owner is not None and owner.storage is viewed.storage:
            alias = viewed.view(_strides(tensor), value)
        else:
            alias = self._owners[_storage(tensor)] = Alias.owner(_strides(tensor), value)
        self._aliases[id(tensor)] = tensor, alias
        return alias

    def write(self, tensor: Any, value: Value) -> None:
        self.alias(tensor).write(_fitted(value, tensor), torch.is_grad_enabled())

    def detach(self, tensor: Any) -> None:
        self._aliases[id(tensor)] = tensor, self.alias(tensor).detached()


def _fitted(value: Value, tensor: Any) -> Value:
    return value.to(name_of(tensor.dtype)).shaped(tensor.shape)


def _storage(tensor: Any) -> int:
    return int(tensor.untyped_storage()._cdata)


def _strides(tensor: Any) -> Strides:
    return Strides(tensor.storage_offset(), tuple(tensor.shape), tensor.stride())
