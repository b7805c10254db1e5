"""Kernels for the half types: right ones that round otherwise than their formulas, and wrong ones
whose error is within the bounds. Each is a function, its formula, its shapes and its options."""

import functools
import math

import torch
import torch.nn.functional as F  # noqa: N812

from tensorcheck import Floats, Integers

EPS = 1e-5
BLOCK = 16
ROWS, PAIR, WEIGHTED = "... d", "... d, ... d", "... d, d"
HEADS = "b h n d, b h m d, b h m d"
CLASSES = {"arguments": {1: Integers("c")}}
LINEAR_LOSS = "n d, c d, n", {"arguments": {2: Integers("c")}}


def custom(forward, backward):
    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    return type("Fused", (torch.autograd.Function,), methods).apply


def in_float32(formula):
    """As a fused kernel computes it: rounded once, at the end."""

    def kernel(*arguments):
        wide = [x.float() if x.is_floating_point() else x for x in arguments]
        return formula(*wide).to(arguments[0].dtype)

    return kernel


def swiglu(a, b):
    return F.silu(a) * b


def geglu(a, b):
    return F.gelu(a, approximate="tanh") * b


def softmax(x):
    e = (x - x.amax(-1, keepdim=True).detach()).exp()
    return e / e.sum(-1, keepdim=True)


def rms_norm(x, w):
    return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + EPS) * w


def llama_norm(x, w):
    wide = x.float()
    return w * (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + EPS)).to(x.dtype)


def layer_norm(x, w):
    centred = x - x.mean(-1, keepdim=True)
    return centred * torch.rsqrt(centred.pow(2).mean(-1, keepdim=True) + EPS) * w


def attention(q, k, v):
    return (q @ k.mT / math.sqrt(q.shape[-1])).softmax(-1) @ v


def causal_attention(q, k, v):
    future = torch.ones(q.shape[-2], k.shape[-2], dtype=torch.bool, device=q.device).triu(1)
    return (q @ k.mT / math.sqrt(q.shape[-1])).masked_fill(future, -math.inf).softmax(-1) @ v


def linear_loss(x, w, targets):
    return F.cross_entropy(x @ w.T, targets)


def linear_attention(q, k, v):
    return (q @ k.mT).tril() @ v


def blocks(attend, norm, activation):
    """Two transformer blocks that share their weights."""

    def model(x, qkv, up, down):
        for _ in range(2):
            q, k, v = (norm(x) @ qkv / math.sqrt(len(qkv)))[None, None].chunk(3, -1)
            x = x + attend(q, k, v)[0, 0]
            x = x + activation(norm(x) @ up / math.sqrt(len(up))) @ down / math.sqrt(len(down))
        return x

    return model


def flash_attention(keys_dropped=0):
    """Block by block, with weights rounded to the dtype, and a backward from the saved result."""

    def scores(q, k):
        return q.float() @ k.float().mT / math.sqrt(q.shape[-1])

    def narrow(x, like):
        return x.to(like.dtype).float()

    def forward(ctx, q, k, v):
        top = torch.full((*q.shape[:-1], 1), -math.inf, device=q.device)
        total, out = torch.zeros_like(top), torch.zeros_like(q, dtype=torch.float32)
        keys = k.shape[-2] - keys_dropped * (k.shape[-2] > 4 * BLOCK)
        for first in range(0, keys, BLOCK):
            block = slice(first, min(first + BLOCK, keys))
            s = scores(q, k[..., block, :])
            new = torch.maximum(top, s.amax(-1, keepdim=True))
            p, kept, top = (s - new).exp(), (top - new).exp(), new
            total = total * kept + p.sum(-1, keepdim=True)
            out = out * kept + narrow(p, v) @ v[..., block, :].float()
        out = (out / total).to(q.dtype)
        ctx.save_for_backward(q, k, v, out, top + total.log())
        return out

    def backward(ctx, g):
        q, k, v, out, log_total = ctx.saved_tensors
        p, g = (scores(q, k) - log_total).exp(), g.float()
        ds = narrow(p * (g @ v.float().mT - (g * out.float()).sum(-1, keepdim=True)), q)
        scale = 1 / math.sqrt(q.shape[-1])
        gradients = ds @ k.float() * scale, ds.mT @ q.float() * scale, narrow(p, v).mT @ g
        return tuple(each.to(q.dtype) for each in gradients)

    return custom(forward, backward)


