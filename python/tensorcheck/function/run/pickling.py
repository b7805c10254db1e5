"""Pickles the functions that another process cannot import: lambdas, closures, a notebook's."""

import importlib
import io
import marshal
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

_ATTRIBUTES = (
    "__defaults__",
    "__kwdefaults__",
    "__dict__",
    "__name__",
    "__qualname__",
    "__module__",
)


def dumps(value: object) -> bytes:
    stream = io.BytesIO()
    _Pickler(stream).dump(value)
    return stream.getvalue()


class _Pickler(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, ModuleType):
            return importlib.import_module, (obj.__name__,)
        if type(obj).__name__ == "custom_vjp":  # JAX's cannot be made without its arguments.
            return object.__new__, (type(obj),), vars(obj)
        if not isinstance(obj, FunctionType) or _can_be_imported(obj):
            return NotImplemented
        used = {
            name: obj.__globals__[name] for name in _names(obj.__code__) if name in obj.__globals__
        }
        cells = [cell.cell_contents for cell in obj.__closure__ or ()]
        state = used, cells, {name: getattr(obj, name) for name in _ATTRIBUTES}
        # It is filled in afterwards, since it may refer to itself.
        return _blank, (marshal.dumps(obj.__code__),), state, None, None, _fill


def _can_be_imported(function: FunctionType) -> bool:
    with suppress(KeyError, AttributeError):
        module: Any = sys.modules[function.__module__]
        found = reduce(getattr, function.__qualname__.split("."), module)
        return found is function and function.__module__ != "__main__"
    return False


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for each in code.co_consts:
        yield from _names(each) if isinstance(each, CodeType) else ()


def _blank(data: bytes) -> FunctionType:
    code = marshal.loads(data)
    cells = tuple(CellType() for _ in code.co_freevars)
    return FunctionType(code, {"__builtins__": __builtins__}, closure=cells)


def _fill(function: FunctionType, state: Any) -> None:
    used, cells, attributes = state
    function.__globals__.update(used)
    for cell, contents in zip(function.__closure__ or (), cells, strict=True):
        cell.cell_contents = contents
    for name, value in attributes.items():
        setattr(function, name, value)
