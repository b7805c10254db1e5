"""Edit the four numbered places. Call your library as its users do: a backend that checks shapes,
broadcasts or copies for it would hide its faults."""

from typing import Any

# 1. Your library, here and in the header. The lines and the helpers below run after the header, and
#    can use nothing else of this file.
import numpy as lib

from tensorcheck_adapters.library import Contents, Library

HEADER = "import numpy as lib"
DTYPES = {"float32": "lib.float32", "float64": "lib.float64"}


# 2. An input as your tensor. The values are flat, in row-major order.
def tensor(values: list[Any], shape: tuple[int, ...], dtype: Any) -> Any:
    return lib.array(values, dtype).reshape(shape)


# 3. Your tensor as the name of its dtype, its shape, and its values in that order.
def read(x: Any) -> Contents:
    return str(x.dtype), x.shape, x.ravel().tolist()


# 4. A line of source for each op. {a} and {b} are operands, and {axes} and the like are the keys of
#    the step. An exception is the library's refusal of the step.
LINES = {
    "add": "lib.add({a}, {b})",
    "multiply": "lib.multiply({a}, {b})",
    "sum": "lib.sum({a}, axis={axes}, keepdims={keepdims})",
}


def make_backend() -> Library:
    library = Library("mylib", lib.__version__, HEADER, [tensor, read])
    library.dtypes, library.lines = DTYPES, LINES
    library.allow(LINES, DTYPES)
    library.capabilities["host_scalars"] = False
    # If your library has limits, or differs from NumPy on purpose, say so here:
    #   library.capabilities["max_rank"] = 4
    #   library.convention("remainder_sign", "dividend", "manual, remainder: as in C")
    return library
