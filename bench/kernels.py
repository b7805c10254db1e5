"""kernels.py [SEEDS]: how `check_function` judges the custom functions of tests/kernels.

Beside it, what people use otherwise: `assert_close` on values and gradients, and `gradcheck`.
"""

import importlib
import statistics
import sys
import time
import warnings
from typing import Any

import torch

import tensorcheck

# The usual test: a small and a larger dense shape, with normal values.
DENSE = [
    {"...": (4,), "d": 8, "n": 4, "c": 8, "b": 1, "h": 2},
    {"...": (2, 16), "d": 64, "n": 32, "c": 64, "b": 2, "h": 2},
]


def verdicts(subject: Any, seeds: int) -> tuple[int, int, list[float]]:
    """How many seeds pass and fail, and the seconds of each call. The rest are unchecked."""
    function, like, shapes, terms = subject
    passed, failed, seconds = 0, 0, []
    for seed in range(1, seeds + 1):
        began = time.monotonic()
        try:
            tensorcheck.check_function(function, like, shapes, seed, **terms)
            passed += 1
        except AssertionError:
            failed += 1
        except tensorcheck.Unchecked:
            pass
        seconds.append(time.monotonic() - began)
    return passed, failed, seconds


def dense_arguments(shapes: str, terms: Any, extents: Any, dtype: Any) -> list[Any]:
    arguments = []
    for place, part in enumerate(shapes.split(",")):
        shape: list[int] = []
        for word in part.split():
            factor, _, name = word.rpartition("*")
            shape += extents[name] if name == "..." else [int(factor or 1) * extents[name]]
        if isinstance(terms.get("arguments", {}).get(place), tensorcheck.Integers):
            arguments.append(torch.randint(extents["c"], shape))
        else:
            arguments.append(torch.randn(shape, dtype=dtype, requires_grad=True))
    return arguments


def with_gradients(function: Any, arguments: list[Any]) -> list[Any]:
    leaves = [x.detach().clone().requires_grad_(x.requires_grad) for x in arguments]
    out = function(*leaves)
    upstream = torch.randn(out.shape, generator=torch.Generator().manual_seed(1))
    out.backward(upstream.bfloat16().to(out.dtype))  # The same in every dtype.
    return [out, *(x.grad for x in leaves if x.requires_grad)]


def usual_test_rejects(subject: Any) -> bool:
    """With the default tolerances of both."""
    function, like, shapes, terms = subject
    torch.manual_seed(0)
    try:
        for extents in DENSE:
            arguments = dense_arguments(shapes, terms, extents, torch.float32)
            torch.testing.assert_close(*(with_gradients(f, arguments) for f in (function, like)))
        torch.autograd.gradcheck(function, dense_arguments(shapes, terms, DENSE[0], torch.float64))
    except (AssertionError, RuntimeError):
        return True
    return False


def main() -> None:
    seeds = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    custom = importlib.import_module("custom")
    warnings.simplefilter("ignore")
    head = f"{'passes':>8}{'fails':>8}{'median s':>10}{'most s':>8}"
    print(f"{'':<55}{head}  assert_close and gradcheck")
    for name, subject in (custom.RIGHT | custom.WRONG).items():
        passed, failed, seconds = verdicts(subject, seeds)
        takes_leaves = "written=True" not in repr(subject[3])
        usual = ("pass", "reject")[usual_test_rejects(subject)] if takes_leaves else "not run"
        times = f"{statistics.median(seconds):>10.1f}{max(seconds):>8.1f}"
        counts = "".join(f"{f'{count}/{seeds}':>8}" for count in (passed, failed))
        print(f"{name:<55}{counts}{times}  {usual}", flush=True)


if __name__ == "__main__":
    main()
