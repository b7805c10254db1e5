"""Each primitive that the JAX tracer takes, with each of its parameters; and custom rules."""

import unittest.mock
from collections import defaultdict

import jax
import jax.numpy as jnp
import jax.scipy.special
import numpy as np
from jax import lax

import jax_samples
import tracing
from checking import CheckTest
from tensorcheck import check_function
from tensorcheck.function.dtypes import FLOATS
from tensorcheck.function.trace.lax import RULES
from tensorcheck.function.trace.rules import Rule
from tracing_calls import TracerTest

MATRIX = tracing.floats(3, 4)


def formula(source):
    """Of a matrix `x`, and a positive one `p`."""
    names = {"jax": jax, "jnp": jnp, "lax": lax, "np": np, "special": jax.scipy.special}
    return eval(f"lambda x, p: {source}", names), [MATRIX, tracing.floats(3, 4, within=(0.2, 3))]


class JaxTest(TracerTest):
    library = "jax"

    @staticmethod
    def run_in_library(like, arguments):
        def floats_and_all(*operands):
            results = jax.tree.leaves(like(*operands))
            return {k: y for k, y in enumerate(results) if y.dtype.name in FLOATS}, results

        operands = [jnp.asarray(values, dtype) for dtype, values in arguments]
        seeded, back, results = jax.vjp(floats_and_all, *operands, has_aux=True)
        seeds = {
            k: tracing.upstream(k, y.shape, y.dtype.name).astype(y.dtype) for k, y in seeded.items()
        }
        return [[np.array(x, np.float64) for x in each] for each in (results, back(seeds))]


class Primitives(JaxTest):
    def test_each_parameter_is_followed_or_refused_by_name(self):
        met, follow = defaultdict(lambda: defaultdict(set)), Rule.follow

        def noting(rule, out, operands, options, defaults):
            own = met[rule]
            for name, value in options.items():
                own[name].add(repr(value))
            return follow(rule, out, operands, options, defaults)

        with unittest.mock.patch.object(Rule, "follow", noting):
            for source in jax_samples.FOLLOWED:
                with self.subTest(source):
                    self.agrees(*formula(source))
            for source, saying in jax_samples.REFUSED:
                with self.subTest(source):
                    self.refuses(*formula(source), saying)
        for name, rule in RULES.items():
            with self.subTest(name):
                self.assertIn(rule, met, "it has no sample")
                fixed = {option for option, values in met[rule].items() if len(values) < 2}
                self.assertEqual(fixed - jax_samples.NOT_VARIED, set(), "these have one sample")

    def test_a_half_may_be_rounded_away_from_zero(self):
        halves = "(lax.round(jnp.maximum(x, 2.5)), lax.round((x > 0).sum(0) - 1.5))"
        self.agrees(*formula(halves), decided=False)


def with_slope(slope):
    @jax.custom_vjp
    def doubled(x):
        return 2 * x

    doubled.defvjp(lambda x: (doubled(x), x), lambda x, g: (slope(x, g),))
    return doubled


@jax.custom_jvp
def straight_through(x, scale):
    return jnp.floor(x * scale), x.argmax()


@straight_through.defjvp
def _(primals, tangents):
    x, scale = primals
    tangent = tangents[0] * scale + tangents[1] * x
    return straight_through(x, scale), (tangent, np.zeros((), jax.dtypes.float0))


class CustomRules(JaxTest, CheckTest):
    library = "jax"

    def test_the_gradient_is_that_of_the_rule(self):
        reversed_rows = with_slope(lambda x, g: -jnp.cos(x) * g[::-1])
        for like in (
            lambda x, p: reversed_rows(x * p) ** 2,
            lambda x, p: jax.jit(reversed_rows)(reversed_rows(x)) + p,
            lambda x, p: straight_through(x, p),
            lambda x, p: straight_through(x, 3.0)[0] * p,
        ):
            self.agrees(like, [MATRIX, MATRIX])

    def test_a_rule_that_is_given_to_a_function_of_jax_is_followed(self):
        for plain in (jnp.floor, jax.nn.relu):
            like = jax.custom_jvp(plain)
            like.defjvps(lambda tangent, y, x: 3 * tangent)
            self.agrees(like, [MATRIX])
        self.agrees(jax.custom_gradient(lambda x: (x * x, lambda g: -g)), [MATRIX])

    def test_a_function_without_the_rule_fails(self):
        like = with_slope(lambda x, g: -g)
        self.fails(lambda x: 2 * x, like, "3", saying="the gradient of x", effort=0.1)

    def test_what_cannot_be_followed_is_refused_only_if_it_is_needed(self):
        for slope, options in [
            (lambda x, g: jnp.clip(g, -1, 1), {}),
            (lambda x, g: g + 1, {}),
            (lambda x, g: g * lax.lgamma(x), {}),
            (lambda x, g: g * x, {"second_order": True}),
        ]:
            like = with_slope(slope)
            with self.assertRaisesRegex(ValueError, "like calls doubled, a custom_vjp whose rule"):
                check_function(like, like, "3", 1, library="jax", **options)
        like = with_slope(lambda x, g: jnp.clip(g, -1, 1))
        check_function(like, like, "3", 1, library="jax", gradients=False, effort=0.1)
