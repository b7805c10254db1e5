"""Scripts that use a trainer, as commonly written and fixed. They download nothing."""

import json
import os
from functools import partial

import torch
from torch.nn import functional

from common import IGNORED, MODELS, counted, main, setup, summed, windows

os.environ["HF_HUB_OFFLINE"] = "1"

WINDOW = 4
DATA = [(x, y, counted(window)) for window in windows() for x, y in window]


def loss_of(logits, y, items, fixed):
    """Lightning and Accelerate divide it by the window."""
    if fixed:
        return summed(logits, y) / items * WINDOW
    return functional.cross_entropy(logits, y.flatten())


def lightning(fixed):
    import lightning

    net, optimizer = setup()

    class Module(lightning.LightningModule):
        def training_step(self, batch):
            x, y, items = batch
            return loss_of(net(x), y, items, fixed)

        def configure_optimizers(self):
            schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9)
            return [optimizer], [{"scheduler": schedule, "interval": "step"}]

    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = lightning.Trainer(
        accelerator="cpu",
        max_epochs=2,
        accumulate_grad_batches=WINDOW,
        gradient_clip_val=0.1,
        **quiet,
    )
    trainer.fit(Module(), torch.utils.data.DataLoader(DATA, batch_size=None))


def accelerate(fixed):
    from accelerate import Accelerator

    accelerator = Accelerator(cpu=True, gradient_accumulation_steps=WINDOW)
    model, optimizer = setup()
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.9)
    model, optimizer, schedule = accelerator.prepare(model, optimizer, schedule)
    for x, y, items in DATA:
        with accelerator.accumulate(model):
            accelerator.backward(loss_of(model(x), y, items, fixed))
            if accelerator.sync_gradients:
                accelerator.clip_grad_norm_(model.parameters(), 0.1)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()


def tiny_model(kind):
    import transformers

    sizes = {"vocab_size": 16, "hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    if kind == "gpt2":
        return transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes))
    if kind == "llama":
        return transformers.LlamaForCausalLM(transformers.LlamaConfig(intermediate_size=8, **sizes))
    return transformers.BertForMaskedLM(transformers.BertConfig(intermediate_size=8, **sizes))


def hugging_face(kind, fixed):
    """Prints the labels of each micro-batch. Fixed, they are shifted before they are counted."""
    import transformers

    def collate(rows):
        x, y = map(torch.stack, zip(*rows, strict=True))
        print("labels", json.dumps(y.tolist()))
        if fixed and kind != "bert":
            y = functional.pad(y[:, 1:], (1, 0), value=IGNORED)
        return {"input_ids": x, "labels": y}

    def own_loss(outputs, labels, num_items_in_batch):
        return summed(outputs.logits.flatten(0, 1), labels) / num_items_in_batch

    MODELS.append(tiny_model(kind))
    arguments = transformers.TrainingArguments(
        per_device_train_batch_size=2,
        gradient_accumulation_steps=WINDOW,
        num_train_epochs=1,
        use_cpu=True,
        save_strategy="no",
        disable_tqdm=True,
        remove_unused_columns=False,
    )
    rows = [row for x, y, _ in DATA for row in zip(x, y, strict=True)][:24]
    loss = own_loss if fixed and kind == "bert" else None
    transformers.Trainer(MODELS[0], arguments, collate, rows, compute_loss_func=loss).train()


SCRIPTS = {"lightning": lightning, "accelerate": accelerate}
SCRIPTS |= {kind: partial(hugging_face, kind) for kind in ("gpt2", "llama", "bert")}

if __name__ == "__main__":
    forms = {"usual": False, "fixed": True}
    main({f"{a}_{b}": partial(SCRIPTS[a], forms[b]) for a in SCRIPTS for b in forms})
