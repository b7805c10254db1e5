"""The faults of Triton's interpreter, which are not those of the kernel that it runs."""

import importlib
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any

import numpy as np

from tensorcheck.function.dtypes import rounded

_MODULE = "triton.runtime.interpreter"

BFLOAT16 = (
    "Triton's interpreter computes on the raw bits of bfloat16, so what it gives there says "
    "nothing about the kernel. Check float16 or float32 here, and bfloat16 on a GPU"
)
_LOOP = (
    "Triton's interpreter fails on a loop whose bound is known only at run time, with this NumPy. "
    "That is no fault of the kernel. Install NumPy 2.3 or older, or check it on a GPU"
)
_FLOAT = (
    "Triton's interpreter passes a float argument as Python's own, which lacks the methods that it "
    "has in a compiled kernel. Write tl.cast(eps, dtype) for eps.to(dtype), or check it on a GPU"
)
_LIBDEVICE = (
    "Triton's interpreter gives None for the functions of libdevice. Use those of tl, such as "
    "tl.rsqrt, or check it on a GPU"
)
_AUTOTUNE = (
    "Triton's interpreter cannot time the configurations of triton.autotune. Leave it only one, or "
    "check it on a GPU"
)


def load() -> None:
    """It is watched from the first call on, also for a function that imports its kernel late."""
    if os.environ.get("TRITON_INTERPRET") == "1":
        with suppress(ImportError):
            importlib.import_module(_MODULE)


@contextmanager
def watched() -> Iterator[set[str]]:
    """Gives a set that gets `BFLOAT16` if the interpreter holds such a value meanwhile."""
    doubts: set[str] = set()
    if (handle := getattr(sys.modules.get(_MODULE), "TensorHandle", None)) is None:
        yield doubts
        return
    original, interpreter = handle.__init__, vars(sys.modules[_MODULE])
    convert = interpreter["_convert_float"]

    def to_nearest(values: Any, source: Any, target: Any, rounding: Any) -> Any:
        """The interpreter truncates to bfloat16, where a compiled kernel rounds."""
        if (source.name, target.name, rounding) == ("fp32", "bf16", None):
            wide = rounded(values.astype(np.float64), "bfloat16")
            values = np.asarray(wide, np.float32)
        return convert(values, source, target, rounding)

    def noting(self: Any, *args: Any, **keys: Any) -> None:
        original(self, *args, **keys)
        if self.dtype.name == "bf16":
            doubts.add(BFLOAT16)

    handle.__init__, interpreter["_convert_float"] = noting, to_nearest
    try:
        yield doubts
    finally:
        handle.__init__, interpreter["_convert_float"] = original, convert


def blame(error: BaseException) -> str:
    """Why this error is the interpreter's, if it is."""
    if "0 active drivers" in str(error) and os.environ.get("TRITON_INTERPRET") == "1":
        modules = (frame.f_globals.get("__name__") for frame in _frames_of(error))
        return _AUTOTUNE if "triton.runtime.autotuner" in modules else ""
    if type(error).__name__ != "InterpreterError":
        return ""
    while error.__cause__:
        error = error.__cause__
    frames = _frames_of(error)
    is_its_own = frames[-1].f_globals.get("__name__") == _MODULE
    if is_its_own and "only 0-dimensional arrays" in str(error):
        return _LOOP
    if "NoneType" in str(error) and any(map(_uses_libdevice, frames)):
        return _LIBDEVICE
    return _FLOAT if str(error) == "'float' object has no attribute 'to'" else ""


def _frames_of(error: BaseException) -> list[FrameType]:
    return [frame for frame, _ in traceback.walk_tb(error.__traceback__)]


def _uses_libdevice(frame: FrameType) -> bool:
    """By the name of the module, or by a function that was imported from it."""
    names = frame.f_code.co_names
    homes = (getattr(frame.f_globals.get(name), "__module__", "") for name in names)
    return "libdevice" in names or any(str(home).endswith(".libdevice") for home in homes)
