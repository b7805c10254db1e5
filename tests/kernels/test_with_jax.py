"""check_function on JAX."""

import ctypes

import jax
import jax.numpy as jnp

from checking import CheckTest
from tensorcheck import Integers, check_function


def rms_norm(x, w):
    return x * jax.lax.rsqrt(jnp.mean(x**2, -1, keepdims=True) + 1e-5) * w


def swish(slope):
    @jax.custom_vjp
    def function(x):
        return x / (1 + jnp.exp(-x))

    function.defvjp(lambda x: (function(x), x), lambda x, g: (g * slope(x, jax.nn.sigmoid(x)),))
    return function


class Jax(CheckTest):
    library = "jax"

    @classmethod
    def setUpClass(cls):
        jnp.ones(3).sum()  # From here on this process cannot be forked.

    def test_a_custom_rule(self):
        right = swish(lambda x, s: s + x * s * (1 - s))
        checked = self.passes(right, jax.nn.silu, second_order=True)
        self.assertGreater(checked.gradients, 0)
        self.assertEqual(checked.notes, [])
        wrong = swish(lambda x, s: s + x * s * (1 - s) * 1.001)
        text = self.fails(wrong, jax.nn.silu, saying="the gradient of x")
        self.assertRaises(AssertionError, self.reproduce, text, wrong)
        self.reproduce(text, right)

    def test_formulas(self):
        def layers(x, w, t):
            first, second = jnp.split(jnp.einsum("nk,ck->nc", jax.nn.gelu(x), w), 2, -1)
            scores = jax.nn.log_softmax(jnp.where(first > 0, first, jax.nn.softplus(second)))
            return jnp.take_along_axis(scores, t[:, None], 1).mean(), x[:, ::-1].var(0)

        indices = {"arguments": {"t": Integers("c", dtype="int32")}}
        self.assertEqual(
            self.passes(layers, layers, "n k, 2*c k, n", effort=0.15, **indices).skipped, {}
        )
        self.passes(jax.jit(rms_norm), rms_norm, "... d, d", dtypes=[jnp.bfloat16, jnp.float32])
        self.fails(lambda x, w: rms_norm(x + 1e-5, w), rms_norm, "... d, d", saying="wrong")
        with self.assertRaisesRegex(ValueError, "lgamma"):
            check_function(jax.lax.lgamma, jax.lax.lgamma, "d", library="jax")

    def test_a_crash_is_a_failure(self):
        self.fails(
            lambda x: ctypes.string_at(0), lambda x: x, "1", gradients=False, saying="crashed"
        )
