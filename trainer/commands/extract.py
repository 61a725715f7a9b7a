"""`clozeprobe extract`: a treebank's clauses, labelled by their subject."""

from pathlib import Path

import pandas as pd

from trainer.config.settings import ExtractSettings
from trainer.grammar.prodrop.clauses import count_labels
from trainer.grammar.syntax import VERBAL, Tree
from trainer.inputs.reading import Inputs
from trainer.reporting import files
from trainer.reporting.page import Table
from trainer.reporting.terminal import Terminal

_COLUMNS = ["sent_id", "word_id", "is_root", "label", "reason", "text", "verb", "subject", "source_file"]


def run(settings: ExtractSettings) -> None:
    terminal, out = Terminal(), Path(settings.out)
    inputs = Inputs(settings, terminal)
    inputs.resolve(out=out)
    rows, clauseless = [], 0
    for each in inputs.labelled_sentences(settings.rule):
        sent_id, text = each.sentence.sent_id, each.sentence.text
        tree = Tree(each.sentence)
        rows += [
            (sent_id, one.word_id, one.is_root, one.label, one.reason, text, *_words(tree, one.word_id), each.file)
            for one in each.clauses
        ]
        clauseless += not each.clauses
    if clauseless:
        inputs.log.notices.append(f"{clauseless:,} sentence(s) have no verb, so no clause and no row.")
    if inputs.columns.given and "columns.text" not in inputs.used:
        inputs.notice("--columns is ignored: it applies only to a table that --parser reads.")
    inputs.report()
    files.write_table(out, pd.DataFrame(rows, columns=_COLUMNS))
    unit = "sentences" if settings.rule == "paper" else "clauses"
    counts = count_labels([(label, reason) for _, _, _, label, reason, *_ in rows], settings.rule, unit)
    steps = [{"step": name, "count": f"{count:,}"} for name, count in counts.items()]
    terminal.table(Table("counts", f"The {settings.rule} rule", steps))
    terminal.say(f"\nWrote {len(rows):,} rows to {out}")


def _words(tree: Tree, head_id: int) -> tuple[str, str]:
    """Returns a clause's verb, which is the finite one where there is one, and the head word of its subject."""
    head = tree.sentence.word(head_id)
    others = [head] if head.upos in VERBAL else tree.children(head, "cop", "aux")
    verb = tree.finite_verb(head) or next(iter(others), None)
    subject = next(iter(tree.children(head, "nsubj", "csubj")), None)
    return verb.form if verb else "", subject.form if subject else ""
