"""A right loop in plain PyTorch, with most of the options that a loop can name."""

from typing import Any

import torch


def train(
    weights: Any,
    batches: list[Any],
    window: int,
    lr: float,
    masks: list[Any],
    epochs: int = 1,
    clip_norm: float | None = None,
    momentum: float = 0.0,
    weight_decay: float = 0.0,
    lr_decay: float = 1.0,
) -> Any:
    w = torch.tensor(weights, requires_grad=True)
    optimizer = torch.optim.SGD([w], lr, momentum=momentum, weight_decay=weight_decay)
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, lr_decay)
    data = [
        (torch.tensor(x), torch.tensor(y), torch.tensor(mask))
        for (x, y), mask in zip(batches, masks, strict=True)
    ]
    for _ in range(epochs):
        for start in range(0, len(data), window):
            group = data[start : start + window]
            items = sum(int(mask.sum()) for _, _, mask in group)
            for x, y, mask in group:
                ((0.5 * (x @ w - y) ** 2 * mask).sum() / items).backward()
            if clip_norm is not None:
                torch.nn.utils.clip_grad_norm_([w], clip_norm)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
    return w
