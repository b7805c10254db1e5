"""Scripts that must raise no alarm."""

import contextlib
import copy

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import fully_shard
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from common import CLASSES, IGNORED, Net, counted, main, over_ranks, setup, summed, windows


def train(model, optimizer, loss_of=None, before_step=lambda: None):
    for window in windows():
        for x, y in window:
            loss = loss_of(x, y) if loss_of else summed(model(x), y)
            (loss / counted(window)).backward()
        before_step()
        optimizer.step()
        optimizer.zero_grad()


def plain():
    train(*setup())


def means_by_their_counts():
    model, optimizer = setup(torch.optim.SGD, momentum=0.9, nesterov=True, foreach=True)
    criterion = nn.CrossEntropyLoss(label_smoothing=0.1)
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, 1)
    for window in [*windows(), *windows(1, length=2)]:
        model.zero_grad(set_to_none=False)
        for x, y in window:
            loss = criterion(model(x), y.flatten())
            loss *= counted([(x, y)]) / counted(window)
            loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), float("inf"))
        nn.utils.clip_grad_norm_(model.parameters(), 0.1)
        optimizer.step()
        schedule.step()
        with torch.no_grad():
            criterion(model(x), y.flatten())


def mask_afterwards():
    model, optimizer = setup()

    def loss_of(x, y):
        each = functional.nll_loss(
            model(x).log_softmax(1), y.flatten().clamp(min=0), reduction="none"
        )
        return (each * (y.flatten() != IGNORED)).sum()

    train(model, optimizer, loss_of)


def gradient_rescaled():
    model, optimizer = setup()
    for window in windows():
        for x, y in window:
            summed(model(x), y).backward()
        for p in model.parameters():
            p.grad /= counted(window)
        nn.utils.clip_grad_value_(model.parameters(), 0.01)
        optimizer.step()
        for p in model.parameters():
            p.grad = None


def class_weights():
    model, optimizer = setup()
    weight = torch.linspace(0.3, 3, CLASSES)
    for window in windows():
        total = sum(weight[y[y != IGNORED]].sum() for _, y in window)
        for x, y in window:
            (summed(model(x), y, weight=weight) / total).backward()
        optimizer.step()
        optimizer.zero_grad()


def equal_sizes():
    model, optimizer = setup(model=lambda: nn.Linear(3, 2))
    for i in range(12):
        (functional.mse_loss(model(torch.randn(5, 3)), torch.randn(5, 2)) / 4).backward()
        if i % 4 == 3:
            optimizer.step()
            optimizer.zero_grad()


def summed_without_accumulation():
    model, optimizer = setup(model=lambda: nn.Linear(3, 2))
    for rows in (4, 4, 4, 3):
        optimizer.zero_grad()
        logits, targets = model(torch.randn(rows, 3)), torch.rand(rows, 2)
        functional.binary_cross_entropy_with_logits(logits, targets, reduction="sum").backward()
        optimizer.step()


def constant_factor():
    model, optimizer = setup()
    train(model, optimizer, lambda x, y: 0.3 * summed(model(x), y))


def auxiliary_losses():
    """The coefficient is also 1 over the window."""
    model, optimizer = setup()
    for window in windows():
        size = sum(x.numel() * 8 for x, _ in window)
        for x, y in window:
            h = model.features(x)
            near_zero = functional.smooth_l1_loss(h, torch.zeros_like(h), reduction="sum") / size
            loss = summed(model.head(h), y) / counted(window)
            (loss + 0.25 * near_zero + 1e-3 * h.pow(2).sum() / size).backward()
        optimizer.step()
        optimizer.zero_grad()


def tasks_in_a_loop():
    model, optimizer = setup(model=lambda: nn.ModuleList(nn.Linear(3, 3) for _ in range(3)))
    for _ in range(3):
        for head, rows in ((model[1], 3), (model[2], 8)):
            functional.l1_loss(head(model[0](torch.randn(rows, 3))), torch.ones(rows, 3)).backward()
        optimizer.step()
        optimizer.zero_grad()


def gan():
    generator, of_generator = setup(model=lambda: nn.Linear(2, 3))
    critic, of_critic = setup(model=lambda: nn.Linear(3, 1))

    def push(x, label):
        target = torch.full((len(x), 1), label)
        functional.binary_cross_entropy(critic(x).sigmoid(), target).backward()

    for _ in range(3):
        fake = generator(torch.randn(4, 2))
        critic.zero_grad()
        for x, label in ((torch.randn(6, 3), 1.0), (fake.detach(), 0.0)):
            push(x, label)
        of_critic.step()
        generator.zero_grad()
        push(fake, 1.0)
        of_generator.step()


def models_in_turn():
    """Each clip takes both, while one has no gradient."""
    pairs = [setup(model=lambda: nn.Linear(3, 2)) for _ in range(2)]
    for model, optimizer in 3 * pairs:
        functional.huber_loss(model(torch.randn(4, 3)), torch.randn(4, 2)).backward()
        nn.utils.clip_grad_norm_([p for each, _ in pairs for p in each.parameters()], 0.1)
        optimizer.step()
        optimizer.zero_grad()


def adversarial_inputs():
    model, optimizer = setup(model=lambda: nn.Linear(3, 2))
    for _ in range(3):
        x, y = torch.randn(4, 3, requires_grad=True), torch.randint(2, (4,))
        functional.cross_entropy(model(x), y).backward()
        optimizer.zero_grad()
        loss = functional.cross_entropy(model(x + 0.1 * x.grad.sign()), y)
        (slope,) = torch.autograd.grad(loss, x, retain_graph=True)
        (loss + slope.norm()).backward()
        optimizer.step()


