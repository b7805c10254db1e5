"""Custom functions as people write them, each with the subtle mistakes that it can be given."""

import math
import os

os.environ["TRITON_INTERPRET"] = "1"

import torch
import torch.nn.functional as F  # noqa: N812
import triton
import triton.language as tl

from tensorcheck import Floats, Integers

EPS = 1e-5
BLOCK = 32


def custom(forward, backward):
    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    return type("Fused", (torch.autograd.Function,), methods).apply


def over_rows(x):
    return x.reshape(-1, x.shape[-1]).sum(0)


def as_if_dense(x):
    """What a kernel reads that takes a pointer, and ignores the strides."""
    if x.numel() == 0:
        return x
    room = x.untyped_storage().nbytes() // x.element_size() - x.storage_offset()
    flat = x.as_strided((min(room, x.numel()),), (1,))
    return torch.cat([flat, flat.new_zeros(x.numel() - len(flat))]).view(x.shape)


def rms_norm_formula(x, w):
    return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + EPS) * w


def rms_norm(mistake=""):
    def forward(ctx, x, w):
        d = x.shape[-1]
        x = as_if_dense(x) if mistake == "ignored stride" else x
        kept = d - d % BLOCK if mistake == "dropped tail" and d > BLOCK else d
        kept = min(kept, 1024) if mistake == "one block of 1024" else kept
        mean_square = (x * x)[..., :kept].sum(-1, keepdim=True) / d
        scale = 1 / (mean_square + EPS).sqrt()
        if mistake == "epsilon outside the root":
            scale = 1 / (mean_square.sqrt() + EPS)
        if mistake == "epsilon of 1e-6":
            scale = 1 / (mean_square + 1e-6).sqrt()
        ctx.save_for_backward(x, w, scale)
        ctx.weight = w
        forward.last = scale
        return x * scale * w

    def backward(ctx, g):
        x, w, scale = ctx.saved_tensors
        if mistake == "scale in a global" and forward.last.shape == scale.shape:
            scale = forward.last
        g = as_if_dense(g) if mistake == "ignored stride of the upstream" else g
        normed, gw = x * scale, g * w
        dx = scale * (gw - normed * (gw * normed).mean(-1, keepdim=True))
        rows = (g * normed).reshape(-1, x.shape[-1])
        dw = rows.sum(0)
        if mistake == "weight gradient not summed" and x.dim() > 2 and x.numel():
            dw = over_rows((g * normed)[0])
        if mistake == "last block of rows dropped" and len(rows) > BLOCK:
            dw = rows[: len(rows) // BLOCK * BLOCK].sum(0)
        if mistake == "gradient overwritten" and ctx.needs_input_grad[1]:
            ctx.weight.grad, dw = dw.clone(), None
        return dx, dw

    return custom(forward, backward), rms_norm_formula, "... d, d", {}


def layer_norm_formula(x, w, b):
    centred = x - x.mean(-1, keepdim=True)
    return centred / torch.sqrt((centred**2).mean(-1, keepdim=True) + EPS) * w + b


def layer_norm(mistake=""):
    def forward(ctx, x, w, b):
        d = x.shape[-1]
        mean = x.mean(-1, keepdim=True)
        variance = ((x - mean) ** 2).sum(-1, keepdim=True) / d
        if mistake == "n - 1":
            variance = variance * d / max(d - 1, 1)
        if mistake == "one-pass variance":
            variance = ((x * x).mean(-1, keepdim=True) - mean * mean).clamp(min=0)
        scale = torch.rsqrt(variance + EPS)
        ctx.save_for_backward((x - mean) * scale, w, scale)
        return (x - mean) * scale * w + b

    def backward(ctx, g):
        normed, w, scale = ctx.saved_tensors
        gw = g * w
        dx = gw - gw.mean(-1, keepdim=True) - normed * (gw * normed).mean(-1, keepdim=True)
        frozen = mistake == "bias needs the weight's gradient" and not ctx.needs_input_grad[1]
        return scale * dx, over_rows(g * normed), None if frozen else over_rows(g)

    return custom(forward, backward), layer_norm_formula, "... d, d, d", {}


def layer_norm_of_pytorch():
    def function(x, w, b):
        return F.layer_norm(x, x.shape[-1:], w, b, EPS)

    return function, layer_norm_formula, "... d, d, d", {}


def welford_variance():
    def formula(x):
        return ((x - x.mean(-1, keepdim=True)) ** 2).mean(-1)

    return lambda x: x.var(-1, correction=0), formula, "... d", {}


def softmax_formula(x):
    e = torch.exp(x - x.max(-1, keepdim=True).values)
    return e / e.sum(-1, keepdim=True)


def softmax_by_logsumexp():
    return (
        lambda x: torch.exp(x - torch.logsumexp(x, -1, keepdim=True)),
        softmax_formula,
        "... d",
        {},
    )


def online_softmax(mistake=""):
    def forward(ctx, x):
        first = 0 if mistake == "maximum starts at 0" else torch.finfo(x.dtype).min
        top = x.new_full((*x.shape[:-1], 1), first)
        total = torch.zeros_like(top)
        for block in x.split(BLOCK, -1):
            new = torch.maximum(top, block.amax(-1, keepdim=True))
            total = total if mistake == "sum not rescaled" else total * (top - new).exp()
            total, top = total + (block - new).exp().sum(-1, keepdim=True), new
        y = (x - top).exp() / total
        ctx.save_for_backward(y)
        return y

    def backward(ctx, g):
        (y,) = ctx.saved_tensors
        mean = (g * y).sum(-1, keepdim=True)
        if mistake == "upstream overwritten" and g.is_contiguous():
            return g.sub_(mean).mul_(y)
        return y * (g - mean)

    terms = {"arguments": {"x": Floats(minus_infinity=True)}}
    return custom(forward, backward), lambda x: x.softmax(-1), "... d", terms


def swiglu(mistake=""):
    def forward(ctx, gate, up):
        s = torch.sigmoid(gate)
        if mistake == "exponential overflows":
            s = gate.exp() / (1 + gate.exp())
        ctx.save_for_backward(gate, up, s)
        return gate * s * up

    def backward(ctx, g):
        gate, up, s = ctx.saved_tensors
        d_gate, d_up = g * up * (s + gate * s * (1 - s)), g * gate * s
        if mistake == "mean over stretched rows" and d_up.numel() and up.numel():
            d_up = d_up * up.numel() / d_up.numel()
        return d_gate.sum_to_size(gate.shape), d_up.sum_to_size(up.shape)

    return custom(forward, backward), lambda gate, up: F.silu(gate) * up, "... d, ... d", {}


def geglu(mistake=""):
    root, cubic = math.sqrt(2 / math.pi), 0.044715

    def forward(ctx, x):
        ctx.save_for_backward(x)
        gate, up = x.chunk(2, -1)
        return 0.5 * gate * (1 + torch.tanh(root * gate * (1 + cubic * gate * gate))) * up

    def backward(ctx, g):
        gate, up = ctx.saved_tensors[0].chunk(2, -1)
        t = torch.tanh(root * gate * (1 + cubic * gate * gate))
        inner = root * (1 + (0.134 if mistake == "short constant" else 3 * cubic) * gate * gate)
        slope = 0.5 * (1 + t) + 0.5 * gate * (1 - t * t) * inner
        return torch.cat([g * up * slope, g * 0.5 * gate * (1 + t)], -1)

    def formula(x):
        gate, up = x.chunk(2, dim=-1)
        return F.gelu(gate, approximate="tanh") * up

    return custom(forward, backward), formula, "... 2*d", {}


def cross_entropy(mistake=""):
    def forward(ctx, scores, targets):
        counted = targets != -100
        picked = targets.clamp(min=0)[:, None]
        log_sum = scores.logsumexp(1, keepdim=True)
        count = len(targets) if mistake == "ignored targets counted" else counted.sum()
        ctx.saved = scores.detach(), picked, log_sum, counted, count
        return ((log_sum - scores.gather(1, picked))[:, 0] * counted).sum() / count

    def backward(ctx, g):
        scores, picked, log_sum, counted, count = ctx.saved
        d = (scores - log_sum).exp().scatter_add(1, picked, -torch.ones_like(log_sum))
        g = torch.ones_like(g) if mistake == "upstream taken for 1" else g
        return torch.where(counted[:, None], d * g / count, 0), None

    terms = {"arguments": {1: Integers("c", ignored=-100)}}
    return custom(forward, backward), F.cross_entropy, "n c, n", terms


def causal_attention(mistake=""):
    def formula(q, k, v):
        n = q.shape[-2]
        future = torch.ones(n, n, dtype=torch.bool).triu(1)
        scores = q @ k.transpose(-1, -2) / math.sqrt(q.shape[-1])
        return scores.masked_fill(future, -math.inf).softmax(-1) @ v

    def function(q, k, v):
        k = k.detach() + 0.999 * (k - k.detach()) if mistake == "key's gradient scaled" else k
        return F.scaled_dot_product_attention(q, k, v, is_causal=True)

    return function, formula, "b h n d, b h n d, b h n d", {}


def add_and_norm():
    def formula(x, residual, w):
        residual += x
        return rms_norm_formula(residual, w), residual

    def function(x, residual, w):
        return F.rms_norm(residual.add_(x), w.shape, w, EPS), residual

    terms = {"arguments": {"residual": Floats(written=True)}, "broadcast": False}
    return function, formula, "... d, ... d, d", terms


@triton.jit
def _softmax_rows(
    x, y, rows, d, row_stride, stride, filler, height: tl.constexpr, width: tl.constexpr
):
    row = tl.program_id(0) * height + tl.arange(0, height)[:, None]
    column = tl.arange(0, width)[None, :]
    inside = (row < rows) & (column < d)
    scores = tl.load(x + row * row_stride + column * stride, mask=inside, other=filler)
    e = tl.exp(scores - tl.max(scores, 1)[:, None])
    tl.store(y + row * d + column, e / tl.sum(e, 1)[:, None], mask=inside)


def triton_softmax(mistake=""):
    def forward(ctx, x):
        d = x.shape[-1]
        rows = x.reshape(-1, d)
        y = torch.empty(rows.shape, dtype=x.dtype)
        row_stride = d if mistake == "row stride taken for d" else rows.stride(0)
        filler = -1e4 if mistake == "padded with -1e4" else -math.inf
        width = triton.next_power_of_2(d)
        height = max(1, 1024 // width)
        grid = (triton.cdiv(len(rows), height),)
        _softmax_rows[grid](
            rows, y, len(rows), d, row_stride, rows.stride(1), filler, height, width
        )
        ctx.save_for_backward(y.view(x.shape))
        return y.view(x.shape)

    def backward(ctx, g):
        (y,) = ctx.saved_tensors
        return y * (g - (g * y).sum(-1, keepdim=True))

    return custom(forward, backward), softmax_formula, "... d", {}


_MISTAKES = {
    rms_norm: [
        "epsilon outside the root",
        "epsilon of 1e-6",
        "dropped tail",
        "one block of 1024",
        "ignored stride",
        "ignored stride of the upstream",
        "weight gradient not summed",
        "last block of rows dropped",
        "gradient overwritten",
        "scale in a global",
    ],
    layer_norm: ["n - 1", "one-pass variance", "bias needs the weight's gradient"],
    layer_norm_of_pytorch: [],
    welford_variance: [],
    softmax_by_logsumexp: [],
    online_softmax: ["maximum starts at 0", "sum not rescaled", "upstream overwritten"],
    swiglu: ["exponential overflows", "mean over stretched rows"],
    geglu: ["short constant"],
    cross_entropy: ["ignored targets counted", "upstream taken for 1"],
    causal_attention: ["key's gradient scaled"],
    add_and_norm: [],
    triton_softmax: ["row stride taken for d", "padded with -1e4"],
}
RIGHT = {make.__name__: make() for make in _MISTAKES}
WRONG = {
    f"{make.__name__}: {mistake}": make(mistake)
    for make, mistakes in _MISTAKES.items()
    for mistake in mistakes
}
