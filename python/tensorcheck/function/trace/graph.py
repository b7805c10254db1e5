"""The steps that a formula takes, whichever library it is written in.

No step writes. `memory.py` turns a write into new values for the tensors that show it.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tensorcheck.function.dtypes import FLOATS, Array


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TRUTHS = words(
    "equal not_equal less less_equal greater greater_equal logical_and logical_or logical_not "
    "logical_xor isnan isinf isfinite signbit any all"
)
_POSITIONS = words("argmax argmin argsort searchsorted count_nonzero")
_VIEWS = ("index", "reshape", "permute_dims", "broadcast_to", "diagonal", "detach")
_NO_GRADIENT = TRUTHS | {*_POSITIONS, "detach", "floor", "ceil", "trunc", "round", "sign"}
_COSTS = dict.fromkeys(_VIEWS, 0) | {
    "softmax": 12,
    "log_softmax": 12,
    "logsumexp": 6,
    "var": 5,
    "std": 5,
    "silu": 4,
    "gelu": 6,
    "softplus": 8,
    "vector_norm": 3,
    "batch_norm": 6,
    **dict.fromkeys(("sort", "argsort", "topk", "searchsorted"), 8),
}
"""Roughly how many plain steps the reference takes for one of these."""

_WORK_OF_A_STEP = 100
"""To trace and read it, in elements."""

# Each operand of a TF32 product may lose all past ten bits. In the backward so may the upstream
# gradient, for which the other operand stands in.
_TF32_ERROR = 2 * 2.0**-10


class Untraceable(Exception):  # noqa: N818 - it says what the formula is
    """The formula leaves our ops. The message names the call."""


class TooMuchWork(Exception):  # noqa: N818 - likewise
    """The trace is given up, before the library spends more on it."""


@dataclass(frozen=True, eq=False)
class Value:
    graph: "Graph"
    name: str
    dtype: str
    gradients: frozenset[str]
    """The arguments to which a gradient flows from here."""
    varies: bool
    """It depends on the floats of an argument."""
    shape: tuple[int, ...] = ()
    """Known where the library has computed the value, and not within one of our formulas."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def elements(self) -> Array | None:
        """Those of a constant."""
        constant = self.graph.formula.constants.get(self.name)
        return None if constant is None else constant.values

    def op(self, op: str, *others: Any, **keys: Any) -> "Value":
        return self.graph.step(op, self, *others, **keys)

    def to(self, dtype: str) -> "Value":
        return self if dtype == self.dtype else self.op("astype", dtype=dtype).shaped(self.shape)

    def detach(self) -> "Value":
        return self.op("detach").shaped(self.shape)

    def shaped(self, shape: Iterable[int]) -> "Value":
        return Value(self.graph, self.name, self.dtype, self.gradients, self.varies, tuple(shape))

    def reshape(self, shape: Sequence[int]) -> "Value":
        return self.op("reshape", shape=list(shape)).shaped(shape)

    def flatten(self) -> "Value":
        return self.reshape([self.size])

    def broadcast_to(self, shape: Sequence[int]) -> "Value":
        return self.op("broadcast_to", shape=list(shape)).shaped(shape)

    def permute(self, axes: Sequence[int]) -> "Value":
        return self.op("permute_dims", axes=list(axes)).shaped(self.shape[k] for k in axes)

    def __add__(self, other: Any) -> "Value":
        return self.op("add", other)

    def __sub__(self, other: Any) -> "Value":
        return self.op("subtract", other)

    def __mul__(self, other: Any) -> "Value":
        return self.op("multiply", other)

    def __truediv__(self, other: Any) -> "Value":
        return self.op("divide", other)

    def __neg__(self) -> "Value":
        return self.op("negative")


class Constant(NamedTuple):
    dtype: str
    values: Array
    error: float = 0.0
    """Relative, beyond the roundoffs that every operand is allowed."""
    roundoffs: int = 0
    """A further error, in those of the dtype in which a kernel accumulates."""


@dataclass(frozen=True)
class Result:
    name: str
    dtype: str
    shape: tuple[int, ...]
    gradients: frozenset[str]


@dataclass
class Formula:
    """A function of the float arguments and the constants. Indices and masks are among those."""

    constants: dict[str, Constant] = field(default_factory=dict)
    steps: list[dict[str, Any]] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    is_tuple: bool = False
    written: dict[str, Result] = field(default_factory=dict)
    """What the arguments to which it writes hold afterwards."""
    work: int = 0
    """Roughly the elements that the reference computes for its values."""
    has_parameters: bool = False
    """It uses tensors that need a gradient, and are not its arguments."""
    gave_nan: bool = False
    """As the library itself computes it."""
    unfollowed: dict[int, str] = field(default_factory=dict)
    """By the order of a derivative, a call for which the steps do not give that."""
    widened: dict[str, str] = field(default_factory=dict)
    """The steps and constants inside a library's call on a half type, with that type. If they are
    wider, that is the library's own choice, and no promise of the formula."""


