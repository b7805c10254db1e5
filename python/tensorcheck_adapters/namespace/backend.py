"""The backend of a namespace. This process only imports it: every call is made in a child."""

import importlib
import keyword
import sys
import threading
import traceback
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np
from numpy.lib import NumpyVersion

from tensorcheck_adapters import ops
from tensorcheck_adapters.backends import numpy
from tensorcheck_adapters.library import Library
from tensorcheck_adapters.namespace import transfer
from tensorcheck_adapters.namespace.discovery import Discovery
from tensorcheck_adapters.namespace.probes import Answer, ask, ones
from tensorcheck_adapters.namespace.standard import LINES
from tensorcheck_adapters.protocol import Json, SetupError
from tensorcheck_adapters.script import Script, has_hint

_NUMPY_NAMES = {
    "pow": "power",
    "permute_dims": "transpose",
    "abs": "absolute",
    "bool": "bool_",
    "concat": "concatenate",
    "cumulative_sum": "cumsum",
    "cumulative_prod": "cumprod",
    **numpy.OLDER_NAMES,
}

_IN_PLACE = {
    "add_assign": "__iadd__",
    "subtract_assign": "__isub__",
    "multiply_assign": "__imul__",
    "divide_assign": "__itruediv__",
}

# The methods of an array that Python calls for each op that is spelled with an operator.
_METHODS = {
    **dict.fromkeys(("index", "index_tensors"), ("__getitem__",)),
    **dict.fromkeys(("assign", "assign_at"), ("__setitem__",)),
    **{op: (method,) for op, method in _IN_PLACE.items()},
    **{f"{op}_at": ("__getitem__", method, "__setitem__") for op, method in _IN_PLACE.items()},
}

# From a NumPy array or from nested lists, with the namespace's own dtype or without.
_CONVERSIONS = ("xp.asarray({host}, dtype={dtype})", "xp.asarray({host}.tolist(), dtype={dtype})")
_CONVERSIONS_WITHOUT_DTYPE = ("xp.asarray({host})", "xp.asarray({host}.tolist())")


