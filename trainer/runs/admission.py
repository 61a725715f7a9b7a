"""What is checked and noted before a run gets its folder: its devices, its models and its settings."""

import hashlib
import json
import platform
import secrets
import time
from collections.abc import Iterable, Sequence
from importlib import metadata
from typing import TYPE_CHECKING, Any

from trainer import __version__
from trainer.config.base import flag
from trainer.config.files import as_saved, changed
from trainer.errors import ClozeprobeError, ModelUnavailable
from trainer.reporting.terminal import Terminal
from trainer.runs.job import Job
from trainer.runs.record import DataFile, LostModel, ModelEntry, Record, now
from trainer.runtime import cluster

if TYPE_CHECKING:
    from trainer.models.loading import LoadedModel

_LIBRARIES = ("torch", "pytorch-lightning", "transformers", "tokenizers", "scipy", "statsmodels", "scikit-learn")
_ALWAYS_USED = "data skip_invalid encoding study job seed skip_unavailable out overwrite wandb".split()
# These alone of Lightning's settings mean something to a frozen model.
_FOR_SCORING = ("accelerator", "strategy", "devices", "num_nodes", "precision", "deterministic", "benchmark")
# Lightning takes these, but they have nothing to act on here.
_NEVER_USED = ("trainer.default_root_dir", "trainer.log_every_n_steps", "trainer.model_registry")


def check_devices(job: Job[Any, Any], terminal: Terminal, from_python: bool) -> Any:
    """A Trainer with the run's settings, made now so that a mistyped one waits for no download."""
    from trainer.runtime import devices
    from trainer.runtime.lightning import make_trainer

    lightning = make_trainer(job.settings.trainer)
    cluster.check_processes(lightning.num_devices, lightning.num_nodes)
    if from_python and lightning.world_size > 1:
        raise ClozeprobeError(f"Each device runs the whole program again, so use several from {job.command}.py.")
    if job.needs_models:
        terminal.status(devices.describe(lightning))
        job.intake.notice(devices.unusable_gpu())
    return lightning


def open_models(job: Job[Any, Any], terminal: Terminal) -> tuple[list["LoadedModel"], list[LostModel]]:
    """Every model is fetched and checked before any work. Those that cannot be reached may be skipped."""
    models, skipped = [], []
    for name in job.settings.models if job.needs_models else ():
        terminal.status(f"Checking {name}")
        try:
            models.append(job.open(name))
        except ModelUnavailable as error:
            if not job.settings.skip_unavailable:
                raise
            skipped.append(LostModel(model=name, reason=str(error)))
            job.intake.notice(f"Skipping a model: {error}")
    if skipped and not models:
        raise ClozeprobeError("No model could be downloaded. Check the network, or give --models FOLDER.")
    return models, skipped


def new_record(
    job: Job[Any, Any], lightning: Any, models: Sequence["LoadedModel"], skipped: list[LostModel], rows: Iterable[Any]
) -> Record:
    settings, intake = job.settings, job.intake
    digests = sorted(hashlib.sha256(json.dumps(row).encode()).digest() for row in rows)
    intake.report()
    record = Record(
        state="running",
        command=job.command,
        study=job.name,
        id=f"{job.name}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}",
        started=now(),
        seeds={"data": settings.seed} | ({"fits": settings.seeds} if hasattr(settings, "seeds") else {}),
        models=[ModelEntry(model=one.name, revision=one.revision, start_token=one.start_token) for one in models],
        skipped_models=skipped,
        data=[DataFile(name=source.name, sha256=source.sha256()) for source in intake.sources],
        data_hash=hashlib.sha256(b"".join(digests)).hexdigest(),
        demonstration=any(source.is_sample for source in intake.sources),
        skipped_input=intake.log.skipped,
        versions={"clozeprobe": __version__, "python": platform.python_version()}
        | {name: metadata.version(name) for name in _LIBRARIES},
        precision=str(lightning.precision),
        device=lightning.strategy.root_device.type,
        processes=lightning.world_size,
        slurm_job=cluster.slurm_job(),
        settings=as_saved(settings),
        **job.facts(),
    )
    # The same objects, so that what is noted later is recorded too.
    record.counts, record.notices, record.cautions = intake.counts, intake.notices, intake.cautions
    return record


def notice_unused_settings(job: Job[Any, Any]) -> None:
    """A setting counts as unused until a job or a reader says that it uses it, so none is ignored in silence."""
    used = {*_ALWAYS_USED, *job.uses, *job.intake.used}
    if job.needs_models:
        used |= {"models", *(f"trainer.{key}" for key in _FOR_SCORING)}
    for key in changed(job.settings):
        if key in _NEVER_USED or used.isdisjoint((key, key.partition(".")[0])):
            job.intake.notice(f"{flag(key)} is ignored: it has no effect on this {job.name} run.")
