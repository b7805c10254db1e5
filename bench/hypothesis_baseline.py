"""The test that a user would write with Hypothesis and PyTorch, timed. Prints JSON."""

import json
import time

import numpy as np
import torch
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.typing import NDArray

Array = NDArray[np.float64]
compared: list[int] = []


def summed_back(gradient: Array, shape: tuple[int, ...]) -> Array:
    gradient = gradient.sum(axis=tuple(range(gradient.ndim - len(shape))))
    stretched = tuple(axis for axis, extent in enumerate(shape) if extent == 1)
    return np.asarray(gradient.sum(axis=stretched, keepdims=True))


@seed(1)
@settings(max_examples=3000, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.data(), st.booleans())
def test_broadcast_and_backward(data: st.DataObject, multiplies: bool) -> None:
    shapes = data.draw(hnp.mutually_broadcastable_shapes(num_shapes=2, max_dims=5, max_side=5))
    a, b, upstream = (
        data.draw(hnp.arrays(np.float64, shape, elements=st.floats(-100, 100)))
        for shape in (*shapes.input_shapes, shapes.result_shape)
    )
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


if __name__ == "__main__":
    torch.set_num_threads(1)
    began = time.process_time()
    test_broadcast_and_backward()
    rate = len(compared) / (time.process_time() - began)
    print(json.dumps({"rate": rate, "elements": sum(compared) / len(compared)}))
