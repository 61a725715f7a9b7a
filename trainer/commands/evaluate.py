"""`clozeprobe evaluate`: a run, and then its tables in the terminal."""

from trainer.api import job_for
from trainer.config.settings import RunSettings
from trainer.errors import ModelsFailed
from trainer.reporting.terminal import Terminal
from trainer.runs.life import conduct
from trainer.runtime import cluster


def run(settings: RunSettings) -> None:
    terminal = Terminal(quiet=not cluster.is_first_process())
    done = conduct(job_for(settings, terminal), terminal)
    if done and done.path:
        terminal.show(done.page, done.path, done.tracked_at)
        if failed := [entry.model for entry in done.record.failed_models]:
            raise ModelsFailed(f"{', '.join(failed)} failed. The other results are in {done.path}.")
