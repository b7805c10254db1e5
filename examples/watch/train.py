"""A training script with the usual mistake: it divides each mean loss by the window."""

import torch
from torch import nn

WINDOW = 4

model = nn.Sequential(nn.Embedding(50, 16), nn.Linear(16, 50))
optimizer = torch.optim.AdamW(model.parameters())

for _ in range(5):
    for length in (12, 4, 8, 12):
        tokens, targets = torch.randint(50, (2, 12))
        targets[length:] = -100  # Padding, which the loss ignores.
        loss = nn.functional.cross_entropy(model(tokens), targets)
        (loss / WINDOW).backward()
    optimizer.step()
    optimizer.zero_grad()
