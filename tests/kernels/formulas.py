"""Formulas in ordinary PyTorch. Each is its own kernel, and so must pass."""

import math

import torch
import torch.nn.functional as F  # noqa: N812

from tensorcheck import Booleans, Floats, Integers


def rope(x):
    n, d = x.shape[-2:]
    frequencies = 1 / 10000 ** (torch.arange(0, d, 2, dtype=x.dtype) / d)
    angles = torch.outer(torch.arange(n, dtype=x.dtype), frequencies).repeat(1, 2)
    return x * angles.cos() + torch.cat((-x[..., d // 2 :], x[..., : d // 2]), -1) * angles.sin()


def llama_norm(x, w):
    wide = x.to(torch.float32)
    return w * (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)).to(x.dtype)


def by_writes(x, y):
    out = torch.empty(*x.shape[:-1], 2 * x.shape[-1], dtype=x.dtype)
    out[..., ::2] = x * y
    out[..., 1::2] = x
    out[..., 0] += 1
    return out.tanh_()


def scaled_under_no_grad(x):
    with torch.no_grad():
        scale = x.abs().amax(-1, keepdim=True) + 1
    return x / scale


def masked_attention(q, k, mask):
    scores = torch.einsum("nd,md->nm", q, k)
    return scores.masked_fill(mask, torch.finfo(q.dtype).min).softmax(-1)


def recurrence(a, x):
    state, states = torch.zeros_like(x[0]), []
    for gate, step in zip(a.sigmoid(), x, strict=True):
        states.append(state := gate * state + step)
    return torch.stack(states)


ROWS, PAIR = "... d", "... d, ... d"
CLASSES = {"arguments": {1: Integers("c", ignored=-100)}}
INDICES = {"arguments": {1: Integers("c")}}
MASKED = {"arguments": {1: Booleans()}}
SHARES = {"arguments": {0: Floats(0.01, 0.99), 1: Floats(0, 1, gradient=False)}}
_ACTIVATIONS = (
    "relu relu6 gelu silu mish elu selu celu leaky_relu softplus softsign hardtanh hardswish "
    "hardsigmoid logsigmoid tanhshrink softshrink"
)
_UNARY = "abs exp expm1 log log1p log2 exp2 sqrt rsqrt reciprocal sin cos sinh erf erfc square neg"

FORMULAS = {
    **{name: (getattr(F, name), ROWS, {}) for name in _ACTIVATIONS.split()},
    **{name: (getattr(torch, name), ROWS, {}) for name in _UNARY.split()},
    "powers": (
        lambda x: x**3 + x.pow(2.0) + (x * x + 1) ** -0.5 + 2**x + (x.abs() + 1) ** 1.3,
        ROWS,
        {},
    ),
    "operators": (lambda x, y: (1 - x) * y / (2 + y * y) + 3 / (1 + x * x) - -x, PAIR, {}),
    "choices": (
        lambda x, y: torch.where((x > 0) & ~(y < 1), x, 0.1 * y).clamp(-2, 2).max(y),
        PAIR,
        {},
    ),
    "ternary": (lambda x, y: torch.lerp(x, y, 0.3) + torch.addcmul(x, x, y, value=2), PAIR, {}),
    "straight through": (lambda x: x + (x.round() - x).detach() + x.sign() * (x > 0), ROWS, {}),
    "reductions": (lambda x: (x.sum(), x.amin(-1), x.max(-1).values, x.logsumexp(-1)), ROWS, {}),
    "spreads": (lambda x: (x.std(-1), *torch.var_mean(x, -1, unbiased=False)), ROWS, {}),
    "positions": (lambda x: (x.argmax(-1), x.gather(-1, x.argmin(-1, keepdim=True))), ROWS, {}),
    "scans": (lambda x: (x.cumsum(-1), x.tanh().cumprod(-1), x.tanh().prod(-1)), ROWS, {}),
    "norms": (
        lambda x, y: (F.normalize(x, dim=-1), x.norm(1, -1), F.cosine_similarity(x, y, -1)),
        PAIR,
        {},
    ),
    "layer_norm": (lambda x, w: F.layer_norm(x, w.shape, w), "... d, d", {}),
    "rms_norm": (lambda x, w: F.rms_norm(x, w.shape, w), "... d, d", {}),
    "group_norm": (lambda x, w: F.group_norm(x, 2, w), "n 2*c 3, 2*c", {}),
    "batch_norm": (lambda x, w: F.batch_norm(x, None, None, training=True) * w, "n c, c", {}),
    "llama_norm": (llama_norm, "... d, d", {"dtypes": ["float32", "bfloat16", "float16"]}),
    "linear": (lambda x, w, b: F.linear(x, w, b).relu(), "... k, n k, n", {}),
    "products": (lambda a, v: (a @ v, v @ v, a.T @ a, torch.outer(v, v).trace()), "n k, k", {}),
    "glu": (lambda x: F.glu(x, -1), "... 2*d", {}),
    "moves": (
        lambda x: (x.flip(-1).roll(1, -1), F.pad(x, (1, 2), value=3), x[..., None, -1]),
        ROWS,
        {},
    ),
    "triangles": (
        lambda x: (x.tril(), x.diagonal(0, 1, 0), torch.diag(x[0]), *x.t().unbind(0)[:1]),
        "n n",
        {},
    ),
    "interleave": (
        lambda x: x.unflatten(-1, (-1, 2)).flip(-1).flatten(-2).repeat_interleave(2, -1),
        "... 2*d",
        {},
    ),
    "rope": (rope, "... n 2*d", {}),
    "writes": (by_writes, PAIR, {"broadcast": False}),
    "no_grad": (scaled_under_no_grad, ROWS, {}),
    "recurrence": (recurrence, "n d, n d", {"extents": {"n": range(1, 9)}}),
    "sdpa": (
        lambda q, k: F.scaled_dot_product_attention(q, k, k, is_causal=True),
        "... n d, ... n d",
        {},
    ),
    "masked attention": (masked_attention, "n d, m d, n m", {"arguments": {2: Booleans()}}),
    "masked mean": (
        lambda x, m: (x * m).sum() / m.sum().clamp(min=1) + x[m].sum(),
        "n d, n d",
        MASKED,
    ),
    "log_softmax": (
        lambda x: x.log_softmax(-1),
        ROWS,
        {"arguments": {0: Floats(minus_infinity=True)}},
    ),
    "smoothed": (lambda x, t: F.cross_entropy(x, t, label_smoothing=0.1), "n c, n", CLASSES),
    "by hand": (lambda x, t: -x.log_softmax(-1)[torch.arange(len(t)), t], "n c, n", INDICES),
    "scatter": (
        lambda x, t: (
            x * torch.zeros_like(x).scatter_(1, t[:, None], 1) + x.scatter(1, t[:, None], 0.0)
        ),
        "n c, n",
        INDICES,
    ),
    "logcumsumexp": (lambda x: x.logcumsumexp(-1), ROWS, {}),
    "one_hot": (lambda x, t: (x * F.one_hot(t, x.shape[-1])).sum(-1), "... c, ...", INDICES),
    "embedding": (lambda w, t: F.embedding(t, w) * math.sqrt(w.shape[1]), "c d, ...", INDICES),
    "index_add": (lambda x, t, v: x.index_add(0, t, v), "c d, n, n d", INDICES),
    "losses": (
        lambda x, y: (F.mse_loss(x, y), F.l1_loss(x, y), F.huber_loss(x, y)),
        "n d, n d",
        {},
    ),
    "with logits": (F.binary_cross_entropy_with_logits, "n, n", {"arguments": {1: Floats(0, 1)}}),
    "of shares": (
        lambda p, q: (F.binary_cross_entropy(p, q), F.kl_div(p.log(), q, reduction="sum")),
        "n, n",
        SHARES,
    ),
}
