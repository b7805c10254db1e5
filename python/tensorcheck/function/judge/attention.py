"""Recognises attention in a traced formula, since right kernels for it may drop a NaN.

They give zeros for a row that has no finite score, which they take for a masked one.
"""

from tensorcheck.function.trace.graph import Formula, outs_of

_SUMS = {"matmul", "sum"}
_ATTENTION = (_SUMS, {"softmax", "log_softmax", "exp", "pow"}, _SUMS)
"""On its way to the result, a query or a key passes one op of each of these sets, in order."""


def is_query_or_key(formula: Formula, argument: str) -> bool:
    passed = {argument: 0}  # For each tensor that depends on the argument, how many of the sets.
    for step in formula.steps:
        if reached := [passed[name] for name in step["args"] if name in passed]:
            most = max(reached)
            most += step["op"] in _ATTENTION[most]
            if most == len(_ATTENTION):
                return True
            passed |= dict.fromkeys(outs_of(step), most)
    return False
