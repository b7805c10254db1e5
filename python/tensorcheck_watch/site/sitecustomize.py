"""Python runs this as it starts. It puts the hooks in as soon as PyTorch has been imported."""

from __future__ import annotations

import atexit
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

_HERE = Path(__file__).parent
_PACKAGE = "_tensorcheck_watch"
_LIBRARIES = ("torch", "jax", "keras", "tensorflow", "mlx")


class _AfterTorch:
    def find_spec(self, name: str, *more: Any) -> ModuleSpec | None:
        if name != "torch":
            return None
        others = (each for each in sys.meta_path if each is not self and hasattr(each, "find_spec"))
        specs = (each.find_spec(name, *more) for each in others)
        spec = next(filter(None, specs), None)
        if spec is not None:
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_hook(module: ModuleType) -> None:
                execute(module)
                _import_hooks()

            loader.exec_module = execute_and_hook
        return spec


def _import(name: str) -> ModuleType:
    spec = ModuleSpec(_PACKAGE, None, is_package=True)
    spec.submodule_search_locations = [str(_HERE.parent)]
    sys.modules.setdefault(_PACKAGE, importlib.util.module_from_spec(spec))
    return importlib.import_module(f"{_PACKAGE}.{name}")


def _import_hooks() -> None:
    if f"{_PACKAGE}.hooks" in sys.modules:
        return
    try:
        _import("hooks").install()
    except Exception as error:  # The script still runs.
        _import("link").say_unfollowed(f"a process cannot be watched: {error}")


def _say_what_was_imported() -> None:
    """It is the reason if no step is seen."""
    _import("link").send({"libraries": ["python", *filter(sys.modules.get, _LIBRARIES)]})


def _run_the_one_that_this_hides() -> None:
    sys.path[:] = [entry for entry in sys.path if Path(entry) != _HERE]
    own = sys.modules.pop(__name__)
    try:
        if importlib.util.find_spec(__name__):
            importlib.import_module(__name__)
    finally:
        sys.modules.setdefault(__name__, own)


atexit.register(_say_what_was_imported)
sys.meta_path.insert(0, _AfterTorch())
_run_the_one_that_this_hides()
