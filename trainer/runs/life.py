"""One run of `evaluate` or `train`, from its settings to its report."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from trainer.errors import ClozeprobeError, InputError, ModelsFailed, StorageError, cause_of
from trainer.reporting import documents
from trainer.reporting.terminal import Terminal
from trainer.runs import admission, destination, resuming
from trainer.runs.folder import RunFolder, delete, owned_files
from trainer.runs.job import Bench, Job, Results
from trainer.runs.record import LostModel, Record, now
from trainer.runs.run import Run
from trainer.runs.tracking import Tracker
from trainer.runtime import cluster
from trainer.runtime.interrupts import Interrupted

if TYPE_CHECKING:
    from trainer.models.loading import LoadedModel

T = TypeVar("T")


def conduct(job: Job[Any, Any], terminal: Terminal, *, from_python: bool = False) -> Run | None:
    """The finished run, or None in every process but the first. From Python, only `out` makes a folder."""
    settings, keep = job.settings, not from_python
    given = destination.chosen_folder(settings, job.command, keep)
    if given and cluster.is_first_process():
        destination.earlier_run(given, settings, job.command)  # to refuse early; it is decided under the lock
    with terminal.step("Reading the data"):
        job.read()
    job.intake.report()

    # torch, now that the data is known to be sound
    from torch.random import fork_rng

    from trainer.runtime.processes import gather, started_processes

    lightning = admission.check_devices(job, terminal, from_python)
    models, skipped = admission.open_models(job, terminal)
    with terminal.step("Checking the data"):
        record = admission.new_record(job, lightning, models, skipped, job.prepare(models))
    admission.notice_unused_settings(job)

    with fork_rng(devices=[]), started_processes(lightning), ExitStack() as stack:
        leads, path = lightning.is_global_zero, None
        try:
            if leads:
                held = stack.enter_context(destination.locked(given, job.name, keep))
                if finished := _take_over(held, record, job):
                    terminal.status(f"The run in {held} is finished already.")
                    return Run(held, finished, job.page)
                path = held
        finally:
            path = gather(path)[0]  # the other processes wait here, whatever the first has found
        if path is None:
            return None
        folder, passing = RunFolder(path, record), from_python and given is None
        if leads:
            stack.enter_context(_true_state(folder, job))
        tracker = stack.enter_context(Tracker(folder, job.intake.notice, enabled=leads, passing=passing))
        bench = Bench(record, terminal, folder, tracker, leads)

        outcomes = _each_model(job, models, bench)
        with terminal.step("Analysing"):
            results = job.conclude(outcomes, bench)
        if not leads:
            return None
        with terminal.step("Writing the tables"):
            run = _store(results, job, folder)
        with terminal.step("Logging to wandb"):
            compared = {name: run.tables[name] for name in job.compared if name in run.tables}
            tracker.log_results(results.logged, results.bars, compared)
            tracker.close()
        run.tracked_at = tracker.whereabouts()
        with terminal.step("Writing the report"):
            names = documents.file_names(run.page)
            if passing:
                run.detach()
            else:
                folder.claim(*names)
                documents.write_documents(run.page, path)
        return run


def _take_over(path: Path, record: Record, job: Job[Any, Any]) -> Record | None:
    """Makes a locked folder this run's. If it holds the same run, finished, gives that one's record instead."""
    earlier = destination.earlier_run(path, job.settings, job.command)
    if earlier:
        resuming.check_inputs(path, earlier, record, job.change_since)
        if earlier.state == "finished":
            return earlier
        record.id, record.started = earlier.id, earlier.started
    # Listed before they are deleted, so that a kill leaves no file without an owner.
    record.files = owned_files(path) if (path / "run.json").exists() else []
    folder = RunFolder(path, record)
    folder.save_record()
    if not earlier:
        delete(path, record.files)
        record.files = []
    folder.save_config()
    return None


@contextmanager
def _true_state(folder: RunFolder, job: Job[Any, Any]) -> Iterator[None]:
    """However the block ends, run.json says so."""
    record = folder.record
    try:
        yield
    except (Interrupted, KeyboardInterrupt) as stop:
        if isinstance(stop, Interrupted):
            stop.saved = job.saved
            stop.flags = ["--resume"] * (job.command == "train") + (
                [] if job.settings.out else ["--out", str(folder.path)]
            )
        record.state = "interrupted"
        folder.save_record()
        raise
    except Exception as error:
        record.state, record.error = "failed", cause_of(error)
        with suppress(OSError):
            folder.save_record()
        raise
    record.state, record.ended = "partial" if record.failed_models else "finished", now()
    folder.save_record()


def _each_model(job: Job[Any, T], models: Sequence["LoadedModel"], bench: Bench) -> list[T]:
    """What the models that did not fail gave."""
    outcomes, failed = [], bench.record.failed_models
    for model in models:
        try:
            outcomes.append(job.work(model, bench))
        except Exception as error:
            # A process cannot leave the others waiting for it, a full disk would stop the next model too,
            # and a damaged file is for the user to mend.
            if bench.record.processes > 1 or isinstance(error, StorageError | InputError | OSError):
                raise
            reason = str(error) if isinstance(error, ClozeprobeError) else cause_of(error)  # ours end with the cure
            failed.append(LostModel(model=model.name, reason=reason))
            bench.terminal.notice(f"{model.name} failed: {failed[-1].reason}")
        gc.collect()  # a Trainer and its module refer to each other, and hold the weights
    if models and not outcomes:
        raise ModelsFailed(f"Every model failed. {failed[0].reason}")
    return outcomes


def _store(results: Results, job: Job[Any, Any], folder: RunFolder) -> Run:
    record = folder.record
    for stage, counts in results.counts.items():
        record.counts[stage] = record.counts.get(stage, {}) | counts
    for notice in results.notices:
        job.intake.notice(notice)
    record.facts.update(results.facts)
    record.signatures += results.signatures
    for name, frame in results.tables.items():
        folder.write(name if Path(name).suffix else f"{name}.csv", frame)
    return Run(folder.path, record, job.page)
