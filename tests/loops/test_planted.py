"""Each planted mistake, and pairs of them, are caught and named."""

import itertools
import random
import unittest

import numpy as np

from harness import FULL, check
from planted import AXES, plant

FLAGS = [] if FULL else ["--cases", 30, "--fail-fast"]


def random_pairs():
    pairs = [
        pair
        for axes in itertools.combinations(AXES.values(), 2)
        for pair in itertools.product(*axes)
    ]
    return random.Random(7).sample(pairs, 30)[: 30 if FULL else 8]


def results(wrong):
    """What the loop gives on cases that have every option."""
    draw = np.random.default_rng(3)
    for number in range(60):
        batches = [(draw.normal(size=(n, 2)), draw.normal(size=n)) for n in draw.integers(1, 5, 7)]
        masks = [draw.random(len(y)) < 0.85 for _, y in batches]
        adam = {"betas": (0.9, 0.9), "eps": 0.5} if number % 2 else None
        clip_norm = 0.5 if number % 3 else None
        with np.errstate(all="ignore"):
            yield plant(*wrong)(
                np.ones(2), batches, 4, 0.05, 2, masks, 0.5, 0.1, 0.9, 4, 2, clip_norm, adam
            )


def shows(mistake, wrong):
    """One mistake may hide another: with a step per micro-batch, there are no means to average."""
    others = [each for each in wrong if each != mistake]
    return not np.allclose(list(results(wrong)), list(results(others)), 1e-9, 0, equal_nan=True)


class Planted(unittest.TestCase):
    def assert_named(self, *wrong):
        result = check(f"from planted import plant; train = plant(*{wrong!r})", *FLAGS)
        self.assertEqual(result.status, 1, result.output)
        visible = {each for each in wrong if shows(each, wrong)}
        self.assertLessEqual(visible, result.mistakes, result.output)
        self.assertTrue(result.mistakes & set(wrong), result.output)
        self.assertNotIn("no known mistake", result.words)
        if "cannot be told apart" not in result.words:
            self.assertLessEqual(result.mistakes, set(wrong), result.output)
        if FULL and result.mistakes != set(wrong):
            print("    named:", sorted(result.mistakes))
        return result

    def test_each_mistake(self):
        for mistake in itertools.chain(*AXES.values()):
            with self.subTest(mistake):
                self.assertEqual(self.assert_named(mistake).mistakes, {mistake})

    def test_pairs(self):
        for pair in random_pairs():
            with self.subTest(pair):
                self.assert_named(*pair)

    def test_mistakes_that_look_alike_are_both_named(self):
        result = self.assert_named("sum-not-averaged", "divided-by-ranks-again")
        self.assertIn("unweighted-mean-over-ranks", result.mistakes)
        self.assertIn("cannot be told apart", result.words)
