"""Puts a watched form in the place of one of PyTorch's functions, and keeps out of its way."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch

from . import link

Function = Callable[..., Any]

_EXACT_BACKENDS = ("eager", "aot_eager")


@contextlib.contextmanager
def harmless() -> Iterator[None]:
    """What a hook cannot record is reported, and the script goes on."""
    try:
        with torch.no_grad():
            yield
    except Exception as error:
        link.say_unfollowed(f"a hook failed with {type(error).__name__}: {str(error)[:200]}")


def _may_leave_graph() -> bool:
    """A graph break is an error under `fullgraph`, and changes what Inductor fuses and rounds."""
    with contextlib.suppress(Exception):
        tracer = torch._dynamo.symbolic_convert.InstructionTranslator.current_tx()
        is_whole = tracer.one_graph or torch._dynamo.utils._get_error_on_graph_break()
        if not is_whole and tracer.output.compiler_fn.compiler_name in _EXACT_BACKENDS:
            return True
    link.say_unfollowed(
        "a loss or a step is inside a compiled region; to check it, set TORCH_COMPILE_DISABLE=1"
    )
    return False


# What `assume_constant_result` does, without importing Dynamo: it is called, and not traced.
setattr(_may_leave_graph, "_dynamo_marked_constant", True)  # noqa: B010


def watched(original: Function, watcher: Function) -> Function:
    """`watcher` gets the original before the arguments, and calls it."""

    def call(*args: Any, **kwargs: Any) -> Any:
        return watcher(original, *args, **kwargs)

    outside_graph = torch._disable_dynamo(call)

    @functools.wraps(original)
    def replacement(*args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling():
            if not _may_leave_graph():
                return original(*args, **kwargs)
            if not torch.compiler.is_dynamo_compiling():  # It is being tried on fake tensors.
                raise torch._dynamo.exc.Unsupported("tensorcheck watches this call")
        return outside_graph(*args, **kwargs)

    vars(replacement).update(__prepare_scriptable__=lambda: original, is_watched=True)
    return replacement


def patch(name: str, watcher: Function, *owners: Any) -> None:
    """Each owner holds the same function. An older PyTorch may lack it."""
    if original := getattr(owners[0], name, None):
        replacement = watched(original, watcher)
        for owner in owners:
            setattr(owner, name, replacement)
