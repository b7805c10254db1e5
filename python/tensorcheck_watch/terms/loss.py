"""The terms of each backward call."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from .. import sites
from ..link import Json
from .graph import LEAF, Node, is_custom, kind_of, nodes_below, sees_no_data, shape_of
from .origins import Origins
from .paths import Edge, Path, paths_from
from .term import Term


@dataclass
class _Survey:
    """What a walk of the whole graph finds. It is slow, so it is made once for each caller."""

    nodes: int
    """That one forward pass makes."""
    has_side_terms: bool


@dataclass
class Memory:
    """What is carried from one backward call to the next."""

    origins: Origins = field(default_factory=Origins)
    surveys: dict[int, _Survey] = field(default_factory=dict)
    first_node: int = 0
    """The sequence number of the next forward pass's first node."""

    def begin_forward(self, steps: int) -> None:
        self.first_node = torch._C._autograd._get_sequence_nr()
        self.origins.go_on(steps)


class Loss:
    def __init__(self, tensors: Any, memory: Memory) -> None:
        self._memory, self._site = memory, sites.here()
        roots = roots_of(tensors)
        self.terms = [Term(path) for root in roots for path in paths_from(Path(root))]
        self._replaced: list[Term] = []
        self._unused = 0
        if roots:
            self._survey([root.node for root in roots])

    def _survey(self, roots: list[Node]) -> None:
        survey = self._memory.surveys.get(self._site["caller"])
        last = max(root._sequence_nr() for root in roots)
        if survey is None or survey.has_side_terms:
            nodes = [x for x in nodes_below(roots, lambda _: True) if kind_of(x) != LEAF]
            side_terms = [Term(path) for node in nodes for path in _side_paths(node)]
            self.terms += side_terms
            first = min((node._sequence_nr() for node in nodes), default=last)
            survey = _Survey(last - first + 1, bool(side_terms))
            self._memory.surveys[self._site["caller"]] = survey
        made = last + 1 - self._memory.first_node
        passes = round(made / survey.nodes)
        # Only the last pass may have had its few scalar operations.
        if passes > 1 and abs(made - passes * survey.nodes) <= 2 * passes:
            self._unused = passes - 1

    def enter(self, tensors: Any) -> None:
        """The inner backward call of reentrant checkpointing shows what its node hid."""
        node = torch._C._current_autograd_node()
        for term in [each for each in self.terms if each.node is node and not each.path.levels]:
            starts = (replace(term.path, edge=root) for root in roots_of(tensors))
            inner = [
                path
                for start in starts
                if not shape_of(*start.edge[2:])
                for path in paths_from(start)
            ]
            if inner:
                place = self.terms.index(term)
                self.terms[place : place + 1] = map(Term, inner)
                self._replaced.append(term)
                return

    def unhook(self) -> None:
        for term in self.terms + self._replaced:
            for handle in term.handles:
                handle.remove()

    def records(self) -> list[tuple[Term, Json]]:
        forms = Counter(term.form for term in self.terms)
        looks: Counter[Any] = Counter()
        records = []
        for term in self.terms:
            if term.coupling.form == "statistic" and forms[term.form] > 1:
                term.coupling.form = "unknown"  # It may be taken of each row, in a loop.
            if (record := term.record()) is None:
                continue
            look = (self._site["caller"], term.form, record["is_negated"], *map(id, term.heads[:1]))
            looks[look] += 1
            named = term.node if term.built_in or not term.path.reduction else term.path.reduction
            origin = self._memory.origins.of(named, (look, looks[look]), self._site)
            records.append((term, record | {"origin": origin, "unused": self._unused}))
        return records


def roots_of(tensors: Any) -> list[Edge]:
    listed = tensors if isinstance(tensors, (list, tuple)) else [tensors]
    roots = (
        (each.grad_fn, each.output_nr) if isinstance(each, torch.Tensor) else each[:2]
        for each in listed
    )
    return [Edge(None, 0, node, output) for node, output in roots if node is not None]


def _side_paths(node: Node) -> Iterator[Path]:
    """A mixture of experts may hand its balance loss to a function that makes up its gradient."""
    if not is_custom(node) or not shape_of(node) or kind_of(node) == "_DDPSink":
        return
    for place, (operand, output) in enumerate(node.next_functions):
        if operand is not None and not shape_of(operand, output) and not sees_no_data(operand):
            yield from paths_from(Path(Edge(node, place, operand, output)))
