"""Helpers that build ONNX graphs of NumPy arrays, and run them on ONNX Runtime."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort

HEADER = """\
import numpy as np
import onnx
import onnxruntime as ort

ort.set_default_logger_severity(4)
traced = []  # While a function is traced: its nodes so far.
weights = []  # The inputs that are constants of a graph.
"""

traced: list[Any] = []
weights: list[Any] = []


def name_of(x: Any) -> str:
    """In a graph, an array is named after its identity."""
    return f"t{id(x)}"


def value_info(x: Any, dynamic: bool) -> Any:
    element_type = onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
    shape = [None] * x.ndim if dynamic else x.shape
    return onnx.helper.make_tensor_value_info(name_of(x), element_type, shape)


def node_proto(kind: str, operands: list[Any], attributes: dict[str, Any], results: Any) -> Any:
    proto = onnx.helper.make_node(kind, map(name_of, operands), map(name_of, results))
    for name, value in attributes.items():
        of_list = onnx.AttributeProto.INTS if isinstance(value, list) else None  # It may be empty.
        proto.attribute.append(onnx.helper.make_attribute(name, value, attr_type=of_list))
    return proto


def model(nodes: list[Any], inputs: list[Any], outputs: list[Any], dynamic: bool) -> Any:
    """Each node is the arguments of `node_proto`. Any other array that is used is a constant."""
    known = {name_of(x) for x in [*inputs, *(x for node in nodes for x in node[3])]}
    used = {name_of(x): x for x in [*(x for node in nodes for x in node[1]), *outputs]}
    graph = onnx.helper.make_graph(
        [node_proto(*node) for node in nodes],
        "graph",
        [value_info(x, dynamic) for x in inputs],
        [value_info(x, True) for x in {name_of(x): x for x in outputs}.values()],
        [onnx.numpy_helper.from_array(x, name) for name, x in used.items() if name not in known],
    )
    opset = onnx.helper.make_opsetid("", 21)
    return onnx.helper.make_model(graph, ir_version=10, opset_imports=[opset])


def run(nodes: list[Any], inputs: list[Any], outputs: list[Any], level: str, dynamic: bool) -> Any:
    options = ort.SessionOptions()
    options.graph_optimization_level = getattr(ort.GraphOptimizationLevel, level)
    options.intra_op_num_threads = 1
    feeds = {name_of(x): x for x in inputs}
    data = model(nodes, list(feeds.values()), outputs, dynamic).SerializeToString()
    session = ort.InferenceSession(data, options, ["CPUExecutionProvider"])
    return session.run([name_of(x) for x in outputs], feeds)


def result_dtype(kind: str, operands: list[Any], attributes: dict[str, Any]) -> Any:
    if kind == "Cast":
        return onnx.helper.tensor_dtype_to_np_dtype(attributes["to"])
    if kind.startswith(("Equal", "Less", "Greater", "Is")):
        return "bool"
    return "int64" if kind.startswith("Arg") else operands[kind == "Where"].dtype


def result_rank(kind: str, operands: list[Any], attributes: dict[str, Any]) -> int:
    """As ONNX's operators define it. A model must state it before its node has run."""
    ranks: list[int] = [x.ndim for x in operands]
    rank, listed = ranks[0], int(operands[-1].size)
    if kind.startswith(("Arg", "Reduce")):
        reduced = 1 if kind.startswith("Arg") else listed if ranks[1:] else rank
        return rank if attributes["keepdims"] else rank - reduced
    if kind in ("Slice", "Pad", "Tile", "TopK"):
        return rank
    if kind == "Einsum":
        given, arrow, result = attributes["equation"].replace(" ", "").partition("->")
        terms = given.replace("...", "").split(",")
        letters = "".join(terms)
        kept = result.replace("...", "") if arrow else [x for x in letters if letters.count(x) == 1]
        return len(kept) + max(0, *(n - len(term) for n, term in zip(ranks, terms, strict=False)))
    return {
        "Reshape": listed,
        "Expand": max(rank, listed),
        "Unsqueeze": rank + listed,
        "Squeeze": rank - listed,
        "Gather": sum(ranks) - 1,
        "MatMul": max(*ranks, 2) - ranks.count(1),
    }.get(kind, max(ranks))


def node(kind: str, *operands: Any, **attributes: Any) -> Any:
    """Runs one node by itself. A list stands for int64, and a number has its neighbour's dtype."""
    dtype = [x.dtype for x in operands if isinstance(x, np.ndarray)][-1]
    arrays = [
        x if isinstance(x, np.ndarray) else np.array(x, np.int64 if isinstance(x, list) else dtype)
        for x in operands
    ]
    inputs = [x for x in operands if isinstance(x, np.ndarray)]
    shape = [1] * result_rank(kind, arrays, attributes)
    results = [np.empty(shape, result_dtype(kind, arrays, attributes))]
    if kind == "TopK":
        results.append(np.empty(shape, np.int64))
    if attributes.get("training_mode"):  # The running mean and variance.
        results += [np.empty(1, dtype), np.empty(1, dtype)]
    values = run([(kind, arrays, attributes, results)], inputs, results, "ORT_DISABLE_ALL", False)
    for nodes in traced:
        nodes.append((kind, arrays, attributes, values))
    return tuple(values) if values[1:] else values[0]


def as_graph(function: Callable[..., Any], level: str, dynamic: bool) -> Callable[..., Any]:
    """The function as one graph, which is optimised up to this level."""

    def call(*arguments: Any) -> Any:
        traced.append([])
        try:
            results = function(*arguments)
        finally:
            nodes = traced.pop()
        inputs = [x for x in arguments if not any(x is weight for weight in weights)]
        if isinstance(results, tuple):
            return run(nodes, inputs, list(results), level, dynamic)
        return None if results is None else run(nodes, inputs, [results], level, dynamic)[0]

    return call


def weight(x: Any) -> Any:
    weights.append(x)
    return x


HELPERS: list[object] = [name_of, value_info, node_proto, model, run]
HELPERS += [result_dtype, result_rank, node, as_graph, weight]
