"""PyTorch with no worker around it, timed. It reads `tensorcheck export`, and prints JSON."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import torch


def seconds_of(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def broadcast_and_backward(case: dict[str, Any]) -> list[Any]:
    """A case of gradient/broadcasts, from lists to lists."""
    x, y, seed = (
        torch.tensor(data["values"], dtype=torch.float64).reshape(data["shape"])
        for data in case["inputs"].values()
    )
    operation = torch.add if case["steps"][0]["op"] == "add" else torch.multiply
    z = operation(x.requires_grad_(), y.requires_grad_())
    torch.autograd.backward(z, seed)
    return [each.tolist() for each in (x, y, seed, z, x.grad, y.grad) if each is not None]


if __name__ == "__main__":
    torch.set_num_threads(1)
    cases = [json.loads(line)["case"] for line in sys.stdin]
    broadcast_and_backward(cases[0])  # The first backward imports a good deal.
    seconds = seconds_of(lambda: all(map(broadcast_and_backward, cases)))
    print(json.dumps({"microseconds": 1e6 * seconds / len(cases)}))
