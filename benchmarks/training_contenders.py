"""The fits that are timed. Each function loads what it needs, and returns the work as a function to time."""

import tempfile
from typing import Any

from benchmarks.contenders import Work

RANK, LR = 8, 5e-4


def clozeprobe_training(model: str, texts: list[str], batch: int) -> Work:
    from trainer.datamodules.classifier import ClassifierDataModule, as_dataset
    from trainer.models.encoding import encode_texts
    from trainer.models.loading import load_classifier
    from trainer.modules.classifier import LABELS, Classifier
    from trainer.modules.fine_tuning import Hyperparameters
    from trainer.runtime.lightning import make_trainer

    loaded = load_classifier(model, LABELS)
    data = as_dataset([one.ids for one in encode_texts(loaded, texts)], [len(text) % 2 for text in texts])
    trainer = make_trainer({"max_epochs": 1, "gradient_clip_val": 1.0, "accelerator": "cpu"})
    batches = ClassifierDataModule(loaded.tokenizer.pad_token_id, data.select([]), data, batch)
    return lambda: trainer.fit(Classifier(loaded.network, Hyperparameters()), batches)


def transformers_training(model: str, texts: list[str], batch: int) -> Work:
    """transformers' Trainer with dynamic padding, on the very same batches."""
    import transformers as hf

    from trainer.datamodules.sentences import training_order

    tokenizer = hf.AutoTokenizer.from_pretrained(model)
    served = (texts[row] for row in training_order(range(len(texts)), seed=0, epoch=0))
    rows = [{**tokenizer(text), "label": len(text) % 2} for text in served]
    options = _training_arguments(batch, learning_rate=2e-5)
    network = hf.AutoModelForSequenceClassification.from_pretrained(model, num_labels=2)
    trainer = hf.Trainer(network, options, hf.DataCollatorWithPadding(tokenizer), rows)
    return lambda: trainer.train().global_step


def clozeprobe_lora(model: str, texts: list[str], batch: int) -> Work:
    from unittest.mock import Mock

    from trainer.datamodules.language_model import CausalLMDataModule, as_dataset
    from trainer.models.encoding import encode_texts
    from trainer.models.loading import load_with_lora
    from trainer.models.lora import Lora
    from trainer.modules.fine_tuning import Hyperparameters
    from trainer.modules.language_model import LanguageModel
    from trainer.runtime.lightning import make_trainer
    from trainer.training.history import HistoryCallback

    loaded, _ = load_with_lora(model, Lora(RANK, 2 * RANK, 0, []), seed=0)
    data, history = as_dataset(encode_texts(loaded, texts)), HistoryCallback("last", None, Mock(), Mock())
    trainer = make_trainer({"max_epochs": 1, "gradient_clip_val": 1.0, "accelerator": "cpu"}, [history])
    module, batches = (
        LanguageModel(loaded.network, Hyperparameters(LR)),
        CausalLMDataModule(0, data.select([0]), data, batch),
    )
    return lambda: trainer.fit(module, batches) or [row["loss"] for row in history.steps]


def peft_lora(model: str, texts: list[str], batch: int) -> Work:
    """transformers' Trainer with dynamic padding, on the very same batches."""
    from trainer.models.quantization import import_bitsandbytes

    import_bitsandbytes()
    import peft
    import torch
    import transformers as hf

    from trainer.datamodules.sentences import training_order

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
