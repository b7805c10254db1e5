"""What to declare for a namespace.

What the Array API standard requires of a function is declared once the function exists, whatever it
does when tried, so a faulty function is never taken for a missing one. What the standard leaves
open is declared unless the namespace refuses it: a crash, a hang or a wrong result is a fault.
"""

from functools import partial

from tensorcheck_adapters import ops
from tensorcheck_adapters.library import Library
from tensorcheck_adapters.namespace.probes import INDEXING, Answer, ask, one_step, ones
from tensorcheck_adapters.namespace.standard import NOT_STANDARD, required_dtypes
from tensorcheck_adapters.protocol import Json

_OPEN = ops.LEFT_OPEN
_VIEWS = ("index", "reshape", "permute_dims", "expand_dims", "squeeze")

Probe = tuple[str | float, ...]
"""An op and its operands."""


class Discovery:
    """Needs the library's lines and dtypes, and fills in its capabilities and conventions."""

    def __init__(self, library: Library, numpy_arrays: bool, working: list[str]) -> None:
        """`working` are the dtypes whose arrays come back as they went in."""
        self._library = library
        self._numpy_arrays = numpy_arrays
        self._dtypes = list(library.dtypes)
        self._working_dtypes = working
        self._integer = self._first_of("int32", "int16", "int64", *ops.INTEGERS)
        self._index = self._first_of("int64", "int32")
        self._float = self._first_of("float32", "float64", *ops.FLOATS)
        self._usual = self._float or self._integer or "bool"
        groups = [self._probes_of(op) for op in library.lines]
        groups += [{(name,): case} for name, case in self._array_probes().items()]
        self._answers = ask(library, groups, {"inputs": {"a": ones(self._usual, [1])}, "steps": []})
        self._like_numpy = numpy_arrays or self._promotes_like_numpy()

    def declare(self) -> None:
        library = self._library
        for op in library.lines:
            if dtypes := [dtype for dtype in self._dtypes if self._takes(op, dtype)]:
                library.allow([op], dtypes)
        declared = library.capabilities["ops"]
        library.capabilities |= {
            "mixed_dtypes": [op for op in ops.MIXING if op in declared and self._mixes(op)],
            "host_scalars": self._takes_scalars(),
            "empty_tensors": not self._answer("empty").plainly_absent,
            "min_rank": 1 if self._answer("0-d").plainly_absent else 0,
        }
        self._declare_open_points()
        if not self._numpy_arrays:
            self._declare_open_choices()
            self._restrict_indices()
            self._restrict_index_tensors()

    def _first_of(self, *dtypes: str) -> str:
        return next((dtype for dtype in dtypes if dtype in self._working_dtypes), "")

    def _answer(self, *probe: str | float) -> Answer:
        return self._answers.get(probe, Answer())

    def _probes_of(self, op: str) -> dict[Probe, Json]:
        if op == "where" and "bool" not in self._dtypes:
            return {}
        if op in INDEXING:
            return {
                (op, dtype): one_step(op, dtype, self._index)
                for dtype in self._dtypes
                if self._index
            }
        pairs = [*self._mixed_pairs(op), *self._scalar_pairs(op)]
        probes: dict[Probe, Json] = {(op, dtype): one_step(op, dtype) for dtype in self._dtypes}
        return probes | {(op, *pair): one_step(op, *pair) for pair in pairs}

    def _mixed_pairs(self, op: str) -> list[tuple[str, str]]:
        """Operands of different kinds, on which the standard is silent."""
        pairs = [(self._float, self._integer)]
        if op not in ops.WRITES:
            pairs.append((self._integer, self._float))
        if not op.startswith("subtract"):
            pairs.append((self._usual, self._first_of("bool")))
        return [pair for pair in pairs if all(pair)] if op in ops.MIXING else []

    def _scalar_pairs(self, op: str) -> list[tuple[str | float, str | float]]:
        takes_one = op in ops.ARITHMETIC + ops.EXTREMA + ops.EQUALITIES + ops.ORDERINGS
        return [(self._usual, 1), (1, self._usual)] if takes_one else []

    def _array_probes(self) -> dict[str, Json]:
        dtype = self._usual
        from_the_end = {op: one_step(op, dtype, self._index) for op in INDEXING if self._index}
        for case in from_the_end.values():
            case["inputs"]["b"]["values"] = [-1, -1]
        masked = one_step("index_tensors", dtype, "bool")
        masked["inputs"]["b"] = ones("bool", [1])
        masked["steps"][0]["at"] = [{"tensor": "b"}]
        probes = {
            **{f"negative {op}": case for op, case in from_the_end.items()},
            "mask": masked,
            "empty": {"inputs": {"a": ones(dtype, [0, 2])}, "steps": []},
            "0-d": {"inputs": {"a": ones(dtype, [])}, "steps": []},
            **self._view_probe(),
            "far index": one_step("index", dtype, at=[5, "..."]),
            "far slice": one_step("index", dtype, at=[[0, 5, None], "..."]),
            "partial index": one_step("index", dtype, at=[0]),
        }
        return {name: case for name, case in probes.items() if self._library.can_spell(case)}

    def _view_probe(self) -> dict[str, Json]:
        """A write to a view, by the first kind of each that the namespace has."""
        lines = self._library.lines
        view = next((op for op in _VIEWS if op in lines), None)
        write = next((op for op in ops.WRITES if op in lines), None)
        if not view or not write:
            return {}
        keys: Json = {"at": ["...", [0, 1, None]]} if view == "index" else {}
        case = one_step(view, self._usual, **keys)
        case["inputs"]["b"] = ones(self._usual, [1]) | {"values": [0 if write == "assign" else 2]}
        case["steps"].append({"op": write, "args": ["out", "b"]})
        return {"view": case}

    def _promotes_like_numpy(self) -> bool:
        """By a majority of the ops, so that a single op that promotes wrongly is still a fault."""
        answers = [self._answer(op, "float32", "int32") for op in ops.ARITHMETIC + ops.EXTREMA]
        votes = [answer.tensor("out").get("dtype") for answer in answers if not answer.failed]
        return 2 * votes.count("float64") > len(votes)

    def _takes(self, op: str, dtype: str) -> bool:
        answer = self._answer(op, dtype)
        if answer.not_implemented or (op, dtype) not in self._answers:
            return False
        if (op in NOT_STANDARD or op == "index_tensors") and answer.refused_index:
            return False  # Editions before 2024.12 have no index tensors.
        if (
            op in ("floor", "ceil", "trunc")
            and dtype in ops.INTEGERS
            and self._numpy_arrays
            and answer.tensor("out").get("dtype") in ops.FLOATS
        ):
            return False  # NumPy before 2.1 follows no edition in this.
        if op in ops.WIDENING and dtype == "uint8":
            return False  # The result is uint64, which cases do not have.
        if (
            op.removesuffix("_at") in ops.WRITES
            and self._answer("assign", self._usual).plainly_absent
        ):
            return False  # Arrays may be immutable.
        if dtype in required_dtypes(op):
            return True
        is_half = dtype in ops.HALVES and "float32" in required_dtypes(op)
        return not answer.refused and (is_half or self._like_numpy or answer.failed)

    def _mixes(self, op: str) -> bool:
        dtypes = self._library.capabilities["ops"][op]
        pairs = [pair for pair in self._mixed_pairs(op) if set(pair) <= set(dtypes)]
        only_floats = set(dtypes) <= set(ops.FLOATS) and "bfloat16" not in dtypes
        return (only_floats and op not in ops.WRITES) or (
            self._like_numpy and not any(self._answer(op, *pair).refused for pair in pairs)
        )

    def _takes_scalars(self) -> bool:
        """The standard has asked for them since 2024.12. The ops vote on which edition this is."""
        refusals = [
            self._answer(op, *pair).refused
            for op in self._library.capabilities["ops"]
            for pair in self._scalar_pairs(op)
            if not self._answer(op, self._usual).refused
        ]
        return bool(refusals) and 2 * sum(refusals) < len(refusals)

    def _declare_open_points(self) -> None:
        declare = self._library.convention
        declare("odd_clip", "open", _OPEN)
        declare("empty_max", "open", _OPEN)
        declare("floor_divide", "rounded_quotient", "the standard allows floor(divide(a, b))")
        declare("subnormals", "flushed", _OPEN)
        declare("flip.slices", "either", _OPEN)
        declare("diagonal.slices", "either", _OPEN)

    def _restrict_indices(self) -> None:
        restrict = partial(self._library.only_if, ["index", *ops.KEYED_WRITES])
        if self._answer("far slice").refused_index:
            restrict("!has(clamped-slice)", f"a slice's bound past its axis: {_OPEN}")
        if self._answer("partial index").refused_index:
            every_axis = "has(ellipsis) || has(bool-mask) || subscripts >= rank(a)"
            restrict(every_axis, f"an index that omits an axis: {_OPEN}")

    def _restrict_index_tensors(self) -> None:
        restrict = self._library.only_if
        alone = "!has(ellipsis) && !has(new-axis) && subscripts == "
        source = f"an index tensor beside another kind of subscript, or in a write: {_OPEN}"
        restrict(
            ["index_tensors"],
            f"{alone} operands - 1 && (has(bool-mask) || subscripts == rank(a))",
            source,
        )
        restrict(ops.KEYED_WRITES, f"operands == 2 || has(bool-mask) && {alone} 1", source)
        restrict(["take"], "rank(b) == 1", f"indices that are no vector: {_OPEN}")
        if not self._answer("mask").accepted:
            restrict(
                ["index_tensors", *ops.KEYED_WRITES],
                "!has(bool-mask)",
                "masks, which the standard lets a library omit",
            )
        for op in INDEXING:
            if self._answer(f"negative {op}").refused_index:
                self._library.convention(
                    f"{op}.negative_index", "undefined", f"{_OPEN} before 2024.12"
                )

    def _declare_open_choices(self) -> None:
        declare = self._library.convention
        declare("integer_zero_divisor", "undefined", _OPEN)
        declare("integer_overflow", "undefined", _OPEN)
        declare("overlap", "unspecified", _OPEN)
        declare("argmax_nan", "open", _OPEN)
        declare("sort_nan", "open", _OPEN)
        if self._answer("far index").accepted:
            declare("bad_index", "unchecked", f"{_OPEN}, and an index out of bounds was accepted")
        view = self._answer("view")
        is_writable = any(op in self._library.capabilities["ops"] for op in ops.WRITES)
        if is_writable and view.accepted and view.tensor("a")["values"] == [1, 1]:
            del self._library.capabilities["ops"]["detach"]  # Its line gives the array itself.
            declare("slices", "copies", f"{_OPEN}, and a write to a view did not show in its base")
            self._leave_out_identity_views()

    def _leave_out_identity_views(self) -> None:
        source = f"views that change nothing, and so may give the array itself: {_OPEN}"
        restrict = self._library.only_if
        restrict(["broadcast_to", "reshape"], "has(must-refuse) || !same_shape(a, result)", source)
        restrict(["moveaxis"], "has(must-refuse) || !same_shape(a, result)", source)
        restrict(["permute_dims"], "has(must-refuse) || !sorted_axes", source)
        restrict(
            ["index"], "has(must-refuse) || has(negative-step) || !same_shape(a, result)", source
        )
