"""Lightning's `accumulate_grad_batches`, with an ordinary mean loss."""

import logging
from typing import Any

import lightning
import torch

logging.disable(logging.WARNING)


class Model(lightning.LightningModule):  # type: ignore[misc]
    def __init__(self, weights: Any, lr: float) -> None:
        super().__init__()
        self.w, self.lr = torch.nn.Parameter(torch.tensor(weights)), lr

    def training_step(self, batch: Any) -> Any:
        x, y = batch
        return 0.5 * ((x @ self.w - y) ** 2).mean()

    def configure_optimizers(self) -> Any:
        return torch.optim.SGD(self.parameters(), self.lr)


def fit(model: Model, data: list[Any], window: int) -> Any:
    trainer = lightning.Trainer(
        accumulate_grad_batches=window, max_epochs=1, accelerator="cpu", barebones=True
    )
    trainer.fit(model, torch.utils.data.DataLoader(data, batch_size=None))
    return model.w


def train(weights: Any, batches: list[Any], window: int, lr: float) -> Any:
    return fit(Model(weights, lr), batches, window)
