"""Data and models for the scripts. A file of them is run with the name of one."""

import hashlib
import os
import sys

import torch
import torch.distributed as dist
from torch import nn

CLASSES = 7
IGNORED = -100


def windows(count=3, length=4, rank=0):
    """Lists of (tokens, targets), whose rows are padded by different amounts."""
    random = torch.Generator().manual_seed(rank)
    for _ in range(count):
        yield [batch(random, rows=2 + i % 2) for i in range(length)]


def batch(random, rows):
    tokens, targets = torch.randint(CLASSES, (2, rows, 9), generator=random)
    kept = torch.randint(2, 10, (rows, 1), generator=random)
    return tokens, targets.masked_fill(torch.arange(9) >= kept, IGNORED)


def counted(window):
    return sum(int((y != IGNORED).sum()) for _, y in window)


class Net(nn.Module):
    """With dropout, batch norm and tied weights."""

    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(CLASSES, 8)
        self.block = nn.Sequential(nn.Linear(8, 8), nn.BatchNorm1d(8), nn.Tanh(), nn.Dropout(0.1))
        self.head = nn.Linear(8, CLASSES)
        self.head.weight = self.embedding.weight

    def features(self, tokens):
        return self.block(self.embedding(tokens.flatten()))

    def forward(self, tokens):
        return self.head(self.features(tokens))


MODELS = []


def setup(optimizer=torch.optim.AdamW, model=Net, **options):
    MODELS.append(model())
    return MODELS[-1], optimizer(MODELS[-1].parameters(), **{"lr": 0.01} | options)


def summed(logits, targets, **options):
    return nn.functional.cross_entropy(logits, targets.flatten(), reduction="sum", **options)


def over_ranks(number):
    total = torch.tensor(number)
    dist.all_reduce(total)
    return total.item()


def main(scripts):
    """Prints a digest of the final weights and the next random number."""
    torch.manual_seed(int(os.environ.get("WEIGHT_SEED", 0)))
    torch.set_num_threads(1)
    scripts[sys.argv[1]]()
    state = [x.flatten().tolist() for model in MODELS for x in model.state_dict().values()]
    digest = hashlib.sha256(repr((state, torch.rand(1).item())).encode()).hexdigest()
    print(f"digest {digest}\n", end="")  # In one write, since ranks share the stream.
    if dist.is_initialized():
        dist.barrier()
        dist.destroy_process_group()
