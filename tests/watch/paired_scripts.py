"""Loops in a right and a wrong form: paired_scripts.py NAME right|wrong [MICRO_BATCHES]

Each step takes the same rows however they are split, so `--against` can tell the truth.
"""

import os
import sys

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import fp16_compress_hook
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.nn import functional

from common import CLASSES, IGNORED, main, over_ranks, setup

WRONG = sys.argv[2] == "wrong"
K = int(sys.argv[3]) if sys.argv[3:] else 4
ROWS, LENGTH, WIDTH = 32, 10, 6


def features(random):
    return torch.randn(ROWS, WIDTH, generator=random), torch.randint(3, (ROWS,), generator=random)


def two_views(random):
    return tuple(torch.randn(2, ROWS, WIDTH, generator=random))


def sequences(random):
    tokens, targets = torch.randint(CLASSES, (2, ROWS, LENGTH), generator=random)
    lengths = torch.randint(1, LENGTH + 1, (ROWS, 1), generator=random)
    return tokens, targets, torch.arange(LENGTH) < lengths


def split(draw, steps=4):
    """Gives windows, each a list of this rank's micro-batches."""
    random = torch.Generator().manual_seed(int(os.environ.get("ROW_SEED", 0)))
    rank, ranks = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)
    for _ in range(steps):
        yield list(zip(*(x.chunk(ranks)[rank].chunk(K) for x in draw(random)), strict=True))


def train(optimizer, draw, loss_of, before_step=lambda: None):
    for window in split(draw):
        for part in window:
            loss_of(*part, window).backward()
        before_step()
        optimizer.step()
        optimizer.zero_grad()


def network(outputs=3, middle=nn.Tanh, **options):
    layers = lambda: [nn.Linear(WIDTH, 8), middle(), nn.Linear(8, outputs)]  # noqa: E731
    return setup(model=lambda: nn.Sequential(*layers()), **options)


def language_model(words=CLASSES):
    return setup(model=lambda: nn.Sequential(nn.Embedding(words, 8), nn.Linear(8, CLASSES)))


def averaged(loss):
    """Wrong, it is not divided by the window."""
    return loss if WRONG else loss / K


def by_tokens(total, mask, window):
    """Wrong, it is a mean of means."""
    return total / (mask.sum() * K if WRONG else sum(part[-1].sum() for part in window))


def token_loss(logits, y, mask):
    return functional.cross_entropy(logits.mT, y.masked_fill(~mask, IGNORED), reduction="sum")


# Losses that are written by hand.


def preference():
    model, optimizer = network(1)

    def loss_of(chosen, rejected, _):
        return averaged(-functional.logsigmoid(0.1 * (model(chosen) - model(rejected))).mean())

    train(optimizer, two_views, loss_of)


def policy(combine=lambda ratio, advantage, mask: ratio * advantage * mask):
    model, optimizer = language_model()

    def loss_of(x, y, mask, window):
        taken = model(x).log_softmax(-1).gather(-1, y[..., None]).squeeze(-1)
        each = combine((taken - taken.detach()).exp(), x[:, :1] - 3.5, mask)
        return by_tokens(-each.sum(), mask, window)

    train(optimizer, sequences, loss_of)


def policy_with_a_weighted_mask():
    policy(lambda ratio, advantage, mask: ratio * (advantage * mask))


def clipped_policy():
    policy(lambda r, a, mask: torch.min(r * a, r.clamp(0.8, 1.2) * a)[mask])


def masked_reconstruction():
    model, optimizer = language_model()

    def loss_of(x, y, mask, window):
        each = (model(x) - y[..., None]).square().mean(-1)
        return by_tokens(torch.where(mask, each, 0).sum(), mask, window)

    train(optimizer, sequences, loss_of)


def smoothed_labels():
    model, optimizer = network()

    def loss_of(x, y, _):
        logs = model(x).log_softmax(-1)
        return averaged(0.9 * functional.nll_loss(logs, y) - 0.1 * logs.mean())

    train(optimizer, features, loss_of)


