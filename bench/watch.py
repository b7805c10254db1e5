"""What watching costs a model of 50 million parameters: watch.py TENSORCHECK

It trains alone and watched at the same time, on one thread each, so that both meet the same noise.
It gives the median time of a step, and the peak memory.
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
STEPS, ROUNDS = 6, 3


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
    print(statistics.median(seconds[1:]), megabytes, sum(p.numel() for p in model.parameters()))


def measure(launcher: tuple[str, ...]) -> list[float]:
    output = subprocess.check_output([*launcher, sys.executable, __file__], text=True)
    return [float(word) for word in output.split()[:3]]


def compare(tensorcheck: str) -> None:
    with tempfile.TemporaryDirectory() as out, ThreadPoolExecutor(2) as pool:
        watch = (tensorcheck, "watch", "--out", out, "--")
        rounds = [list(pool.map(measure, [(), watch])) for _ in range(ROUNDS)]
    print(f"{rounds[0][0][2]:,.0f} parameters")
    for alone, watched in rounds:
        print(
            f"a step: {alone[0]:.2f} s alone, {watched[0] / alone[0]:.2f} times that watched; "
            f"memory: {alone[1]:.0f} MB alone, {watched[1] / alone[1] - 1:+.1%} watched"
        )


if __name__ == "__main__":
    if sys.argv[1:]:
        compare(sys.argv[1])
    else:
        train()
