"""Helpers that build ONNX graphs of NumPy arrays, and run them on ONNX Runtime.

A model is written as protobuf, by the field numbers of onnx.proto, so that the `onnx` package is
not needed.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime as ort

HEADER = """\
import struct

import numpy as np
import onnxruntime as ort

ort.set_default_logger_severity(4)
TYPES = dict(float32=1, uint8=2, int8=3, int16=5, int32=6, int64=7, bool=9, float16=10, float64=11)
traced = []  # While a function is traced: its nodes so far.
weights = []  # The inputs that are constants of a graph.
"""

TYPES: dict[str, int] = {}
traced: list[Any] = []
weights: list[Any] = []


def varint(number: int) -> bytes:
    number &= 2**64 - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields: tuple[int, Any]) -> bytes:
    encoded = []
    for number, value in fields:
        if isinstance(value, int):
            encoded += [varint(number << 3), varint(value)]
        elif isinstance(value, float):
            encoded += [varint(number << 3 | 5), struct.pack("<f", value)]
        else:
            data = value.encode() if isinstance(value, str) else value
            encoded += [varint(number << 3 | 2), varint(len(data)), data]
    return b"".join(encoded)


def attribute(name: str, value: Any) -> bytes:
    if isinstance(value, list):
        return message((1, name), *((8, each) for each in value), (20, 7))
    field, kind = (2, 1) if isinstance(value, float) else (3, 2)
    field, kind = (4, 3) if isinstance(value, str) else (field, kind)
    return message((1, name), (field, value), (20, kind))


def value_info(x: Any, dynamic: bool) -> bytes:
    shape = message(*((1, b"" if dynamic else message((1, extent))) for extent in x.shape))
    tensor_type = message((1, message((1, TYPES[x.dtype.name]), (2, shape))))
    return message((1, f"t{id(x)}"), (2, tensor_type))


def model(nodes: list[Any], inputs: list[Any], outputs: list[Any], dynamic: bool) -> bytes:
    """A node is its type, operands, attributes and result. An array goes by its identity."""
    graph: list[tuple[int, Any]] = [(2, "graph")]
    known = {id(x) for x in inputs} | {id(node[3]) for node in nodes}
    used = [*(x for node in nodes for x in node[1]), *outputs]
    constants = {id(x): x for x in used if id(x) not in known}
    for kind, operands, attributes, result in nodes:
        names = [(1, f"t{id(x)}") for x in operands] + [(2, f"t{id(result)}")]
        fields = [(5, attribute(*each)) for each in attributes.items()]
        graph.append((1, message(*names, (4, kind), *fields)))
    for key, x in constants.items():
        extents = [(1, extent) for extent in x.shape]
        fields = [(8, f"t{key}".encode()), (9, x.tobytes())]
        graph.append((5, message(*extents, (2, TYPES[x.dtype.name]), *fields)))
    graph += [(11, value_info(x, dynamic)) for x in inputs]
    graph += [(12, value_info(x, True)) for x in {id(x): x for x in outputs}.values()]
    return message((1, 10), (7, message(*graph)), (8, message((2, 21))))


def run(nodes: list[Any], inputs: list[Any], outputs: list[Any], level: str, dynamic: bool) -> Any:
    options = ort.SessionOptions()
    options.graph_optimization_level = getattr(ort.GraphOptimizationLevel, level)
    options.intra_op_num_threads = 1
    feeds = {f"t{id(x)}": x for x in inputs}
    names = [f"t{id(x)}" for x in outputs]
    data = model(nodes, list(feeds.values()), outputs, dynamic)
    return ort.InferenceSession(data, options, ["CPUExecutionProvider"]).run(names, feeds)


def result_dtype(kind: str, operands: list[Any], attributes: dict[str, Any]) -> Any:
    if kind == "Cast":
        return next(name for name, number in TYPES.items() if number == attributes["to"])
    if kind.startswith(("Equal", "Less", "Greater", "IsNaN")):
        return "bool"
    return "int64" if kind.startswith("Arg") else operands[kind == "Where"].dtype


def result_rank(kind: str, operands: list[Any], attributes: dict[str, Any]) -> int:
    """As ONNX's operators define it. A model must state it before its node has run."""
    ranks: list[int] = [x.ndim for x in operands]
    rank, listed = ranks[0], int(operands[-1].size)
    if kind.startswith(("Arg", "Reduce")):
        reduced = 1 if kind.startswith("Arg") else listed if ranks[1:] else rank
        return rank if attributes["keepdims"] else rank - reduced
    if kind in ("Slice", "Pad", "Tile"):
        return rank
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
    result = np.empty(shape, result_dtype(kind, arrays, attributes))
    (value,) = run([(kind, arrays, attributes, result)], inputs, [result], "ORT_DISABLE_ALL", False)
    for nodes in traced:
        nodes.append((kind, arrays, attributes, value))
    return value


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


HELPERS: list[object] = [varint, message, attribute, value_info, model, run]
HELPERS += [result_dtype, result_rank, node, as_graph, weight]
