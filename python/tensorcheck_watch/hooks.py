"""The places in PyTorch that are watched, and what is recorded at each."""

from __future__ import annotations

import atexit
import functools
import inspect
import itertools
import os
import threading
import weakref
from typing import Any

import torch

from . import compiling, link
from .against.snapshots import Snapshots
from .backward import Arrivals
from .journal import Journal, place_among_ranks
from .patching import Function, harmless, patch, remove_hooks
from .step import Step
from .terms.levels import describe_chunked_loss
from .terms.loss import Loss, Memory

_MODE = os.environ.get("TENSORCHECK_WATCH_MODE")
"""After the last step, `stop` ends the script and `detach` lets it run on. `compare` stops too."""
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
        self._memory = Memory()
        self._snapshots = Snapshots() if _MODE == "compare" else None
        self._is_in_backward = False
        self._loss: Loss | None = None
        """Of the running backward call."""
        self._scale = 1.0
        self._thread = threading.local()

    def _is_outermost(self, kind: str) -> bool:
        return kind not in vars(self._thread)

    def _inside(self, kind: str, function: Function, /, *args: Any, **kwargs: Any) -> Any:
        """One clip or step may be made of others, which are then not recorded."""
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
                patch("step", self.step, type(optimizer))
            if _MODE == "detach":
                compiling.suspend()
            if self._snapshots:
                self._snapshots.optimizers.add(optimizer)
            self._begin_forward()

    def _begin_forward(self) -> None:
        self._memory.begin_forward(max((x.windows for x in self._journals.values()), default=0))

    def backward(self, original: Function, /, tensors: Any, *args: Any, **kwargs: Any) -> Any:
        if self._snapshots:
            with harmless():
                self._snapshots.before_backward(tensors)
        if self._is_in_backward:
            with harmless():
                if self._loss:
                    self._loss.enter(tensors)
            return original(tensors, *args, **kwargs)
        arrivals = []
        with harmless():
            self._memory.origins.stop()
            for optimizer, journal in list(self._journals.items()):
                arrivals.append(Arrivals(optimizer, journal))
            self._loss = Loss(tensors, self._memory) if arrivals else None
        self._is_in_backward = True
        try:
            result = original(tensors, *args, **kwargs)
        finally:
            loss, self._loss, self._is_in_backward = self._loss, None, False
            for each in arrivals:
                each.unhook()
            if loss:
                loss.unhook()
        if arrivals:
            self._record_backward(loss, arrivals)
        return result

    def _record_backward(self, loss: Loss | None, arrivals: list[Arrivals]) -> None:
        terms = []
        with harmless():
            terms = loss.records() if loss else []
        with harmless():
            reached = [each.journal for each in arrivals if each.record(terms, self._scale)]
            if self._snapshots:
                self._snapshots.after_backward(reached, [term for term, _ in terms], self._scale)
            self._begin_forward()
        self._scale = 1.0

    def clip(self, original: Function, /, *args: Any, **kwargs: Any) -> Any:
        if not self._is_outermost("clip"):
            return original(*args, **kwargs)
        arguments = _signature(original).bind(*args, **kwargs)
        given, limit = list(arguments.arguments.values())[:2]
        clipped = [given] if isinstance(given, torch.Tensor) else list(given)
        arguments.arguments["parameters"] = clipped
        pending = []
        with harmless():
            if float(limit) < _NO_LIMIT:
                pending = self._before_clip(clipped)
        result = self._inside("clip", original, *arguments.args, **arguments.kwargs)
        with harmless():
            for journal, sampler, facts in pending:
                journal.add("clip", **facts, after=sampler.gradients())
        return result

    def _before_clip(self, clipped: list[Any]) -> list[tuple[Journal, Any, link.Json]]:
        chosen, pending = set(map(id, clipped)), []
        for optimizer, journal in list(self._journals.items()):
            sampler = journal.sampler(optimizer)
            if reached := [i for i, p in enumerate(sampler.parameters) if id(p) in chosen]:
                pending.append(
                    (journal, sampler, {"before": sampler.gradients(), "reached": reached})
                )
                self._take_snapshot(optimizer, journal)
        if not clipped:
            idle = [each for each in self._journals.values() if each.has_gradient()]
        elif any(journal.has_gradient() for journal, _, _ in pending):
            idle = []
        else:
            idle = [journal for journal, _, _ in pending]
        for journal in idle:
            journal.add("idle_clip")
        return pending

    def _take_snapshot(self, optimizer: Any, journal: Journal) -> None:
        if self._snapshots and journal.has_gradient():
            self._snapshots.take(optimizer, journal)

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

    def unscale(self, original: Function, scaler: Any, /, optimizer: Any) -> Any:
        if self._snapshots and (journal := self._journals.get(optimizer)):
            self._snapshots.unscale(journal)
        return original(scaler, optimizer)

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
                if self._snapshots:
                    self._snapshots.forget()
        return result

    def step(self, original: Function, optimizer: Any, /, *args: Any, **kwargs: Any) -> Any:
        journal = self._journals.get(optimizer)
        if journal is None or not self._is_outermost("step"):
            return original(optimizer, *args, **kwargs)
        if self._is_in_backward:
            link.say_unfollowed("an optimizer steps inside backward")
            journal.unfollowed = "an optimizer steps inside backward"
            return original(optimizer, *args, **kwargs)
        step = Step(optimizer, journal, functools.partial(self._take_snapshot, optimizer, journal))
        if callable(kwargs.get("closure")):
            kwargs["closure"] = step.following(kwargs["closure"])
        elif args and callable(args[0]):
            args = (step.following(args[0]), *args[1:])
        result = self._inside("step", original, optimizer, *args, **kwargs)
        step.record()
        if self._snapshots and step.is_skipped():
            self._snapshots.forget()
        elif self._count_step(journal):
            self._end()
        return result

    def _count_step(self, journal: Journal) -> bool:
        """True after its last step, and that of each optimizer in turn with this one."""
        previous, journal.latest_step = journal.latest_step, next(self._clock)
        journal.steps += 1
        journals = list(self._journals.values())
        with harmless():
            if self._snapshots:
                self._snapshots.send(journal)
            for other in journals:
                if other.events:
                    other.add("other_step")
            self._begin_forward()
        in_turn = [each for each in journals if each.latest_step > previous or not previous]
        return bool(_LAST_STEP) and all(each.steps >= _LAST_STEP for each in in_turn)

    def _end(self) -> None:
        link.send({"stopped": True, **place_among_ranks()})
        self._journals.clear()
        self._memory.origins.stop()
        if _MODE != "detach":
            raise SystemExit(0)
        remove_hooks()
        compiling.resume()

    def finish(self) -> None:
        with harmless():
            for journal in list(self._journals.values()):
                if journal.steps and journal.events:
                    journal.close("exit")


def _chunked_loss(original: Function, /, *args: Any, **kwargs: Any) -> Any:
    result = original(*args, **kwargs)
    with harmless():
        if result.grad_fn is not None and "linear_cross_entropy" in result.grad_fn.name():
            arguments = _signature(original).bind(*args, **kwargs)
            arguments.apply_defaults()
            describe_chunked_loss(result.grad_fn, arguments.arguments)
    return result


def install() -> None:
    if torch.__version__ < "2.5":  # Before that, a node of the graph does not tell its shape.
        raise RuntimeError(f"the hooks need PyTorch 2.5 or later, and this is {torch.__version__}")
    watcher = Watcher()
    patch("linear_cross_entropy", _chunked_loss, torch.nn.functional, is_needed=False)
    patch("compile", compiling.with_loss_outside, torch, is_needed=False)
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
    patch("unscale_", watcher.unscale, torch.amp.GradScaler)
    patch("step", watcher.scaled_step, torch.amp.GradScaler)
    atexit.register(watcher.finish)
