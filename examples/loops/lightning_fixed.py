"""Lightning, fixed: each micro-batch brings the number of rows in its window."""

from typing import Any

from lightning_usual import Model, fit


class FixedModel(Model):
    def training_step(self, batch: Any) -> Any:
        x, y, rows = batch
        loss = 0.5 * ((x @ self.w - y) ** 2).sum() / rows
        return loss * self.trainer.accumulate_grad_batches  # Lightning divides by this.


def train(weights: Any, batches: list[Any], window: int, lr: float) -> Any:
    groups = [batches[start : start + window] for start in range(0, len(batches), window)]
    data = [(x, y, sum(len(y) for _, y in group)) for group in groups for x, y in group]
    return fit(FixedModel(weights, lr), data, window)