class Namespace(numpy.NumPyBacked):
    def __init__(self, name: str, module: ModuleType) -> None:
        header = f"import itertools\n{numpy.HEADER}\nimport {name} as xp\n"
        helpers: list[object] = [
            transfer.host,
            transfer.read,
            transfer.dtype_name,
            transfer.elements,
        ]
        version = str(getattr(module, "__version__", "(no version)"))
        super().__init__(f"python:{name}", version, header, [*helpers, numpy.writable])
        self.forks = threading.active_count() == 1  # A fork would lack the module's threads.
        self._module = module
        self._conversions: dict[str, str] = {}
        self._working_dtypes: list[str] = []
        self._find_dtypes()
        self._find_lines()
        numpy_arrays = self._test("isinstance({a}, np.ndarray)") is True
        same_dtype = "str({a}.dtype).split('.')[-1] == np.asarray({a}).dtype.name"
        self._reads_plainly = self._test(f"{same_dtype} == {self._working_dtypes[-1]!r}")
        Discovery(self, numpy_arrays, self._working_dtypes).declare()
        self._keep_astype_to_named_dtypes()
        if any("tolist" in each for each in self._conversions.values()):
            # Nested lists cannot spell the shape [0, 2].
            self.capabilities["empty_tensors"] = False
        self.hint("axis", "tuple", ops.REDUCTIONS)
        if numpy_arrays:
            self.hint("layout", "column_major")
            self.leave_out_casting_by_value()
            self.declare_running_sums()
        if numpy_arrays or name == "array_api_strict":  # That one wraps NumPy's arrays.
            self._inherit_known_faults()

    def input_expression(self, script: Script, name: str, data: str) -> str:
        dtype = script.inputs[name]["dtype"]
        in_numpy = "float32" if dtype == "bfloat16" else dtype
        host = f'host({data}, "{in_numpy}")'
        if has_hint(script.inputs[name], "layout", "column_major"):
            host += '.copy(order="F")'
        return self._conversions[dtype].format(host=host, dtype=self.dtypes[dtype])

    def reproducer_helpers(self, case: Json) -> dict[str, Any]:
        if "bfloat16" in str(case) or not self._reads_plainly:
            return self.helpers
        return self.helpers | {"read": transfer.plain_read()}

    def outcome_of(self, tensor: Any, error: Exception) -> str:
        try:
            if hasattr(tensor, "compute"):  # A lazy array, such as dask's, refuses only now.
                tensor.compute()
        except Exception:
            return "refused"
        return "unreadable"

    def _attribute(self, name: str) -> str | None:
        """How the namespace spells it: by the standard's name, or else by NumPy's older one."""
        spellings = (name, _NUMPY_NAMES.get(name, name))
        return next((f"xp.{each}" for each in spellings if _has(self._module, each)), None)

    def _find_dtypes(self) -> None:
        named = {dtype: source for dtype in ops.DTYPES if (source := self._attribute(dtype))}
        named = {dtype: source for dtype, source in named.items() if not self._disowns(dtype)}
        # A comparison gives bool even in a namespace that has no name for it.
        unnamed = ops.without(ops.BOOL if named else ops.DTYPES, *named)
        self.dtypes = dict.fromkeys(unnamed, "") | named
        answers = self._try_conversions(list(named), _CONVERSIONS)
        answers += self._try_conversions(list(unnamed), _CONVERSIONS_WITHOUT_DTYPE)
        if not self._working_dtypes:
            causes = [answer.message for answer in answers if answer.message]
            cause = causes[0] if causes else "it crashes, hangs or gives another dtype"
            raise SetupError(f"asarray of {self._module.__name__} makes no array: {cause}")
        self._working_dtypes.sort(key=ops.DTYPES.index)
        self.dtypes = {
            dtype: self.dtypes[dtype] for dtype in ops.DTYPES if dtype in self._conversions
        }

    def _disowns(self, dtype: str) -> bool:
        """Whether the standard's own list of the namespace's dtypes lacks it."""
        return dtype not in ops.HALVES and dtype not in self._listed_dtypes

    @cached_property
    def _listed_dtypes(self) -> list[str]:
        line = "xp.__array_namespace_info__().dtypes()"
        listed = f"np.array([name in {line} for name in {ops.DTYPES}])"
        flags = self._evaluate(listed, {}).tensor("out").get("values", [True] * len(ops.DTYPES))
        return [dtype for dtype, flag in zip(ops.DTYPES, flags, strict=True) if flag]

    def _try_conversions(self, dtypes: list[str], conversions: tuple[str, ...]) -> list[Answer]:
        """Keeps for each dtype the first conversion that works, or else one that is faulty."""
        all_answers: list[Answer] = []
        faulty: dict[str, str] = {}
        for conversion in conversions:
            self._conversions |= dict.fromkeys(dtypes, conversion)
            probes = {dtype: {"inputs": {"a": ones(dtype, [2])}, "steps": []} for dtype in dtypes}
            groups = [{dtype: probe} for dtype, probe in probes.items()]
            answers = ask(self, groups)
            self._working_dtypes += [
                each for each in dtypes if answers[each].tensor("a").get("dtype") == each
            ]
            dtypes = [dtype for dtype in dtypes if dtype not in self._working_dtypes]
            for dtype in dtypes:
                del self._conversions[dtype]
                if not self._shows_absence(dtype, answers[dtype]):
                    faulty.setdefault(dtype, conversion)
            all_answers += answers.values()
        self._conversions |= {dtype: faulty[dtype] for dtype in dtypes if dtype in faulty}
        return all_answers

    def _shows_absence(self, dtype: str, answer: Answer) -> bool:
        """A namespace that does not name the dtype may also turn it into one that it has."""
        return answer.plainly_absent or (not self.dtypes[dtype] and not answer.failed)

    def _find_lines(self) -> None:
        methods = self._array_methods()
        for op, line in LINES.items():
            if not methods.issuperset(_METHODS.get(op, ())):
                continue
            if not line.startswith(f"xp.{op}("):
                self.lines[op] = line
            elif function := self._attribute(op):
                self.lines[op] = line.replace(f"xp.{op}", function)
        self._find_other_spellings()
        if _has(self._module, "copy"):
            self.lines["copy"] = "xp.copy({a})"
        elif self._test("xp.asarray({a}, copy=True) is not None") is False:
            del self.lines["copy"]

    def _array_methods(self) -> set[str]:
        """Those of `_METHODS` that its arrays have."""
        wanted = {method for methods in _METHODS.values() for method in methods}
        found = {each for each in wanted if self._test(f"hasattr({{a}}, {each!r})") is not False}
        # Slices that are NumPy's arrays, where its own are not, are only a way to read values out.
        if self._test("isinstance({a}[:], np.ndarray) and not isinstance({a}, np.ndarray)"):
            found.discard("__getitem__")
        return found

    def _find_other_spellings(self) -> None:
        """The standard has two ops in an extension, and NumPy has keywords of its own."""
        linalg = getattr(self._module, "linalg", None)
        if _has(linalg, "diagonal"):
            self.lines["diagonal"] = "xp.linalg.diagonal({a}, offset={k})"
        if not _has(linalg, "vector_norm"):
            del self.lines["vector_norm"]
        for op in {"sort", "argsort"} & self.lines.keys():
            if self._test(f"xp.{op}({{a}}, descending=False) is not None") is False and self._test(
                f'xp.{op}({{a}}, kind="stable") is not None'
            ):
                self.sort_as_numpy("xp", op)
        for op in {"var", "std"} & self.lines.keys():
            if self._test(f"xp.{op}({{a}}, correction=0) is not None") is False and self._test(
                f"xp.{op}({{a}}, ddof=0) is not None"
            ):
                self.lines[op] = self.lines[op].replace("correction=", "ddof=")

    def _test(self, condition: str) -> bool | None:
        """Whether the condition holds for an array `{a}`. None if asking crashes or hits a bug."""
        answer = self._evaluate(
            f"np.bool_({condition})", {"a": ones(self._working_dtypes[-1], [2])}
        )
        if not answer.accepted and not answer.plainly_absent:
            return None
        return answer.tensor("out").get("values") == [True]

    def _evaluate(self, line: str, inputs: Json) -> Answer:
        self.lines["probe"] = line
        step = {"op": "probe", "args": list(inputs), "out": "out"}
        answer = Answer(self._reply_to({"inputs": inputs, "steps": [step]}))
        del self.lines["probe"]
        return answer

    def _inherit_known_faults(self) -> None:
        """Takes over each known fault of NumPy on whose case the namespace gives NumPy's result."""
        plain = numpy.NumPy()
        for fault in plain.known_faults:
            since, until = (fault.pop(end, np.__version__) for end in ("since", "until"))
            case = fault["case"]
            applies = NumpyVersion(since) <= np.__version__ <= NumpyVersion(until)
            # Where overlapping writes are left open, no result of one is a fault.
            if "overlap" in self.conventions and "overlap" in fault["match"][0].get("tags", []):
                continue
            if applies and self.can_spell(case) and self._reply_to(case) == plain.run(case):
                self.known_faults.append(fault | {"id": f"numpy-{fault['id']}"})

    def _reply_to(self, case: Json) -> Json:
        return ask(self, [{"": case}])[""].reply

    def _keep_astype_to_named_dtypes(self) -> None:
        declared = self.capabilities["ops"]
        if "astype" in declared:
            declared["astype"] = [dtype for dtype in declared["astype"] if self.dtypes[dtype]]


