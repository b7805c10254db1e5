"""Formulas that give each parameter of each of JAX's primitives two values or more.

`x` is a matrix of 3 by 4, and `p` one of positive numbers.
"""

_ROUNDED = "exp exp2 expm1 log log1p sqrt rsqrt sin cos tanh logistic"
_SCANS = "cumsum cumprod cummax cumlogsumexp"
_UNARY = "abs neg sign floor ceil square erf erfc sinh cosh atan asinh"
_BINARY = "add sub mul div max min lt le gt ge eq ne atan2"
_AT = "np.array([2, 0, 7, -9])"
_IMAGE = "x.reshape(1, 2, 6)"
_WINDOWS = [("lax.add", "0.0"), ("lax.max", "-np.inf"), ("lax.min", "np.inf")]

FOLLOWED = [
    *(f"lax.{name}(p)" for name in _ROUNDED.split()),
    *(f"lax.{name}(x)" for name in _UNARY.split()),
    *(f"lax.{name}(x, p)" for name in _BINARY.split()),
    *(f"(lax.{name}(x, 0), lax.{name}(x, 1, reverse=True))" for name in _SCANS.split()),
    *(f"(x.{name}(0), x.{name}())" for name in ("sum", "prod", "max", "min")),
    *(f"((x > 0).{name}(0), (x > 0).{name}())" for name in ("any", "all")),
    *(f"(lax.{op}(x, 0, 'int32'), lax.{op}(x, 1, 'int16'))" for op in ("argmax", "argmin")),
    "(lax.tan(p / 3), lax.pow(p, x), x**2, p**-3, x**0, lax.is_finite(x), jnp.isnan(x))",
    "(lax.round(x), jnp.round(x), lax.clamp(-0.5, x, p), lax.reduce_sum(x, ()))",
    "((x > 0) & (p > 1), (x > 0) | ~(p > 1), lax.div((x > 0).sum(0) - 2, 2))",
    "(lax.asin(x / 4), lax.acos(x / 4), lax.atanh(x / 4), lax.acosh(p + 1), jnp.hypot(x, p))",
    "(jnp.signbit(x), jnp.copysign(p, x), jnp.trunc(x), jnp.log2(p), jnp.log10(p), jnp.isinf(x))",
    "jnp.count_nonzero(x > 0)",
    "(lambda n: (n & 5, n | 5, n ^ 5, ~n, n << 2, n >> 1, (x > 0) ^ (p > 1)))((9 * x).astype(int))",
    "(9 * p).astype('uint8') >> 1",
    "(jnp.sort(x), jnp.sort(x, 0, stable=False, descending=True), jnp.sort(x > 0))",
    "(jnp.argsort(x, 0), jnp.argsort(x, descending=True))",
    "lax.sort_key_val(np.array([2, 0, 1, 0]), x[0])",
    "(*lax.top_k(x, 2), *lax.top_k(x, 1, axis=0))",
    "jnp.searchsorted((p[0] + 1).cumsum() - 4, x)",
    *(f"jnp.searchsorted(np.arange(4), (x > 0).sum(0), '{side}')" for side in ("left", "right")),
    f"lax.conv({_IMAGE}, p.reshape(3, 2, 2), (1,), 'SAME', precision='highest')",
    f"lax.conv_general_dilated({_IMAGE}, p.reshape(4, 1, 3), (2,), [(3, 1)], (2,), (2,), None, 2)",
    f"lax.conv_general_dilated({_IMAGE}, p.reshape(3, 2, 2), (1,), [(-1, 2)])",
    f"lax.conv({_IMAGE}, p.reshape(3, 2, 2), (1,), 'VALID', preferred_element_type='float32')",
    "lax.conv_transpose(x.reshape(1, 3, 2, 2), p.reshape(2, 1, 2, 3), (2, 1), 'SAME')",
    "(jnp.convolve(x[0], p[0, :3]), jnp.correlate(x[0], p[0], 'same'))",
    *(
        f"lax.reduce_window({operand}, {first}, {op}, {windows})"
        for op, first in _WINDOWS
        for operand, windows in [
            ("x", "(2, 3), (1, 2), 'SAME'"),
            # JAX has no gradient for a dilated maximum.
            ("lax.stop_gradient(x)", "(2, 2), (2, 1), 'VALID', (2, 1), (1, 2)"),
        ]
    ),
    "(jnp.where(x > 0, x, p), lax.select_n(x.argmax(0), x[0], p[1], x[2]))",
    "jax.grad(lambda y: (y * y * p).sum())(x)",
    "(x @ p.T, jnp.einsum('ij,ij->i', x, p, precision='highest'))",
    "lax.dot(x.astype('float16'), p.T.astype('float16'), preferred_element_type='float32')",
    "lax.dot(x, p.T)",
    "(x.astype('int32'), (x > 0) * 1.5, x.copy(), lax.stop_gradient(x) * x)",
    "(jnp.broadcast_to(x, (2, 3, 4)), x[:, None], x[:1].squeeze(0), x[:, :1].squeeze(1))",
    "(x.reshape(-1), x.reshape(2, 6, order='F'), lax.reshape(x, (6, 2), (1, 0)))",
    "(x[None].transpose(1, 2, 0), x[::-1], jnp.flip(x, 1), x[1:, :2])",
    "(x[0], lax.slice(x, (0, 0), (3, 4), (2, 3)))",
    "(jnp.concatenate([x, p]), jnp.concatenate([x > 0, p > 1], 1))",
    "(jnp.stack([x, p], 1), jnp.stack([x, p]))",
    "(*jnp.split(x, 2, 1), *jnp.split(x, [1]), *jnp.unstack(x), *jnp.unstack(x, axis=1))",
    "(jnp.pad(x, 1), lax.pad(x, p[0, 0], [(1, -1, 2), (0, 1, 0)]))",
    "(jnp.tile(x, 2), jnp.tile(x, (2, 1)))",
    "(lax.dynamic_slice(x, (1, 9), (2, 2)), lax.dynamic_slice(x, (0, 1), (1, 3)))",
    *(f"jnp.take(x, {_AT}, 1, mode='{mode}')" for mode in ("clip", "wrap", "fill")),
    f"jnp.take(x, {_AT}, 0, mode='fill', fill_value=5)",
    "x.at[np.array([0, 2])].get(unique_indices=True, indices_are_sorted=True)",
    "jax.checkpoint(lambda y: jax.jit(jnp.sin)(y) * y)(x)",
    "(special.xlogy(x, p), special.xlog1py(x, p), jnp.logaddexp(x, p), jax.nn.softplus(x))",
    "(jax.nn.softmax(x), jax.nn.log_softmax(x), jax.nn.logsumexp(x, 1), jax.nn.relu6(x))",
    "(special.entr(p), special.kl_div(p, p[0]), jnp.nansum(x), jnp.nan_to_num(x))",
]

