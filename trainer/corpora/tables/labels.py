"""The ways in which people write "acceptable" and "unacceptable"."""

import re

from trainer.corpora.columns import fold

_WORDS = {
    word: label
    for label, words in {
        1: "true t yes y si verdadero wahr vrai acceptable aceptable grammatical gramatical good correct "
        "wellformed positive pos label1",
        0: "false f no n falso falsch faux unacceptable inaceptable ungrammatical agramatical bad incorrect "
        "illformed negative neg label0",
    }.items()
    for word in words.split()
}
HIDDEN = {"-1", "-1.0"}  # benchmarks hide their test labels behind -1
_NUMBER = re.compile(r"([01])(?:[.,]0+)?(?:[eE]\+?0+)?")
_WORD = re.compile(r"\w[\w -]*")  # `?yes` is a doubt, not a label


def parse_label(cell: str) -> int | None:
    if number := _NUMBER.fullmatch(cell):
        return int(number[1])
    return _WORDS.get(fold(cell)) if _WORD.fullmatch(cell) else None
