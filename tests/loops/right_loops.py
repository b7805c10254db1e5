"""Right loops, each written in another way."""

import numpy as np


def groups(batches, window):
    return [batches[start : start + window] for start in range(0, len(batches), window)]


def rows(group):
    return sum(len(y) for _, y in group)


def sum_then_divide(weights, batches, window, lr):
    for group in groups(batches, window):
        weights -= lr * sum(x.T @ (x @ weights - y) for x, y in group) / rows(group)
    return weights


def weighted_means(weights, batches, window, lr):
    for group in groups(batches, window):
        means = [((x @ weights - y)[:, None] * x).mean(axis=0) for x, y in group]
        weights = weights - lr * np.average(means, axis=0, weights=[len(y) for _, y in group])
    return list(weights)


def running_mean(weights, batches, window, lr):
    for group in groups(batches, window):
        mean, seen = 0, 0
        for x, y in group:
            for row, target in zip(x, y, strict=True):
                seen += 1
                mean += ((row @ weights - target) * row - mean) / seen
        weights = weights - lr * mean
    return weights


def in_float32(weights, batches, window, lr):
    narrow = [(x.astype(np.float32), y.astype(np.float32)) for x, y in batches]
    return sum_then_divide(weights.astype(np.float32), narrow, window, lr).astype(np.float64)


def rows_shuffled(weights, batches, window, lr):
    random = np.random.default_rng(0)
    for group in groups(batches, window):
        order = random.permutation(rows(group))
        x, y = (np.concatenate(part)[order] for part in zip(*group, strict=True))
        weights = weights - lr / len(y) * ((x @ weights - y) @ x)
    return weights[:, None]


def normal_equations(weights, batches, window, lr):
    for group in groups(batches, window):
        gram, target = sum(x.T @ x for x, _ in group), sum(x.T @ y for x, y in group)
        rate = lr / rows(group)
        weights = (np.eye(len(weights)) - rate * gram) @ weights + rate * target
    return weights


def subtracts_row_by_row(weights, batches, window, lr):
    for group in groups(batches, window):
        frozen = weights.copy()
        for x, y in group:
            for row, target in zip(x, y, strict=True):
                weights -= lr * (row @ frozen - target) * row / rows(group)
    return weights


def float32_accumulator(weights, batches, window, lr):
    for group in groups(batches, window):
        total = np.zeros(len(weights), np.float32)
        for x, y in group:
            total += x.T @ (x @ weights - y)
        weights -= lr * total.astype(np.float64) / rows(group)
    return weights


def float32_learning_rate(weights, batches, window, lr):
    return sum_then_divide(weights, batches, window, float(np.float32(lr)))


def float32_shares(weights, batches, window, lr):
    for group in groups(batches, window):
        shares = [float(np.float32(len(y) / rows(group))) for _, y in group]
        means = [x.T @ (x @ weights - y) / len(y) for x, y in group]
        weights = weights - lr * np.dot(shares, means)
    return weights


def prints_and_overwrites_its_arguments(weights, batches, window, lr):
    print("training on", len(batches), "micro-batches")
    result = tuple(sum_then_divide(weights, batches, window, lr))
    while batches:
        batches.pop()[0].fill(np.nan)
    return result


def clips_and_decays_like_torch(weights, batches, window, lr, clip_norm, weight_decay, schedule):
    for step, group in enumerate(groups(batches, window)):
        gradient = sum(x.T @ (x @ weights - y) for x, y in group) / rows(group)
        gradient *= min(1, clip_norm / (np.linalg.norm(gradient) + 1e-6))
        rate = lr * schedule(step)
        weights = weights * (1 - rate * weight_decay) - rate * gradient
    return weights


def skips_overflows(weights, batches, window, lr, loss_scale, skip_non_finite):
    for group in groups(batches, window):
        scaled = sum(x.T @ (x @ weights - y) * loss_scale for x, y in group) / rows(group)
        if not skip_non_finite or np.isfinite(scaled).all():
            weights -= lr * scaled / loss_scale
    return weights


PRECISION_OF = {
    sum_then_divide: "float64",
    weighted_means: "float64",
    running_mean: "float64",
    in_float32: "float32",
    rows_shuffled: "float64",
    normal_equations: "float64",
    subtracts_row_by_row: "float64",
    float32_accumulator: "float32",
    float32_learning_rate: "float32",
    float32_shares: "float32",
    prints_and_overwrites_its_arguments: "float64",
    clips_and_decays_like_torch: "float64",
    skips_overflows: "float64",
}