class Graph:
    def __init__(self, tf32: bool, most_work: float) -> None:
        self._most_work = most_work
        self.formula = Formula()
        self.source = ""
        """The line of the formula that is being traced."""
        self._tf32 = tf32
        self._arguments: list[Value] = []
        self._cost = 0
        self._unfollowed: dict[str, str] = {}

    def argument(self, name: str, dtype: str, shape: Iterable[int]) -> Value:
        self._arguments.append(Value(self, name, dtype, frozenset([name]), True, tuple(shape)))
        return self._arguments[-1]

    def constant(self, values: Any, dtype: str, error: float = 0.0, roundoffs: int = 0) -> Value:
        self.afford(np.size(values))
        name = f"#{len(self.formula.constants)}"
        held = np.array(values, np.float64 if dtype in FLOATS else np.int64)
        self.formula.constants[name] = Constant(dtype, held, error, roundoffs)
        return Value(self, name, dtype, frozenset(), False, held.shape)

    def tensor(self, x: Any, dtype: str) -> Value:
        """A value or a number, in this dtype."""
        return x.to(dtype) if isinstance(x, Value) else self.constant(x, dtype)

    def unfollowed(self, call: str, dtype: str) -> Value:
        """A result that our ops cannot give. The formula is refused only if it needs it."""
        name = self.constant(0, dtype).name
        self._unfollowed[name] = call
        # A step makes it no constant, whose elements a rule might read.
        return Value(self, name, dtype, frozenset(), True).op("copy")

    def step(self, op: str, *args: Any, **keys: Any) -> Value:
        return self.results(op, args, [keys.get("dtype")], **keys)[0]

    def results(
        self, op: str, args: Sequence[Any], dtypes: Sequence[str | None], **keys: Any
    ) -> list[Value]:
        """Of one step. A dtype that is None follows from the operands."""
        tensors = [arg for arg in args if isinstance(arg, Value)]
        gradients = frozenset(name for each in tensors for name in each.gradients)
        varies = any(each.varies for each in tensors)
        values = []
        for place, given in enumerate(dtypes):
            dtype = given or _result_dtype(op, tensors)
            flows = op not in _NO_GRADIENT and dtype in FLOATS
            name = f"%{len(self.formula.steps)}" + "'" * place
            values.append(Value(self, name, dtype, gradients if flows else frozenset(), varies))
        if self.source:  # The reference quotes it, if it cannot take the step.
            keys["hints"] = {"source": self.source}
        out = [each.name for each in values] if len(values) > 1 else values[0].name
        self.formula.steps.append({"out": out, "op": op, "args": list(map(as_json, args)), **keys})
        self.formula.work += _WORK_OF_A_STEP
        self._cost += _COSTS.get(op, 1)
        return values

    def matmul(self, a: Value, b: Value, size: int) -> Value:
        """`size` is that of the result."""
        return self.product("matmul", size * a.shape[-1], a, b)

    def product(self, op: str, terms: int, a: Value, b: Value, *more: Value, **keys: Any) -> Value:
        """An op that adds up so many products of an element of `a` and one of `b`."""
        # A multiplication in a real product costs far less than an element of another step.
        self.formula.work += terms // (16 if a.dtype.endswith("64") else 256)
        if self._tf32 and a.dtype in ("float32", "float64"):
            one = self.constant(1, a.dtype, _TF32_ERROR)
            a, b = a * one, b * one
        return a.op(op, b, *more, **keys)

    def spend(self, shapes: Iterable[Sequence[int]]) -> None:
        """Counts the steps since the last call as work on tensors of these shapes."""
        self.formula.work += self._cost * max(map(math.prod, shapes), default=0)
        self._cost = 0
        self.afford(0)

    def afford(self, elements: int) -> None:
        if self.formula.work + elements > self._most_work:
            raise TooMuchWork

    def finish(
        self, results: Sequence[Value], is_tuple: bool, written: Mapping[str, Value]
    ) -> Formula:
        def result(value: Value) -> Result:
            return Result(value.op("copy").name, value.dtype, value.shape, value.gradients)

        formula = self.formula
        formula.results, formula.is_tuple = list(map(result, results)), is_tuple
        formula.written = {name: result(x) for name, x in written.items()}
        self._cost += len(self._arguments)  # For reading them.
        self.spend(each.shape for each in [*results, *self._arguments])
        _drop_unused(formula)
        for name in filter(self._unfollowed.__contains__, formula.constants):
            raise Untraceable(self._unfollowed[name])
        return formula


def results_of(returned: Any) -> tuple[list[Any], bool]:
    """What a formula has returned, as a list, and whether it was a tuple."""
    if isinstance(returned, tuple | list):
        return list(returned), True
    return ([] if returned is None else [returned]), False


def outs_of(step: Mapping[str, Any]) -> list[str]:
    return results_of(step["out"])[0]


def _drop_unused(formula: Formula) -> None:
    used = {each.name for each in [*formula.results, *formula.written.values()]}
    for step in reversed(formula.steps):
        used.update(step["args"] if used.intersection(outs_of(step)) else [])
    formula.steps = [step for step in formula.steps if used.intersection(outs_of(step))]
    formula.constants = {name: x for name, x in formula.constants.items() if name in used}


def _result_dtype(op: str, tensors: Sequence[Value]) -> str:
    if op in TRUTHS or op in _POSITIONS:
        return "bool" if op in TRUTHS else "int64"
    return widest(tensors[1:] if op == "where" else tensors)


def widest(values: Iterable[Value]) -> str:
    """Of their float dtypes, or else the first dtype."""
    dtypes = [each.dtype for each in values]
    return min(dtypes, key=lambda name: FLOATS[name].roundoff if name in FLOATS else 1)


def as_json(arg: Any) -> Any:
    if isinstance(arg, Value):
        return arg.name
    if isinstance(arg, int | np.integer | np.bool_):
        return int(arg)
    return float(arg) if math.isfinite(arg) else str(float(arg))