def soft_targets():
    model, optimizer = network(WIDTH)

    def loss_of(x, teacher, _):
        logs = model(x).log_softmax(-1)
        return averaged(functional.kl_div(logs, teacher.softmax(-1), reduction="batchmean"))

    train(optimizer, two_views, loss_of)


def summed_in_each_row():
    model, optimizer = network(WIDTH)
    train(optimizer, two_views, lambda x, y, _: averaged((model(x) - y).abs().sum() / len(x)))


def loop_over_rows():
    model, optimizer = language_model()

    def loss_of(x, y, mask, _):
        rows = zip(model(x), y.masked_fill(~mask, IGNORED), strict=True)
        return averaged(sum(functional.cross_entropy(*row) for row in rows) / len(x))

    train(optimizer, sequences, loss_of)


def loop_over_time():
    model, optimizer = language_model()

    def loss_of(x, y, mask, window):
        steps = zip(*(each.split(1, 1) for each in (x, y, mask)), strict=True)
        return by_tokens(sum(token_loss(model(a), b, c) for a, b, c in steps), mask, window)

    train(optimizer, sequences, loss_of)


def learned_coefficients():
    model, optimizer = network(4)
    model.noise = nn.Parameter(torch.tensor([0.1, -0.2]))
    optimizer.add_param_group({"params": [model.noise]})

    def loss_of(x, y, _):
        outputs, (a, b) = model(x), (model.noise[0], model.noise[1])
        losses = functional.cross_entropy(outputs[:, :3], y), outputs[:, 3].square().mean()
        return averaged((-a).exp() * losses[0] + (-b).exp() * losses[1] + a + b)

    train(optimizer, features, loss_of)


def distillation():
    """The square of its temperature is also the window."""
    model, optimizer = network(WIDTH)

    def loss_of(x, teacher, _):
        logs, targets = (model(x) / 2).log_softmax(-1), (teacher / 2).softmax(-1)
        return averaged(4 * functional.kl_div(logs, targets, reduction="batchmean"))

    train(optimizer, two_views, loss_of)


def auxiliary(term=lambda model, logits: 0.25 * logits.logsumexp(-1).square().mean()):
    """Its coefficient is also 1 over the window."""
    model, optimizer = network()

    def loss_of(x, y, _):
        logits = model(x)
        return functional.cross_entropy(logits, y) / K + averaged(term(model, logits))

    train(optimizer, features, loss_of)


def auxiliary_without_a_coefficient():
    auxiliary(lambda _, logits: functional.mse_loss(logits, logits.detach().flip(1)))


def weight_penalty():
    auxiliary(lambda model, _: 0.01 * sum(p.square().sum() for p in model.parameters()))


def chunked_cross_entropy():
    model, optimizer = language_model()

    def loss_of(x, y, mask, window):
        total = functional.linear_cross_entropy(
            model[0](x).flatten(0, 1),
            model[1].weight,
            y.masked_fill(~mask, IGNORED).flatten(),
            reduction="sum",
            options=nn.LinearCrossEntropyOptions(),
        )
        return by_tokens(total, mask, window)

    train(optimizer, sequences, loss_of)


def compiled_loss():
    model, optimizer = network()

    @torch.compile(backend="aot_eager", fullgraph=True)
    def loss_of(x, y):
        with torch.autocast("cpu", torch.bfloat16):
            return functional.cross_entropy(model(x), y)

    train(optimizer, features, lambda x, y, _: averaged(loss_of(x, y)))


# Items that depend on each other.


def contrast(scores):
    places = torch.arange(len(scores))
    return sum(functional.cross_entropy(each, places) for each in (scores, scores.T)) / 2


def negatives(loss_of_scores=contrast, score=lambda a, b: a @ b.T):
    """Right, a row's negatives are its own."""
    model, optimizer = network(4)

    def loss_of(a, b, _):
        if WRONG:
            return loss_of_scores(score(model(a), model(b))) / K
        scores = torch.stack([(model(a) * model(x)).sum(-1) for x in (b, -b)], 1)
        return functional.cross_entropy(scores, torch.zeros(len(a), dtype=torch.long)) / K

    train(optimizer, two_views, loss_of)


def negatives_by_hand():
    negatives(lambda scores: (scores.logsumexp(1) - scores.diagonal()).mean())


