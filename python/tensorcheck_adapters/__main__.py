"""`python -m tensorcheck_adapters NAME` is the worker of the backend NAME."""

import importlib.util
import os
import sys

from tensorcheck_adapters.library import Library
from tensorcheck_adapters.protocol import Backend, SetupError, serve, tell

LIBRARIES = ("numpy", "torch", "tensorflow", "jax", "mlx")
COMPILERS = ("torch-compile", "jax-jit", "tensorflow-xla", "onnxruntime")
PREFIXES = {
    "python": "namespace.backend",
    "loop": "loop.backend",
    "torch-compile": "backends.torch_compile",
}


def make_backend(name: str) -> Backend:
    prefix, _, argument = name.partition(":")
    if name in LIBRARIES + COMPILERS:
        module, arguments = f"backends.{name.replace('-', '_')}", []
    elif prefix in PREFIXES:
        module, arguments = PREFIXES[prefix], [argument]
    else:
        raise SetupError(f"there is no Python backend named {name!r}")
    try:
        adapter = importlib.import_module(f"tensorcheck_adapters.{module}")
    except ImportError as error:
        raise SetupError(
            f"{sys.executable} cannot import what it needs ({error}); "
            "install that, or name another interpreter with --python"
        ) from error
    backend: Backend = adapter.make_backend(*arguments)
    if name in LIBRARIES and isinstance(backend, Library):
        backend.reuses_statements = True  # Not in their classes, from which users derive.
    return backend


def main() -> int:
    if len(sys.argv) != 2 or "TENSORCHECK_PROTOCOL" not in os.environ:
        print("This is an adapter. Start it with: tensorcheck run --backend numpy", file=sys.stderr)
        return 2
    if sys.argv[1] == "--installed":
        tell([name for name in LIBRARIES if importlib.util.find_spec(name)])
        return 0
    return serve(lambda: make_backend(sys.argv[1]))


if __name__ == "__main__":
    sys.exit(main())
