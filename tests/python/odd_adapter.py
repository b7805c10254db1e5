"""The adapter of stdlib_adapter.py, with the quirks that its command line names."""

import json
import os
import re
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

import stdlib_adapter as base

quirks = set(sys.argv[1:])
capabilities = base.DECLARATION["capabilities"]
MARKER = Path("marker")


def as_float32(value):
    return struct.unpack("f", struct.pack("f", value))[0] if abs(value) < 3e38 else value


def start_children():
    """One stays in the group, and one leaves it. Both hold the worker's descriptors."""
    for own_session in (False, True):
        subprocess.Popen(["sleep", "600"], pass_fds=(3, 4), start_new_session=own_session)


def result_of(step, tensors):
    a, b = (tensors[arg] for arg in step["args"])
    if "rows-only" in quirks and (len(a["shape"]) != 2 or a["shape"] != b["shape"]):
        os.abort()
    if "accepts" in quirks:
        return a
    if "refuses" in quirks:
        raise ValueError("not today")
    if "two-refusals" in quirks and step["op"] == "add" and len(a["shape"]) in (1, 2):
        words = "a vector of {}" if len(a["shape"]) == 1 else "no kernel for a matrix {}"
        raise ValueError(words.format(a["shape"]))
    if "two-signals" in quirks and step["op"] == "add" and len(a["shape"]) in (1, 2):
        os.kill(os.getpid(), (signal.SIGABRT, signal.SIGSEGV)[len(a["shape"]) - 1])
    result = base.apply(base.OPS[step["op"]], a, b) | {"dtype": a["dtype"]}
    if "wrong" in quirks:
        result["values"] = [42.0] * len(result["values"])
    if "multiply-corrupts" in quirks and step["op"] == "multiply":
        result["values"] = [42.0] * len(result["values"])
    if "multiply-corrupts-once" in quirks and step["op"] == "multiply" and not MARKER.exists():
        MARKER.touch()
        result["values"] = [42.0] * len(result["values"])
    if "subtract-damages" in quirks and step["op"] == "subtract":
        a["values"] = [42.0] * len(a["values"])
    if "rounds" in quirks:
        result["values"] = [as_float32(each) for each in result["values"]]
    if "widens" in quirks and step["op"] == "multiply":
        result["dtype"] = "float64"
    return result


def run(case):
    tensors = dict(case["inputs"])
    for position, step in enumerate(case["steps"]):
        ending = {"step": position, "tensors": tensors}
        if "unreadable" in quirks and step["op"] == "multiply":
            return ending | {"outcome": "unreadable", "message": "it has no buffer"}
        try:
            tensors[step["out"]] = result_of(step, tensors)
        except ValueError as error:
            return ending | {"outcome": "refused", "message": str(error)}
    return {"outcome": "completed", "tensors": tensors}


def spelled(reply):
    text = json.dumps(reply)
    if "prints-like-c" in quirks:
        text = re.sub(r"(-?\d+)\.0\b(?!\d)", r"\1", text)
    if "prints-like-go" in quirks:
        text = text.replace("1.152921504606847e+18", "1152921504606847000")
    return base.frame(text.encode())


def answer(number, request):
    with Path("cases.log").open("a") as log:
        log.write(".")
    if "children" in quirks and number == 0:
        start_children()
        Path("started").touch()
    if "slow" in quirks:
        time.sleep(0.5)
    if "sluggish" in quirks:
        time.sleep(0.06)
    if "registers" in quirks:
        registration = Path(f"/dev/shm/__KMP_REGISTERED_LIB_{os.getpid()}_{os.getuid()}")
        registration.touch()
        Path("registration").write_text(str(registration))
    if "stalls" in quirks and number == 20 and ("again" in quirks or not MARKER.exists()):
        MARKER.touch()
        time.sleep(600)
    if "crashes" in quirks:
        os.abort()
    while "busy" in quirks:
        pass
    if "breaks-late" in quirks and number == 300:
        return base.frame(b"{not json")
    return spelled(run(request["case"]))


def declare():
    if "float32" in quirks:
        capabilities["ops"] = {op: ["float32"] for op in base.OPS}
    if "widens" in quirks:
        capabilities["ops"]["add"] = ["float32", "float64"]
    if "says-widens" in quirks:
        convention = {"value": "float32:float64", "source": "manual, Products"}
        base.DECLARATION["conventions"] = {"multiply.result_dtype": convention}
    if "says-rows-only" in quirks:
        part = {
            "only_if": "rank(a) == 2 && same_shape(a, b)",
            "source": "all but two like matrices",
        }
        capabilities["domain"] = [part | {"ops": list(base.OPS)}]
    if "says-no-gradient" in quirks:
        only_if = "!has_gradient(result) && rank(result) < 9"
        capabilities["domain"] = [{"ops": list(base.OPS), "only_if": only_if}]
    if "says-nonsense" in quirks:
        capabilities["domain"] = [{"ops": ["add"], "only_if": "rnak(a) == 2"}]


def main():
    declare()
    if "starts-slowly" in quirks:
        time.sleep(2)
    with open(3, "rb") as requests, open(4, "wb") as replies:
        replies.write(base.encoded({"protocol": 1, "declaration": base.DECLARATION}))
        replies.flush()
        number = 0
        while header := requests.read(4):
            replies.write(answer(number, json.loads(requests.read(*struct.unpack("<I", header)))))
            replies.flush()
            number += 1


main()
