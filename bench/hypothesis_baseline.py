"""Two tests that a user would write with Hypothesis and PyTorch, timed. Prints JSON."""

import json
import time
from collections.abc import Callable

import numpy as np
import torch
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.typing import NDArray

Array = NDArray[np.float64]
SHAPES = hnp.mutually_broadcastable_shapes(num_shapes=2, max_dims=5, max_side=5)
SETTINGS = settings(
    max_examples=3000, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
compared: list[int] = []


def summed_back(gradient: Array, shape: tuple[int, ...]) -> Array:
    gradient = gradient.sum(axis=tuple(range(gradient.ndim - len(shape))))
    stretched = tuple(axis for axis, extent in enumerate(shape) if extent == 1)
    return np.asarray(gradient.sum(axis=stretched, keepdims=True))


def check(
    shapes: hnp.BroadcastableShapes, multiplies: bool, draw: Callable[[tuple[int, ...]], Array]
) -> None:
    a, b, upstream = map(draw, (*shapes.input_shapes, shapes.result_shape))
    x, y = (torch.tensor(each, requires_grad=True) for each in (a, b))
    z = x * y if multiplies else x + y
    z.backward(torch.tensor(upstream))
    for observed, expected in (
        (z.detach(), a * b if multiplies else a + b),
        (x.grad, summed_back(upstream * b if multiplies else upstream, a.shape)),
        (y.grad, summed_back(upstream * a if multiplies else upstream, b.shape)),
    ):
        assert observed.shape == expected.shape
        assert np.allclose(observed.numpy(), expected)
    compared.append(upstream.size + a.size + b.size)


@seed(1)
@SETTINGS
@given(SHAPES, st.booleans(), st.data())
def test_with_its_values(
    shapes: hnp.BroadcastableShapes, multiplies: bool, data: st.DataObject
) -> None:
    values = st.floats(-100, 100)
    check(shapes, multiplies, lambda shape: data.draw(hnp.arrays(float, shape, elements=values)))


@seed(1)
@SETTINGS
@given(SHAPES, st.booleans(), st.integers(0, 2**32))
def test_with_numpys_values(shapes: hnp.BroadcastableShapes, multiplies: bool, key: int) -> None:
    """The quickest way, which cannot shrink a value."""
    generator = np.random.default_rng(key)
    check(shapes, multiplies, lambda shape: generator.uniform(-100, 100, shape))


def figures_of(test: Callable[[], None]) -> dict[str, float]:
    compared.clear()
    began = time.process_time()
    test()
    rate = len(compared) / (time.process_time() - began)
    return {"rate": rate, "elements": sum(compared) / len(compared)}


if __name__ == "__main__":
    torch.set_num_threads(1)
    tests = {"its own values": test_with_its_values, "NumPy's values": test_with_numpys_values}
    print(json.dumps({name: figures_of(test) for name, test in tests.items()}))
