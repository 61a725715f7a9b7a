"""`clozeprobe extract`: a treebank's clauses, labelled by their subject."""

from pathlib import Path

import pandas as pd

from trainer.config.settings import ExtractSettings
from trainer.reporting import files
from trainer.reporting.page import Table
from trainer.reporting.terminal import Terminal
from trainer.runs.intake import Intake, tally

_COLUMNS = ["sent_id", "word_id", "is_root", "label", "reason", "text"]


def run(settings: ExtractSettings) -> None:
    terminal, out = Terminal(), Path(settings.out)
    intake = Intake(settings, terminal)
    intake.resolve()
    intake.check_output(out)
    rows, clauseless = [], 0
    for each in intake.clauses(intake.language(settings.language), settings.rule):
        sent_id, text = each.sentence.sent_id, each.sentence.text
        rows += [(sent_id, one.word_id, one.is_root, one.label, one.reason, text) for one in each.clauses]
        clauseless += not each.clauses
    if clauseless:
        intake.log.notices.append(f"{clauseless:,} sentence(s) have no verb, so no clause and no row.")
    intake.report()
    files.write_table(out, pd.DataFrame(rows, columns=_COLUMNS))
    unit = "sentences" if settings.rule == "paper" else "clauses"
    counts = tally([(label, reason) for _, _, _, label, reason, _ in rows], settings.rule, unit)
    steps = [{"step": name, "count": f"{count:,}"} for name, count in counts.items()]
    terminal.table(Table("counts", f"The {settings.rule} rule", steps))
    terminal.say(f"\nWrote {len(rows):,} rows to {out}")
