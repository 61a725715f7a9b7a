"""`clozeprobe evaluate` and `clozeprobe train`: a run, and then its tables in the terminal."""

from trainer.api import job_for
from trainer.config.settings import RunSettings
from trainer.errors import ClozeprobeError, ModelsFailed
from trainer.reporting.terminal import Terminal
from trainer.runs.runner import run_job
from trainer.runtime import environment

_MODELS_NAMED = 6


def run(settings: RunSettings) -> None:
    terminal = Terminal(quiet=not environment.is_first_process())
    done = run_job(job_for(settings, terminal), terminal)
    if done and done.path:
        models = [f"Model: {folder}" for folder in sorted(done.path.glob("models/*/"))]
        models += [f"Checkpoints, for --series: {folder}" for folder in sorted(done.path.glob("steps/*/"))]
        terminal.show(done.page, done.path, "\n".join(filter(None, [done.tracked_at, *models[:_MODELS_NAMED]])))
        if failed := [entry.model for entry in done.record.failed_models]:
            raise ModelsFailed(f"{', '.join(failed)} failed. The other results are in {done.path}.")
        if done.page.failure:
            raise ClozeprobeError(f"{done.page.failure} The notes above say why, and {done.path} has what was found.")
