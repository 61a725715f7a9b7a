"""`clozeprobe extract`: a treebank's clauses, labelled by their subject."""

from pathlib import Path

import pandas as pd

from trainer.config.settings import ExtractSettings
from trainer.reporting import files
from trainer.reporting.page import Table
from trainer.reporting.terminal import Terminal
from trainer.studies.intake import Intake, tally

_COLUMNS = ["sent_id", "word_id", "is_root", "label", "reason", "text"]


def run(settings: ExtractSettings) -> None:
    terminal, out = Terminal(), Path(settings.out)
    intake = Intake(settings, terminal)
    sources = intake.resolve()
    intake.check_output(out)
    analysed = intake.clauses(sources, intake.language(settings.language), settings.rule)
    if clauseless := sum(not each.clauses for each in analysed):
        intake.log.notices.append(f"{clauseless:,} sentence(s) have no verb, so no clause and no row.")
    intake.report()
    rows = [
        (each.sentence.sent_id, clause.word_id, clause.is_root, clause.label, clause.reason, each.sentence.text)
        for each in analysed
        for clause in each.clauses
    ]
    files.write_table(out, pd.DataFrame(rows, columns=_COLUMNS))
    unit = "sentences" if settings.rule == "paper" else "clauses"
    counts = tally([(label, reason) for _, _, _, label, reason, _ in rows], settings.rule, unit)
    steps = [{"step": name, "count": f"{count:,}"} for name, count in counts.items()]
    terminal.table(Table("counts", f"The {settings.rule} rule", steps))
    terminal.say(f"\nWrote {len(rows):,} rows to {out}")
