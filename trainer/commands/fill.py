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
    terminal = Terminal()
    out = Path(settings.out)
    inputs = Inputs(settings, terminal)
    blanks = read_blanks(inputs.resolve(out=out), inputs.columns, inputs.log)
    inputs.report()
    if settings.top and any(blanks["candidates"]):
        inputs.notice("--top applies only to texts with no candidates. Every candidate is ranked.")

    # torch, now that the data is known to be sound
    from trainer.models.loading import open_language_model

    for model in settings.models:
        open_language_model(model)  # so that a wrong name waits for no other model's work
    fillers = pd.concat([fill_in(model, blanks, settings.top or _TOP, settings, inputs) for model in settings.models])
    own_cells = blanks["cells"].loc[fillers.index].tolist()
    files.write_table(out, with_own_columns(fillers.reset_index(drop=True), own_cells))

    names = cells.display_names(settings.models)
    first_texts = fillers[fillers.index < _TEXTS_SHOWN]
    shown = []
    for (_, model), rows in first_texts.groupby([first_texts.index, "model"]):
        likeliest = ", ".join(rows["filler"].head(_TOP))
        shown.append(
            {"text": rows["text"].iloc[0], "model": names[str(model)], "fillers, the likeliest first": likeliest}
        )
    terminal.table(Table("fillers", "Fillers", shown))
    terminal.say(f"\nWrote {len(fillers):,} rows for {len(blanks):,} text(s) to {out}")
