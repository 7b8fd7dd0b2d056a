"""Two ranks run this under torchrun. Each writes down what the real frameworks gave its model.

The first scenario of each framework runs the lines of docs/frameworks.md as they stand, on smaller
batches.
"""

import json
import os
import re
import sys
import warnings
import zlib
from argparse import Namespace
from itertools import islice, starmap
from pathlib import Path

import lightning
import timm.data
import torch
import torch.distributed as dist
import torchmetrics
import transformers
from accelerate import Accelerator
from lightning.pytorch.callbacks import ModelCheckpoint
from torch import nn

import pcrecords.accelerate
import pcrecords.huggingface
import pcrecords.torch

DOCS = (Path(__file__).parents[3] / "docs" / "frameworks.md").read_text()
EPOCHS, STEPS = 3, 8
SCENARIOS = []


def scenario(function):
    SCENARIOS.append(function)
    return function


def run_docs(heading, **names):
    """Runs the first Python block under a heading, and gives its variables."""
    code = re.search(rf"(?ms)^## {heading}$.*?^```python\n(.*?)^```", DOCS)[1]
    names["pcrecords"] = pcrecords
    exec(code.replace(", 256", ", 4, size=16"), names)
    return names


def make_train(**options):
    return pcrecords.torch.Loader("train.pcr", 4, size=16, **{"level": "standard"} | options)


def make_val(batch_size=4, **options):
    return pcrecords.torch.Loader("val.pcr", batch_size, size=16, task="eval", **options)


def sums(images):
    """One number for each image, which tells it from any other crop."""
    return [zlib.crc32(image.contiguous().numpy().tobytes()) for image in images]


def in_step(batches):
    """Keeps the ranks together, as sharing gradients would. Drifting apart gives a warning."""
    for batch in batches:
        yield batch
        dist.barrier()


def note(seen, model, images):
    seen["train" if model.training else "val"].append(sums(images))


@scenario
def hand_written():
    loader = make_train()
    return [sums(images) for _ in range(EPOCHS + 1) for images, _ in in_step(loader)]


@scenario
def hand_written_evaluation():
    return [each for images, _ in make_val(rank=0, world_size=1) for each in sums(images)]


class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(12, 3))
        self.label = torchmetrics.MeanMetric()
        self.seen = {"train": [], "val": [], "steps": []}

    def training_step(self, batch, index):
        self.seen["steps"].append(self.current_epoch * STEPS + index)
        note(self.seen, self, batch[0])
        return nn.functional.cross_entropy(self.net(batch[0]), batch[1])

    def validation_step(self, batch, index):
        if not self.trainer.sanity_checking:
            note(self.seen, self, batch[0])
        self.label.update(batch[1].float())
        self.log("label", self.label, batch_size=len(batch[1]))

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.01)


class Data(lightning.LightningDataModule):
    def __init__(self, train=make_train, val=make_val):
        super().__init__()
        self.train, self.val = train, val

    def train_dataloader(self):
        return self.train()

    def val_dataloader(self):
        return self.val()


