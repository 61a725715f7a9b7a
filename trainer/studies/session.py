"""One run of `train` or `evaluate`: its models, its processes, its folder and its record."""

import gc
import hashlib
import json
import os
import platform
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from trainer import __version__
from trainer.config.files import as_saved
from trainer.config.settings import RunSettings
from trainer.errors import ClozeprobeError, ModelsFailed, ModelUnavailable, StorageError, cause_of
from trainer.interrupts import Interrupted
from trainer.reporting import folder as folders
from trainer.reporting.documents import write_documents
from trainer.reporting.folder import RunFolder
from trainer.reporting.terminal import Terminal
from trainer.reporting.tracking import Tracker
from trainer.reporting.views import page_of
from trainer.studies import destination
from trainer.studies.intake import Intake

if TYPE_CHECKING:
    from trainer.scoring.loading import LoadedModel

T = TypeVar("T")
_LIBRARIES = ("torch", "pytorch-lightning", "transformers", "tokenizers", "scipy", "statsmodels", "scikit-learn")
_RANKS = ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")


class Session:
    """Reads data first, so that a bad file is refused before torch is imported."""

    folder: RunFolder  # these three exist inside `running`
    tracker: Tracker
    leads: bool  # only the first process writes

    def __init__(self, settings: RunSettings, command: str, study: str) -> None:
        self._settings, self._config = settings, as_saved(settings)
        self._earlier = destination.earlier_run(settings, command, self._config)
        self.terminal = Terminal(quiet=any(os.environ.get(name, "0") != "0" for name in _RANKS))
        self.intake = Intake(settings, self.terminal)
        self.record: dict[str, Any] = {
            "format_version": folders.FORMAT_VERSION,
            "state": folders.RUNNING,
            "command": command,
            "study": study,
            "id": f"{study}-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}",
            "started": _now(),
            "seeds": {"data": settings.seed},
            "models": [],
            "skipped_models": [],
            "failed_models": [],
            "counts": self.intake.counts,
            "notices": self.intake.notices,
            "signatures": [],
        }

    def show_if_finished(self) -> bool:
        """Resuming a finished run shows it again, and changes nothing."""
        if self._earlier is None or self._earlier.record["state"] != folders.FINISHED:
            return False
        self.terminal.status(f"The run in {self._earlier.path} is finished already.")
        self.terminal.show(page_of(self._earlier), self._earlier.path)
        return True

    def describe_data(self, rows: Iterable[Any]) -> None:
        """`rows` are what the models will see. Their hash tells whether two runs can be paired."""
        self.intake.report()
        digests = sorted(hashlib.sha256(json.dumps(row).encode()).digest() for row in rows)
        self.record |= {
            "data": [{"name": source.name, "sha256": source.sha256()} for source in self.intake.sources],
            "data_hash": hashlib.sha256(b"".join(digests)).hexdigest(),
            "demonstration": any(source.is_sample for source in self.intake.sources),
            "skipped_input": self.intake.log.skipped,
        }

    def admit(self, load: Callable[[str], "LoadedModel"]) -> list["LoadedModel"]:
        """Fetches and checks every model before any work. They come back without their weights."""
        from trainer.modules.runtime import make_trainer

        make_trainer(self._settings.trainer)  # a mistyped setting should not wait for a download
        models = []
        for name in self._settings.models:
            self.terminal.status(f"Checking {name}")
            try:
                model = load(name)
            except ModelUnavailable as error:
                if not self._settings.skip_unavailable:
                    raise
                self.record["skipped_models"].append({"model": name, "reason": str(error)})
                self.intake.notice(f"Skipping a model: {error}")
                continue
            self.record["models"].append({"model": name, "revision": model.revision})
            models.append(model := replace(model, network=None))
        if not models:
            raise ClozeprobeError("No model could be downloaded. Check the network, or give --models FOLDER.")
        return models

    @contextmanager
    def running(self, saved: str, flags: Iterable[str] = ()) -> Iterator[None]:
        """Inside, the folder exists. Afterwards it has its report, and run.json says how the run ended."""
        from trainer.modules.runtime import gather, make_trainer, processes

        trainer = make_trainer(self._settings.trainer)
        with ExitStack() as stack:
            with ExitStack() as together:
                together.enter_context(processes(trainer))
                self.leads = trainer.is_global_zero
                self.terminal.silence(not self.leads)
                self.record |= {
                    "versions": {"clozeprobe": __version__, "python": platform.python_version()}
                    | {name: metadata.version(name) for name in _LIBRARIES},
                    "precision": str(trainer.precision),
                    "device": trainer.strategy.root_device.type,
                    "processes": trainer.world_size,
                }
                path = stack.enter_context(self._claimed(saved, list(flags))) if self.leads else None
                self.folder = RunFolder(gather(path)[0] or Path(), self.record, self._config)
                self.tracker = Tracker(self.folder, self.intake.notice, enabled=self.leads)
                stack.push(lambda failure, *_: self.tracker.close(exit_code=int(failure is not None)))
                yield
            if self.leads:
                page = page_of(self.folder)
                write_documents(page, self.folder.path)
        if self.leads:
            self.terminal.show(page, self.folder.path, self.tracker.whereabouts())
            if failed := [entry["model"] for entry in self.record["failed_models"]]:
                raise ModelsFailed(f"{', '.join(failed)} failed. The other results are in {self.folder.path}.")

    def each_model(self, models: list["LoadedModel"], work: Callable[["LoadedModel"], T]) -> list[T]:
        """The results of the models that did not fail."""
        results = []
        for model in models:
            try:
                results.append(work(model))
            except Exception as error:
                # A process cannot leave the others waiting for it, and a full disk would stop the next model too.
                if self.record["processes"] > 1 or isinstance(error, StorageError | OSError):
                    raise
                self.record["failed_models"].append({"model": model.name, "reason": cause_of(error)})
                self.terminal.notice(f"{model.name} failed: {cause_of(error)}")
            gc.collect()  # a Trainer and its module refer to each other, and hold the weights
        if not results:
            raise ModelsFailed(f"Every model failed. {self.record['failed_models'][0]['reason']}")
        return results

    def signature(self, model: str, method: str, **details: object) -> str:
        revision = next(entry["revision"] for entry in self.record["models"] if entry["model"] == model)
        parts = {
            "clozeprobe": __version__,
            "model": f"{model}@{revision.removeprefix('sha256:')[:8]}",
            "method": method,
            **{key: value for key, value in details.items() if value is not None},
            "seed": self._settings.seed,
            "precision": self.record["precision"],
            "data": self.record["data_hash"][:12],
        }
        return "|".join(f"{key}:{value}" for key, value in parts.items())

    @contextmanager
    def _claimed(self, saved: str, flags: list[str]) -> Iterator[Path]:
        """The folder, for this run alone, with a true state in run.json however the block ends."""
        given = self._earlier.path if self._earlier else self._settings.out
        path = Path(given) if given else destination.new_folder(self.record["study"])
        path.mkdir(parents=True, exist_ok=True)
        folder = RunFolder(path, self.record, self._config)
        with destination.locked(path):
            if self._earlier:
                destination.check_same_inputs(self._earlier, self.record)
                self.record |= {key: self._earlier.record[key] for key in ("id", "started")}
            folder.save_record()
            if not self._earlier:
                folder.clear()
            folder.save_config()
            try:
                yield path
            except Interrupted as stop:
                stop.saved, stop.flags = (saved, [*flags, *([] if self._settings.out else ["--out", str(path)])])
                folder.save_record(state=folders.INTERRUPTED)
                raise
            except Exception as error:
                with suppress(OSError):
                    folder.save_record(state=folders.FAILED, error=cause_of(error))
                raise
            state = folders.PARTIAL if self.record["failed_models"] else folders.FINISHED
            folder.save_record(state=state, ended=_now())


def _now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")
