"""Turns dropout off: two runs with different batches would drop different elements."""

from __future__ import annotations

import functools
import re
from typing import Any

import torch

from ..patching import Function, put

_FUNCTIONS = (
    *("dropout", "dropout1d", "dropout2d", "dropout3d", "alpha_dropout", "feature_alpha_dropout"),
)
_MODULES = re.compile(r"Drop(out|Path|Block)|StochasticDepth")


def _with_no_dropout(original: Function, place: int, name: str) -> Function:
    """`name` is the probability among its arguments."""

    @functools.wraps(original)
    def replacement(*args: Any, **kwargs: Any) -> Any:
        if len(args) > place:
            return original(*args[:place], 0.0, *args[place + 1 :], **kwargs)
        return original(*args, **{**kwargs, name: 0.0})

    vars(replacement).update(__prepare_scriptable__=lambda: original)
    return replacement


def turn_off_functions() -> None:
    functional = torch.nn.functional
    arguments = dict.fromkeys(_FUNCTIONS, (1, "p"))
    arguments["scaled_dot_product_attention"] = (4, "dropout_p")
    for name, argument in arguments.items():
        put(name, _with_no_dropout(getattr(functional, name), *argument), functional)


def turn_off_modules(model: Any) -> None:
    """Those that draw their own random numbers."""
    for module in model.modules():
        if isinstance(module, torch.nn.RNNBase):
            module.dropout = 0.0
        elif _MODULES.search(type(module).__name__) and not any(module.children()):
            module.training = False
