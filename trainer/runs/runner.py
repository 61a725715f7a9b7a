"""Runs one job of `evaluate` or `train`, from its settings to its report."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from trainer.errors import ClozeprobeError, InputError, ModelRefused, ModelsFailed, StorageError, cause_of
from trainer.models.model import LoadedModel
from trainer.reporting import documents
from trainer.reporting.terminal import Terminal
from trainer.runs import destination, resuming, series, validation
from trainer.runs.folder import RunFolder, delete, owned_files
from trainer.runs.job import Job, Results, RunContext
from trainer.runs.record import LostModel, Record, now
from trainer.runs.run import Run
from trainer.runtime.interrupts import Interrupted

T = TypeVar("T")


def run_job(job: Job[Any, Any], terminal: Terminal, *, from_python: bool = False) -> Run | None:
    """Runs a job and returns the run, or None in every process but the first. From Python, only `out` keeps it."""
    settings = job.settings
    keep = not from_python
    given = destination.chosen_folder(settings, job.command, keep)
    # To refuse early. What becomes of the folder is decided under its lock.
    earlier = destination.earlier_run(given, settings, job.command) if given else None
    with terminal.step("Reading the data"):
        job.read_data()
    if given and earlier:
        job.go_on_from(given, earlier)
    job.inputs.report()

    # torch, now that the data is known to be sound
    from torch.random import fork_rng

    from trainer.runs.tracking import Tracker
    from trainer.runtime.processes import gather, started_processes

    lightning = validation.check_devices(job, terminal, from_python)
    models, skipped = validation.open_models(job, terminal)
    with terminal.step("Checking the data"):
        record = validation.new_record(job, lightning, models, skipped, job.prepare(models))

    with fork_rng(devices=[]), started_processes(lightning), ExitStack() as stack:
        is_global_zero = lightning.is_global_zero
        path = None
        try:
            if is_global_zero:
                held = stack.enter_context(destination.locked(given, job.name, keep))
                if finished := _claim_folder(held, record, job):
                    terminal.status(f"The run in {held} is finished already.")
                    return Run(held, finished, job.report)
                path = held
        finally:
            path = gather(path)[0]  # the other processes wait here, whatever the first has found
        if path is None:
            return None
        folder = RunFolder(path, record)
        temporary = from_python and given is None
        if is_global_zero:
            stack.enter_context(_recording_state(folder, job))
        tracker = stack.enter_context(Tracker(folder, job.inputs.notice, enabled=is_global_zero, temporary=temporary))
        context = RunContext(record, terminal, folder, tracker, is_global_zero)

        outputs = _run_models(job, models, context)
        with terminal.step("Analysing"):
            results = job.collect_results(outputs, context)
            if points := series.points_of(settings):
                results.tables["series"] = series.series_table(job.headlines(results.tables), points)
        if not is_global_zero:
            return None
        with terminal.step("Writing the tables"):
            run = _write_results(results, job, folder)
        with terminal.step("Logging to wandb"):
            _log_results(results, job, run, context)
            tracker.close()
        run.tracked_at = tracker.whereabouts()
        with terminal.step("Writing the report"):
            names = documents.file_names(run.page)
            if temporary:
                run.detach()
            else:
                folder.claim(*names)
                documents.write_documents(run.page, path)
        return run


def _claim_folder(path: Path, record: Record, job: Job[Any, Any]) -> Record | None:
    """Makes a locked folder this run's. If it holds the same run, finished, gives that one's record instead."""
    earlier = destination.earlier_run(path, job.settings, job.command)
    if earlier:
        resuming.check_inputs(path, earlier, record, job.data_change)
        if earlier.state == "finished":
            return earlier
        record.id = earlier.id
        record.started = earlier.started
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
def _recording_state(folder: RunFolder, job: Job[Any, Any]) -> Iterator[None]:
    """Writes in run.json how the block ended: finished, partial, interrupted or failed."""
    record = folder.record
    try:
        yield
    except (Interrupted, KeyboardInterrupt) as stop:
        if isinstance(stop, Interrupted):
            stop.saved = job.interrupted_note
            if job.command == "train":
                stop.flags.append("--resume")
            if not job.settings.out:
                stop.flags += ["--out", str(folder.path)]
        record.state = "interrupted"
        folder.save_record()
        raise
    except Exception as error:
        record.state = "failed"
        record.error = cause_of(error)
        with suppress(OSError):
            folder.save_record()
        raise
    record.state = "partial" if record.failed_models else "finished"
    record.ended = now()
    folder.save_record()


def _run_models(job: Job[Any, T], models: Sequence[LoadedModel], context: RunContext) -> list[T]:
    """Runs the job on each model and returns the outputs. A model that fails is recorded, and the others go on."""
    outputs = []
    failed = context.record.failed_models
    refusals = []
    for model in models:
        try:
            outputs.append(job.run_model(model, context))
        except Exception as error:
            # A process cannot leave the others waiting for it, a full disk would stop the next model too,
            # and a damaged file is for the user to mend.
            if context.record.processes > 1 or isinstance(error, StorageError | InputError | OSError):
                raise
            if isinstance(error, ModelRefused):
                refusals.append(str(error))
            reason = str(error) if isinstance(error, ClozeprobeError) else cause_of(error)  # ours end with the fix
            failed.append(LostModel(model=model.name, reason=reason))
            context.terminal.notice(f"{model.name} failed: {failed[-1].reason}")
        if model is not models[-1]:
            gc.collect()  # a Trainer and its module refer to each other, and hold the weights
    if models and len(refusals) == len(models):
        raise ModelRefused(refusals[0])
    if models and not outputs:
        raise ModelsFailed(f"Every model failed. {failed[0].reason}")
    return outputs


def _log_results(results: Results, job: Job[Any, Any], run: Run, context: RunContext) -> None:
    """Logs each model's results to its own run, and the comparison to the last. A fit has logged its own."""
    tracker = context.tracker
    for subject, values in results.logged.items():
        tracker.start(subject)
        tracker.log(values)
        if subject in results.examples:
            tracker.log_examples(results.examples[subject])
    tracker.log_comparison(results.bars, {name: run.tables[name] for name in job.wandb_tables if name in run.tables})
    if "series" in run.tables:
        tracker.log_series(run.tables["series"])


def _write_results(results: Results, job: Job[Any, Any], folder: RunFolder) -> Run:
    record = folder.record
    for stage, counts in results.counts.items():
        record.counts[stage] = record.counts.get(stage, {}) | counts
    for notice in results.notices:
        job.inputs.notice(notice)
    record.facts.update(results.facts)
    record.signatures += results.signatures
    for name, frame in results.tables.items():
        folder.write(name if Path(name).suffix else f"{name}.csv", frame)
    return Run(folder.path, record, job.report)
