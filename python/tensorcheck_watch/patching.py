"""Puts a watched form in the place of one of PyTorch's functions, and keeps out of its way."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch

from . import link

Function = Callable[..., Any]

EXACT_BACKENDS = ("eager", "aot_eager")
"""Of `torch.compile`. They run PyTorch's own kernels, so a graph break changes no result."""

_replaced: list[tuple[Any, str, Any, Any]] = []
"""Each owner and name, what it held, and what it holds now. Empty once the hooks are removed."""


def report_failure(error: Exception) -> None:
    link.say_unfollowed(f"a hook failed with {type(error).__name__}: {str(error)[:200]}")


@contextlib.contextmanager
def harmless() -> Iterator[None]:
    """What a hook cannot record is reported, and the script goes on."""
    try:
        with torch.no_grad():
            yield
    except Exception as error:
        report_failure(error)


def _may_leave_graph() -> bool:
    """A graph break is an error under `fullgraph`, and changes what Inductor fuses and rounds."""
    if not _replaced:
        return False
    with contextlib.suppress(Exception):
        tracer = torch._dynamo.symbolic_convert.InstructionTranslator.current_tx()
        is_whole = tracer.one_graph or torch._dynamo.utils._get_error_on_graph_break()
        if not is_whole and tracer.output.compiler_fn.compiler_name in EXACT_BACKENDS:
            return True
    link.say_unfollowed(
        "a backward call or a step is inside a compiled region. To check it, use --first N, or set "
        "TORCH_COMPILE_DISABLE=1"
    )
    return False


# What `assume_constant_result` does, without importing Dynamo: it is called, and not traced.
setattr(_may_leave_graph, "_dynamo_marked_constant", True)  # noqa: B010


def is_capturing() -> bool:
    """Reading a tensor would then be an error. Without CUDA, so is the question."""
    with contextlib.suppress(RuntimeError, AssertionError):
        if torch.cuda.is_current_stream_capturing():
            link.say_unfollowed("a CUDA graph was captured, and what it replays is not seen")
            return True
    return False


def watched(original: Function, watcher: Function, is_needed: bool = True) -> Function:
    """`watcher` gets the original before the arguments, and calls it.

    In a compiled region it is left out if it is not needed, and otherwise if it has to be.
    """

    def call(*args: Any, **kwargs: Any) -> Any:
        if not _replaced or is_capturing():
            return original(*args, **kwargs)
        return watcher(original, *args, **kwargs)

    outside_graph = torch._disable_dynamo(call) if is_needed else call

    @functools.wraps(original)
    def replacement(*args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling():
            if not is_needed or not _may_leave_graph():
                return original(*args, **kwargs)
            if not torch.compiler.is_dynamo_compiling():  # It is being tried on fake tensors.
                raise torch._dynamo.exc.Unsupported("tensorcheck watches this call")
        return outside_graph(*args, **kwargs)

    vars(replacement).update(__prepare_scriptable__=lambda: original, is_watched=True)
    return replacement


def put(name: str, replacement: Any, *owners: Any) -> None:
    for owner in owners:
        _replaced.append((owner, name, getattr(owner, name), replacement))
        setattr(owner, name, replacement)


def patch(name: str, watcher: Function, *owners: Any, is_needed: bool = True) -> None:
    """Each owner holds the same function. An older PyTorch may lack it."""
    if original := getattr(owners[0], name, None):
        put(name, watched(original, watcher, is_needed), *owners)


def remove_hooks() -> None:
    """One that the script has imported by name, or has wrapped, stays and does nothing."""
    while _replaced:
        owner, name, original, replacement = _replaced.pop()
        if getattr(owner, name) is replacement:
            setattr(owner, name, original)
