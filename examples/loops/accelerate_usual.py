"""Accelerate's `accumulate`, with an ordinary mean loss."""

from typing import Any

import torch
from accelerate import Accelerator


def train(weights: Any, batches: list[Any], window: int, lr: float) -> Any:
    accelerator = Accelerator(gradient_accumulation_steps=window, cpu=True)
    model = torch.nn.Linear(len(weights), 1, bias=False)
    model.weight.data = torch.tensor(weights[None])
    model, optimizer, loader = accelerator.prepare(
        model,
        torch.optim.SGD(model.parameters(), lr),
        torch.utils.data.DataLoader(batches, batch_size=None),
    )
    for x, y in loader:
        with accelerator.accumulate(model):
            accelerator.backward(0.5 * ((model(x)[:, 0] - y) ** 2).mean())
            optimizer.step()
            optimizer.zero_grad()
    return model.weight
