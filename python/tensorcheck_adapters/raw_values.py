"""Long lists of numbers as bytes, after a message's JSON and a zero byte: 8 for each value."""

from array import array
from typing import Any

_LEAST_COUNT = 4


def unpack(tensors: dict[str, Any], data: memoryview) -> None:
    """Puts the list of each tensor's values where the message says only where they lie."""
    for tensor in tensors.values():
        if isinstance(place := tensor["values"], dict):
            numbers = array(_type_code(tensor))
            numbers.frombytes(data[place["offset"] :][: numbers.itemsize * place["count"]])
            tensor["values"] = numbers.tolist()


def packed(reply: dict[str, Any]) -> tuple[dict[str, Any], bytearray]:
    """The reply without its long lists, and their bytes."""
    data = bytearray()
    tensors = reply.get("tensors")
    if not isinstance(tensors, dict):
        return reply, data
    lighter = dict(tensors)
    for name, tensor in tensors.items():
        try:
            if len(tensor["values"]) < _LEAST_COUNT:
                continue
            numbers = array(_type_code(tensor), tensor["values"])
        except (TypeError, KeyError, OverflowError):
            continue  # Such values as "nan" stay in the JSON, where the runner also finds mistakes.
        lighter[name] = tensor | {"values": {"offset": len(data), "count": len(numbers)}}
        data += numbers
    return reply | {"tensors": lighter}, data


def _type_code(tensor: dict[str, Any]) -> str:
    return "d" if "float" in tensor["dtype"] else "q"
