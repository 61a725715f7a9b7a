"""Checks a run's devices, models and settings before it gets its folder, and makes its record."""

import platform
import secrets
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

from trainer import __version__
from trainer.config.files import as_saved
from trainer.errors import ClozeprobeError, ModelUnavailable
from trainer.models.encoding import accent_warning
from trainer.models.model import LoadedModel
from trainer.reporting.terminal import Terminal
from trainer.runs.job import Job
from trainer.runs.record import DataFile, LostModel, ModelEntry, Record, hash_of_rows, now
from trainer.runtime import environment

_LIBRARIES = ("torch", "pytorch-lightning", "transformers", "tokenizers", "scipy", "statsmodels", "scikit-learn")


def check_devices(job: Job[Any, Any], terminal: Terminal, from_python: bool) -> Any:
    """Returns a Trainer with the run's settings. It is made now, so that a mistyped one waits for no download."""
    from trainer.runtime import devices
    from trainer.runtime.lightning import make_trainer
    from trainer.runtime.named import check_named

    lightning = make_trainer(job.settings.trainer)
    with tempfile.TemporaryDirectory(prefix="clozeprobe-") as scratch:
        check_named(job.settings.trainer, Path(scratch))
    environment.check_processes(lightning.num_devices, lightning.num_nodes)
    if from_python and lightning.world_size > 1:
        raise ClozeprobeError(f"Each device runs the whole program again, so use several from {job.command}.py.")
    if getattr(job.settings, "device_map", None) and lightning.world_size > 1:
        raise ClozeprobeError("--device-map spreads one model over the devices, so leave out --trainer.devices.")
    if job.model_names():
        terminal.status(devices.describe(lightning))
        job.inputs.notice(devices.unusable_gpu())
    return lightning


def open_models(job: Job[Any, Any], terminal: Terminal) -> tuple[list[LoadedModel], list[LostModel]]:
    """Fetches and checks every model before any work. Returns them, and those that were skipped as out of reach."""
    models: list[LoadedModel] = []
    skipped = []
    for name in job.model_names():
        terminal.status(f"Checking {name}")
        try:
            models.append(_with_a_shared_tokenizer(job.open_model(name), models))
        except ModelUnavailable as error:
            if not job.settings.skip_unavailable:
                raise
            skipped.append(LostModel(model=name, reason=str(error)))
            job.inputs.notice(f"Skipping a model: {error}")
    if skipped and not models:
        raise ClozeprobeError("No model could be downloaded. Check the network, or give --models FOLDER.")
    return models, skipped


def _with_a_shared_tokenizer(model: LoadedModel, earlier: Sequence[LoadedModel]) -> LoadedModel:
    """The checkpoints of a series have equal tokenizers, each of which can take hundreds of megabytes."""
    if not earlier:
        return model
    own = model.tokenizer
    other = earlier[-1].tokenizer
    if model.reads_source or type(own) is not type(other) or not own.is_fast or len(own) != len(other):
        return model
    has_same_settings = own.special_tokens_map == other.special_tokens_map and own.chat_template == other.chat_template
    if has_same_settings and own.backend_tokenizer.to_str() == other.backend_tokenizer.to_str():
        return replace(model, tokenizer=other)
    return model


def new_record(
    job: Job[Any, Any], lightning: Any, models: Sequence[LoadedModel], skipped: list[LostModel], rows: Iterable[Any]
) -> Record:
    settings = job.settings
    inputs = job.inputs
    data_hash = hash_of_rows(rows)
    inputs.report()
    record = Record(
        state="running",
        command=job.command,
        study=job.name,
        id=f"{job.name}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}",
        started=now(),
        seeds={"data": settings.seed} | ({"fits": settings.seeds} if hasattr(settings, "seeds") else {}),
        models=list(map(_entry, models)),
        skipped_models=skipped,
        data=[DataFile(name=source.name, sha256=source.sha256(), release=source.release) for source in inputs.sources],
        data_hash=data_hash,
        language=inputs.language_codes() or None,
        demonstration=any(source.is_sample for source in inputs.sources),
        skipped_input=inputs.log.skipped,
        columns=inputs.roles,
        versions={"clozeprobe": __version__, "python": platform.python_version()}
        | {name: metadata.version(name) for name in _LIBRARIES},
        precision=str(lightning.precision),
        device=lightning.strategy.root_device.type,
        processes=lightning.world_size,
        slurm_job=environment.slurm_job(),
        trust_remote_code=getattr(settings, "trust_remote_code", False),
        settings=as_saved(settings),
        **job.facts(),
    )
    # The same objects, so that what is noted later is recorded too.
    record.counts = inputs.counts
    record.notices = inputs.notices
    record.cautions = inputs.cautions
    return record


def _entry(model: LoadedModel) -> ModelEntry:
    return ModelEntry(
        model=model.name,
        revision=model.revision,
        start_token=None if model.chat else model.start_token,
        base=model.base,
        quantization=model.quantization,
        strips_accents=bool(accent_warning(model, ["é"])),
        chat_template=model.chat and model.chat.digest,
        chat_input=model.chat and model.chat.shown,
    )
