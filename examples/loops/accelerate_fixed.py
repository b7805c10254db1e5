"""Accelerate, fixed: each micro-batch brings the number of rows in its window."""

from typing import Any

import torch
from accelerate import Accelerator


def train(weights: Any, batches: list[Any], window: int, lr: float) -> Any:
    groups = [batches[start : start + window] for start in range(0, len(batches), window)]
    data = [(x, y, sum(len(y) for _, y in group)) for group in groups for x, y in group]
    accelerator = Accelerator(gradient_accumulation_steps=window, cpu=True)
    model = torch.nn.Linear(len(weights), 1, bias=False)
    model.weight.data = torch.tensor(weights[None])
    model, optimizer, loader = accelerator.prepare(
        model,
        torch.optim.SGD(model.parameters(), lr),
        torch.utils.data.DataLoader(data, batch_size=None),
    )
    for x, y, rows in loader:
        with accelerator.accumulate(model):
            loss = 0.5 * ((model(x)[:, 0] - y) ** 2).sum() / rows
            accelerator.backward(loss * window)  # Accelerate divides by the window.
            optimizer.step()
            optimizer.zero_grad()
    return model.weight
