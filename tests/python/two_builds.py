"""The adapter of stdlib_adapter.py, with faults that an old and a new build can have or lack."""

import math
import os
import random
import sys
import time

import stdlib_adapter as base

quirks = set(sys.argv[1:])
right = base.apply
if "drops-nan" in quirks:
    base.OPS["maximum"] = lambda a, b: a if a > b else b
    base.OPS["minimum"] = lambda a, b: a if a < b else b
if "infinities-cancel" in quirks:
    base.OPS["subtract"] = lambda a, b: 0.0 if math.isinf(a) and a == b else a - b
if "truncates" in quirks:
    base.OPS["remainder"] = lambda a, b: math.fmod(a, b) if b and not math.isinf(a) else math.nan
base.DECLARATION["capabilities"]["ops"] = {op: ["float64"] for op in base.OPS}
if "ranks" in quirks:
    base.DECLARATION["capabilities"]["max_rank"] = 4
cached = {}


def apply(op, a, b):
    result = right(op, a, b)
    values, rank = result["values"], len(result["shape"])
    name = next(name for name, each in base.OPS.items() if each is op)
    if name == "add" and len(values) >= 5:
        for quirk, error in [("plus-one", 1), ("plus-two", 2), ("plus-one-and-a-bit", 1.05)]:
            if quirk in quirks:
                result["values"] = [x if isinstance(x, str) else x + error for x in values]
    if name == "add" and len(values) == 3 and "threes" in quirks:
        result["values"] = [42.0] * 3
    if name == "multiply" and "tiny-products" in quirks:
        is_tiny = [not isinstance(x, str) and 0 < abs(x) < 1e-200 for x in values]
        result["values"] = [
            x * random.Random(x).uniform(2, 9) if t else x
            for x, t in zip(values, is_tiny, strict=True)
        ]
    if name in ("add", "multiply") and "flushes" in quirks:
        is_subnormal = [not isinstance(x, str) and abs(x) < sys.float_info.min for x in values]
        result["values"] = [0 * x if s else x for x, s in zip(values, is_subnormal, strict=True)]
    if name == "multiply" and "halves" in quirks:
        result["values"] = [x / 2 if x == 6 else x for x in result["values"]]
    if name == "subtract" and rank == 2 and "strays" in quirks and random.random() < 0.7:
        result["values"] = [random.choice([0.5, 7.0]) for _ in values]
    if name == "subtract" and rank == 1 and "subtract-negates" in quirks:
        result["values"] = [x if isinstance(x, str) else -x for x in values]
    if name == "multiply" and rank == 3:
        if "crashes" in quirks:
            os.abort()
        if "hangs" in quirks:
            time.sleep(600)
        if "refuses" in quirks:
            raise ValueError(f"there is no kernel for three axes ({'x' * len(quirks)}y.cpp)")
    if name == "multiply" and "caches" in quirks and values:
        result["values"] = (
            values if cached.setdefault(len(values), rank) == rank else [42.0] * len(values)
        )
    return result


base.apply = apply
base.main()
