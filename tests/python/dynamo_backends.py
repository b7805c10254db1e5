"""Backends of Dynamo, each with one rewrite of the graph."""

import operator

import torch


def _transposes(graph):
    return [node for node in graph.nodes if node.target is torch.permute]


def drops_square_transposes(module, example_inputs):
    """Wrong: a permutation that keeps the shape need not keep the elements."""
    for node in _transposes(module.graph):
        operand = node.args[0]
        if node.meta["example_value"].shape == operand.meta["example_value"].shape:
            node.replace_all_uses_with(operand)
    module.recompile()
    return module.forward


def negates_by_multiplying(module, example_inputs):
    """Right: -x is x * -1, for signed dtypes."""
    for node in module.graph.nodes:
        if node.target is torch.negative and node.meta["example_value"].dtype.is_signed:
            node.target, node.args = operator.mul, (node.args[0], -1)
    module.recompile()
    return module.forward


def _merge_swapped(module, target):
    """Graphs of this suite write to nothing, so equal operands give equal results."""
    seen = {}
    for node in module.graph.nodes:
        if node.target is target and all(isinstance(x, torch.fx.Node) for x in node.args):
            if first := seen.get(node.args[::-1]):
                node.target, node.args = torch.clone, (first,)
            else:
                seen[node.args] = node
    module.recompile()
    return module.forward


def commutes_differences(module, example_inputs):
    return _merge_swapped(module, operator.sub)


def commutes_sums(module, example_inputs):
    return _merge_swapped(module, operator.add)


def flushes_subnormals(module, example_inputs):
    """As Inductor's kernels do on a GPU."""

    def flushed(x):
        return torch.where(x.abs() < torch.finfo(x.dtype).tiny, 0 * x, x)

    return lambda *operands: [flushed(x) for x in module(*operands)]


def flushes_and_shifts(module, example_inputs):
    return lambda *operands: [x + 1e-30 for x in flushes_subnormals(module, None)(*operands)]
