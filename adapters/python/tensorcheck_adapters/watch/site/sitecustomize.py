"""Python runs this as it starts. It puts the hooks in as soon as PyTorch has been imported."""

from __future__ import annotations

import importlib.util
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

_HERE = Path(__file__).parent
_PACKAGE = "_tensorcheck_watch"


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


def _import_hooks() -> None:
    if _PACKAGE in sys.modules:
        return
    spec = ModuleSpec(_PACKAGE, None, is_package=True)
    spec.submodule_search_locations = [str(_HERE.parent)]
    sys.modules[_PACKAGE] = importlib.util.module_from_spec(spec)
    try:
        importlib.import_module(f"{_PACKAGE}.hooks").install()
    except Exception as error:  # The script still runs.
        print(f"tensorcheck: this process cannot be watched: {error!r}", file=sys.stderr)


def _run_the_one_that_this_hides() -> None:
    sys.path[:] = [entry for entry in sys.path if Path(entry) != _HERE]
    own = sys.modules.pop(__name__)
    try:
        if importlib.util.find_spec(__name__):
            importlib.import_module(__name__)
    finally:
        sys.modules.setdefault(__name__, own)


sys.meta_path.insert(0, _AfterTorch())
_run_the_one_that_this_hides()
