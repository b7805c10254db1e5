"""Views and writes. A write gives new values to the tensors that show its places.

The library's own strides say which those are. So the reference never meets a write, and does not
have to know when a reshape is a view.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tensorcheck.function.dtypes import Array
from tensorcheck.function.trace.graph import Value
from tensorcheck.function.trace.moves import rearranged


class Strides(NamedTuple):
    """Where a tensor lies in its storage, in elements."""

    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def places(self) -> Array:
        places = np.full(self.shape, self.offset)
        for axis, stride in zip(np.indices(self.shape, sparse=True), self.strides, strict=True):
            places += axis * stride
        return places


@dataclass(eq=False)
class Storage:
    histories: list["History"] = field(default_factory=list)
    """That of the tensor which owns it, and one more for each detached alias."""
    varies: bool = False
    """Something in it depends on the floats of an argument."""
    written: bool = False


class History:
    """What a storage has held, for the tensors that share their gradients as views do."""

    def __init__(self, storage: Storage, strides: Strides, first: Value) -> None:
        self.storage = storage
        self.has_gradient = False
        self.writes: list[tuple[Strides, Value]] = []
        self._latest = np.zeros((2, 0), np.int64)
        """For each place, the number of the last write to it, and which element that brought."""
        self._indexed = 0
        storage.histories.append(self)
        self.add(strides, first)

    def add(self, strides: Strides, value: Value) -> None:
        self.writes.append((strides, value))
        self.has_gradient |= bool(value.gradients)
        self.storage.varies |= value.varies

    def overlaid(self, old: Value, strides: Strides, first: int) -> Value:
        """`old`, which lies at `strides`, after the writes from number `first` on."""
        numbers, elements = self._last_writes(strides.places())
        numbers = np.where(numbers < first, -1, numbers)
        elements = np.where(numbers < 0, np.arange(old.size).reshape(old.shape), elements)
        if np.all(numbers < 0):
            return old
        used = np.unique(numbers)
        sources = [old if number < 0 else self.writes[number][1] for number in used]

        def move(*places: Array) -> Array:
            starts = np.array([each.flat[0] for each in places])
            return np.asarray(starts[np.searchsorted(used, numbers)] + elements)

        new: Value = rearranged(sources, old.dtype, move)
        old.graph.spend([old.shape, [sum(each.size for each in sources)]])
        return new

    def _last_writes(self, places: Array) -> Array:
        for number in range(self._indexed, len(self.writes)):
            written = self.writes[number][0].places().ravel()
            self._reach(written)
            self._latest[0, written], self._latest[1, written] = number, np.arange(written.size)
        self._indexed = len(self.writes)
        self._reach(places)
        return self._latest[:, places]

    def _reach(self, places: Array) -> None:
        if (missing := places.max(initial=-1) + 1 - self._latest.shape[1]) > 0:
            self._latest = np.pad(self._latest, [(0, 0), (0, missing)], constant_values=-1)


@dataclass(eq=False)
class Alias:
    """A tensor of the library."""

    history: History
    strides: Strides
    last_read: Value
    """Later writes are not in it. A view may be made of it all the same, and so costs nothing."""
    seen: int
    """How many of the writes are."""

    @staticmethod
    def owner(strides: Strides, value: Value) -> "Alias":
        return Alias(History(Storage(), strides, value), strides, value, 1)

    @property
    def storage(self) -> Storage:
        return self.history.storage

    def view(self, strides: Strides, value: Value) -> "Alias":
        """`value` is made of `last_read`."""
        return Alias(self.history, strides, value, self.seen)

    def detached(self) -> "Alias":
        value = self.read().detach()
        return Alias(History(self.storage, self.strides, value), self.strides, value, 1)

    def read(self) -> Value:
        if self.seen < len(self.history.writes):
            self.last_read = self.history.overlaid(self.last_read, self.strides, self.seen)
            self.seen = len(self.history.writes)
        return self.last_read

    def write(self, value: Value, is_recorded: bool = True) -> None:
        """Autograd records it at most for this history. Elsewhere the old gradients go on."""
        for history in self.storage.histories:
            if is_recorded and history is self.history:
                history.add(self.strides, value)
            elif history.has_gradient:
                old = history.overlaid(value.detach(), self.strides, 0)
                history.add(self.strides, (value.detach() + (old - old.detach())).shaped(old.shape))
            else:
                history.add(self.strides, value.detach())
        self.storage.written = True
        self.last_read, self.seen = self.history.writes[-1][1], len(self.history.writes)
