"""The mechanical test of a call whose arguments have names: each, with each of its samples."""

import unittest

import tracing
from tensorcheck.function.trace.graph import Untraceable

_TESTED_APART = {"stable", "kind", "sorter"}
"""Wherever one of these matters, the same call without it is undecided."""


class TracerTest(unittest.TestCase):
    library = ""

    def run_in_library(self, like, arguments):
        raise NotImplementedError

    def accepts(self, like, operands, *more):
        """Whether the library itself does."""
        try:
            self.run_in_library(like, tracing.drawn(operands), *more)
        except (RuntimeError, TypeError, ValueError, IndexError, AssertionError):
            return False
        return True

    def agrees(self, like, operands, decided=True, dtype="float32"):
        """Against itself: on ordinary values, where all must be decided, and on ties and zeros."""
        for tied in (True, False):
            arguments = tracing.drawn(operands, dtype, tied)
            seen = tracing.compare(self.library, like, self.run_in_library, arguments)
            self.assertFalse(seen.wrong, arguments)
        if decided:
            self.assertEqual(seen.undecided(), [])
        return seen

    def refuses(self, like, operands, saying):
        with self.assertRaisesRegex(Untraceable, saying):
            tracing.trace(self.library, like, tracing.drawn(operands))

    def try_each(self, call, samples, optional, rule, convert=lambda x: x):
        """Gives the names of the arguments that were refused, or None if the library took none."""
        passed, refused, given_names = [], set(), set()
        for given in tracing.combinations(samples, optional):
            like, operands = tracing.as_formula(call, given, convert)
            if not operands or not self.accepts(like, operands):
                continue
            given_names |= given.keys()
            with self.subTest(given):
                try:
                    passed.append((given, self.agrees(like, operands)))
                except Untraceable as error:
                    name = str(error).partition(" with ")[2].partition("=")[0]
                    self.assertIn(name, given, error)
                    refused.add(name)
        if not given_names:
            return None
        self.assertEqual(given_names, samples.keys(), "the library takes no sample of some")
        for name in (rule.followed & set(optional)) - refused - _TESTED_APART:
            self.assertTrue(_shows(name, passed), f"no sample would show that {name} is dropped")
        return refused


def _shows(name, passed):
    """Whether the library ever gives something else with this option than without it."""
    by_call = {repr(given): seen for given, seen in passed}
    for given, seen in passed:
        without = by_call.get(repr({key: x for key, x in given.items() if key != name}))
        if without is None or not seen.is_like(without):
            return True
    return False
