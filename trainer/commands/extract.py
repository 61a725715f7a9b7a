"""`clozeprobe extract`: a treebank's clauses, labelled by their subject."""

from pathlib import Path
from typing import Any

import pandas as pd

from trainer.config.settings import ExtractSettings
from trainer.grammar.prodrop.clauses import count_labels, label_treebanks
from trainer.grammar.syntax import VERBAL, Tree
from trainer.inputs.reading import Inputs
from trainer.reporting import files
from trainer.reporting.page import Table
from trainer.reporting.terminal import Terminal

_COLUMNS = ["sent_id", "word_id", "is_root", "label", "reason", "text", "verb", "subject", "source_file"]


def run(settings: ExtractSettings) -> None:
    terminal = Terminal()
    inputs = Inputs(settings, terminal)
    out = Path(settings.out)
    inputs.resolve(out=out)
    rows: list[dict[str, Any]] = []
    n_clauseless = 0
    for language, sources in inputs.by_language():
        for labelled in label_treebanks(sources, language, settings.rule, inputs.log):
            sentence = labelled.sentence
            tree = Tree(sentence)
            for clause in labelled.clauses:
                verb, subject = _words(tree, clause.word_id)
                row: dict[str, Any] = {"sent_id": sentence.sent_id, "text": sentence.text, "source_file": labelled.file}
                row |= {"word_id": clause.word_id, "is_root": clause.is_root, "verb": verb, "subject": subject}
                rows.append(row | {"label": clause.label, "reason": clause.reason})
            n_clauseless += not labelled.clauses
    if n_clauseless:
        inputs.log.notices.append(f"{n_clauseless:,} sentence(s) have no verb, so no clause and no row.")
    if inputs.columns.given and not settings.parser:
        inputs.notice("--columns is ignored: it applies only to a table that --parser reads.")
    inputs.report()
    files.write_table(out, pd.DataFrame(rows, columns=_COLUMNS))
    unit = "sentences" if settings.rule == "paper" else "clauses"
    counts = count_labels([(row["label"], row["reason"]) for row in rows], settings.rule, unit)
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
