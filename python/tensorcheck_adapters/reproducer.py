"""A stand-alone program that shows a fault with nothing but the library."""

import ast
import inspect
import math
import re
import textwrap
from collections.abc import Callable, Mapping
from typing import Any

from tensorcheck_adapters.protocol import Json
from tensorcheck_adapters.script import numbers, outs_of

_WIDTH = 100


def is_within(value: float, low: float, high: float) -> bool:
    """Two NaNs ask for NaN, -inf to inf allows anything, and two zeros give the right signs."""
    if math.isnan(low) or math.isnan(value):
        return math.isnan(value) and (math.isnan(low) or (low, high) == (-math.inf, math.inf))
    if value == low == high == 0:
        return math.copysign(1, low) <= math.copysign(1, value) <= math.copysign(1, high)
    return low <= value <= high


_CHECK = '''\
def check(name, x, dtype, shape, low, high=None):
    """Each element must lie from `low` to `high`, or with no `high` be `low`."""
    its_dtype, its_shape, values = read(x)
    if (its_dtype, tuple(its_shape)) != (dtype, shape):
        problems.append(f"{name} is {its_dtype} {tuple(its_shape)}, not {dtype} {shape}")
        return
    if len(values) != len(low):
        problems.append(f"{name} has {len(values)} values, not {len(low)}")
    for i, (value, least, most) in enumerate(zip(values, low, high or low)):
        if not is_within(value, least, most):
            wanted = f"from {least} to {most}" if least < most else least
            problems.append(f"{name}, element {i}: {value}, not {wanted}")
'''

# For a step that may be refused, and may give anything that can be read.
_OPEN = """\
try:
{0}
except Exception as error:
    print("refused, as it may be:", error)
else:
    _, shape, values = read({1})
    if len(values) != math.prod(shape):
        problems.append(f"{1} has shape {{shape}} and {{len(values)}} values")"""

_REFUSAL = """\
try:
{}
except Exception as error:
    print("refused, as it should be:", error)
else:
    problems.append("the last step is accepted, and must be refused")"""

_COMPARE = """\
def compare(names, eager, compiled):
    for name, x, y in zip(names, eager, compiled):
        if str(read(x)) != str(read(y)):
            print(f"{name}, eager:    {read(x)}\\n{name}, compiled: {read(y)}")
"""

_VERDICT = """\
print("\\n".join(problems[:20]) or "ok")
sys.exit(1 if problems else 0)
"""


def reproducer(
    request: Json,
    header: str,
    helpers: Mapping[str, Callable[..., Any]],
    statements: list[str],
    variables: Mapping[str, str],
) -> str:
    *earlier, last = statements
    result = next((out for step in request["case"]["steps"][-1:] for out in outs_of(step)), None)
    if request["must_refuse"]:
        statements = [*earlier, _REFUSAL.format(textwrap.indent(last, "    "))]
    elif result is not None and result not in request["checks"]:
        statements = [*earlier, _OPEN.format(textwrap.indent(last, "    "), variables[result])]
    return _program(request, header, helpers, statements, variables)


def side_by_side(
    request: Json,
    header: str,
    helpers: Mapping[str, Callable[..., Any]],
    statements: list[str],
    variables: Mapping[str, str],
) -> str:
    """For statements that define each checked tensor by compiled code, and `eager` without."""
    names = [variables[name] for name in request["checks"]]
    comparison = f"compare({names}, eager, [{', '.join(names)}])"
    statements = [_COMPARE, *statements, comparison]
    return _program(request, header, helpers, statements, variables)


def _program(
    request: Json,
    header: str,
    helpers: Mapping[str, Callable[..., Any]],
    statements: list[str],
    variables: Mapping[str, str],
) -> str:
    case = "\n".join(filter(None, statements))
    checks = [_check(variables[name], check) for name, check in request["checks"].items()]
    opening = (
        # Python reads an encoding from a comment in the first two lines, so the title is the third.
        "#!/usr/bin/env python3\n"
        "# Run with: python3 THIS_FILE.py. It exits with 1 while the fault is there.\n"
        f"# {request['title']}\n"
        f"import math\nimport sys\nfrom math import inf, nan\n\n{header.strip()}"
    )
    definitions = [*_sources_of(helpers, case + _CHECK), _source_of(is_within), _CHECK]
    body = "\n\n".join(["problems = []", case, "\n".join(checks), _VERDICT])
    return "\n\n\n".join(part.strip() for part in (opening, *definitions, body)) + "\n"


def _sources_of(helpers: Mapping[str, Callable[..., Any]], text: str) -> list[str]:
    """The source of the helpers that the text needs, itself or through others."""
    needed: dict[str, str] = {}
    while missing := [
        name for name in helpers if name not in needed and re.search(rf"(?<![\w.]){name}\(", text)
    ]:
        needed |= {name: _source_of(helpers[name]) for name in missing}
        text = "".join(needed.values())
    return [needed[name] for name in helpers if name in needed]


def _source_of(function: Callable[..., Any]) -> str:
    """Without its annotations, whose types a reproducer does not import."""
    definition = ast.parse(inspect.getsource(function))
    for node in ast.walk(definition):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
    return ast.unparse(definition) + "\n"


def _check(variable: str, check: Json) -> str:
    low, high = str(numbers(check["low"])), str(numbers(check["high"]))
    bounds = low if low == high else f"{low}, {high}"
    shape = tuple(check["low"]["shape"])
    call = f'check("{variable}", {variable}, "{check["dtype"]}", {shape}, {bounds})'
    return textwrap.fill(
        call, _WIDTH, subsequent_indent="      ", break_long_words=False, break_on_hyphens=False
    )
