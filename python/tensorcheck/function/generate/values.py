"""The values of an argument, in the regimes where kernels go wrong."""

from dataclasses import replace

import numpy as np

from tensorcheck.function.dtypes import HALVES, Array, rounded
from tensorcheck.function.options import Floats, Integers

# With the weight of each. Sizes stop at 1e9 and 1e-9, so that a cube stays within float32: the
# backward of a norm may take one where its formula takes none.
REGIMES = {
    "ordinary": 5,
    "positive": 1,
    "ties": 1.5,
    "tiny": 2,
    "large": 2,
    "far": 2.5,
    "unlike rows": 1.5,
    "spike": 1,
}


def floats(rng: np.random.Generator, shape: tuple[int, ...], regime: str, precision: str) -> Array:
    values = rng.standard_normal(shape)
    sign = rng.choice([-1, 1])
    if regime == "positive":
        return rng.uniform(0.05, rng.choice([1, 4]), shape)
    if regime == "ties":
        return rng.integers(-2, 4, shape) / rng.choice([1.0, 2.0])
    if regime == "tiny":
        return values * float(rng.choice(_sizes(precision, [1e-1, 1e-2, 1e-3], [1e-4, 1e-6, 1e-9])))
    if regime == "large":
        return values * float(rng.choice(_sizes(precision, [8, 30, 100], [1e3, 1e4, 1e9])))
    if regime == "far":
        return values + float(sign * rng.choice(_offsets(precision)))
    if regime == "unlike rows":
        rows = (*shape[:-1], 1)[: len(shape)]
        offsets = rng.choice([0, 0, 1, -1], rows) * _offsets(precision)[1]
        return np.asarray(values * rng.choice([0.01, 1, 10], rows) + offsets)
    if regime == "spike" and values.size > 0:
        # A lost element shows most where it outweighs the rest, and is mostly the last.
        spikes = rng.random(shape) < 0.02
        spikes = spikes | (np.arange(shape[-1]) == shape[-1] - 1) if shape else spikes
        return np.where(spikes, sign * 12 + values, values)
    return values


def within(rng: np.random.Generator, values: Array, kind: Floats, dtype: str) -> Array:
    """Values outside the range are drawn again inside it. Some are then masked, if any may be."""
    low, high = kind.low, kind.high
    if np.isfinite(high - low):
        inside = rng.uniform(low, high, np.shape(values))
    else:
        inside = low + np.abs(values) if np.isfinite(low) else high - np.abs(values)
    values = rounded(np.where((low <= values) & (values <= high), values, inside), dtype)
    values = np.clip(values, _inward(low, 1, dtype), _inward(high, -1, dtype))
    if kind.minus_infinity and np.ndim(values) > 0 and rng.random() < 0.6:
        values = np.where(_masked(rng, values.shape), -np.inf, values)
    return np.asarray(values)


def scaled(values: Array, factor: float, kind: Floats, dtype: str) -> Array:
    """As far as the range allows. Masks stay."""
    ends = _inward(kind.low, 1, dtype), _inward(kind.high, -1, dtype)
    return np.where(np.isfinite(values), np.clip(rounded(values * factor, dtype), *ends), values)


def with_nan(rng: np.random.Generator, values: Array) -> Array:
    places = np.arange(values.size).reshape(values.shape)
    return np.where(places == rng.integers(max(values.size, 1)), np.nan, values)


def earlier(values: Array, kind: Floats | None, dtype: str) -> Array:
    """Other values that the same argument could have. Each lane keeps its masks and signs."""
    moved = np.roll(values, 1, -1) if values.ndim else values
    if kind is None:
        return moved
    halves = within(np.random.default_rng(0), moved / 2, replace(kind, minus_infinity=False), dtype)
    return np.where(np.isfinite(moved), halves, moved)


def integers(rng: np.random.Generator, shape: tuple[int, ...], kind: Integers, below: int) -> Array:
    values = rng.integers(0, max(below, 1), shape)
    values = np.where(rng.random(shape) < 0.25, rng.choice([0, max(below, 1) - 1], shape), values)
    if kind.ignored is not None:
        values = np.where(rng.random(shape) < rng.choice([0, 0.3, 0.6]), kind.ignored, values)
    return np.asarray(values, np.int64)


def booleans(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """Either value may be the one that masks, so a lane mostly has both."""
    if not shape:
        return np.asarray(rng.random() < 0.5)
    mask = _masked(rng, shape)
    if shape[-1] > 1:
        mask[..., -1] |= ~mask.any(-1)
    return np.asarray(mask ^ (rng.random() < 0.5))


def _masked(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """Scattered, or a start or an end of each lane that may cover whole blocks. One is spared."""
    places = np.arange(shape[-1])
    spared = rng.integers(0, max(shape[-1], 1), (*shape[:-1], 1))
    choices = [places < spared, places > spared, (rng.random(shape) < 0.4) & (places != spared)]
    return np.asarray(choices[rng.integers(3)])


def _inward(bound: float, direction: int, dtype: str) -> float:
    """A value of the dtype at the bound, or just inside it."""
    step = abs(bound) * 2.0**-54
    nearest = float(rounded(np.asarray(bound), dtype))
    while (nearest - bound) * direction < 0:
        step *= 2
        nearest = float(rounded(np.asarray(bound + direction * step), dtype))
    return nearest


def _sizes(precision: str, for_all: list[float], further: list[float]) -> list[float]:
    return for_all if precision == "float16" else for_all + further


def _offsets(precision: str) -> list[float]:
    """Up to where the spread is about to drown in the operands' roundoffs."""
    if precision in HALVES:
        return [4, 8, 16]
    return [30, 200, 1e3, 3e3, 1e4] if precision == "float32" else [30, 1e3, 1e6, 1e8]
