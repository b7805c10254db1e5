"""A stand-alone program that shows a fault with nothing but the library."""

import itertools
import math
import textwrap
from collections.abc import Callable, Mapping
from typing import Any

from tensorcheck_adapters.protocol import Json
from tensorcheck_adapters.script import numbers, outs_of
from tensorcheck_adapters.standalone import standalone

_LONG_RUN = 8
_MOST_POSITIONS = 16
_HEADER = "import math\nfrom math import inf, nan\n"

# For a step that may be refused, and may give anything that can be read.
_OPEN = """\
try:
{0}
except Exception as error:
    print("refused, as it may be:", error)
else:
    dtype, shape, values = read({1})
    assert len(values) == math.prod(shape), (shape, values)"""

_REFUSAL = """\
try:
{}
except Exception as error:
    print("refused, as it should be:", error)
else:
    raise AssertionError("the last step is accepted, and must be refused")"""


def reproducer(
    request: Json,
    header: str,
    helpers: Mapping[str, Callable[..., Any]],
    statements: list[str],
    variables: Mapping[str, str],
) -> str:
    *earlier, last = filter(None, statements)
    result = next((out for step in request["case"]["steps"][-1:] for out in outs_of(step)), None)
    if request["must_refuse"]:
        last = _REFUSAL.format(textwrap.indent(last, "    "))
    elif result is not None and result not in request["checks"]:
        last = _OPEN.format(textwrap.indent(last, "    "), variables[result])
    shown = {name: check for name, check in request["checks"].items() if "shown" in check}
    # With no tensor to show, the case passes, and each is checked.
    wanted = shown if shown or request["must_refuse"] else request["checks"]
    checks = [_assertions(variables[name], check) for name, check in wanted.items()]
    program = standalone(_HEADER + header, helpers, "\n".join([*earlier, last, *checks]))
    return f'"""{request["title"]}"""\n{program}'


def listed(values: list[Any]) -> str:
    """The list as source, with each long run of one value written once."""
    runs = [list(run) for _, run in itertools.groupby(values, repr)]
    parts = []
    for is_long, group in itertools.groupby(runs, lambda run: len(run) >= _LONG_RUN):
        if is_long:
            parts += [f"{run[:1]} * {len(run)}" for run in group]
        else:
            parts.append(str([value for run in group for value in run]))
    return " + ".join(parts) or "[]"


def _assertions(variable: str, check: Json) -> str:
    lows, shape = numbers(check["low"]), tuple(check["low"]["shape"])
    form = check["dtype"], shape, len(lows)
    lines = [f"dtype, shape, values = read({variable})"]
    if check.get("shown", -1) < 0:
        found = "(dtype, tuple(shape), len(values))"
        lines.append(f"assert {found} == {form}, {found}")
    highs = numbers(check["high"])
    spread = range(0, len(lows), 1 + max(0, len(lows) - 1) // _MOST_POSITIONS)
    for at in [check["shown"]] if "shown" in check else spread:
        if at >= 0 and (condition := _condition(f"values[{at}]", lows[at], highs[at])):
            lines.append(f"assert {condition}, values[{at}]")
    return "\n".join(lines)


def _condition(value: str, low: float, high: float) -> str:
    """Two NaNs ask for NaN, -inf to inf allows anything, and two zeros give the right signs."""
    if math.isnan(low):
        return f"math.isnan({value})"
    if (low, high) == (-math.inf, math.inf):
        return ""
    if repr(low) != repr(high):
        return f"{low} <= {value} <= {high}"
    if isinstance(low, float) and low == 0:
        return f"str(float({value})) == '{low}'"
    return f"{value} == {low}"
