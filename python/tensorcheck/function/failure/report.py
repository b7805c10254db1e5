"""A fault as the text of an AssertionError."""

import re
import tempfile
import textwrap
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from tensorcheck.function.dtypes import Array
from tensorcheck.function.judge.client import WrongValues
from tensorcheck.function.judge.verdict import Fault, Kind
from tensorcheck.function.run.script import CONSTANTS, DATA, FUNCTION, IMPORTS
from tensorcheck.function.run.stage import Read, Role
from tensorcheck.function.run.subject import Subject

_LONGEST_SCRIPT = 3000
_HOLES = re.compile(
    rf"\b{FUNCTION}\b|, \*\*{CONSTANTS}|"
    rf"{DATA}\[(?P<data>\d+)\](?P<rest>, dtype=(?:\w+\.)?(?P<dtype>\w+))"
)


def function_name(function: Any) -> str:
    """As a script that has imported it would call it."""
    owner = getattr(function, "__self__", None)
    name = str(getattr(function, "__name__", None) or getattr(function, "_name", ""))
    if isinstance(owner, type):
        return f"{owner.__name__}.{name}"
    return name if name.isidentifier() else "function"


def message(fault: Fault, subject: Subject, notes: Sequence[str], origin: str) -> str:
    name = function_name(subject.function)
    parts = [f"{name} {_headline(fault)}", _indented(_case(fault))]
    if fault.read and fault.wrong:
        parts.append(_indented(_table(fault.read, fault.wrong)))
    parts.append("\n".join(textwrap.fill(each, 100) for each in [*notes, origin]))
    lines = _reproducer(fault, subject, name)
    if len(lines) <= _LONGEST_SCRIPT:
        return "\n\n".join([*parts, f"To reproduce it, with {name} at hand:", _indented(lines)])
    with tempfile.NamedTemporaryFile(
        "w", prefix="tensorcheck-", suffix=".py", delete=False
    ) as file:
        file.write(lines + "\n")
    return "\n\n".join([*parts, f"The lines that reproduce it are long, and are in {file.name}"])


def _indented(text: str) -> str:
    return textwrap.indent(text, "    ")


def _headline(fault: Fault) -> str:
    where = f" {fault.place.when}".rstrip()
    if fault.kind is Kind.ERROR:
        return f"raised an error{where}:\n\n{_indented(fault.text)}"
    if fault.read is None:
        return f"{'hung' if fault.kind is Kind.HANG else 'crashed'}{where}: it {fault.text}"
    read = fault.read
    if read.held is not None and fault.place.may_raise and not fault.place.is_backward:
        return f"returns memory of {read.name}, which has changed{where}"
    if read.role is Role.UNCHANGED:
        return f"changed {read.name}{where}"
    if read.role is Role.AROUND:
        return f"wrote outside {read.name}{where}, to elements of its storage that it does not show"
    subject = read.name if read.role is Role.GRADIENT else read.expression
    if fault.place.is_backward:
        where = " after the backward" if read.role is Role.RESULT else ""
    if fault.inaccuracy:
        return f"is inaccurate: {subject} {fault.inaccuracy.summary}{where}"
    return f"differs from its formula: {subject} {fault.text or 'is wrong'}{where}"


def _case(fault: Fault) -> str:
    plan = fault.trial.plan
    lines = []
    for each in [*plan.arguments, *(plan.seeds if fault.place.is_backward else [])]:
        values, layout = each.operand.shown, each.operand.layout.name
        runs = [(x, len(list(run))) for x, run in groupby(values.ravel().tolist())]
        words = [word for x, n in runs for word in _run(_number(x, each.dtype), n)]
        first = ", ".join(words[:8])
        marks = [layout] * (layout != "contiguous") + ["needs a gradient"] * each.operand.gradient
        more = ", ..." * (len(words) > 8)
        lines.append(
            ", ".join([f"{each.name} = {each.dtype}{list(values.shape)} {{{first}{more}}}", *marks])
        )
    return "\n".join(lines)


def _run(number: str, length: int) -> list[str]:
    return [number] * length if length < 4 else [f"{number} ({length} times)"]


def _number(value: float, dtype: str) -> str:
    """With the fewest digits that give this value in its dtype."""
    if not isinstance(value, float):
        return str(value)
    return str(np.float32(value)) if dtype != "float64" and abs(value) < 3e38 else repr(value)


def _element(read: Read, place: tuple[int, ...]) -> str:
    return read.expression + (str(list(place)) if place else "")


def _table(read: Read, wrong: WrongValues) -> str:
    rows = [["", "expected", "observed"]]
    digits = 17 if read.dtype == "float64" else 9
    for place, observed, mid, radius in sorted(wrong.worst):
        expected = f"{mid:.{digits}g}" + (f" +- {radius:.1e}" if radius else "")
        rows.append([_element(read, place), expected, f"{observed:.{digits}g}"])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    count = f"{wrong.positions.size} of {wrong.observed.size} elements"
    return "\n".join([*lines, f"the worst {count}" if wrong.inaccuracy else f"wrong: {count}"])


def _reproducer(fault: Fault, subject: Subject, name: str) -> str:
    script = fault.trial.script
    constants = "".join(f", {key}={value!r}" for key, value in subject.constants.items())
    if any(each.name == name for each in fault.trial.plan.arguments):
        name = "function"

    def spelled(match: re.Match[str]) -> str:
        if match["data"]:
            return _literal(script.data[int(match["data"])], match["dtype"]) + match["rest"]
        return name if match[0] == FUNCTION else constants

    lines = [IMPORTS[subject.library]]
    if subject.library == "jax" and fault.case.dtype == "float64":
        lines.append('jax.config.update("jax_enable_x64", True)')
    if fault.threads:
        lines.append(f"torch.set_num_threads({fault.threads})")
    for stage in script.stages[: fault.stage + 1]:
        lines += [_HOLES.sub(spelled, line) for line in stage.lines]
    return "\n".join([*lines, *_assertion(fault)])


def _assertion(fault: Fault) -> list[str]:
    if (read := fault.read) is None:
        return []
    if fault.wrong is None:
        x, shape = read.expression, fault.shape
        return [
            f'assert getattr({x}, "shape", None) == {shape}',
            f'assert str({x}.dtype).endswith("{read.dtype}")',
        ]
    place, _, mid, radius = fault.wrong.worst[0]
    element = f"{_element(read, place)}.item()"
    if np.isnan(mid):
        return [f"assert np.isnan({element})"]
    if radius == 0:
        return [f"assert {element} == {_source(repr(mid))}"]
    return [f"assert abs({element} - {mid!r}) <= {radius!r}"]


def _source(text: str) -> str:
    return text.replace("inf", "np.inf").replace("nan", "np.nan")


def _literal(values: Array, dtype: str) -> str:
    """The shortest of three spellings: a list, runs of one value, or a pattern that repeats."""

    def listed(x: Any) -> str:
        return (
            f"[{', '.join(map(listed, x))}]" if isinstance(x, list) else _source(_number(x, dtype))
        )

    flat, shape = values.ravel(), values.shape
    if values.size == 0:
        return f"np.zeros({shape})"
    starts = np.flatnonzero(np.r_[True, flat[1:] != flat[:-1]])
    runs = f"{listed(flat[starts].tolist())}, {np.diff(starts, append=flat.size).tolist()}"
    spellings = [listed(values.tolist()), f"np.repeat({runs}).reshape({shape})"]
    for period in range(1, min(flat.size, 32)):
        if np.array_equal(flat[period:], flat[:-period]):
            spellings.append(f"np.resize({listed(flat[:period].tolist())}, {shape})")
    return min(spellings, key=len)
