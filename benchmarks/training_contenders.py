"""The fits that are timed. Each function loads what it needs, and returns the work as a function to time."""

import tempfile
from typing import Any

from benchmarks.contenders import Work

RANK = 8
LR = 5e-4


def clozeprobe_training(model: str, texts: list[str], batch: int) -> Work:
    from trainer import AcceptabilityClassifier, AcceptabilityDataModule
    from trainer.corpora.items import example_table

    examples = example_table(
        {"item_id": str(row), "source_id": str(row), "text": text, "label": len(text) % 2, "split": "train"}
        for row, text in enumerate(texts)
    )
    data = AcceptabilityDataModule.from_examples(examples, model, batch_size=batch)
    data.setup()
    module = AcceptabilityClassifier(model)
    return lambda: _plain_trainer().fit(module, data)


def plain_fit(model: str, data: str, limit: int) -> Work:
    """Its answer is the losses, and the seconds that their steps took."""
    from pytorch_lightning.callbacks import LambdaCallback, Timer

    from trainer import AcceptabilityClassifier, ProDropDataModule

    def fit() -> dict[str, Any]:
        timer = Timer()
        losses = []
        keep_loss = LambdaCallback(on_before_backward=lambda trainer, module, loss: losses.append(loss.item()))
        _plain_trainer(timer, keep_loss).fit(
            AcceptabilityClassifier(model), ProDropDataModule(data, model, limit=limit)
        )
        return {"losses": losses, "seconds": timer.time_elapsed("train")}

    return fit


def transformers_training(model: str, texts: list[str], batch: int) -> Work:
    """transformers' Trainer with dynamic padding, on the very same batches."""
    import transformers as hf

    from trainer.datamodules.batches import training_order

    tokenizer = hf.AutoTokenizer.from_pretrained(model)
    served = (texts[row] for row in training_order(range(len(texts)), seed=0, epoch=0))
    rows = [{**tokenizer(text), "label": len(text) % 2} for text in served]
    options = _training_arguments(batch, learning_rate=2e-5)
    network = hf.AutoModelForSequenceClassification.from_pretrained(model, num_labels=2)
    trainer = hf.Trainer(network, options, hf.DataCollatorWithPadding(tokenizer), rows)
    return lambda: trainer.train().global_step


def clozeprobe_lora(model: str, texts: list[str], batch: int) -> Work:
    from pytorch_lightning.callbacks import LambdaCallback

    from trainer import AdaptDataModule, LanguageModel
    from trainer.corpora.items import pair_table

    module = LanguageModel(model, LR, lora_rank=RANK)
    losses = []
    pairs = pair_table({"item_id": str(row), "english": text, "other": text} for row, text in enumerate(texts))
    data = AdaptDataModule.from_pairs(pairs.assign(split="train"), module.loaded, batch_size=batch)
    data.setup()
    keep_loss = LambdaCallback(on_before_backward=lambda trainer, module, loss: losses.append(loss.item()))
    return lambda: _plain_trainer(keep_loss).fit(module, data) or losses


def peft_lora(model: str, texts: list[str], batch: int) -> Work:
    """transformers' Trainer with dynamic padding, on the very same batches."""
    from trainer.models.quantization import import_bitsandbytes

    import_bitsandbytes()
    import peft
    import torch
    import transformers as hf

    from trainer.datamodules.batches import training_order

    tokenizer = hf.AutoTokenizer.from_pretrained(model)
    tokenizer.pad_token = tokenizer.eos_token
    served = (texts[row] for row in training_order(range(len(texts)), seed=0, epoch=0))
    rows = [{"input_ids": (ids := [tokenizer.bos_token_id, *tokenizer.encode(text)]), "labels": ids} for text in served]
    network = hf.AutoModelForCausalLM.from_pretrained(model, dtype="float32")
    torch.manual_seed(0)
    config = peft.LoraConfig(task_type="CAUSAL_LM", r=RANK, lora_alpha=2 * RANK, target_modules="all-linear")
    options = _training_arguments(batch, learning_rate=LR, logging_steps=1)
    trainer = hf.Trainer(peft.get_peft_model(network, config), options, hf.DataCollatorForSeq2Seq(tokenizer), rows)
    return lambda: trainer.train() and [row["loss"] for row in trainer.state.log_history if "loss" in row]


def _plain_trainer(*callbacks: Any) -> Any:
    """Returns a Trainer for one epoch of steps and nothing else."""
    import pytorch_lightning as pl

    return pl.Trainer(
        accelerator="cpu",
        max_epochs=1,
        gradient_clip_val=1.0,
        callbacks=list(callbacks),
        limit_val_batches=0,
        logger=False,
        enable_checkpointing=False,
    )


def _training_arguments(batch: int, **more: Any) -> Any:
    from transformers import TrainingArguments

    return TrainingArguments(
        per_device_train_batch_size=batch,
        num_train_epochs=1,
        train_sampling_strategy="sequential",
        save_strategy="no",
        use_cpu=True,
        output_dir=tempfile.gettempdir(),
        **more,
    )