def chunked_linear_loss():
    """The gradients are made in the forward pass, a few rows at a time, from rounded logits."""

    def forward(ctx, x, w, targets):
        loss, dx, dw = 0, [], torch.zeros_like(w, dtype=torch.float32)
        for rows, classes in zip(x.split(BLOCK), targets.split(BLOCK), strict=True):
            logits = (rows @ w.T).float()
            loss = loss + F.cross_entropy(logits, classes, reduction="sum")
            slopes = ((logits.softmax(-1) - F.one_hot(classes, len(w))) / len(x)).to(x.dtype)
            dx.append(slopes @ w)
            dw += slopes.T.float() @ rows.float()
        ctx.save_for_backward(torch.cat(dx), dw)
        return (loss / len(x)).to(x.dtype)

    def backward(ctx, g):
        dx, dw = ctx.saved_tensors
        return dx * g, (dw * g.float()).to(g.dtype), None

    return custom(forward, backward)


def chunked_linear_attention(q, k, v):
    state, outs = q.new_zeros(q.shape[-1], v.shape[-1], dtype=torch.float32), []
    for qs, ks, vs in zip(q.split(BLOCK), k.split(BLOCK), v.split(BLOCK), strict=True):
        outs.append(qs @ state.to(q.dtype) + linear_attention(qs, ks, vs))
        state = state + ks.T.float() @ vs.float()
    return torch.cat(outs)


def norm_from_saved_statistics():
    """It saves its mean and its scale in the dtype, as PyTorch's does on the CPU."""

    def forward(ctx, x, w):
        variance, mean = torch.var_mean(x.float(), -1, correction=0, keepdim=True)
        scale = torch.rsqrt(variance + EPS)
        ctx.save_for_backward(x, w, mean.to(x.dtype), scale.to(x.dtype))
        return ((x - mean) * scale * w).to(x.dtype)

    def backward(ctx, g):
        x, w, mean, scale = (each.float() for each in ctx.saved_tensors)
        normed, gw = (x - mean) * scale, g * w
        dx = scale * (gw - gw.mean(-1, keepdim=True) - normed * (gw * normed).mean(-1, True))
        return dx.to(g.dtype), (g * normed).reshape(-1, len(w)).sum(0).to(g.dtype)

    return custom(forward, backward)


def _plain_norm(x):
    return rms_norm(x, 1)


def _fused_norm(x):
    return F.rms_norm(x, x.shape[-1:], eps=EPS)


def _as_itself(function, shapes=ROWS, **terms):
    return function, function, shapes, terms


def _compiled(formula, shapes):
    """Each layout, and each extent of 0 or 1, would be compiled anew."""
    compile_once = functools.cache(lambda: torch.compile(formula, dynamic=True))

    def kernel(*arguments):
        with torch._dynamo.config.patch(recompile_limit=100):
            return compile_once()(*arguments)

    extents = dict.fromkeys("nd", range(2, 5000))
    return (
        kernel,
        formula,
        shapes,
        {"layouts": "contiguous", "broadcast": False, "extents": extents},
    )


_SDPA = F.scaled_dot_product_attention
_BLOCKS = "n d, d 3*d, d 2*d, 2*d d", {"empty": False}
RIGHT = {
    "swiglu": _as_itself(swiglu, PAIR),
    "fused swiglu": (in_float32(swiglu), swiglu, PAIR, {"broadcast": False}),
    "fused geglu": (in_float32(geglu), geglu, PAIR, {"broadcast": False}),
    "gelu": _as_itself(F.gelu),
    "softplus": _as_itself(F.softplus),
    "relu of a linear layer": _as_itself(lambda x, w, b: F.linear(x, w, b).relu(), "n k, m k, m"),
    "glu": _as_itself(F.glu, "... 2*d"),
    "sum": _as_itself(lambda x: x.sum(-1)),
    "mean of the rows": _as_itself(lambda x: x.mean(0), "n d", empty=False),
    "cumsum": _as_itself(lambda x: x.cumsum(-1)),
    "variance": _as_itself(lambda x: x.var(-1, correction=0)),
    "logsumexp": _as_itself(lambda x: x.logsumexp(-1)),
    "softmax": (lambda x: x.softmax(-1), softmax, ROWS, {}),
    "softmax with masks": (
        in_float32(softmax),
        lambda x: x.softmax(-1),
        ROWS,
        {"arguments": {0: Floats(minus_infinity=True)}},
    ),
    "log_softmax": _as_itself(lambda x: x.log_softmax(-1)),
    "rms_norm": (lambda x, w: F.rms_norm(x, w.shape, w, EPS), rms_norm, WEIGHTED, {}),
    "rms_norm, step by step": _as_itself(rms_norm, WEIGHTED),
    "llama_norm": (in_float32(rms_norm), llama_norm, WEIGHTED, {}),
    "layer_norm": (lambda x, w: F.layer_norm(x, w.shape, eps=EPS) * w, layer_norm, WEIGHTED, {}),
    "layer_norm from saved statistics": (norm_from_saved_statistics(), layer_norm, WEIGHTED, {}),
    "cross_entropy in float32": _as_itself(
        lambda x, t: F.cross_entropy(x.float(), t), "n c, n", **CLASSES
    ),
    "chunked linear loss": (
        chunked_linear_loss(),
        linear_loss,
        LINEAR_LOSS[0],
        LINEAR_LOSS[1] | {"empty": False},
    ),
    "attention": _as_itself(attention, HEADS),
    "scaled_dot_product_attention": (_SDPA, attention, HEADS, {}),
    "causal scaled_dot_product_attention": (
        lambda q, k, v: _SDPA(q, k, v, is_causal=True),
        causal_attention,
        HEADS,
        {},
    ),
    "flash attention": (flash_attention(), attention, HEADS, {}),
    "chunked linear attention": (
        chunked_linear_attention,
        linear_attention,
        "n d, n d, n e",
        {"empty": False, "dtypes": ["bfloat16", "float32"]},  # Its state overflows float16.
    ),
    "two transformer blocks": (
        blocks(_SDPA, _fused_norm, F.gelu),
        blocks(attention, _plain_norm, F.gelu),
        *_BLOCKS,
    ),
    "compiled swiglu": _compiled(swiglu, "n d, n d"),
    "compiled softmax": _compiled(softmax, "n d"),
    "compiled layer_norm": _compiled(layer_norm, "n d, d"),
}


