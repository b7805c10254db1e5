"""What watching costs a model of 50 million parameters: watch.py TENSORCHECK

It trains alone and watched at the same time, on one thread each, so that both meet the same noise.
It gives the median time of a step after the first two, and the peak memory. A pair of which neither
is watched shows how far the figures can be trusted.
"""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import nn

WORDS, WIDTH, LAYERS, WINDOW, TOKENS = 12_000, 512, 12, 4, 64
STEPS, FIRST_STEPS, ROUNDS = 16, 2, 3


def train() -> None:
    torch.set_num_threads(1)
    layers = [nn.TransformerEncoderLayer(WIDTH, 8, batch_first=True) for _ in range(LAYERS)]
    model = nn.Sequential(nn.Embedding(WORDS, WIDTH), *layers, nn.Linear(WIDTH, WORDS))
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5)
    seconds = []
    for _ in range(STEPS):
        began = time.perf_counter()
        for tokens in torch.randint(WORDS, (WINDOW, 1, TOKENS)):
            (nn.functional.cross_entropy(model(tokens)[0], tokens[0]) / WINDOW).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        seconds.append(time.perf_counter() - began)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    parameters = sum(p.numel() for p in model.parameters())
    print("measured", statistics.median(seconds[FIRST_STEPS:]), megabytes, parameters)


def measure(launcher: tuple[str, ...]) -> list[float]:
    output = subprocess.check_output([*launcher, sys.executable, __file__], text=True)
    return [float(word) for word in output.partition("measured")[2].split()[:3]]


def compare(tensorcheck: str) -> None:
    with tempfile.TemporaryDirectory() as out, ThreadPoolExecutor(2) as pool:
        watch = (tensorcheck, "watch", "--out", out)
        launchers = {
            "watched": (*watch, "--"),
            "after --first": (*watch, f"--first={FIRST_STEPS}", "--"),
            "not watched": (),
        }
        for title, launcher in launchers.items():
            for _ in range(ROUNDS):
                alone, other = pool.map(measure, [(), launcher])
                print(
                    f"{title}: {other[0] / alone[0]:.3f} times a step of {alone[0]:.2f} s, and "
                    f"{other[1] / alone[1] - 1:+.1%} on {alone[1]:.0f} MB",
                    flush=True,
                )
    print(f"{alone[2]:,.0f} parameters")


if __name__ == "__main__":
    if sys.argv[1:]:
        compare(sys.argv[1])
    else:
        train()
