"""Declares what a training loop offers, and runs training cases on it."""

import math
import sys
import time
from pathlib import Path
from types import ModuleType

import numpy as np

from tensorcheck_adapters.loop.precision import find_precision
from tensorcheck_adapters.loop.train_function import (
    BadResultError,
    TrainFunction,
    Vector,
    load_module,
    user_traceback,
)
from tensorcheck_adapters.protocol import Backend, Json, SetupError, json_values

PRECISIONS = ("float32", "float64")
TORCH_CLIP_EPSILON = {
    "value": 1e-6,
    "source": "a loop may clip as torch.nn.utils.clip_grad_norm_ does",
}


_SLOW_SECONDS = 1.0


class _TooSlowError(Exception):
    """The probes of the loop's precision would hold up its greeting."""


def _declared_conventions(module: ModuleType) -> Json:
    declared = getattr(module, "CONVENTIONS", {})
    if not isinstance(declared, dict) or not all(
        isinstance(name, str) and isinstance(value, str | int | float) and value == value
        for name, value in declared.items()
    ):
        raise SetupError('CONVENTIONS must be a dict such as {"last_window": "dropped"}')
    source = f"CONVENTIONS in {module.__file__}"
    return {name: {"value": str(value), "source": source} for name, value in declared.items()}


def _declared_precision(module: ModuleType) -> str | None:
    precision = getattr(module, "TRAIN_PRECISION", None)
    if precision is not None and not (isinstance(precision, str) and precision in PRECISIONS):
        raise SetupError(f'TRAIN_PRECISION must be "float32" or "float64", not {precision!r}')
    return precision


def _thread_count() -> int:
    return len(list(Path("/proc/self/task").iterdir()))


class LoopBackend(Backend):
    def __init__(self, path: str) -> None:
        threads = _thread_count()
        self._name = f"loop:{path}"
        module = load_module(Path(path))
        self._train = TrainFunction(module)
        self._conventions = _declared_conventions(module)
        if "clipping" in self._train.options:
            self._conventions.setdefault("clip_epsilon", TORCH_CLIP_EPSILON)
        declared = _declared_precision(module)
        self._seconds = math.inf
        # The runner shows this if the loop hangs or dies before the greeting.
        print("tensorcheck is calling train() on a few small cases", file=sys.stderr, flush=True)
        self._calls = 0
        try:
            found = remark = find_precision(self._probe, self._train.options)
        except _TooSlowError:
            found, remark = "float32", "float32 or better"
        self._precision = declared or found
        self._version = f"in {declared or remark}"
        # A fork would lack any thread that the loop's libraries have started.
        self.forks = _thread_count() <= threads

    def _probe(self, training: Json) -> Vector:
        unknown = np.full(len(training["weights"]), np.nan)
        # The first call may include a library's start.
        if self._calls >= 2 and _SLOW_SECONDS < self._seconds < math.inf:
            raise _TooSlowError
        self._calls += 1
        began = time.monotonic()
        try:
            weights = self._train(training)
        except BadResultError as error:
            raise SetupError(str(error)) from error
        except (Exception, SystemExit):
            return unknown  # The suite will hit the same error, and report its smallest case.
        self._seconds = min(self._seconds, time.monotonic() - began)
        return weights if weights.shape == unknown.shape else unknown

    def _seconds_per_case(self) -> float:
        """A power of ten, so that the number of cases seldom changes from run to run."""
        if not 0.003 < self._seconds < math.inf:
            return 0
        return 10.0 ** round(math.log10(self._seconds))

    def declaration(self) -> Json:
        training = {
            "dtypes": ["float64"],
            "options": self._train.options,
            "precision": self._precision,
        }
        return {
            "name": self._name,
            "version": self._version,
            "capabilities": {
                "ops": {},
                "training": training,
                "seconds_per_case": self._seconds_per_case(),
            },
            "conventions": self._conventions,
        }

    def run(self, case: Json) -> Json:
        try:
            weights = self._train(case["training"])
        except BadResultError as error:
            return {"outcome": "refused", "step": 0, "message": str(error)}
        except (Exception, SystemExit) as error:
            return {"outcome": "refused", "step": 0, "message": user_traceback(error)}
        values = json_values(weights.ravel().tolist())
        tensor = {"dtype": "float64", "shape": weights.shape, "values": values}
        return {"outcome": "completed", "tensors": {"weights": tensor}}


def make_backend(path: str) -> Backend:
    return LoopBackend(path)
