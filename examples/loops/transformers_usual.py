"""The transformers Trainer's `gradient_accumulation_steps`, with an ordinary mean loss."""

import gc
import tempfile
from typing import Any

import torch
from transformers import Trainer, TrainingArguments

gc.freeze()  # The Trainer collects garbage in each run, which is slow with so much imported.


class Model(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, weights: Any) -> None:
        super().__init__()
        self.w = torch.nn.Parameter(torch.tensor(weights))

    def forward(self, x: Any, labels: Any) -> Any:
        return {"loss": 0.5 * ((x @ self.w - labels) ** 2).mean()}


def fit(model: Model, batches: list[Any], window: int, lr: float) -> Any:
    # Each item of the data set is a whole micro-batch.
    data = [{"x": torch.tensor(x), "labels": torch.tensor(y)} for x, y in batches]
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder,
            gradient_accumulation_steps=window,
            per_device_train_batch_size=1,
            train_sampling_strategy="sequential",
            num_train_epochs=1,
            optim="sgd",
            learning_rate=lr,
            lr_scheduler_type="constant",
            max_grad_norm=0,
            save_strategy="no",
            disable_tqdm=True,
            use_cpu=True,
        )
        Trainer(model, arguments, data_collator=lambda items: items[0], train_dataset=data).train()
    return model.w


def train(weights: Any, batches: list[Any], window: int, lr: float) -> Any:
    return fit(Model(weights), batches, window, lr)