def lightning_trainer(checkpoints=(), **options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    return lightning.Trainer(
        accelerator="cpu",
        devices=2,
        strategy="ddp",
        callbacks=list(checkpoints),
        enable_checkpointing=bool(checkpoints),
        **{"max_epochs": EPOCHS} | quiet | options,
    )


def fit(data=None, checkpoint=None, **options):
    model, trainer = Classifier(), lightning_trainer(**options)
    trainer.fit(model, data or Data(), ckpt_path=checkpoint)
    return model.seen | {"label": float(trainer.callback_metrics.get("label", -1))}


def savers(folder):
    """They save after each step, at each epoch's end, and after each validation."""
    kinds = {
        "step-{step}": {"every_n_train_steps": 1},
        "end-{epoch}": {"save_on_train_epoch_end": True},
        "validated-{step}": {"save_on_train_epoch_end": False, "every_n_epochs": EPOCHS - 1},
    }
    options = {"save_top_k": -1, "auto_insert_metric_name": False}
    return [ModelCheckpoint(folder, name, **options, **when) for name, when in kinds.items()]


@scenario
def lightning_docs():
    model = Classifier()
    trainer = lightning_trainer()
    run_docs("Lightning", model=model, trainer=trainer)
    return model.seen


@scenario
def lightning_resumed():
    runs = {"unbroken": fit(checkpoints=savers("lightning"))}
    for name in "step-11", "step-16", "end-0", "end-1", "validated-16":
        runs[name] = fit(checkpoint=f"lightning/{name}.ckpt")
    return runs


@scenario
def lightning_variants():
    reloading = {"reload_dataloaders_every_n_epochs": 1}
    details = Data(lambda: make_train().with_details(), lambda: make_val().with_details())
    return {
        "reloading": fit(**reloading),
        "reloading step-11": fit(checkpoint="lightning/step-11.ckpt", **reloading),
        "reloading end-0": fit(checkpoint="lightning/end-0.ckpt", **reloading),
        "details": fit(details),
        "details step-11": fit(details, "lightning/step-11.ckpt"),
        "by steps step-11": fit(None, "lightning/step-11.ckpt", max_epochs=-1, max_steps=24),
        "by steps step-16": fit(None, "lightning/step-16.ckpt", max_epochs=-1, max_steps=24),
        # One rank has a step fewer.
        "uneven": fit(Data(val=lambda: make_val(11))),
    }


@scenario
def lightning_skipping_an_epoch():
    return fit(None, "lightning/end-0.ckpt", max_epochs=-1, max_steps=24)


@scenario
def lightning_limited():
    runs = {"unbroken": fit(limit_train_batches=3, checkpoints=savers("limited"))}
    for name in "step-3", "step-4":
        runs[name] = fit(checkpoint=f"limited/{name}.ckpt", limit_train_batches=3)
    return runs


@scenario
def lightning_keeps_the_level():
    """Lightning loads no loader's state from a checkpoint of an epoch's end."""
    module = run_docs("Keeping a policy's progress under Lightning", lightning=lightning)["Data"]
    module.val_dataloader = lambda self: make_val()
    first, second = module(), module()
    first.setup("fit")
    first.loader.level = 2
    first.setup = lambda stage: None
    fit(first, max_epochs=1, checkpoints=savers("level"))
    return fit(second, "level/end-0.ckpt", max_epochs=2) | {"level": second.loader.level}


def vit():
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "image_size": 16, "patch_size": 8}
    config = transformers.ViTConfig(
        num_hidden_layers=1, num_attention_heads=1, num_labels=3, initializer_range=1.0, **sizes
    )
    model, seen = transformers.ViTForImageClassification(config), {"train": [], "val": []}
    model.register_forward_pre_hook(
        lambda model, _, inputs: note(seen, model, inputs["pixel_values"]), with_kwargs=True
    )
    return model, seen


def training_arguments(folder="unsaved", **options):
    quiet = {"disable_tqdm": True, "report_to": [], "logging_strategy": "no"}
    saving = {"save_strategy": "no"} if folder == "unsaved" else {"save_steps": 1}
    job = {"use_cpu": True, "ddp_backend": "gloo", "num_train_epochs": EPOCHS}
    return transformers.TrainingArguments(folder, **job | quiet | saving | options)


def train_vit(loader, checkpoint=None, kind=pcrecords.huggingface.Trainer, **options):
    model, seen = vit()
    kind(model, training_arguments(**options), train_dataset=loader).train(checkpoint)
    return seen | {"level": loader.level}


@scenario
def trainer_docs():
    (model, seen), args = vit(), training_arguments(eval_strategy="epoch")
    run_docs("Hugging Face Trainer", model=model, args=args)
    return seen


@scenario
def trainer_resumed():
    class Plain(transformers.Trainer):
        def get_train_dataloader(self):
            return self.train_dataset

    def as_dict():
        return make_train().map(lambda images, labels, _: dict(pixel_values=images, labels=labels))

    runs = {"unbroken": train_vit(make_train(), folder="trainer")}
    for step in 11, 16:
        runs[f"step-{step}"] = train_vit(make_train(), f"trainer/checkpoint-{step}")
    runs["plain step-11"] = train_vit(as_dict(), "trainer/checkpoint-11", Plain)
    by_three = {"gradient_accumulation_steps": 3}
    runs["accumulating"] = train_vit(as_dict(), folder="three", **by_three)
    runs["accumulating step-11"] = train_vit(as_dict(), "three/checkpoint-4", **by_three)
    return runs


@scenario
def trainer_keeps_the_level():
    loader = make_train()
    loader.level = 2
    train_vit(loader, folder="changed", num_train_epochs=1)
    return train_vit(make_train(), "changed/checkpoint-7", num_train_epochs=1)["level"]


@scenario
def trainer_evaluation():
    model, _ = vit()
    [(images, labels)] = make_val(67, rank=0, world_size=1)
    with torch.no_grad():
        expected = model.eval()(pixel_values=images, labels=labels)

    def compare(prediction):
        logits = torch.from_numpy(prediction.predictions)
        same = logits.shape == (67, 3) and torch.allclose(logits, expected.logits, atol=1e-3)
        return {"same": same and prediction.label_ids.tolist() == labels.tolist()}

    trainer = pcrecords.huggingface.Trainer(model, training_arguments(), compute_metrics=compare)
    loaders = [make_val(4), make_val(11), make_val(20), make_val(40, tail="pad")]
    scores = [trainer.evaluate(loader) for loader in loaders]
    scores.append(trainer.predict(make_val(), metric_key_prefix="eval").metrics)
    return [(each["eval_same"], each["eval_loss"] / float(expected.loss)) for each in scores]


