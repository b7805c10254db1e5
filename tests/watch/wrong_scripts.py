"""Scripts with a mistake each."""

import contextlib

import torch
import torch.distributed as dist
from torch import nn
from torch.nn import functional

from common import CLASSES, IGNORED, Net, counted, main, over_ranks, setup, summed, windows


def mean(logits, targets):
    return functional.cross_entropy(logits, targets.flatten())


def share(logits, targets, window):
    return summed(logits, targets) / counted(window)


def train(loss_of=share, after_backward=None, before_step=None, data=None, made=None):
    model, optimizer = made or setup()
    for window in data or windows():
        optimizer.zero_grad()
        for x, y in window:
            loss_of(model(x), y, window).backward()
            if after_backward:
                after_backward(model)
        if before_step:
            before_step(model)
        optimizer.step()


def clip(model):
    nn.utils.clip_grad_norm_(model.parameters(), 0.1)


def mean_of_means():
    train(lambda logits, y, window: mean(logits, y) / len(window))


def mean_of_means_in_bfloat16():
    train(lambda logits, y, _: mean(logits, y) / 4, made=setup(model=lambda: Net().bfloat16()))


def mean_of_means_compiled():
    train(torch.compile(lambda logits, y, _: mean(logits, y) / 4, backend="aot_eager"))


def sum_of_means():
    train(lambda logits, y, _: mean(logits, y))


def mean_of_means_in_one_backward_call():
    model, optimizer = setup()
    for window in windows():
        (sum(mean(model(x), y) for x, y in window) / 4).backward()
        optimizer.step()
        optimizer.zero_grad()


def sum_of_means_beside_a_quarter():
    train(
        lambda logits, y, _: mean(logits, y) + 0.25 * functional.mse_loss(logits[0], 0 * logits[0])
    )


def backward_on_the_last():
    model, optimizer = setup()
    for window in windows():
        for x, y in window:
            loss = mean(model(x), y) / 4
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()


def sum_not_averaged():
    train(lambda logits, y, _: summed(logits, y))


def sum_over_micro_batches():
    train(lambda logits, y, _: summed(logits, y) / 4)


def divided_again():
    train(lambda logits, y, window: share(logits, y, window) / 4)


def padding_in_the_divisor():
    def loss_of(logits, y, window):
        each = functional.cross_entropy(logits, y.flatten(), reduction="none")
        return each.sum() / sum(x.numel() for x, _ in window)

    train(loss_of)


def class_weights_left_out():
    weight = torch.linspace(0.3, 3, CLASSES)
    train(lambda logits, y, window: summed(logits, y, weight=weight) / counted(window))


def prompts_counted():
    def loss_of(logits, y, window):
        answers = y.masked_fill(y == 0, IGNORED).flatten().clone()
        return summed(logits, answers) / counted(window)

    train(loss_of)


def last_not_divided():
    train(lambda logits, y, window: mean(logits, y) / (1 if y is window[-1][1] else 4))


def short_window():
    data = [[(x[:2], y[:2].clamp(min=0)) for x, y in window] for window in windows()]
    train(lambda logits, y, _: mean(logits, y) / 4, data=[*data, data[0][:3]])


def epochs(at_start):
    model, optimizer = setup(model=lambda: nn.Linear(3, 2))
    for _ in range(3):
        at_start(optimizer)
        for i in range(10):
            (functional.mse_loss(model(torch.randn(5, 3)), torch.randn(5, 2)) / 4).backward()
            if i % 4 == 3:
                optimizer.step()
                optimizer.zero_grad()


def last_window_leaked():
    epochs(lambda optimizer: None)


def last_window_dropped():
    epochs(lambda optimizer: optimizer.zero_grad())


def never_zeroed():
    model, optimizer = setup()
    optimizer.zero_grad = model.block.zero_grad
    train(made=(model, optimizer))


def zeroed_for_each():
    model, optimizer = setup()
    train(lambda *given: optimizer.zero_grad() or share(*given), made=(model, optimizer))


def zeroed_before_step():
    train(before_step=lambda model: model.zero_grad())


def clipped_for_each():
    train(after_backward=clip)


def clipped_twice():
    train(before_step=lambda model: [clip(model.head), clip(model)])


def clipped_before_dividing(divisor=4):
    def before_step(model):
        clip(model)
        for p in model.parameters():
            p.grad /= divisor

    train(lambda *given: divisor * share(*given), before_step=before_step)


def clipped_before_own_unscaling():
    clipped_before_dividing(1024)


def scaled(finish):
    model, optimizer = setup()
    scaler = torch.amp.GradScaler("cpu")
    for window in windows():
        for x, y in window:
            scaler.scale(share(model(x), y, window)).backward()
        finish(scaler, model, optimizer)
        optimizer.zero_grad()


def clipped_before_unscaling():
    scaled(lambda scaler, model, optimizer: [clip(model), scaler.step(optimizer), scaler.update()])


def never_unscaled():
    scaled(lambda scaler, model, optimizer: optimizer.step())


def scheduled(moment):
    model, optimizer = setup()
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9)
    train(made=(model, optimizer), **{moment: lambda _: schedule.step()})


def schedule_for_each():
    scheduled("after_backward")


def schedule_before_step():
    scheduled("before_step")


def decay_for_each():
    train(after_backward=lambda model: [p.data.mul_(0.99) for p in model.parameters()])


def on_two_ranks(loss_of, is_synchronised):
    dist.init_process_group("gloo")
    model, optimizer = setup()
    model = nn.parallel.DistributedDataParallel(model, broadcast_buffers=False)
    for window in windows(rank=dist.get_rank()):
        total = over_ranks(counted(window))
        for i, (x, y) in enumerate(window):
            with contextlib.nullcontext() if is_synchronised(i) else model.no_sync():
                loss_of(summed(model(x), y), counted(window), total).backward()
        optimizer.step()
        optimizer.zero_grad()


def two_ranks_with_own_counts():
    on_two_ranks(lambda loss, own, total: loss / own, lambda i: i == 3)


def two_ranks_divided_again():
    on_two_ranks(lambda loss, own, total: loss / total, lambda i: True)


def two_ranks_not_synchronised():
    on_two_ranks(lambda loss, own, total: 2 * loss / total, lambda i: i == 0)


if __name__ == "__main__":
    main(globals())
