"""A user's `train` function: how it is loaded, what it offers, and how it is called."""

import importlib.machinery
import importlib.util
import inspect
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensorcheck_adapters.protocol import Json, SetupError

Vector = NDArray[np.float64]

SIGNATURE = "train(weights, batches, window, lr)"

OPTION_OF_KEYWORD = {
    "epochs": "epochs",
    "masks": "masks",
    "clip_norm": "clipping",
    "momentum": "momentum",
    "weight_decay": "weight-decay",
    "lr_decay": "schedule",
    "schedule": "schedule",
    "adam": "adam",
    "loss_scale": "loss-scale",
    "skip_non_finite": "skipped-window",
    "ranks": "ranks",
}

# Unlike infinity, it leaves `gradient * limit / max(norm, limit)` as it is, in float32 too.
NO_CLIPPING = 2.0**64


class BadResultError(Exception):
    """The function returned something else than weights."""


def user_traceback(error: BaseException) -> str:
    """The traceback from the first frame that is not tensorcheck's own."""
    frames = error.__traceback__
    while frames and f"{frames.tb_frame.f_globals.get('__name__')}.".startswith(
        (f"{__package__}.", "importlib.")
    ):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()


def load_module(path: Path) -> ModuleType:
    """Runs the file as a script would run, but not as `__main__`."""
    if not path.is_file():
        raise SetupError(f"there is no file {path}")
    # Under its own name, a process that the loop spawns can import it too.
    importable = "." not in path.stem and path.stem not in sys.modules
    name = path.stem if importable else "tensorcheck_user_loop"
    loader = importlib.machinery.SourceFileLoader(name, str(path))
    module = importlib.util.module_from_spec(
        importlib.machinery.ModuleSpec(loader.name, loader, origin=str(path))
    )
    module.__file__ = str(path)
    sys.modules[loader.name] = module
    sys.path.insert(0, str(path.resolve().parent))
    sys.argv = [str(path)]
    # From the source: cached bytecode would go stale on an edit within the same second.
    try:
        exec(loader.source_to_code(path.read_bytes(), str(path)), vars(module))
    except (Exception, SystemExit) as error:
        hint = ""
        if isinstance(error, ModuleNotFoundError):
            hint = f"\nThat was {sys.executable}; name another interpreter with --python."
        raise SetupError(f"importing {path} failed:\n{user_traceback(error)}{hint}") from error
    return module


def as_weights(result: Any) -> Vector:
    """Takes a list, an array or a tensor of any library, as a vector, a row or a column."""
    if result is None:
        raise BadResultError("train returned None, and must return the final weights")
    try:
        numbers = result.tolist() if hasattr(result, "tolist") else result
        if isinstance(numbers, list | tuple):
            numbers = [each.tolist() if hasattr(each, "tolist") else each for each in numbers]
        weights = np.asarray(numbers)
        if weights.dtype.kind not in "fiuO" or any(each is None for each in weights.flat):
            raise TypeError("it does not hold real numbers")
        return np.atleast_1d(weights.astype(np.float64).squeeze())
    except (TypeError, ValueError) as error:
        raise BadResultError(
            f"train returned a {type(result).__name__}, and must return the final weights "
            f"as one vector of numbers ({error})"
        ) from error


@dataclass(frozen=True)
class Setting:
    """The value of a keyword, which may be one that turns its option off."""

    value: Any
    used: bool


def _settings(training: Json) -> dict[str, Setting]:
    optimizer, batches = training["optimizer"], training["micro_batches"]
    masks = [np.array(each.get("mask", [1] * len(each["y"])), dtype=bool) for each in batches]
    decay = float(optimizer.get("lr_decay", 1))
    adam = None
    if optimizer["name"] == "adam":
        adam = {"betas": (optimizer["beta1"], optimizer["beta2"]), "eps": optimizer["epsilon"]}

    def number(source: Json, key: str, off: float) -> Setting:
        return Setting(type(off)(source.get(key, off)), key in source)

    return {
        "epochs": number(training, "epochs", 1),
        "masks": Setting(masks, any("mask" in each for each in batches)),
        "clip_norm": number(training, "clip_norm", NO_CLIPPING),
        "momentum": number(optimizer, "momentum", 0.0),
        "weight_decay": number(optimizer, "weight_decay", 0.0),
        "lr_decay": number(optimizer, "lr_decay", 1.0),
        "schedule": Setting(lambda step: decay**step, "lr_decay" in optimizer),
        "adam": Setting(adam, adam is not None),
        "loss_scale": number(training, "loss_scale", 1.0),
        "skip_non_finite": Setting("loss_scale" in training, "loss_scale" in training),
        "ranks": number(training, "ranks", 1),
    }


class TrainFunction:
    """Calls `train` with arrays of its own each time, so that it may change them."""

    def __init__(self, module: ModuleType) -> None:
        function = getattr(module, "train", None)
        if not callable(function):
            raise SetupError(f"{module.__file__} defines no function {SIGNATURE}")
        self._function = function
        signature = inspect.signature(function)
        self._keywords = {
            name: parameter
            for name, parameter in signature.parameters.items()
            if name in OPTION_OF_KEYWORD
        }
        if {"lr_decay", "schedule"} <= self._keywords.keys():
            raise SetupError("train names both lr_decay and schedule, which are one option")
        # A keyword-only `window` or `lr` is given by name.
        self._by_name = [
            name
            for name, parameter in signature.parameters.items()
            if name in ("weights", "batches", "window", "lr")
            and parameter.kind is parameter.KEYWORD_ONLY
        ]
        try:
            signature.bind(
                *range(4 - len(self._by_name)), **dict.fromkeys([*self._by_name, *self._keywords])
            )
        except TypeError as error:
            raise SetupError(
                f"train{signature} cannot be called as {SIGNATURE}: {error}. Any further parameter "
                f"needs a default, unless it is one of {', '.join(OPTION_OF_KEYWORD)}"
            ) from error

    @property
    def options(self) -> list[str]:
        return sorted(OPTION_OF_KEYWORD[name] for name in self._keywords)

    def __call__(self, training: Json) -> Vector:
        arguments = {
            "weights": np.array(training["weights"], dtype=np.float64),
            "batches": [
                (np.array(each["x"], dtype=np.float64), np.array(each["y"], dtype=np.float64))
                for each in training["micro_batches"]
            ],
            "window": training["window"],
            "lr": float(training["optimizer"]["lr"]),
        }
        keywords = {name: arguments.pop(name) for name in self._by_name}
        for name, setting in _settings(training).items():
            # A default of None is the loop's own way to turn an option off.
            if name in self._keywords and (
                setting.used or self._keywords[name].default is not None
            ):
                keywords[name] = setting.value
        return as_weights(self._function(*arguments.values(), **keywords))
