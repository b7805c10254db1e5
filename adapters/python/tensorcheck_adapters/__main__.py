"""`python -m tensorcheck_adapters NAME` is the worker of the backend NAME."""

import importlib
import os
import sys

from tensorcheck_adapters.protocol import Backend, SetupError, serve


def make_backend(name: str) -> Backend:
    kind, _, argument = name.partition(":")
    if kind != "loop":
        raise SetupError(f"there is no Python backend named {name!r}")
    backend: Backend = importlib.import_module("tensorcheck_adapters.loop").make_backend(argument)
    return backend


def main() -> int:
    if len(sys.argv) != 2 or "TENSORCHECK_PROTOCOL" not in os.environ:
        print("This is an adapter. Start it with: tensorcheck run --backend numpy", file=sys.stderr)
        return 2
    return serve(lambda: make_backend(sys.argv[1]))


if __name__ == "__main__":
    sys.exit(main())