REFUSED = [
    *(
        (f"lax.{name}(p, accuracy=lax.Tolerance(rtol=0.1))", "with accuracy=")
        for name in [*_ROUNDED.split(), "tan"]
    ),
    ("lax.mul(x, p, out_dtype='float16')", "mul with out_dtype="),
    ("lax.dot(x, p.T, precision='BF16_BF16_F32')", "dot_general with precision="),
    ("lax.shift_right_logical(x.argmax(0) - 2, 1)", "shift_right_logical with int32"),
    ("lax.sort((x, p), num_keys=2)", "sort with num_keys=2"),
    ("jnp.searchsorted(p[0], x, sorter=np.arange(4))", "searchsorted, which needs"),
    ("jax.vmap(jnp.searchsorted)(p, x)", "searchsorted, which needs"),
    (
        "lax.conv_general_dilated(x.reshape(2, 1, 6), p.reshape(4, 1, 3), (1,), 'SAME', "
        "batch_group_count=2)",
        "with batch_group_count=2",
    ),
    ("jnp.nextafter(x, p)", "nextafter"),
    ("x[x.argmax(0)]", "gather with indices computed from floats"),
    ("x.astype('complex64')", "with a result of complex64"),
    ("lax.bitcast_convert_type(x, 'int32')", "bitcast_convert_type"),
]

NOT_VARIED = {"sharding", "out_sharding"}
"""They say which of several devices holds an element."""