def mean_of_each_sequence():
    model, optimizer = setup()
    for window in windows():
        for x, y in window:
            each = functional.cross_entropy(model(x), y.flatten(), reduction="none").view_as(y)
            means = each.sum(1) / (y != IGNORED).sum(1)
            (means.sum() / sum(len(x) for x, _ in window)).backward()
        optimizer.step()
        optimizer.zero_grad()


def one_backward_call():
    model, optimizer = setup()
    for window in windows():
        (sum(summed(model(x), y) for x, y in window) / counted(window)).backward()
        optimizer.step()
        optimizer.zero_grad()


def bfloat16_weights():
    train(*setup(model=lambda: Net().bfloat16()))


def scaled(**options):
    """The first steps overflow, and are skipped."""
    model, optimizer = setup(**options)
    scaler = torch.amp.GradScaler("cpu", init_scale=2.0**24, backoff_factor=2**-6)
    for i, window in enumerate(windows(5)):
        for x, y in window:
            with torch.autocast("cpu", torch.float16):
                loss = summed(model(x), y) / counted(window)
            scaler.scale(loss).backward()
        if i % 2:
            scaler.unscale_(optimizer)
            nn.utils.clip_grad_norm_(model.parameters(), 0.1)
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()


def scaled_and_fused():
    scaled(fused=True)


def checkpointed():
    model, optimizer = setup()

    def loss_of(x, y):
        h = model.embedding(x.flatten())
        h = checkpoint(model.block, h, use_reentrant=True)
        h = checkpoint(model.block, h, use_reentrant=True)
        return checkpoint(lambda h: summed(model.head(h), y), h, use_reentrant=False)

    train(model, optimizer, loss_of)


def compiled_model():
    model, optimizer = setup()
    train(torch.compile(model, backend="aot_eager", fullgraph=True), optimizer)


def compiled_with_its_loss(**options):
    model, optimizer = setup()
    loss_of = torch.compile(lambda x, y: summed(model(x), y), backend="aot_eager", **options)
    train(model, optimizer, loss_of)


def copied_and_scripted():
    model, optimizer = copy.deepcopy(setup())
    torch.jit.script(nn.MSELoss())(torch.ones(2), torch.ones(2))
    with torch.device("cpu"):
        train(model, optimizer)


def two_ranks():
    dist.init_process_group("gloo")
    model, optimizer = setup()
    model = nn.parallel.DistributedDataParallel(model, broadcast_buffers=False)
    for window in windows(rank=dist.get_rank()):
        total = over_ranks(counted(window)) / dist.get_world_size()
        for i, (x, y) in enumerate(window):
            with model.no_sync() if i < 3 else contextlib.nullcontext():
                (summed(model(x), y) / total).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.1)
        optimizer.step()
        optimizer.zero_grad()


def two_ranks_reduced_by_hand():
    dist.init_process_group("gloo")
    model, optimizer = setup()
    for window in windows(rank=dist.get_rank()):
        for x, y in window:
            summed(model(x), y).backward()
        total = over_ranks(counted(window))
        for p in model.parameters():
            dist.all_reduce(p.grad)
            p.grad /= total
        optimizer.step()
        optimizer.zero_grad()


def two_ranks_sharded():
    dist.init_process_group("gloo")
    model = nn.Linear(4, 4)
    fully_shard(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    functional.mse_loss(model(torch.ones(2, 4)), torch.ones(2, 4)).backward()
    optimizer.step()


# The weights of these cannot be checked.


def focal_loss():
    model, optimizer = setup()

    def loss_of(x, y):
        each = functional.cross_entropy(model(x), y.flatten(), reduction="none")
        return ((1 - torch.exp(-each)) ** 2 * each).sum()

    train(model, optimizer, loss_of)


def reinforce():
    model, optimizer = setup()
    rewards = iter([1, 1, 1, 1, 0, 2, 1, 3, -1, 1, 2, 2])
    train(model, optimizer, lambda x, y: next(rewards) * summed(model(x), y))


def own_loss():
    model, optimizer = setup()
    train(model, optimizer, lambda x, y: model(x).pow(2).sum())


def fullgraph():
    compiled_with_its_loss(fullgraph=True)


def lbfgs():
    model, optimizer = setup(torch.optim.LBFGS, max_iter=3)

    def closure():
        optimizer.zero_grad()
        loss = summed(model(x), y)
        loss.backward()
        return loss

    for x, y in next(windows()):  # noqa: B007
        optimizer.step(closure)


def step_inside_backward():
    model, _ = setup()
    optimizers = {p: torch.optim.SGD([p], lr=0.01) for p in model.parameters()}

    def step(p):
        optimizers[p].step()
        optimizers[p].zero_grad()

    for p in optimizers:
        p.register_post_accumulate_grad_hook(step)
    for x, y in next(windows()):
        summed(model(x), y).backward()


def sam():
    model, optimizer = setup()
    for x, y in next(windows()):
        shifts = {}
        for _ in range(2):
            optimizer.zero_grad()
            functional.cross_entropy(model(x), y.flatten()).backward()
            for p in model.parameters():
                p.data += -shifts[p] if p in shifts else shifts.setdefault(p, 0.05 * p.grad)
        optimizer.step()


if __name__ == "__main__":
    main(globals())
