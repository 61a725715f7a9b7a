"""`clozeprobe extract`: a treebank's clauses, labelled by their subject."""

from pathlib import Path

import pandas as pd

from trainer.config.settings import ExtractSettings
from trainer.grammar.syntax import VERBAL, Tree
from trainer.reporting import files
from trainer.reporting.page import Table
from trainer.reporting.terminal import Terminal
from trainer.runs.intake import Intake, tally

_COLUMNS = ["sent_id", "word_id", "is_root", "label", "reason", "text", "verb", "subject", "source_file"]


def run(settings: ExtractSettings) -> None:
    terminal, out = Terminal(), Path(settings.out)
    intake = Intake(settings, terminal)
    intake.resolve(out=out)
    rows, clauseless = [], 0
    for source, each in intake.clauses_by_source(intake.language(settings.language), settings.rule):
        sent_id, text = each.sentence.sent_id, each.sentence.text
        tree = Tree(each.sentence)
        rows += [
            (sent_id, one.word_id, one.is_root, one.label, one.reason, text, *_words(tree, one.word_id), source.name)
            for one in each.clauses
        ]
        clauseless += not each.clauses
    if clauseless:
        intake.log.notices.append(f"{clauseless:,} sentence(s) have no verb, so no clause and no row.")
    if intake.columns.given and "columns.text" not in intake.used:
        intake.notice("--columns is ignored: it applies only to a table that --parser reads.")
    intake.report()
    files.write_table(out, pd.DataFrame(rows, columns=_COLUMNS))
    unit = "sentences" if settings.rule == "paper" else "clauses"
    counts = tally([(label, reason) for _, _, _, label, reason, *_ in rows], settings.rule, unit)
    steps = [{"step": name, "count": f"{count:,}"} for name, count in counts.items()]
    terminal.table(Table("counts", f"The {settings.rule} rule", steps))
    terminal.say(f"\nWrote {len(rows):,} rows to {out}")


def _words(tree: Tree, head_id: int) -> tuple[str, str]:
    """A clause's verb, which is the finite one where there is one, and the head word of its subject."""
    head = tree.sentence.word(head_id)
    others = [head] if head.upos in VERBAL else tree.children(head, "cop", "aux")
    verb = tree.finite_verb(head) or next(iter(others), None)
    subject = next(iter(tree.children(head, "nsubj", "csubj")), None)
    return verb.form if verb else "", subject.form if subject else ""
