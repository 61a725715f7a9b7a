"""The usual names of a table's columns, and the user's overrides."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

MAX_TITLE_ROWS = 30

# Folded, and in order of preference.
USUAL_NAMES = {
    role: tuple(names.split())
    for role, names in {
        "text": "text sentence sentences sent utterance stimulus texto oracion oraciones frase frases",
        "good": "sentencegood goodsentence good sengood textgood goodtext grammatical sentencegrammatical "
        "grammaticalsentence acceptable acceptablesentence correct correctsentence gramatical correcta",
        "bad": "sentencebad badsentence bad senbad textbad badtext ungrammatical sentenceungrammatical "
        "ungrammaticalsentence unacceptable unacceptablesentence incorrect incorrectsentence wrong "
        "agramatical incorrecta",
        "label": "label labels acceptability acceptable isacceptable grammaticality grammatical "
        "isgrammatical judgment judgement etiqueta aceptable gold class target",
        "split": "split partition particion",
        "id": "itemid pairid id sentid sentenceid item idx",
        "group": "uid group paradigm phenomenon construction linguisticsterm category kind",
        "condition": "condition cond condicion",
        "context": "context contexto",
        "target": "target targetword",
        "target_good": "targetgood goodtarget",
        "target_bad": "targetbad badtarget",
        "target_start": "targetstart",
        "target_end": "targetend",
        "source_id": "sourceid",
        "kind": "kind",
        "english": "english englishlike",
        "other": "other",
        "construction": "construction group phenomenon paradigm",
        **{role: role for role in ("original", "direction", "control", "person", "initial", "origin", "candidates")},
    }.items()
}
_ANY_USUAL = {name for names in USUAL_NAMES.values() for name in names}
# These count only in a table of words or regions, or of factors. There `id` may well number the rows.
USUAL_NAMES |= {
    role: tuple(names.split())
    for role, names in {
        "part": "word content token regiontext palabra wort region",
        "passage_id": "itemid item itemnumber itemno textid storyid story sentid sentenceid sentencenumber id",
        "passage_condition": "condition cond condicion conditionname",
        "position": "regionnumber wordid wordnumber wordindex wordposition wordpos position zone tokenid",
        "region": "regionname region roi",
        "reader": "participant participantid subject subjectid subj workerid",
    }.items()
}
_SENTENCES = (("text",), ("good", "bad"), ("english", "other"))  # the roles that can hold a row's sentences


@dataclass(frozen=True)
class Design:
    """How the rows of an experiment hang together."""

    pairs: str | None = None  # "good-first", "bad-first" or "labelled": a pair's sides stand on adjacent rows
    factors: Sequence[str] = ()
    correlate: Sequence[str] = ()


@dataclass(frozen=True)
class Columns:
    """Each is a column's name or its number from 1. An empty string says that there is none."""

    text: str | None = None
    label: str | None = None
    split: str | None = None
    good: str | None = None
    bad: str | None = None
    target: str | None = None
    context: str | None = None
    group: str | None = None
    condition: str | None = None
    id: str | None = None
    part: str | None = None
    design: Design | None = None  # None in a command that reads neither designs nor parts

    @property
    def given(self) -> dict[str, str]:
        """The columns that the user chose, by role."""
        return {role: name for role, name in vars(self).items() if name and isinstance(name, str)}

    @property
    def pairs(self) -> str | None:
        return self.design.pairs if self.design else None


def fold(name: str) -> str:
    """Without case, accents, spaces or punctuation: ` Sentence_Good ` is `sentencegood`."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


def header_score(cells: Iterable[str], columns: Columns) -> int:
    """How many known names a row has; 0 unless they say where the sentences are."""
    names = {fold(cell) for cell in cells if len(cell) < 200 and not cell.endswith(".")} - {""}
    chosen = (columns.text, columns.good, columns.bad, columns.part)
    given = {fold(name) for name in chosen if name and not is_number(name)}
    if names & given or any(all(names.intersection(USUAL_NAMES[role]) for role in roles) for roles in _SENTENCES):
        return len(names & _ANY_USUAL) + 2 * len(names & given)
    return 0


def find_header(rows: Sequence[Iterable[str]], columns: Columns) -> int | None:
    """The place of the header, which may have a title above it."""
    scores = [header_score(row, columns) for row in rows[: MAX_TITLE_ROWS + 1]]
    return scores.index(max(scores)) if any(scores) else None


def is_number(name: str) -> bool:
    return name.strip().isdecimal() and len(name) < 6