def _has(module: ModuleType | None, name: str) -> bool:
    """A module that the namespace happens to import, such as `copy`, is none of its functions."""
    try:
        attribute = getattr(module, name)
    except (AttributeError, NotImplementedError):
        return False
    return attribute is not None and not isinstance(attribute, ModuleType)


def _import(name: str) -> ModuleType:
    plain = all(part.isidentifier() and not keyword.iskeyword(part) for part in name.split("."))
    if not plain or name.endswith(".py"):
        raise SetupError(f"python: takes a module's name, as in `import NAME`, and not {name!r}")
    try:
        return importlib.import_module(name)
    except BaseException as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise SetupError(
                f"{sys.executable} finds no module named {name!r}; run from its folder, "
                "add that to PYTHONPATH, or name another interpreter with --python"
            ) from error
        cause = traceback.format_exc(limit=-2, chain=False)
        raise SetupError(f"the module {name!r} does not import:\n{cause}") from error


def make_backend(name: str) -> Library:
    module = _import(name)
    if not _has(module, "asarray") and _has(module, "make_backend"):
        library: Library = module.make_backend()
        return library
    if not _has(module, "asarray"):
        raise SetupError(
            f"{name} is not an Array API namespace: it has no asarray. Nor has it a make_backend"
        )
    return Namespace(name, module)
