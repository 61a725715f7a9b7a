"""`clozeprobe report`: finished runs side by side, from their folders alone."""

from pathlib import Path

from trainer.config.settings import ReportSettings
from trainer.errors import ClozeprobeError
from trainer.reporting import files
from trainer.reporting.documents import write_documents
from trainer.reporting.folder import FINISHED, PARTIAL, RunFolder
from trainer.reporting.terminal import Terminal
from trainer.reporting.views import comparison


def run(settings: ReportSettings) -> None:
    out = Path(settings.out)
    files.check_writable(out, folder=True)
    if (out / "run.json").exists():
        raise ClozeprobeError(f"{out} is a run folder, whose own report would be lost. Choose another --out.")
    folders = [RunFolder.open(Path(given)) for given in settings.runs]
    for folder in folders:
        if folder.record["state"] not in (FINISHED, PARTIAL):
            raise ClozeprobeError(f"The run in {folder.path} did not finish (it is {folder.record['state']}).")
    names = [folder.path.resolve().name for folder in folders]
    runs = dict(zip(names if len(set(names)) == len(names) else settings.runs, folders, strict=True))
    contrasts = comparison.paired_contrasts(runs)
    page = comparison.page(runs, contrasts)
    files.write_table(out / "contrasts.csv", contrasts)
    write_documents(page, out)
    Terminal().show(page, out)
