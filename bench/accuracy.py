"""accuracy.py [SEEDS [DEVICE]]: how `check_function` judges tests/kernels/precision.py.

Beside each wrong one, whether the two usual checks reject it on dense normal values.
"""

import importlib
import sys
import time
import warnings
from collections.abc import Iterator
from typing import Any

import torch
from kernels import dense_arguments, with_gradients

import tensorcheck

EXTENTS = {"...": (4, 32), "b": 2, "h": 2, "n": 64, "m": 256, "d": 64, "c": 256}
DTYPES = ["bfloat16", "float16", "float32"]
COMPILED_SEEDS = 2  # Each seed compiles for most of a minute.


def verdicts(subject: Any, seeds: int, device: str) -> Iterator[tuple[Any, float]]:
    """For each seed, what it checked or the error that it raised, and the seconds."""
    function, like, shapes, terms = subject
    for seed in range(1, seeds + 1):
        began, options = time.monotonic(), {"dtypes": DTYPES, "device": device} | terms
        try:
            verdict: Any = tensorcheck.check_function(function, like, shapes, seed, **options)
        except (AssertionError, tensorcheck.Unchecked) as error:
            verdict = error
        yield verdict, time.monotonic() - began


def usual_checks(subject: Any) -> tuple[bool, bool]:
    """Whether `assert_close` rejects it, and whether FlashAttention's rule does: twice the largest
    error of the formula in the same dtype, and three times for a gradient."""
    function, like, shapes, terms = subject
    torch.manual_seed(0)
    arguments = dense_arguments(shapes, terms, EXTENTS, getattr(torch, terms["dtypes"][0]))
    own, plain = with_gradients(function, arguments), with_gradients(like, arguments)
    wide = [x.detach().double().requires_grad_() if x.requires_grad else x for x in arguments]
    by_the_rule = any(
        (a - exact).abs().max() > (3 if place else 2) * (b - exact).abs().max()
        for place, (a, b, exact) in enumerate(
            zip(own, plain, with_gradients(like, wide), strict=True)
        )
    )
    try:
        torch.testing.assert_close(own, plain)
    except AssertionError:
        return True, by_the_rule
    return False, by_the_rule


def main() -> None:
    seeds = int(sys.argv[1]) if len(sys.argv) > 1 else 20
    device = sys.argv[2] if len(sys.argv) > 2 else "cpu"
    kernels = importlib.import_module("precision")
    warnings.simplefilter("ignore")
    print(f"{'Wrong':<44}{'fails':>8}{'most s':>8}{'assert_close':>14}{'FlashAttention':>16}")
    for name, subject in kernels.WRONG.items():
        found, seconds = zip(*verdicts(subject, seeds, device), strict=True)
        failed = sum(isinstance(each, AssertionError) for each in found)
        close, rule = (("passes", "rejects")[each] for each in usual_checks(subject))
        print(
            f"{name:<44}{failed:>5}/{seeds:<2}{max(seconds):>8.1f}{close:>14}{rule:>16}", flush=True
        )

    print(f"\n{'Right':<44}{'passes':>8}{'most s':>8}{'cases':>8}{'score':>7}{'undecided':>11}")
    for name, subject in kernels.RIGHT.items():
        tries = min(seeds, COMPILED_SEEDS) if name.startswith("compiled") else seeds
        found, seconds = zip(*verdicts(subject, tries, device), strict=True)
        passes = [each for each in found if isinstance(each, tensorcheck.Checked)]
        cases = sum(each.cases.total() for each in passes)
        score = max((each.largest_score for each in passes), default=0)
        undecided = sum(each.undecided_values + each.undecided_gradients for each in passes)
        share = undecided / max(1, undecided + sum(each.values + each.gradients for each in passes))
        figures = f"{max(seconds):>8.1f}{cases:>8}{score:>7.2f}{share:>11.1%}"
        print(f"{name:<44}{len(passes):>5}/{tries:<2}{figures}", flush=True)


if __name__ == "__main__":
    main()
