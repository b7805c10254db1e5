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
from tensorcheck.function.run import triton_interpreter
from tensorcheck.function.run.script import CONSTANTS, DATA, FUNCTION, IMPORTS
from tensorcheck.function.trace.graph import Formula, Graph, TooMuchWork, Untraceable

_NOT_THE_USERS = ("tensorcheck", "torch", "numpy", "jax", "triton")
_RECOMPILE_LIMITS = ("cache_size_limit", "accumulated_cache_size_limit")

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
    doubt: str = ""
    """Why a fault in this run need not be the function's."""
    threads: int = 0
    """Those that PyTorch had."""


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
    threads: int | None
    autocast: Any = None
    """The dtype, if the caller has turned that on. It holds only for the caller's own thread."""

    def load(self) -> None:
        """What each fork would otherwise import for itself, and the caller's settings."""
        importlib.import_module(f"tensorcheck.function.trace.of_{self.library}")
        if self.library == "torch":
            importlib.import_module("torch.fx.experimental.symbolic_shapes")
            triton_interpreter.load()
            torch = sys.modules["torch"]
            self.threads = self.threads or max(2, torch.get_num_threads())
            if torch._C._is_any_autocast_enabled():
                self.autocast = torch.autocast(torch.device(self.device).type).fast_dtype

    def may_fork(self) -> bool:
        """The threads of XLA, and a CUDA context, do not survive a fork."""
        if self.library == "jax":
            return not sys.modules["jax._src.xla_bridge"].backends_are_initialized()
        return self.device == "cpu"

    def start(self) -> None:
        """Raises if this process cannot do the work."""
        self.load()
        if error := self.health().error:
            raise RuntimeError(error)

    def health(self) -> Run:
        """Of the device and of autograd."""
        line = f"x = torch.ones((), device={self.device!r}, requires_grad=True); x.backward()"
        return self.run("float32", [(line, ["x.grad"])] * (self.library == "torch"), [])

    def trace(
        self, dtype: str, arguments: Arguments, most_work: float, tf32: bool
    ) -> Formula | NoFormula:
        """A formula for NumPy or JAX arrays may also be written in PyTorch."""
        traced = self._trace_in(self.library, dtype, arguments, most_work, tf32)
        if isinstance(traced, NoFormula) and self.library != "torch" and "torch" in sys.modules:
            in_torch = self._trace_in("torch", dtype, arguments, most_work, tf32)
            if isinstance(in_torch, Formula) or in_torch.error is TooMuchWork:
                return in_torch
        return traced

    def run(
        self,
        dtype: str,
        stages: list[tuple[str, list[str]]],
        data: list[Array],
        one_thread: bool = True,
        of_formula: bool = False,
    ) -> Run:
        """Each stage is some lines, and the expressions to read after them."""
        function = self._formula if of_formula else self.function
        names = {FUNCTION: function, CONSTANTS: self.constants, DATA: data}
        exec(IMPORTS[self.library], names)
        run = Run(threads=1 if one_thread else self.threads or 1)
        with triton_interpreter.watched() as doubts:
            try:
                with self._settings(dtype, run.threads):
                    for lines, reads in stages:
                        exec(lines, names)
                        run.seen.append([self._seen(eval(each, names)) for each in reads])
            except (Exception, SystemExit) as error:
                run.error = _described(error)
                run.doubt = triton_interpreter.blame(error)
        run.doubt = run.doubt or "".join(doubts)
        return run

    def _formula(self, *arguments: Any, **constants: Any) -> Any:
        """`like`, on the function's arrays."""
        try:
            return self.like(*arguments, **constants)
        except Exception:
            if self.library == "torch" or "torch" not in sys.modules:
                raise
        tensors = (sys.modules["torch"].from_numpy(np.asarray(each)) for each in arguments)
        out = self.like(*tensors, **constants)
        return [each.numpy() for each in out] if isinstance(out, tuple | list) else out.numpy()

    def _trace_in(
        self, library: str, dtype: str, arguments: Arguments, most_work: float, tf32: bool
    ) -> Formula | NoFormula:
        graph = Graph(tf32, most_work)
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
    def _settings(self, dtype: str, threads: int = 1) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(warnings.catch_warnings())
            warnings.simplefilter("ignore")  # Overflows are part of the test.
            stack.enter_context(np.errstate(all="ignore"))
            if self.library == "torch":
                torch = sys.modules["torch"]
                stack.callback(torch.set_num_threads, torch.get_num_threads())
                torch.set_num_threads(threads)
                stack.enter_context(torch.enable_grad())
                if dynamo := sys.modules.get("torch._dynamo"):
                    # Past its limits Dynamo runs a compiled function eagerly, which checks nothing.
                    stack.enter_context(
                        dynamo.config.patch(dict.fromkeys(_RECOMPILE_LIMITS, 1 << 20))
                    )
                if self.autocast:
                    device = torch.device(self.device).type
                    stack.enter_context(torch.autocast(device, self.autocast))
            if self.library == "jax":
                config = sys.modules["jax"].config
                stack.callback(config.update, "jax_enable_x64", config.jax_enable_x64)
                config.update("jax_enable_x64", dtype == "float64")
            yield

    def _seen(self, x: Any) -> Seen:
        if self.library == "torch":
            if not sys.modules["torch"].is_tensor(x):
                return type(x).__name__
            return name_of(x.dtype), x.detach().to_dense().cpu().double().numpy(force=True).copy()
        if not hasattr(x, "dtype") and not isinstance(x, float):
            return type(x).__name__
        return np.asarray(x).dtype.name, np.array(x, np.float64)


def _described(error: BaseException) -> str:
    """The error, and the last line of the user's that led to it."""
    text = "".join(traceback.format_exception_only(error)).strip()[:2000]
    frames = list(traceback.walk_tb(error.__traceback__))
    while error.__cause__:
        error = error.__cause__
        frames += traceback.walk_tb(error.__traceback__)
    for frame, number in reversed(frames):
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        path = frame.f_code.co_filename
        if package not in _NOT_THE_USERS and (line := linecache.getline(path, number).strip()):
            return f"{text}\nat {path}:{number}: {line}"
    return text
