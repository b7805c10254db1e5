"""Keeps the loss out of compiled regions, whose autograd graph is a single node."""

from __future__ import annotations

import contextlib
from typing import Any

import torch

from .patching import Function, harmless

_suspension = contextlib.ExitStack()


def suspend() -> None:
    """Compiled functions run as they are written. Before PyTorch 2.6 there is no way to say so."""
    if hasattr(torch.compiler, "set_stance"):
        _suspension.enter_context(torch.compiler.set_stance("force_eager"))


def resume() -> None:
    _suspension.close()


def with_loss_outside(original: Function, /, *args: Any, **kwargs: Any) -> Any:
    """For `aot_eager`, which runs PyTorch's own kernels, so that a split changes no result."""
    if kwargs.get("backend") == "aot_eager" and not kwargs.get("fullgraph"):
        kwargs["backend"] = aot_eager
    return original(*args, **kwargs)


def aot_eager(graph: Any, inputs: list[Any]) -> Any:
    """Leaves uncompiled all from the first operation that gives one number with a gradient."""
    needs_gradient = torch.is_grad_enabled()
    operations = [node for node in graph.graph.nodes if node.op.startswith("call")]
    first = next(filter(_is_loss, operations), None)
    if first in operations[:1]:
        return graph
    if first is not None:
        with harmless(), torch.set_grad_enabled(needs_gradient):
            return _compiled_up_to(first, graph, inputs)
    return _compiled(graph, inputs)


def _compiled(graph: Any, inputs: list[Any]) -> Any:
    return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)


def _compiled_up_to(first: Any, graph: Any, inputs: list[Any]) -> Any:
    nodes = list(graph.graph.nodes)
    tail = set(nodes[nodes.index(first) :])
    split = torch.fx.passes.split_module.split_module(
        graph, graph, lambda node: int(node in tail), keep_original_order=True
    )
    given = dict(zip(split.graph.find_nodes(op="placeholder"), inputs, strict=True))
    call = next(node for node in split.graph.nodes if node.target == "submod_0")
    head = split._modules.pop("submod_0")
    # The backend takes only graphs that give a tuple.
    (output,) = head.graph.find_nodes(op="output")
    is_single = isinstance(output.args[0], torch.fx.Node)
    if is_single:
        output.args = (output.args,)
        head.recompile()
    compiled = _compiled(head, [given[each] for each in call.args])
    split.submod_0 = (lambda *args: compiled(*args)[0]) if is_single else compiled
    return split


def _is_loss(node: Any) -> bool:
    value = node.meta.get("example_value")
    return isinstance(value, torch.Tensor) and value.dim() == 0 and value.requires_grad
