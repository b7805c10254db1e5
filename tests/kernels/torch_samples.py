"""Formulas for the PyTorch tracer that take more than one operator."""

import torch
import torch.nn.functional as F  # noqa: N812

_REDUCTIONS = ("none", "sum", "mean")

DECOMPOSED = [
    *(
        source.replace("REDUCED", f"reduction='{reduction}'")
        for reduction in _REDUCTIONS
        for source in [
            "F.cross_entropy(x, t, w.detach().exp(), ignore_index=0, label_smoothing=0.2, REDUCED)",
            "F.cross_entropy(x, y.softmax(1), REDUCED), F.nll_loss(x, t, REDUCED)",
            "F.kl_div(x, y.sigmoid(), REDUCED), F.kl_div(x, y, log_target=True, REDUCED)",
            "F.binary_cross_entropy(x.sigmoid(), y.sigmoid(), w.detach(), REDUCED)",
            "F.binary_cross_entropy_with_logits(x, y, pos_weight=w.detach().exp(), REDUCED)",
            "F.mse_loss(x, y, REDUCED), F.smooth_l1_loss(x, y, beta=0.7, REDUCED)",
            "F.huber_loss(x, y, delta=0.7, REDUCED), F.soft_margin_loss(x, y.detach(), REDUCED)",
            "F.poisson_nll_loss(x, y.exp(), REDUCED), F.multi_margin_loss(x, t, 2, 0.7, REDUCED)",
            "F.triplet_margin_loss(x, y, x * w, margin=0.7, swap=True, REDUCED)",
        ]
    ),
    "F.elu(x, 0.7), F.celu(x, 0.7), F.selu(x), F.leaky_relu(x, 0.3), F.prelu(x, w), F.mish(x)",
    "F.hardtanh(x, -0.3, 0.6), F.hardshrink(x, 0.3), F.softshrink(x, 0.3), F.threshold(x, 0.3, 2)",
    "F.hardswish(3.5 * x), F.hardsigmoid(3.5 * x), F.glu(x), F.softsign(x), F.logsigmoid(x)",
    "F.normalize(x + 3, 3, 0, 0.1), F.cosine_similarity(x + 3, y + 3, 0), torch.dist(x, y + 3, 1)",
    "F.batch_norm(x, None, None, w, w, True, eps=0.1), F.instance_norm(x[None], eps=0.1)",
    "F.batch_norm(x, w.detach(), w.detach().exp(), w, None, False)",
    "F.conv1d(x, y.view(2, 3, 2), padding='same')",
    "F.conv_transpose1d(x, y.view(3, 1, 4), w[:1], 2)",
    "F.conv2d(x[None], y.view(2, 1, 3, 2), padding='same', dilation=(2, 1))",
    "F.conv3d(x.view(1, 2, 3, 2), y.view(3, 1, 2, 1, 2), w[:3], padding='valid')",
    "F.conv_transpose3d(x.view(1, 2, 3, 2), y.view(1, 3, 2, 1, 2), stride=2, output_padding=1)",
    "F.conv1d(x[None][:0], y[None]), F.max_pool1d(x[None][:0], 2), F.group_norm(x[:0], 2, w)",
    "F.max_pool1d(x, 3, 2, 1), F.avg_pool1d(x, 3, 2, ceil_mode=True), F.lp_pool1d(x.exp(), 2, 2)",
    "F.adaptive_avg_pool1d(x, 3), F.adaptive_avg_pool1d(x, 2), F.adaptive_max_pool1d(x, 2)",
    "x.argsort(0, True), x.msort(), (x > 0).argsort(stable=True), *x[0, 0].topk(1)",
    "x.real, x.conj(), +x, x.moveaxis(0, 1), torch.tensordot(x, y), torch.linalg.vecdot(x, y)",
    "torch.searchsorted(-(w.sigmoid() + 1).cumsum(0), x - 3, sorter=3 - torch.arange(4).to(t))",
    "(x * 0).norm(dim=0).detach(), F.softplus(20 * x)",
    "F.scaled_dot_product_attention(x, y, y, keep[:, :3], scale=0.7)",
    "F.scaled_dot_product_attention(x, y, y, x[:, :3]), F.linear(x, y, w[:3])",
    "F.pad(x[None], (2, 1), 'reflect'), F.pad(x[None], (2, 1), 'replicate')",
    "F.pad(x[None], (2, 1), 'circular'), F.pixel_shuffle(x.view(4, 1, 3), 2)",
    "F.interpolate(x[None], 7), F.interpolate(x[None, None], (5, 7), mode='bilinear')",
    "torch.lerp(x, y, 0.3), torch.addcdiv(x, y, w.exp(), value=2)",
    "torch.addr(x, x[:, 0], w, beta=2)",
    "x.index_fill(1, t, 2), x.index_copy(1, t[:2], y[:, :2]), x.repeat_interleave(t, 0)",
    "torch.kron(x, y), torch.cross(x, y, 0), x.diff(2), x.rot90(), x.rot90(0)",
    "torch.block_diag(x, w)",
    "torch.special.entr(x.exp()), torch.logit(x.sigmoid(), 0.2), torch.sinc(x.exp() / 9)",
    # A number that is not finite, and is passed over, leaves the gradient decided.
    "x.masked_fill(~keep, math.inf).amin(1), x.masked_fill(~keep, -math.inf).max(1).values",
    "x.masked_fill(~keep, math.nan), x.nansum(0), x.nanmean(0), x.nan_to_num(), x.isfinite()",
    "x.clamp(-math.inf, 0.3), x.clamp(0.3, math.inf), x.masked_fill(~keep, -math.inf).softmax(1)",
    "x.relu().cumprod(1), x.relu().prod(0), x // 0.7",
    "torch.div((x > 0).sum(0) - 2, 2, rounding_mode='trunc')",
    "F.embedding((x > 0).sum(0), y.T, 1, scale_grad_by_freq=True), x.any(dim=())",
]

