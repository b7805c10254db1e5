"""Keras, fixed: rows carry their share as a weight, and a short window is filled up."""

from typing import Any

import numpy as np
from keras_usual import build


def train(weights: Any, batches: list[Any], window: int, lr: float) -> Any:
    model = build(weights, window, lr, "sum")
    for start in range(0, len(batches), window):
        group = batches[start : start + window]
        share = window / sum(len(y) for _, y in group)  # Keras divides by the window.
        for place in range(window):
            # Keras steps only on a full window, so the rest is micro-batches that weigh nothing.
            (x, y), weight = (group[place], share) if place < len(group) else (group[0], 0.0)
            model.train_on_batch(x, y[:, None], sample_weight=np.full(len(y), weight))
    return model.get_weights()[0]
