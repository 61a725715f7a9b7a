"""How far the clause labels from a parser's trees agree with those from a treebank's own.

python -m benchmarks.parser UD_Spanish-PUD es_core_news_md
"""

import sys

import pandas as pd

from trainer.config.settings import DataSettings
from trainer.grammar.prodrop.clauses import DROPPED, EXCLUDED, NOUN, PRONOUN, label_treebanks
from trainer.inputs.reading import Inputs
from trainer.reporting.terminal import Terminal


def labels(treebank: str, parser: str | None) -> pd.Series:
    """By sentence and by the letters before the clause's head, since the two may split words differently."""
    inputs = Inputs(DataSettings(data=[treebank], parser=parser), Terminal())
    inputs.resolve(parse_trees=True)
    found = {}
    for each in label_treebanks(inputs.sources, inputs.language(), "strict", inputs.log):
        for clause in each.clauses:
            before = "".join(token.form for token in each.sentence.tokens if token.last < clause.word_id)
            found[each.sentence.sent_id, len("".join(before.split()))] = clause.label
    return pd.Series(found)


if __name__ == "__main__":
    treebank, parser = sys.argv[1:]
    both = pd.DataFrame({"gold": labels(treebank, None), "parser": labels(treebank, parser)})
    print(pd.crosstab(both["gold"].fillna("no clause"), both["parser"].fillna("no clause")))
    agree = both["gold"] == both["parser"]
    print(f"{agree.sum():,} of {both['gold'].count():,} gold clauses have the same label")
    for label in (DROPPED, PRONOUN, NOUN, EXCLUDED):
        precision, recall = (agree[both[side] == label].mean() for side in ("parser", "gold"))
        print(f"{label}: precision {precision:.3f}, recall {recall:.3f}")