REFUSED = [
    ("x.view(torch.int32)", "view with dtype=torch.int32"),
    ("x.scatter(1, t[:, None], 2.0, reduce='multiply')", "scatter with reduce='multiply'"),
    ("x.scatter(0, x.argmax(0, keepdim=True), 2.0)", "scatter with index computed from floats"),
    ("x.var(0, correction=-1)", "var with correction=-1"),
    ("F.max_pool1d(x, 2, return_indices=True)", "a max pool with return_indices=True"),
    ("torch.native_batch_norm(x, w, w, None, None, True, 0, 1)", "the statistics that it saves"),
    ("x.nextafter(y)", "nextafter"),
    ("torch.view_as_real(torch.complex(x, y))", "complex64"),
    ("x.as_strided((2,), (3,))", "as_strided"),
    ("x.to_sparse()", "to_sparse, which gives sparse_coo"),
    ("F.embedding(t, x, max_norm=1.0)", "embedding_renorm_"),
    ("x.requires_grad_().register_hook(torch.neg)", "register_hook"),
    ("torch._foreach_exp_([x.new_ones(2)])", "_foreach_exp_"),
    ("setattr(x, 'data', y)", "an assignment to .data"),
]


def is_elementwise(operator):
    is_operator = isinstance(operator, torch._ops.OpOverload) and operator.namespace == "aten"
    return is_operator and torch.Tag.pointwise in operator.tags and "backward" not in str(operator)


def call(operator, given):
    """By keyword, but for the first argument, whose name is mostly `self`."""
    first, *others = given.items()
    return operator(first[1], **dict(others))


def after_a_reshape_of_a_permutation(x, y):
    z = (x * y).T.contiguous().T
    flat, copy = z.T.reshape(-1), z.reshape(-1)
    flat[1::2] += 1
    z.mul_(2)
    return z, flat, copy


def through_views_made_before(x, y):
    z = x + 1
    row, corner, element = z[1], z.T[1:, :2], z[1, 1]
    stretched = row.expand(2, 4)
    corner.copy_(y[:, :2])
    element += y[0, 0]
    z.diagonal().zero_()
    return z, row, corner, stretched, z.unfold(1, 2, 1)


def row_by_row(x, y):
    out = torch.empty_like(x)
    for k in range(len(x)):
        out[k] = x[k] * y[k] + (out[k - 1] if k else 0)
    return out


def to_the_argument(x, y):
    x[:, 0] = y[:, 1]
    x.unsqueeze_(0).transpose_(0, 1)
    return x.add_(y[:, None]).relu_()


def under_no_grad(x, y):
    z = x + y
    view = z[0]
    with torch.no_grad():
        z[0] *= 3
        z.add_(y)
    return z, view


def through_detach(x, y):
    z = x + y
    cut = z.detach()
    cut[1:].add_(y[1:])
    z[0] += x[0]
    z.data[2] = 5
    return z, cut, (x * y).detach_()


def of_positions_into_integers(x, y):
    positions = torch.zeros(2, 4, dtype=torch.int64, device=x.device)
    positions[0] = (x > 0.2).sum(0)
    positions[1] += 1
    positions[:, 0] = 2
    return positions, y.T.index_select(0, positions[0])


def to_constants(x, y):
    table = torch.full((3, 4), 0.5, device=x.device)
    row = table[0]
    table.erfinv_()
    mask = torch.zeros(4, dtype=torch.bool, device=x.device).copy_(row)
    mask[0] = False
    return x * row + y * mask


def by_out(x, y):
    out = torch.empty(0, device=x.device)
    torch.add(x.detach(), y.detach(), alpha=2, out=out)
    torch.exp(y[0].detach(), out=out[1])
    return out * x, torch.sum(out, 0, out=torch.empty(4, device=x.device))


def to_running_statistics(x, y):
    mean, variance = y[0].detach().clone(), y[1].detach().exp()
    trained = F.batch_norm(x, mean, variance, y[2], training=True, momentum=0.3)
    others = mean.clone(), variance.clone()
    F.instance_norm(x.T[None], *others)
    return trained, mean, variance, *others, F.batch_norm(x, mean, variance)


def to_the_buffers_of_a_module(x, y):
    norm = torch.nn.BatchNorm1d(4, momentum=None, device=x.device)
    norm(x.detach())
    return norm(y.detach() * 3), norm.eval()(x)


WRITES = [
    after_a_reshape_of_a_permutation,
    through_views_made_before,
    row_by_row,
    to_the_argument,
    under_no_grad,
    through_detach,
    of_positions_into_integers,
    to_constants,
    by_out,
    to_running_statistics,
    to_the_buffers_of_a_module,
]
