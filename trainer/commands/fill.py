"""`clozeprobe fill`: the cloze task. What each model would put in a blank."""

from pathlib import Path

import pandas as pd

from trainer.config.settings import FillSettings
from trainer.corpora.cells import with_own_columns
from trainer.corpora.read import read_blanks
from trainer.inputs.reading import Inputs
from trainer.reporting import cells, files
from trainer.reporting.page import Table
from trainer.reporting.terminal import Terminal
from trainer.runs.scoring import fill_in

_TOP = 5
_TEXTS_SHOWN = 5


def run(settings: FillSettings) -> None:
    terminal, out = Terminal(), Path(settings.out)
    inputs = Inputs(settings, terminal)
    blanks = read_blanks(inputs.resolve(out=out), inputs.columns, inputs.log)
    inputs.report()
    if settings.top and any(blank.candidates for blank in blanks):
        inputs.notice("--top applies only to texts with no candidates. Every candidate is ranked.")

    # torch, now that the data is known to be sound
    from trainer.models.loading import open_language_model

    for model in settings.models:
        open_language_model(model)  # so that a wrong name waits for no other model's work
    found = pd.concat([fill_in(model, blanks, settings.top or _TOP, settings, inputs) for model in settings.models])
    files.write_table(out, with_own_columns(found.reset_index(drop=True), [blanks[row].cells for row in found.index]))
    names = cells.display_names(settings.models)
    shown = [
        {"text": blanks[row].text, "model": names[model], "fillers, the likeliest first": ", ".join(fillers[:_TOP])}
        for (row, model), fillers in found.groupby([found.index, "model"])["filler"].agg(list).items()
        if row < _TEXTS_SHOWN
    ]
    terminal.table(Table("fillers", "Fillers", shown))
    terminal.say(f"\nWrote {len(found):,} rows for {len(blanks):,} text(s) to {out}")