class Net(nn.Sequential):
    def __init__(self):
        super().__init__(nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(12, 3))
        self.seen = {"train": [], "val": []}

    def forward(self, images):
        note(self.seen, self, images)
        return super().forward(images)


@scenario
def accelerate_docs():
    net = Net()
    names = {"model": net, "optimizer": torch.optim.SGD(net.parameters(), 0.01), "torch": torch}
    names = run_docs("Accelerate", accelerator=Accelerator(cpu=True), epochs=EPOCHS, **names)
    return net.seen | {"scored": len(names["correct"])}


def accelerate_run(checkpoint=None, skip=None):
    accelerator, seen = Accelerator(cpu=True, gradient_accumulation_steps=3), []
    model = accelerator.prepare(Net())
    loader = pcrecords.accelerate.prepare(accelerator, make_train())
    if checkpoint:
        accelerator.load_state(f"accelerate/{checkpoint}")
    for _ in range(loader.upcoming_epoch, EPOCHS):
        batches = loader if skip is None else accelerator.skip_first_batches(loader, skip)
        for images, _ in in_step(batches):
            with accelerator.accumulate(model):
                seen.append((sums(images), accelerator.sync_gradients))
            if len(seen) in (11, 16) and checkpoint is None and skip is None:
                accelerator.save_state(f"accelerate/{len(seen)}")
        skip = None if skip is None else 0
    accelerator.wait_for_everyone()
    return {"train": [batch for batch, _ in seen], "synced": [synced for _, synced in seen]}


@scenario
def accelerate_resumed():
    return {
        "unbroken": accelerate_run(),
        "step-11": accelerate_run("11"),
        "step-16": accelerate_run("16"),
        "also skipping step-11": accelerate_run("11", skip=3),
        "only skipping step-5": accelerate_run(skip=5),
        "only skipping step-8": accelerate_run(skip=8),
    }


@scenario
def accelerate_evaluation():
    accelerator, gathered = Accelerator(cpu=True), []
    for options in {}, {"batch_size": 11}, {"batch_size": 40}, {"subset": range(5, 28)}:
        loader = pcrecords.accelerate.prepare(accelerator, make_val(**options).with_details())
        list(islice(loader, 1))
        ids = (accelerator.gather_for_metrics(torch.from_numpy(batch.ids)) for *_, batch in loader)
        gathered.append([id for batch in ids for id in batch.tolist()])
    return gathered


@scenario
def accelerate_refusals():
    accelerator, errors = Accelerator(cpu=True), []
    for loader in (
        make_val(rank=0, world_size=1),
        make_train(tail="keep"),
        make_val(order="streaming"),
    ):
        try:
            pcrecords.accelerate.prepare(accelerator, loader)
        except ValueError as error:
            errors.append(str(error))
    return errors


@scenario
def timm_docs():
    """The page's lines, and then what timm's train.py does with the names that they set."""
    recipe = {"aa": "rand-m9-mstd0.5-inc1", "train_interpolation": "random", "color_jitter": 0.4}
    recipe |= {"scale": [0.08, 1.0], "ratio": [3 / 4, 4 / 3], "hflip": 0.5, "vflip": 0.0}
    recipe |= {"reprob": 0.25, "remode": "pixel", "recount": 1}
    args = Namespace(data_dir=".", batch_size=4, seed=42, pin_mem=False, **recipe)
    config = timm.data.resolve_data_config({"input_size": (3, 32, 32)})
    names = run_docs("timm", args=args, data_config=config, device=torch.device("cpu"))
    train, mixup, seen = names["loader_train"], timm.data.Mixup(num_classes=3), []
    for epoch, steered in enumerate([names["dataset_train"], train.sampler, train.batch_sampler]):
        steered.set_epoch(7 - epoch)
        mixed = starmap(mixup, in_step(train))
        shapes = {(*images.shape, *labels.shape) for images, labels in mixed}
        seen.append([train.state_dict()["epoch"], len(train), *shapes])
    return seen, [len(images) for images, _ in names["loader_eval"]]


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    dist.init_process_group("gloo")
    outcomes = {}
    for function in SCENARIOS:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            outcomes[function.__name__] = function()
        ours = re.compile("thrown away|running loop|ranks|not resumable|pcr")
        texts = [str(warning.message) for warning in caught]
        outcomes.setdefault("warnings", []).extend(filter(ours.search, texts))
        dist.barrier()
    Path(f"{dist.get_rank()}.json").write_text(json.dumps(outcomes))
    dist.destroy_process_group()
