"""Sends what the hooks would, for a loop with no PyTorch: simulated.py SEED STEPS WEIGHT [FLAW...]

WEIGHT is that of each item, as an expression of its micro-batch's count `n`, the window's count
`total` and length `k`, the `step`, and `random`.
"""

import json
import os
import random
import socket
import sys

SIZE = 6


def site(line):
    place = {"file": "train<&>.py", "line": line, "text": "</pre><script>\x1b[2J"}
    return {"inner": place, "script": place, "caller": line}


def event(kind, line, **facts):
    return {"kind": kind, "site": site(line), **facts}


def loss(n, weight, flaws):
    counts = {"positions": n + 40, "count": n, "items": n}
    if "has-two-sequences" in flaws:
        counts["sequences"] = 2
    level = {"gradient": [weight] * 2, "is_bare": True, "ignores_targets": True, **counts}
    origin = {"function": "nll_loss", "site": site(1)}
    return {"origin": origin, "levels": [level], "is_by_class": "has-two-sequences" in flaws}


def window(step, buffer, formula, flaws):
    counts = [5] * 4 if "is-even" in flaws else random.sample(range(1, 40), 4)
    if "has-two-sequences" in flaws and step == 5:
        counts = [14, 4, 18, 12]  # With one more for each sequence, that is four times the first.
    if "is-short-once" in flaws and step == 6:
        counts = counts[:2]
    still = {"parameters": [step] * SIZE, "reached": [0, 1]}
    for i, n in enumerate(counts):
        if "zeroes" in flaws or (i == 0 and "keeps" not in flaws):
            buffer = [0] * SIZE
        weight = eval(
            formula, globals(), {"n": n, "total": sum(counts), "k": len(counts), "step": step}
        )
        added = [0 if "is-blank" in flaws else random.gauss(0, 1) for _ in buffer]
        before, buffer = buffer, [x + y for x, y in zip(buffer, added, strict=True)]
        facts = {
            "before": before,
            "after": buffer,
            "added": added,
            "losses": [loss(n, weight, flaws)],
        }
        yield event("backward", 2, rates=[i if "schedules" in flaws else 0], **facts, **still)
        if "clips" in flaws or i == len(counts) - 1:
            before, buffer = buffer, [x / 3 for x in buffer]
            yield event("clip", 3, before=before, after=buffer, **still)
    moved = {"parameters": still["parameters"], "updated": [step + 1] * SIZE}
    yield event("step", 4, before=buffer, after=buffer, **moved)


def main(seed, steps, formula, *flaws):
    random.seed(seed)
    runner = socket.socket(socket.AF_UNIX)
    runner.connect("\0" + os.environ["TENSORCHECK_WATCH"])
    buffer = [0] * SIZE
    for step in range(1, int(steps) + 1):
        events = list(window(step, buffer, formula, flaws))
        buffer = events[-1]["after"]
        if "garbles" in flaws:
            events[0]["added"] = []
        record = {"name": "SGD", "step": step, "ending": "step", "dtypes": ["float32"] * 2}
        record |= {"events": events, "ranks": 2 if "is-half" in flaws else 1}
        runner.sendall(json.dumps(record).encode() + b"\n")
    if os.environ["TENSORCHECK_WATCH_MODE"] == "detach":
        runner.sendall(b'{"stopped": true}\n')


if __name__ == "__main__":
    main(*sys.argv[1:])
