"""The transformers Trainer, fixed: the model divides by `num_items_in_batch`."""

from typing import Any

from transformers_usual import Model, fit


class FixedModel(Model):
    # The Trainer passes the count only to a `forward` that takes **kwargs.
    def forward(self, x: Any, labels: Any, **kwargs: Any) -> Any:
        return {"loss": 0.5 * ((x @ self.w - labels) ** 2).sum() / kwargs["num_items_in_batch"]}


def train(weights: Any, batches: list[Any], window: int, lr: float) -> Any:
    return fit(FixedModel(weights), batches, window, lr)
