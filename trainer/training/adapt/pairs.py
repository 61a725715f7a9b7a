"""One construction's pairs, from treebanks or tables, split by source."""

from dataclasses import asdict, dataclass

import pandas as pd

from trainer.config.train import TrainSettings
from trainer.corpora.items import Example
from trainer.corpora.read import read_contrasts
from trainer.corpora.splits import split_afresh
from trainer.corpora.words import word_spans
from trainer.errors import ClozeprobeError, did_you_mean
from trainer.grammar.constructions import build, constructions_of
from trainer.runs.intake import Intake
from trainer.seeding import sample_evenly, seeded_order

SIDES = ENGLISH, OTHER = "english", "other"
COLUMNS = ["item_id", "construction", "source_id", *SIDES, "original"]
_FEWEST = 16


@dataclass(frozen=True)
class Pairs:
    table: pd.DataFrame  # `original` is empty where a table does not say
    corpus_rate: float | None  # how often the data has the English-like form

    @property
    def differ_in_length(self) -> bool:
        english, other = (self.table[side].map(word_spans).map(len) for side in SIDES)
        return bool((english - other).mean() ** 2 > 0.25)


def read_pairs(settings: TrainSettings, intake: Intake) -> Pairs:
    parsed = {source.kind in ("treebank", "text") for source in intake.resolve()}
    if len(parsed) > 1:
        raise ClozeprobeError("Give treebanks or tables of pairs: they cannot be mixed in training.")
    found = _from_treebanks(settings, intake) if parsed == {True} else _from_tables(settings, intake)
    name = max(found, key=lambda name: _merit(found[name]))
    if len(found) > 1:
        intake.notice(f"Training on {name}. --adapt.construction chooses among: {', '.join(found)}.")
    table, most = found[name].table, settings.adapt.max_words
    short = table[table[ENGLISH].map(lambda text: len(text.split())) <= most] if most else table
    intake.counts[name] = {"pairs": len(table), "over_max_words": len(table) - len(short)}
    kept = sample_evenly((part for _, part in short.groupby("original")["item_id"]), settings.limit, settings.seed)
    return Pairs(short[short["item_id"].isin(kept)], found[name].corpus_rate)


def split(pairs: pd.DataFrame, settings: TrainSettings) -> pd.DataFrame:
    """Each direction gives its share to the test. No source or sentence stands on both sides."""
    sentences = [
        Example(row["item_id"], row["source_id"], row[side], int(row["original"] == ENGLISH))
        for row in pairs.to_dict("records")
        for side in SIDES
    ]
    drawn = split_afresh(sentences, {"test": settings.test_fraction}, settings.seed)
    table = pairs.assign(split=[one.split for one in drawn[::2]])
    if len(table) < _FEWEST or table["split"].nunique() < 2:
        raise ClozeprobeError(
            f"{len(table)} usable pair(s) from {table['source_id'].nunique()} source(s) are too few to train on and "
            f"test. It takes {_FEWEST} pairs, and a few hundred for a clear answer. Give more data, another "
            "--adapt.construction, or a higher --limit or --adapt.max-words."
        )
    return table


def dosed(train: pd.DataFrame, share: float, seed: int) -> list[str]:
    """One side of each pair. A higher share only turns more of them, and as many of each direction."""
    english: set[str] = set()
    for _, ids in train.groupby("original")["item_id"]:
        english.update(seeded_order(ids, seed, "share")[: round(share * len(ids))])
    return train[ENGLISH].where(train["item_id"].isin(english), train[OTHER]).tolist()


def _merit(pairs: Pairs) -> tuple[bool, int, int]:
    """Forms of one length, and then the most pairs in the rarer direction."""
    rarer = min(int((pairs.table["original"] == side).sum()) for side in SIDES)
    return bool(len(pairs.table)) and not pairs.differ_in_length, rarer, len(pairs.table)


def _from_treebanks(settings: TrainSettings, intake: Intake) -> dict[str, Pairs]:
    language, wanted = intake.language(settings.language), settings.adapt.construction
    analysed, found = list(intake.clauses(language, "strict")), {}
    for name in [wanted] if wanted else constructions_of(language):
        built = build(name, analysed, language, settings.seed)
        if wanted:
            intake.log.notices += built.warnings
        rows = [
            (pair.pair_id, built.name, pair.source_id, pair.english, pair.other, SIDES[pair.direction == "to_english"])
            for pair in built.pairs
        ]
        forms = [one.english_like for one in built.natural]
        found[built.name] = Pairs(pd.DataFrame(rows, columns=COLUMNS), sum(forms) / len(forms) if forms else None)
    if not found:
        raise ClozeprobeError("This language has no construction. Give a YAML file with --adapt.construction.")
    return found


def _from_tables(settings: TrainSettings, intake: Intake) -> dict[str, Pairs]:
    intake.use_columns("id", "group")
    table = pd.DataFrame(map(asdict, read_contrasts(intake.sources, intake.columns, intake.log)))[COLUMNS]
    # Pairs may have been picked evenly, so their originals tell no corpus's rate.
    found = {str(name): Pairs(part, None) for name, part in table.groupby("construction", sort=False)}
    if (wanted := settings.adapt.construction) and wanted not in found:
        raise ClozeprobeError(f"The table has no construction '{wanted}'. {did_you_mean(wanted, found)}")
    return {wanted: found[wanted]} if wanted else found
