"""One term of one backward call: the hooks that read it, and its record."""

from __future__ import annotations

from functools import partial
from typing import Any

from ..link import Json
from ..patching import harmless
from ..samples import dtype_name, is_plain
from .coupling import Coupling, coupling_of, is_of_one_row
from .graph import LEAF, is_custom, is_packed, kind_of, nearby, saved, sees_no_data
from .levels import BuiltInLoss, level_of, whole_level
from .paths import Edge, Path

_WITHOUT_FACTOR = {
    *("Pow", "Abs", "Exp", "Log", "LogSigmoid", "Softplus", "Relu", "Clamp", "ClampMin"),
    *("Gather", "Index", "LogSoftmax", "CtcLoss"),
}
"""Last nodes of an item's loss in which a script does not hide a division by the count."""

_COMPILED = (
    "it is inside a compiled region. To check it, use --first N, or set TORCH_COMPILE_DISABLE=1"
)


class Term:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.node = node = path.edge.node
        self.built_in = BuiltInLoss(node) if saved(node, "reduction") is not None else None
        is_reduced = self.built_in is not None and self.built_in.reduction
        self.coupling = self._coupling()
        self._is_of_one_row = is_of_one_row(node)
        self._is_one_item = self.coupling.form == "statistic" or sees_no_data(node)
        self._levels = () if is_reduced or self._is_one_item else path.levels
        self.form = f"{kind_of(node)} {len(self._levels)}"
        leaves = (x.variable for x in nearby(node, lambda _: True) if kind_of(x) == LEAF)
        self.heads = [x for x in leaves if id(x) not in map(id, self.coupling.shared)]
        """The leaves that it was computed from, the nearest first."""
        self._gradients: dict[Edge, Any] = {}
        self._own_level: Json = {}
        edges = {path.edge, *(level.edge for level in self._levels)}
        self.handles = [self._catch(edge) for edge in edges]
        if self.built_in:
            self.handles.append(node.register_hook(partial(self._pass, self.built_in)))

    def _coupling(self) -> Coupling:
        if self.path.weighs_batch_mean and kind_of(self.node) == "Softmax":
            return Coupling("balance")
        is_by_class = self.built_in is not None and self.built_in.is_by_class
        classes = self.built_in.target if self.built_in and is_by_class else None
        is_opaque = is_custom(self.node) or (is_by_class and classes is None)
        return Coupling() if is_opaque else coupling_of(self.node, classes)

    def _catch(self, edge: Edge) -> Any:
        """A node may have other users, so the gradient is taken where this one sends it."""

        def keep(place: int, gradients: tuple[Any, ...], *_: Any) -> None:
            self._gradients[edge] = gradients[place]

        if edge.user is None:
            return edge.node.register_prehook(partial(keep, edge.output))
        return edge.user.register_hook(partial(keep, edge.place))

    def _pass(self, loss: BuiltInLoss, of_inputs: tuple[Any, ...], of_result: Any) -> None:
        with harmless():
            if is_plain(of_result[0]):
                of_input = next((each for each in of_inputs if each is not None), None)
                self._gradients[self.path.edge] = of_result[0]
                self._own_level = loss.level(of_result[0], of_input, 1 / (1 - self.path.smoothing))

    def record(self) -> Json | None:
        """None if the backward call did not pass it."""
        gradient = self._gradients.get(self.path.edge)
        if gradient is None:
            return None
        gap = self._gap(gradient)
        return {
            "form": self.form,
            "gap": gap,
            "dtype": min(map(dtype_name, self._gradients.values())),
            "levels": [] if gap else self._read_levels(gradient),
            "is_negated": not gap and self._is_negated(gradient),
            "is_by_class": self.built_in is not None and self.built_in.is_by_class,
            "is_of_one_row": self._is_of_one_row,
            "multipliers": list(self.path.multipliers),
            "divisors": list(self.path.divisors),
            "targets": self.built_in.range_of_targets() if self.built_in else [],
            "coupling": self.coupling.form,
            "share": self.coupling.share,
        }

    def _is_negated(self, gradient: Any) -> bool:
        outermost = self._gradients[self._levels[0].edge] if self._levels else gradient
        return bool(outermost.flatten()[:1].sum() < 0)

    def _gap(self, gradient: Any) -> str:
        """Why its items cannot be read, if so."""
        kind = kind_of(self.node)
        if not is_plain(gradient):
            return "its gradient is not a dense tensor of floats"
        if self.coupling.form == "unknown":
            return (
                "it pools, ranks or pairs the rows of a micro-batch, so they depend on each other"
            )
        if self.built_in:
            is_hidden = self.built_in.is_by_class and is_packed(self.node, "weight")
            return "checkpointing hides its class weights" if is_hidden else ""
        if kind == "Gather" and is_custom(self.node):
            return "DataParallel gathers it from several devices"
        if self._levels or self.coupling.form != "none" or self._is_one_item or self._is_of_one_row:
            return ""
        if kind == "CompiledFunction":
            return _COMPILED
        return f"{kind} reduces it to one number, and shows no items"

    def _read_levels(self, gradient: Any) -> list[Json]:
        has_no_factor = self.built_in is not None or kind_of(self.node) in _WITHOUT_FACTOR
        levels = [
            level_of(self._gradients[edge], factor) | {"is_bare": is_bare and has_no_factor}
            for edge, factor, is_bare in self._levels
        ]
        if not (own := self._own_level):
            return levels or [whole_level(gradient)]
        own["is_bare"] = True
        if own["ignores_targets"]:  # They are no items, whatever is done with their zeros.
            levels = [own if each["positions"] == own["positions"] else each for each in levels]
        return [*levels, own]
