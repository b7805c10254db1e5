"""The modules that own an optimizer's parameters. An optimizer does not know them."""

from __future__ import annotations

import gc
import re
import weakref
from collections import Counter
from typing import Any

import torch

_WRAPPERS = re.compile(
    r"(?<![^.])(module|_orig_mod|_forward_module|_fsdp_wrapped_module|_checkpoint_wrapped_module)\."
)

_outermost: list[weakref.ref[Any]] = []
"""The modules that no other one holds, as of the last search."""


def _search() -> None:
    modules = [
        each
        for each in gc.get_objects()
        if issubclass(type(each), torch.nn.Module) and "_modules" in vars(each)
    ]
    inner = {id(child) for module in modules for child in module._modules.values()}
    _outermost[:] = [weakref.ref(each) for each in modules if id(each) not in inner]


def _sharded_parameters(module: Any) -> list[Any]:
    """What `fully_shard` keeps of each parameter that it has split for this module."""
    if not hasattr(module, "_get_fsdp_state"):
        return []
    state = module._get_fsdp_state()
    groups = getattr(state, "_fsdp_param_groups", None) or [state._fsdp_param_group]
    return [each for group in groups if group is not None for each in group.fsdp_params]


def _held_by(model: Any) -> set[int]:
    """By id. After a forward pass, a sharded module shows the whole tensor in a shard's place."""
    shards = (x.sharded_param for module in model.modules() for x in _sharded_parameters(module))
    return set(map(id, (*model.parameters(), *shards)))


def _owners(parameters: list[Any]) -> list[Any]:
    modules = (each for ref in _outermost if (each := ref()) is not None)
    return [each for each in modules if not _held_by(each).isdisjoint(map(id, parameters))]


class Models:
    def __init__(self, parameters: list[Any]) -> None:
        owned = {each for owner in _owners(parameters) for each in _held_by(owner)}
        if not owned.issuperset(map(id, parameters)):
            _search()
        self._owners = weakref.WeakSet(_owners(parameters))
        modules = [module for owner in self._owners for module in owner.modules()]
        self._batch_norms = weakref.WeakSet(
            each for each in modules if isinstance(each, torch.nn.modules.batchnorm._BatchNorm)
        )
        tables = (torch.nn.Embedding, torch.nn.EmbeddingBag)
        self.is_table = {
            id(each._parameters.get("weight")): kinds is tables
            for kinds in ((torch.nn.Linear,), tables)
            for each in modules
            if isinstance(each, kinds)
        }
        self._sharded = weakref.WeakSet(each for each in modules if _sharded_parameters(each))
        for shard, whole in self.unsharded().items():
            if whole is not None and id(whole) in self.is_table:
                self.is_table[shard] = self.is_table[id(whole)]

    def named_parameters(self) -> list[tuple[str, Any]]:
        """Without the prefixes that wrappers add, so that two runs of one model agree."""
        found = {
            id(p): (_WRAPPERS.sub("", name), p)
            for owner in self._owners
            for name, p in owner.named_parameters()
        }
        return list(found.values())

    def names_of(self, parameters: list[Any]) -> list[str]:
        by_id = {id(p): name for name, p in self.named_parameters()}
        names = [by_id.get(id(p), "") for p in parameters]
        uses = Counter(names)
        return [
            name if name and uses[name] == 1 else f"parameter {i} {name}".strip()
            for i, name in enumerate(names)
        ]

    def batch_norm(self) -> str:
        """Whose rows give a batch norm its statistics: `none`, a `rank`'s, or `all` ranks'."""
        active = [each for each in self._batch_norms if each.training or each.running_mean is None]
        if not active:
            return "none"
        return "all" if all(isinstance(x, torch.nn.SyncBatchNorm) for x in active) else "rank"

    def unsharded(self) -> dict[int, Any]:
        """By the id of a parameter that `fully_shard` has split, the leaf that autograd sees."""
        return {
            id(each.sharded_param): getattr(each, "_unsharded_param", None)
            for module in self._sharded
            for each in _sharded_parameters(module)
        }
