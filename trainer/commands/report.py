"""`clozeprobe report`: finished runs side by side, from their folders alone."""

from pathlib import Path

from trainer.api import load_run
from trainer.comparison.contrasts import paired_contrasts
from trainer.comparison.page import page
from trainer.comparison.prompts import BY_PROMPT, by_prompt
from trainer.config.settings import ReportSettings
from trainer.errors import ClozeprobeError
from trainer.reporting import files
from trainer.reporting.documents import file_names, write_documents
from trainer.reporting.terminal import Terminal


def run(settings: ReportSettings) -> None:
    out = Path(settings.out)
    files.check_writable(out, folder=True)
    if (out / "run.json").exists():
        raise ClozeprobeError(f"{out} is a run folder, whose own report would be lost. Choose another --out.")
    names = [Path(given).resolve().name for given in settings.runs]
    runs = dict(
        zip(names if len(set(names)) == len(names) else settings.runs, map(load_run, settings.runs), strict=True)
    )
    for name, one in list(runs.items()):
        if BY_PROMPT in one.record.facts:
            del runs[name]
            runs |= {f"{name}, {label}": view for label, view in by_prompt(one).items()}
    contrasts = paired_contrasts(runs)
    shown = page(runs, contrasts)
    for name in ["contrasts.csv", *file_names(shown)]:
        files.check_nothing_is_lost(out / name, settings.overwrite)
    files.write_table(out / "contrasts.csv", contrasts)
    write_documents(shown, out)
    Terminal().show(shown, out)
