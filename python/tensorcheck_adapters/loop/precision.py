"""Finds out whether a loop rounds to float32 anywhere.

No test here asks how close the loop comes to the right result. So the precision of a wrong loop is
found as reliably as that of a right one, and a small error is not mistaken for float32's rounding.
"""

from collections.abc import Callable

import numpy as np

from tensorcheck_adapters.loop.train_function import Vector
from tensorcheck_adapters.protocol import Json

Train = Callable[[Json], Vector]


def _training(weights: object, batches: list[Json], window: int, lr: float) -> Json:
    optimizer = {"name": "sgd", "lr": lr}
    return {"weights": weights, "micro_batches": batches, "window": window, "optimizer": optimizer}


def _nudged(nudge: float, options: list[str]) -> Json:
    """An ordinary case, with every number in it multiplied by 1 + nudge."""
    random = np.random.default_rng(1)

    def numbers(*shape: int) -> Vector:
        return random.uniform(0.5, 1.0, shape) * (1 + nudge)

    batches: list[Json] = [{"x": numbers(n, 2), "y": -numbers(n)} for n in (2, 1, 3, 2, 1)]
    training = _training(numbers(2) / 4, batches, 2, 0.13 * (1 + nudge))
    for source, key, option, value in [
        (training, "clip_norm", "clipping", 0.7),
        (training["optimizer"], "momentum", "momentum", 0.7),
        (training["optimizer"], "weight_decay", "weight-decay", 0.3),
        (training["optimizer"], "lr_decay", "schedule", 0.7),
    ]:
        if option in options:
            source[key] = value * (1 + nudge)
    if "masks" in options:
        batches[2]["mask"] = [1, 0, 1]
    return training


def _ignores_a_tiny_nudge(train: Train, options: list[str]) -> bool:
    """In float64, a nudge too small for float32 changes the result at the usual slope."""
    start = train(_nudged(0, options))
    tiny, small = ((train(_nudged(step, options)) - start) / step for step in (2**-36, 2**-18))
    return bool(np.abs(tiny - small).max() > 1e-3 * max(np.abs(small).max(), np.abs(start).max()))


def _rounds_a_third(train: Train, sizes: list[int], options: list[str]) -> bool:
    """Whether a row's weight is a float32, as `torch.tensor(1) / 3` is. A nudge misses that."""
    rows = np.split(np.eye(3), np.cumsum(sizes)[:-1])
    batches: list[Json] = [{"x": x, "y": np.ones(len(x))} for x in rows]
    if "masks" in options:
        batches[0]["mask"] = [1] * sizes[0]
    shares = train(_training(np.zeros(3), batches, len(sizes), 1))
    return bool(np.any((shares == shares.astype(np.float32)) & (shares * 2**20 % 1 > 0)))


def _keeps_binary_fractions(train: Train) -> bool:
    """Rounding to float32 keeps them. Rounding to decimal places, or added noise, does not."""
    batches: list[Json] = [{"x": [[1, 2]], "y": [1]}, {"x": [[2, -1]], "y": [-1]}]
    weights = train(_training([1 + 2**-17, 0.5 - 2**-18], batches, 2, 0.125))
    return bool(np.all(weights * 2**36 % 1 == 0))


def find_precision(train: Train, options: list[str]) -> str:
    """Either float32 or float64. A call that fails must give NaN, which is no sign of float32."""
    with np.errstate(all="ignore"):
        rounds = (
            _ignores_a_tiny_nudge(train, [])
            or (bool(options) and _ignores_a_tiny_nudge(train, options))
            or any(_rounds_a_third(train, sizes, options) for sizes in ([3], [1, 2], [1, 1, 1]))
        )
        return "float32" if rounds and _keeps_binary_fractions(train) else "float64"
