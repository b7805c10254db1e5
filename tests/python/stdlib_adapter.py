"""An adapter written from docs/reference/protocol.md with the standard library alone.

Its library is one of nested loops over flat lists. A word on the command line makes it misbehave.
"""

import itertools
import json
import math
import operator
import struct
import sys
import time

OPS = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul}
DECLARATION = {
    "name": "lists",
    "version": "1.0",
    "capabilities": {"ops": {op: ["float64"] for op in OPS}, "host_scalars": False},
}
quirk = sys.argv[1] if len(sys.argv) > 1 else ""


def element(tensor, index):
    position = 0
    for extent, i in zip(tensor["shape"], index[len(index) - len(tensor["shape"]) :], strict=True):
        position = position * extent + (0 if extent == 1 else i)
    return float(tensor["values"][position])


def apply(op, a, b):
    pairs = list(itertools.zip_longest(a["shape"][::-1], b["shape"][::-1], fillvalue=1))[::-1]
    if any(m != n and 1 not in (m, n) for m, n in pairs):
        raise ValueError("the shapes do not broadcast")
    shape = [max(m, n) if quirk == "faulty" else n if m == 1 else m for m, n in pairs]
    indices = itertools.product(*map(range, shape)) if a["values"] and b["values"] else []
    values = [op(element(a, index), element(b, index)) for index in indices]
    values += [0.0] * (math.prod(shape) - len(values))
    spelled = [value if math.isfinite(value) else str(value) for value in values]
    return {"dtype": "float64", "shape": shape, "values": spelled}


def run(case):
    tensors = dict(case["inputs"])
    for position, step in enumerate(case["steps"]):
        try:
            tensors[step["out"]] = apply(OPS[step["op"]], *(tensors[arg] for arg in step["args"]))
        except ValueError as error:
            reply = {"outcome": "refused", "step": position, "message": str(error)}
            return reply | {"tensors": tensors}
    return {"outcome": "completed", "tensors": tensors}


def frame(payload):
    return struct.pack("<I", len(payload)) + payload


def encoded(message):
    return frame(json.dumps(message).encode())


BAD_REPLIES = {
    "malformed": lambda reply: frame(b"{not json"),
    "oversized": lambda reply: struct.pack("<I", 0xFFFFFFFF),
    "truncated": lambda reply: encoded(reply)[:-3],
    "forgetful": lambda reply: encoded(reply | {"tensors": {}}),
    "evasive": lambda reply: encoded({"outcome": "unsupported", "message": "not today"}),
}


def main():
    if quirk == "exits":
        sys.exit("the licence server is away")
    if quirk == "silent":
        time.sleep(600)
    with open(3, "rb") as requests, open(4, "wb") as replies:
        protocol = 2 if quirk == "version" else 1
        replies.write(encoded({"protocol": protocol, "declaration": DECLARATION}))
        replies.flush()
        while header := requests.read(4):
            request = json.loads(requests.read(*struct.unpack("<I", header)))
            if request["request"] == "run":
                reply = run(request["case"])
            else:
                reply = {"outcome": "unsupported", "message": "it writes no reproducers"}
            replies.write(BAD_REPLIES.get(quirk, encoded)(reply))
            replies.flush()
            if quirk == "truncated":
                return


if __name__ == "__main__":
    main()
