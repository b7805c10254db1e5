"""Pickles the user's function for a new interpreter, also if it is a lambda or a closure."""

import io
from typing import Any

import cloudpickle


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, obj: Any) -> Any:
        # Pickle would call the `__new__` of JAX's class without the arguments that it requires.
        if type(obj).__name__ == "custom_vjp":
            return object.__new__, (type(obj),), vars(obj)
        return super().reducer_override(obj)


def dumps(value: object) -> bytes:
    stream = io.BytesIO()
    _Pickler(stream).dump(value)
    return stream.getvalue()
