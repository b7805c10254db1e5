"""A NumPy loop with every option, and the usual mistakes to plant in it.

It shares nothing with the diagnosis but the mistakes' names.
"""

import numpy as np

AXES = {
    "weighting": [
        "mean-of-means",
        "sum-of-means",
        "sum-not-averaged",
        "divided-by-window-again",
        "last-micro-batch-only",
    ],
    "count": ["rows-for-items", "padding-counted", "zero-over-zero"],
    "window": [
        "short-window-divided-by-window",
        "last-window-dropped",
        "last-window-carried",
        "last-window-leaked",
        "boundary-off-by-one",
        "step-per-micro-batch",
        "never-zeroed",
    ],
    "clipping": ["clipped-per-micro-batch", "clipped-running-sum", "clipped-before-unscaling"],
    "loss scale": ["never-unscaled", "unscaled-twice"],
    "state": [
        "schedule-per-micro-batch",
        "decay-per-micro-batch",
        "momentum-per-micro-batch",
        "adam-counter-per-micro-batch",
    ],
    "ranks": ["unweighted-mean-over-ranks", "divided-by-ranks-again"],
}


def clipped(gradient, limit):
    norm = np.linalg.norm(gradient)
    return gradient * (limit / norm) if limit is not None and norm > limit else gradient


def windows(count, window, epochs, wrong):
    """Yields the positions of each window's micro-batches, and whether a step follows."""
    if "last-window-carried" in wrong:
        passes = [list(range(count)) * epochs]
    else:
        passes = [list(range(count))] * epochs
    if "step-per-micro-batch" in wrong:
        window = 1
    late = 0 if "boundary-off-by-one" in wrong else 1
    for positions in passes:
        group = []
        for i, position in enumerate(positions):
            group.append(position)
            if (i + late) % window == 0:
                yield group, True
                group = []
        if group:
            yield group, not any(name.startswith("last-window") for name in wrong)


def factors(counts, window, wrong):
    """What each summed gradient is multiplied by."""
    means = 1 / np.maximum(counts, 1)
    if "mean-of-means" in wrong:
        return means / len(counts)
    if "sum-of-means" in wrong:
        return means
    if "sum-not-averaged" in wrong:
        return np.ones(len(counts))
    if "last-micro-batch-only" in wrong:
        return means * (np.arange(len(counts)) == len(counts) - 1)
    again = window if "divided-by-window-again" in wrong else 1
    return np.ones(len(counts)) / max(counts.sum(), 1) / again


def window_factors(counts, window, ranks, wrong):
    result = factors(counts, window, wrong)
    if "unweighted-mean-over-ranks" in wrong:
        for rank in range(min(ranks, len(counts))):
            result[rank::ranks] = factors(counts[rank::ranks], window, wrong) / ranks
    if "divided-by-ranks-again" in wrong:
        result /= ranks
    if "short-window-divided-by-window" in wrong:
        result *= len(counts) / window
    return result


def plant(*wrong):
    def train(
        weights,
        batches,
        window,
        lr,
        epochs,
        masks,
        momentum,
        weight_decay,
        lr_decay,
        loss_scale,
        ranks,
        clip_norm=None,
        adam=None,
    ):
        unscale = 1 / loss_scale
        if "never-unscaled" in wrong:
            unscale = 1
        if "unscaled-twice" in wrong:
            unscale = 1 / loss_scale**2
        scaled_limit = clip_norm and clip_norm / unscale
        if "clipped-before-unscaling" in wrong:
            scaled_limit = clip_norm
        if "padding-counted" in wrong:
            masks = [np.ones_like(mask) for mask in masks]
        count = len if "rows-for-items" in wrong else np.sum
        total, velocity, squares, steps = (0 * weights, 0 * weights, 0 * weights, 0)

        for group, is_step in windows(len(batches), window, epochs, wrong):
            counts = np.array([count(masks[i]) for i in group])
            shares = window_factors(counts, window, ranks, wrong)
            for i, items, share in zip(group, counts, shares, strict=True):
                x, y = batches[i]
                part = x.T @ ((x @ weights - y) * masks[i]) * loss_scale
                if "zero-over-zero" in wrong:
                    part = part / items * items
                part *= share
                if "clipped-per-micro-batch" in wrong:
                    part = clipped(part, scaled_limit)
                total = total + part
                if "clipped-running-sum" in wrong:
                    total = clipped(total, scaled_limit)
                if "schedule-per-micro-batch" in wrong:
                    lr *= lr_decay
            if not is_step:
                total *= "last-window-leaked" in wrong
                continue

            def times(state, length=len(group)):  # noqa: B008
                return length if f"{state}-per-micro-batch" in wrong else 1

            limit = None if "clipped-per-micro-batch" in wrong else scaled_limit
            gradient = clipped(total, limit) * unscale + times("decay") * weight_decay * weights
            if adam:
                (beta1, beta2), steps = adam["betas"], steps + times("adam-counter")
                velocity = beta1 * velocity + (1 - beta1) * gradient
                squares = beta2 * squares + (1 - beta2) * gradient**2
                spread = np.sqrt(squares / (1 - beta2**steps)) + adam["eps"]
                weights -= lr * velocity / (1 - beta1**steps) / spread
            else:
                velocity = momentum ** times("momentum") * velocity + gradient
                weights -= lr * velocity
            if "schedule-per-micro-batch" not in wrong:
                lr *= lr_decay
            total *= "never-zeroed" in wrong
        return weights

    return train
