"""`clozeprobe report`: finished runs side by side, from their folders alone."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from trainer.api import load_run
from trainer.comparison import page, paired_contrasts
from trainer.config.settings import ReportSettings
from trainer.errors import ClozeprobeError
from trainer.reporting import files
from trainer.reporting.documents import file_names, write_documents
from trainer.reporting.terminal import Terminal
from trainer.runs.run import Run
from trainer.studies.prompts import BY_PROMPT, by_prompt


def run(settings: ReportSettings) -> None:
    out = Path(settings.out)
    files.check_writable(out, folder=True)
    if (out / "run.json").exists():
        raise ClozeprobeError(f"{out} is a run folder, whose own report would be lost. Choose another --out.")
    names = [Path(given).resolve().name for given in settings.runs]
    labels = names if len(set(names)) == len(names) else settings.runs
    runs: dict[str, Run] = {}
    findings = {}
    for label, path in zip(labels, settings.runs, strict=True):
        finished = load_run(path)
        findings[label] = finished.finding
        if BY_PROMPT in finished.record.facts:
            runs |= {f"{label}, {prompt}": view for prompt, view in by_prompt(finished).items()}
        else:
            runs[label] = finished
    contrasts = paired_contrasts(runs)
    shown = page(runs, contrasts, findings)
    for name in ["contrasts.csv", *file_names(shown)]:
        files.check_nothing_is_lost(out / name, settings.overwrite)
    files.write_table(out / "contrasts.csv", contrasts)
    write_documents(shown, out)
    Terminal().show(shown, out, _wandb_line(settings.runs))


def _wandb_line(folders: Sequence[str]) -> str:
    """Says how to see the runs that wandb kept offline, if there are any."""
    offline = [Path(folder, "wandb") for folder in folders if any(Path(folder).glob("wandb/offline-run-*"))]
    patterns = [f"{shlex.quote(str(folder))}/offline-run-*" for folder in offline]
    return f"To open them in wandb: wandb sync {' '.join(patterns)}" if patterns else ""
