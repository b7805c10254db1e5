"""A worker of protocol 1 that adds vectors. It exits on anything that it did not declare."""

import json
import math
import struct

CAPABILITIES = {"ops": {"add": ["float64"]}, "host_scalars": False, "min_rank": 1, "max_rank": 1}


def check_declared(case):
    assert case["format"] == 1, case
    assert case.keys() == {"format", "inputs", "steps"}, case
    for step in case["steps"]:
        assert step["op"] == "add", step
        assert step.keys() == {"out", "op", "args"}, step


def add(a, b):
    (m,), (n,) = a["shape"], b["shape"]
    if m != n and 1 not in (m, n):
        raise ValueError("the extents differ")
    count = n if m == 1 else m
    sums = (float(a["values"][i % m]) + float(b["values"][i % n]) for i in range(count))
    values = [value if math.isfinite(value) else str(value) for value in sums]
    return {"dtype": "float64", "shape": [count], "values": values}


def run(case):
    check_declared(case)
    tensors = dict(case["inputs"])
    for position, step in enumerate(case["steps"]):
        try:
            tensors[step["out"]] = add(*(tensors[name] for name in step["args"]))
        except ValueError:
            return {"outcome": "refused", "step": position, "tensors": tensors}
    return {"outcome": "completed", "tensors": tensors}


def send(replies, message):
    payload = json.dumps(message).encode()
    replies.write(struct.pack("<I", len(payload)) + payload)
    replies.flush()


with open(3, "rb") as requests, open(4, "wb") as replies:
    declaration = {"name": "vectors", "version": "1", "capabilities": CAPABILITIES}
    send(replies, {"protocol": 1, "declaration": declaration})
    while header := requests.read(4):
        send(replies, run(json.loads(requests.read(*struct.unpack("<I", header)))["case"]))