def negatives_by_broadcasting():
    negatives(score=lambda a, b: functional.cosine_similarity(a[:, None], b, dim=-1))


def negatives_without_a_gradient():
    negatives(score=lambda a, b: a @ b.detach().T)


def hardest_rows(reduce=lambda losses: losses.topk(len(losses) // 2).values.mean()):
    model, optimizer = network()

    def loss_of(x, y, _):
        losses = functional.cross_entropy(model(x), y, reduction="none")
        return (reduce(losses) if WRONG else losses.mean()) / K

    train(optimizer, features, loss_of)


def all_pairs_of_rows():
    hardest_rows(lambda losses: functional.softplus(losses[:, None] - losses).mean())


def cached_negatives():
    model, optimizer = network(4)
    model.scale = nn.Parameter(torch.tensor(1.0))
    optimizer.add_param_group({"params": [model.scale]})

    def loss_of(a, b, window):
        def joined(side):
            return torch.cat([model(p[side]) if p[0] is a else cached(p[side]) for p in window])

        scale = model.scale if WRONG else model.scale / K + (model.scale * (1 - 1 / K)).detach()
        return contrast(scale * joined(0) @ joined(1).T)

    cached = torch.no_grad()(model)
    train(optimizer, two_views, loss_of)


def dice():
    model, optimizer = network(WIDTH)

    def loss_of(x, y, _):
        p, mask, dims = model(x).sigmoid(), y > 0, (0, 1) if WRONG else 1
        return (1 - (2 * (p * mask).sum(dims) + 1) / (p.sum(dims) + mask.sum(dims) + 1)).mean() / K

    train(optimizer, two_views, loss_of)


def dice_in_a_loop():
    model, optimizer = network(WIDTH)

    def loss_of(x, y, _):
        rows = zip(model(x).sigmoid(), y > 0, strict=True)
        scores = [(2 * (p * mask).sum() + 1) / (p.sum() + mask.sum() + 1) for p, mask in rows]
        return averaged(1 - torch.stack(scores).mean())

    train(optimizer, two_views, loss_of)


def expert_balance():
    """Right, the experts' loads are fixed, so the term is a mean of rows."""
    model, optimizer = network()

    def loss_of(x, y, _):
        routes = [each.softmax(-1) for each in (model(x), model(-x))]
        loads = functional.one_hot(routes[0].argmax(-1), 3).float().mean(0)
        balance = (loads * sum(each.mean(0) for each in routes)).sum()
        other = balance if WRONG else (routes[0] * torch.tensor([1, 2, 3])).sum(-1).mean()
        return (functional.cross_entropy(model(x), y) + 0.1 * other) / K

    train(optimizer, features, loss_of)


def classify(model, optimizer, **options):
    train(optimizer, features, lambda x, y, _: functional.cross_entropy(model(x), y) / K, **options)


def batch_norm():
    classify(*network(middle=lambda: (nn.BatchNorm1d if WRONG else nn.LayerNorm)(8)))


def constant_factor():
    model, optimizer = network(middle=lambda: nn.Dropout(0.5))
    factor = 0.3 if WRONG else 1
    train(optimizer, features, lambda x, y, _: factor * functional.cross_entropy(model(x), y) / K)


def normalised_row_weights():
    model, optimizer = network()

    def loss_of(x, y, _):
        losses = functional.cross_entropy(model(x), y, reduction="none")
        weights = x[:, 0].exp() if WRONG else torch.ones(len(x))
        return (losses * (weights / weights.mean())).mean() / K

    train(optimizer, features, loss_of)


def autocast():
    model, optimizer = language_model()

    def loss_of(x, y, mask, window):
        with torch.autocast("cpu", torch.bfloat16):
            return by_tokens(token_loss(model(x), y, mask), mask, window)

    train(optimizer, sequences, loss_of)


# Buffers.


def idle_clip():
    model, optimizer = network()
    parameters = model.parameters() if WRONG else list(model.parameters())
    assert list(parameters)
    classify(model, optimizer, before_step=lambda: nn.utils.clip_grad_norm_(parameters, 0.01))


def side_buffer():
    model, optimizer = network()
    for window in split(features):
        side = {}
        for x, y in window:
            (functional.cross_entropy(model(x), y) / K).backward()
            for p in model.parameters():
                is_left_out = WRONG and p in side and p is model[0].weight
                side[p] = side.get(p, 0) + (0 if is_left_out else p.grad)
            model.zero_grad()
        for p, gradient in side.items():
            p.grad = gradient
        optimizer.step()
        optimizer.zero_grad()


def one_layer_zeroed():
    model, optimizer = network()

    def loss_of(x, y, _):
        if WRONG:
            model[0].zero_grad()
        return functional.cross_entropy(model(x), y) / K

    train(optimizer, features, loss_of)


def long_window():
    dtype = torch.bfloat16 if WRONG else torch.float32
    model, optimizer = setup(model=lambda: nn.Linear(WIDTH, 3, dtype=dtype))
    for _ in range(3):
        for x in (1 + torch.randn(400, 2, WIDTH) / 10).to(dtype):
            (functional.cross_entropy(model(x).float(), torch.tensor([0, 0])) / 400).backward()
        optimizer.step()
        optimizer.zero_grad()


def inverted_boundary():
    model, optimizer = network()
    for i, (x, y) in enumerate(part for window in split(features) for part in window):
        (functional.cross_entropy(model(x), y) / K).backward()
        if i % K if WRONG else i % K == K - 1:
            optimizer.step()
            optimizer.zero_grad()


def large_table():
    """A batch looks up few of its rows."""
    model, optimizer = setup(torch.optim.SGD, lambda: nn.Embedding(100_000, CLASSES))
    if WRONG:
        optimizer.zero_grad = lambda: None

    def loss_of(x, y, mask, window):
        return token_loss(model(x * 13_001 + 5), y, mask) / sum(part[-1].sum() for part in window)

    train(optimizer, sequences, loss_of)


def sparse_table():
    table = lambda: nn.Embedding(CLASSES, CLASSES, sparse=True)  # noqa: E731
    model, optimizer = setup(torch.optim.SparseAdam, table)
    train(optimizer, sequences, lambda x, y, m, w: by_tokens(token_loss(model(x), y, m), m, w))


# Ranks. Without a launcher, these run as one.


def join_ranks():
    if dist.is_torchelastic_launched():
        dist.init_process_group("gloo")
    return dist.is_initialized()


def two_ranks_sharded():
    has_ranks = join_ranks()
    model = nn.Sequential(nn.Embedding(CLASSES, 8), nn.Linear(8, 8), nn.Linear(8, CLASSES))
    for module in (model[1], model) if has_ranks else ():
        fully_shard(module, mesh=init_device_mesh("cpu", (2,)))
    optimizer = torch.optim.SGD(model.parameters(), 0.1)

    def loss_of(x, y, mask, window):
        own = sum(int(part[-1].sum()) for part in window)
        count = over_ranks(own) / 2 if has_ranks else own
        return token_loss(model(x), y, mask) / (mask.sum() * K if WRONG else count)

    def clip_own_shards():
        shards = [p.grad.to_local() for p in model.parameters()]
        torch._foreach_mul_(shards, 0.01 / nn.utils.get_total_norm(shards))

    clip = lambda: nn.utils.clip_grad_norm_(model.parameters(), 0.01)  # noqa: E731
    train(optimizer, sequences, loss_of, clip_own_shards if WRONG else clip)


def two_ranks_compressed():
    model, optimizer = network()
    if join_ranks():
        model = nn.parallel.DistributedDataParallel(model)
        model.register_comm_hook(None, fp16_compress_hook)
    train(optimizer, features, lambda x, y, _: averaged(functional.cross_entropy(model(x), y)))


def two_ranks_reduced_in_step():
    has_ranks = join_ranks()

    class Reducing(torch.optim.SGD):
        def step(self):
            for p in self.param_groups[0]["params"] if has_ranks and not WRONG else ():
                dist.all_reduce(p.grad)
                p.grad /= 2
            super().step()

    classify(*network(optimizer=Reducing))


if __name__ == "__main__":
    main(globals())
