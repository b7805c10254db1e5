"""The user's function and formula, and all that is done with their library."""

import importlib
import linecache
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tensorcheck.function.dtypes import Array, name_of
from tensorcheck.function.script import CONSTANTS, DATA, FUNCTION, IMPORTS
from tensorcheck.function.trace.graph import Formula, Graph, TooMuchWork, Untraceable

_NOT_THE_USERS = ("tensorcheck", "torch", "numpy", "jax")

Arguments = list[tuple[str, str, Array]]
"""The name, dtype and values of each."""
Seen = tuple[str, Array] | str
"""A tensor's dtype and values, or the name of the type that stands in its place."""


@dataclass
class Run:
    seen: list[list[Seen]] = field(default_factory=list)
    """For each stage that ended."""
    error: str = ""
    """Why the next one did not."""


@dataclass(frozen=True)
class NoFormula:
    error: type[Exception]
    cause: str


@dataclass
class Subject:
    function: Callable[..., Any]
    like: Callable[..., Any]
    constants: dict[str, Any]
    library: str
    device: str
    tf32: bool

    def load(self) -> None:
        """What each fork would otherwise import for itself."""
        importlib.import_module(f"tensorcheck.function.trace.of_{self.library}")
        if self.library == "torch":
            importlib.import_module("torch.fx.experimental.symbolic_shapes")

    def may_fork(self) -> bool:
        """The threads of XLA, and a CUDA context, do not survive a fork."""
        if self.library == "jax":
            return not sys.modules["jax._src.xla_bridge"].backends_are_initialized()
        return self.device == "cpu"

    def start(self, forked: bool) -> None:
        """Raises if this process cannot do the work."""
        self.load()
        if self.library == "torch":
            torch = sys.modules["torch"]
            if forked:
                torch.set_num_threads(1)  # GNU OpenMP would wait for the parent's threads.
            with self._settings("float32"):
                torch.ones((), device=self.device, requires_grad=True).backward()

    def trace(self, dtype: str, arguments: Arguments, most_work: float) -> Formula | NoFormula:
        """A formula for NumPy or JAX arrays may also be written in PyTorch."""
        traced = self._trace_in(self.library, dtype, arguments, most_work)
        if isinstance(traced, NoFormula) and self.library != "torch" and "torch" in sys.modules:
            in_torch = self._trace_in("torch", dtype, arguments, most_work)
            if isinstance(in_torch, Formula) or in_torch.error is TooMuchWork:
                return in_torch
        return traced

    def run(self, dtype: str, stages: list[tuple[str, list[str]]], data: list[Array]) -> Run:
        """Each stage is some lines, and the expressions to read after them."""
        names = {FUNCTION: self.function, CONSTANTS: self.constants, DATA: data}
        exec(IMPORTS[self.library], names)
        run = Run()
        try:
            with self._settings(dtype):
                for lines, reads in stages:
                    exec(lines, names)
                    run.seen.append([self._seen(eval(each, names)) for each in reads])
        except (Exception, SystemExit) as error:
            run.error = _described(error)
        return run

    def _trace_in(
        self, library: str, dtype: str, arguments: Arguments, most_work: float
    ) -> Formula | NoFormula:
        graph = Graph(self.tf32, most_work)
        tracer = importlib.import_module(f"tensorcheck.function.trace.of_{library}")

        def like(*tensors: Any) -> Any:
            return self.like(*tensors, **self.constants)

        try:
            with self._settings(dtype):
                formula: Formula = tracer.trace(like, arguments, graph, self.device)
        except (Untraceable, TooMuchWork) as error:
            return NoFormula(type(error), str(error))
        except Exception as error:
            return NoFormula(Exception, _described(error))
        return formula

    @contextmanager
    def _settings(self, dtype: str) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(warnings.catch_warnings())
            warnings.simplefilter("ignore")  # Overflows are part of the test.
            stack.enter_context(np.errstate(all="ignore"))
            if self.library == "torch":
                stack.enter_context(sys.modules["torch"].inference_mode(False))
                stack.enter_context(sys.modules["torch"].enable_grad())
            if self.library == "jax":
                config = sys.modules["jax"].config
                stack.callback(config.update, "jax_enable_x64", config.jax_enable_x64)
                config.update("jax_enable_x64", dtype == "float64")
            yield

    def _seen(self, x: Any) -> Seen:
        if self.library == "torch":
            if not sys.modules["torch"].is_tensor(x):
                return type(x).__name__
            return name_of(x.dtype), x.detach().to_dense().cpu().double().numpy().copy()
        if not hasattr(x, "dtype") and not isinstance(x, float):
            return type(x).__name__
        return np.asarray(x).dtype.name, np.array(x, np.float64)


def _described(error: BaseException) -> str:
    """The error, and the last line of the user's that led to it."""
    text = "".join(traceback.format_exception_only(error)).strip()[:2000]
    for frame, number in reversed(list(traceback.walk_tb(error.__traceback__))):
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        path = frame.f_code.co_filename
        if package not in _NOT_THE_USERS and (line := linecache.getline(path, number).strip()):
            return f"{text}\nat {path}:{number}: {line}"
    return text