def times(factor, formula):
    return in_float32(lambda *arguments: formula(*arguments) * factor)


def gradient_times(factor, place, formula):
    def changed(*arguments):
        x = arguments[place]
        x = x.detach() + factor * (x - x.detach())
        return formula(*arguments[:place], x, *arguments[place + 1 :])

    return in_float32(changed)


def truncated(formula):
    def kernel(*arguments):
        wide = formula(*(x.float() for x in arguments))
        cut = (wide.detach().contiguous().view(torch.int32) & -(1 << 16)).view(torch.float32)
        return (cut + (wide - wide.detach())).to(torch.bfloat16)

    return kernel


def stalling_sum(x):
    total = torch.zeros_like(x[..., 0])
    for block in x.split(2, -1):
        total = total + block.sum(-1)
    return total


def _rounds_softmax_early():
    def forward(ctx, x, targets):
        ctx.save_for_backward(x, targets)
        return F.cross_entropy(x.float(), targets, reduction="sum")

    def backward(ctx, g):
        x, targets = ctx.saved_tensors
        shares = x.float().softmax(-1).to(x.dtype).float()
        return ((shares - F.one_hot(targets, x.shape[1])) * g).to(x.dtype), None

    return custom(forward, backward)


_BF16 = {"dtypes": ["bfloat16"]}
_KEYS = {"dtypes": ["float32"], "extents": {"m": 256}}
WRONG = {
    "swiglu 2% too large": (times(1.02, swiglu), swiglu, PAIR, _BF16),
    "geglu 2% too small": (times(0.98, geglu), geglu, PAIR, _BF16),
    "swiglu by truncation": (truncated(swiglu), swiglu, PAIR, _BF16),
    "rms_norm by truncation": (truncated(rms_norm), rms_norm, WEIGHTED, _BF16),
    "attention by truncation": (truncated(attention), attention, HEADS, _BF16),
    **{
        f"{norm.__name__}: d{name} 3% too large": (
            gradient_times(1.03, place, norm),
            norm,
            WEIGHTED,
            _BF16,
        )
        for norm in (rms_norm, layer_norm)
        for place, name in enumerate("xw")
    },
    **{
        f"attention: d{name} 5% too large": (
            gradient_times(1.05, place, attention),
            attention,
            HEADS,
            _BF16,
        )
        for place, name in enumerate("qkv")
    },
    **{
        f"linear loss: d{name} 5% too large": (
            gradient_times(1.05, place, linear_loss),
            linear_loss,
            LINEAR_LOSS[0],
            LINEAR_LOSS[1] | _BF16,
        )
        for place, name in enumerate("xw")
    },
    "attention at 256 keys: 0.01% too large": (times(1.0001, attention), attention, HEADS, _KEYS),
    "attention at 256 keys: dq 0.01% too large": (
        gradient_times(1.0001, 0, attention),
        attention,
        HEADS,
        _KEYS,
    ),
    "flash attention without its last key": (
        flash_attention(keys_dropped=1),
        attention,
        HEADS,
        _BF16,
    ),
    "a sum that stalls": (stalling_sum, lambda x: x.sum(-1), ROWS, _BF16),
    "softmax rounded before the subtraction": (
        _rounds_softmax_early(),
        lambda x, t: F.cross_entropy(x.float(), t, reduction="sum"),
        "n c, n",
        CLASSES | _BF16 | {"empty": False},
    ),
    "float16 by way of bfloat16": (
        lambda a, b: swiglu(a.float(), b.float()).bfloat16().half(),
        swiglu,
        PAIR,
        {"dtypes": ["float16"]},
    ),
}
