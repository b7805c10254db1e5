"""The places in PyTorch that are watched, and what is recorded at each."""

from __future__ import annotations

import atexit
import functools
import inspect
import itertools
import os
import threading
import weakref
from collections import Counter
from typing import Any

import torch

from . import link
from .backward import Arrivals
from .journal import Journal
from .link import Json
from .losses import LOSSES, LossCall
from .patching import Function, harmless, patch, watched
from .samples import is_plain
from .step import Step

_LAST_STEP = int(os.environ.get("TENSORCHECK_WATCH_STEPS") or 0)
_NO_LIMIT = 1e6
"""A clip at this norm or more is there to measure the norm."""

_signature = functools.cache(inspect.signature)


class Watcher:
    """Each hook takes PyTorch's own function and its arguments."""

    def __init__(self) -> None:
        self._journals: weakref.WeakKeyDictionary[Any, Journal] = weakref.WeakKeyDictionary()
        self._numbers = itertools.count()
        self._clock = itertools.count(1)
        self._passed: list[tuple[LossCall, Json]] | None = None
        """The losses that the running backward call has passed."""
        self._unused: Counter[int] = Counter()
        """By caller, the losses since the last backward call that have got no gradient."""
        self._scale = 1.0
        self._thread = threading.local()

    def _is_outermost(self, kind: str) -> bool:
        return kind not in vars(self._thread)

    def _inside(self, kind: str, function: Function, /, *args: Any, **kwargs: Any) -> Any:
        """One loss, clip or step may be made of others, which are then not recorded."""
        vars(self._thread)[kind] = True
        try:
            return function(*args, **kwargs)
        finally:
            del vars(self._thread)[kind]

    def adopt(self, original: Function, optimizer: Any) -> None:
        original(optimizer)
        with harmless():
            if optimizer not in self._journals:
                self._journals[optimizer] = Journal(next(self._numbers), optimizer)
            if not hasattr(type(optimizer).step, "is_watched"):
                type(optimizer).step = watched(type(optimizer).step, self.step)

    def loss(self, original: Function, /, *args: Any, **kwargs: Any) -> Any:
        if not self._is_outermost("loss"):
            return original(*args, **kwargs)
        result = self._inside("loss", original, *args, **kwargs)
        if is_plain(result) and result.grad_fn is not None and not _is_transformed():
            with harmless():
                arguments = _signature(original).bind(*args, **kwargs)
                arguments.apply_defaults()
                call = LossCall(original.__name__, arguments.arguments, result)
                result.grad_fn.register_prehook(functools.partial(self._pass, call))
                self._unused[call.site["caller"]] += self._passed is None
        return result

    def _pass(self, call: LossCall, gradients: tuple[Any, ...]) -> None:
        if self._passed is not None and gradients[0] is not None:
            with harmless():
                self._passed.append((call, call.record(gradients[0].detach())))

    def backward(self, original: Function, /, *args: Any, **kwargs: Any) -> Any:
        if self._passed is not None:
            return original(*args, **kwargs)
        arrivals = []
        with harmless():
            for optimizer, journal in list(self._journals.items()):
                arrivals.append(Arrivals(optimizer, journal))
        passed: list[tuple[LossCall, Json]] = []
        self._passed = passed
        try:
            result = original(*args, **kwargs)
        finally:
            self._passed = None
            for each in arrivals:
                each.unhook()
        with harmless():
            self._unused.subtract(call.site["caller"] for call, _ in passed)
            for call, record in passed:
                record["unused"] = max(0, self._unused[call.site["caller"]])
            for each in arrivals:
                each.record(passed[::-1], self._scale)
        self._unused.clear()
        self._scale = 1.0
        return result

    def clip(self, original: Function, /, *args: Any, **kwargs: Any) -> Any:
        if not self._is_outermost("clip"):
            return original(*args, **kwargs)
        arguments = _signature(original).bind(*args, **kwargs)
        given, limit = list(arguments.arguments.values())[:2]
        clipped = [given] if isinstance(given, torch.Tensor) else list(given)
        arguments.arguments["parameters"] = clipped
        pending = []
        with harmless():
            chosen = {id(p) for p in clipped} if float(limit) < _NO_LIMIT else set()
            for optimizer, journal in list(self._journals.items()):
                sampler = journal.sampler(optimizer)
                if reached := [i for i, p in enumerate(sampler.parameters) if id(p) in chosen]:
                    pending.append((journal, sampler, reached, sampler.gradients()))
        result = self._inside("clip", original, *arguments.args, **arguments.kwargs)
        with harmless():
            for journal, sampler, reached, before in pending:
                journal.add("clip", before=before, after=sampler.gradients(), reached=reached)
        return result

    def zero(self, original: Function, /, *args: Any, **kwargs: Any) -> Any:
        """Only for its line: the samples show what was zeroed, in this way or any other."""
        with harmless():
            for journal in list(self._journals.values()):
                if journal.events and journal.events[-1]["kind"] != "zero":
                    journal.add("zero")
        return original(*args, **kwargs)

    def schedule(self, original: Function, scheduler: Any, /, *args: Any, **kwargs: Any) -> Any:
        with harmless():
            if (journal := self._journals.get(scheduler.optimizer)) and journal.events:
                journal.add("schedule")
        return original(scheduler, *args, **kwargs)

    def scale(self, original: Function, scaler: Any, /, *args: Any, **kwargs: Any) -> Any:
        result = original(scaler, *args, **kwargs)
        with harmless():
            self._scale = scaler.get_scale()
        return result

    def scaled_step(
        self, original: Function, scaler: Any, /, optimizer: Any, *args: Any, **kwargs: Any
    ) -> Any:
        journal = self._journals.get(optimizer)
        windows = journal.windows if journal else 0
        result = original(scaler, optimizer, *args, **kwargs)
        if journal and journal.windows == windows:
            with harmless():
                gradients = journal.sampler(optimizer).gradients()
                journal.add("step", before=gradients, after=gradients)
                journal.close("skipped")
        return result

    def step(self, original: Function, optimizer: Any, /, *args: Any, **kwargs: Any) -> Any:
        journal = self._journals.get(optimizer)
        if journal is None or not self._is_outermost("step"):
            return original(optimizer, *args, **kwargs)
        if self._passed is not None:
            link.say_unfollowed("an optimizer steps inside backward")
            journal.unfollowed = "an optimizer steps inside backward"
            return original(optimizer, *args, **kwargs)
        step = Step(optimizer, journal)
        if callable(kwargs.get("closure")):
            kwargs["closure"] = step.following(kwargs["closure"])
        elif args and callable(args[0]):
            args = (step.following(args[0]), *args[1:])
        result = self._inside("step", original, optimizer, *args, **kwargs)
        step.record()
        self._count_step(journal)
        return result

    def _count_step(self, journal: Journal) -> None:
        """Ends the script after its last step, and that of each optimizer in turn with this one."""
        previous, journal.latest_step = journal.latest_step, next(self._clock)
        journal.steps += 1
        journals = list(self._journals.values())
        with harmless():
            for other in journals:
                if other.events:
                    other.add("other_step")
        in_turn = [each for each in journals if each.latest_step > previous]
        if _LAST_STEP and all(each.steps >= _LAST_STEP for each in in_turn):
            link.send({"stopped": True})
            raise SystemExit(0)

    def finish(self) -> None:
        with harmless():
            for journal in list(self._journals.values()):
                if journal.steps and journal.events:
                    journal.close("exit")


def _is_transformed() -> bool:
    return torch._C._functorch.peek_interpreter_stack() is not None or torch.jit.is_tracing()


def install() -> None:
    if torch.__version__ < "2.3":
        raise RuntimeError(f"the hooks need PyTorch 2.3 or later, and this is {torch.__version__}")
    watcher = Watcher()
    for name in LOSSES:
        patch(name, watcher.loss, torch.nn.functional)
    for name in ("clip_grad_norm_", "clip_grad_value_"):
        patch(name, watcher.clip, torch.nn.utils.clip_grad, torch.nn.utils)
    patch("clip_grads_with_norm_", watcher.clip, torch.nn.utils)
    patch("backward", watcher.backward, torch.autograd)
    patch("zero_grad", watcher.zero, torch.nn.Module)
    patch("zero_grad", watcher.zero, torch.optim.Optimizer)
    # Each optimizer calls this, when it is made and when it is copied or loaded.
    patch("_patch_step_function", watcher.adopt, torch.optim.Optimizer)
    patch("step", watcher.schedule, torch.optim.lr_scheduler.LRScheduler)
    patch("scale", watcher.scale, torch.amp.GradScaler)
    patch("step", watcher.scaled_step, torch.amp.GradScaler)
    atexit.register(watcher.finish)
