"""pronouns.csv: who is held against whom in each language, and what may be concluded."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from trainer.corpora.items import ALL
from trainer.inputs.slots import LanguageSlots
from trainer.stats.estimates import ALPHA, Estimate
from trainer.stats.inference import adjust, conclude
from trainer.stats.tilts import LEAST_AUC
from trainer.studies.prodrop.excess import Excess, SlotScores, find_excess, pooled

CORPUS = "corpus"
MONOLINGUAL = "monolingual"  # as the reference of a pooled row, where each language has its own
FEWEST_SEEDS = 3
_SEED = re.compile(r"(.*-seed)(\d+)/?")
_COLUMNS = (
    "model reference language n n_pronouns corpus_rate model_rate tilt excess ci_low ci_high conclusion reason "
    "drops_subjects pooled seen auc n_words n_seeds se df p p_adjusted detectable smallest_effect "
    "tilt_ci_low tilt_ci_high"
).split()

Scored = Mapping[str, Mapping[str, SlotScores]]  # by model, and then by language


@dataclass(frozen=True)
class Side:
    """One model, or the fits of one that differ by their seed alone."""

    name: str
    members: Sequence[str]


def sides(models: Sequence[str], reference: str | None) -> tuple[list[Side], Side | None]:
    """Returns the models and the reference. Three or more whose names differ only in `-seedN` are one side.

    The reference's fellow seeds join it only where other seeds stand against them. Else each is compared with it.
    """
    families = defaultdict(list)
    for model in sorted(models, key=_seed_number):
        match = _SEED.fullmatch(model)
        families[f"{match[1]}*" if match else model].append(model)
    large = {name: members for name, members in families.items() if len(members) >= FEWEST_SEEDS}
    if all(reference in members for members in large.values()):
        large = {}
    side_of = {model: Side(model, (model,)) for model in models}
    for name, members in large.items():
        side_of |= dict.fromkeys(members, Side(name, tuple(members)))
    return list(dict.fromkeys(side_of.values())), side_of.get(reference or "")


def pronoun_tables(
    languages: Sequence[LanguageSlots],
    scored: Scored,
    models: Sequence[str],
    reference: str | None,
    monolingual: Mapping[str, str],
    smallest: float,
) -> dict[str, pd.DataFrame]:
    """Returns pronouns.csv and word_tilts.csv. A language's own reference comes before the one for all."""
    all_sides, reference_side = sides(models, reference)
    rows = []
    words = []
    for side in [*all_sides, *(Side(name, (name,)) for name in scored if name not in models)]:
        found = []
        for language in languages:
            code = language.code
            if code not in scored[side.members[0]]:
                continue
            against = reference_side
            if code in scored.get(monolingual.get(code, ""), ()):
                against = Side(monolingual[code], (monolingual[code],))
            if against is None or against == side or side.members[0] not in models:
                against = Side(CORPUS, ())
            excess = find_excess(
                language,
                [scored[name][code] for name in side.members],
                [scored[name][code] for name in against.members],
            )
            key = {"model": side.name, "reference": against.name, "language": code}
            found.append((key | {"drops_subjects": not language.attested.needs_subjects}, excess))
            if excess.words is not None:
                words.append(excess.words.assign(**key)[[*key, "word", "tilt"]])
        side_rows = list(_rows(found, has_pooled_row=side.members[0] in models))
        rows += [row | {"n_seeds": len(side.members)} for row in side_rows]

    table = pd.DataFrame(rows, columns=[*_COLUMNS, "ci90"])
    table = adjust(table.assign(is_all=table["language"] == ALL), ["model", "is_all"])
    table[["conclusion", "reason"]] = [_concluded(row, smallest) for row in table.to_dict("records")]
    no_words = pd.DataFrame(columns=["model", "reference", "language", "word", "tilt"])
    return {
        "pronouns": table.assign(smallest_effect=smallest)[_COLUMNS],
        "word_tilts": pd.concat(words or [no_words], ignore_index=True),
    }


def _rows(found: Sequence[tuple[dict[str, Any], Excess]], has_pooled_row: bool) -> Iterator[dict[str, Any]]:
    """Yields one side's row for each language, and then its pooled row.

    That is over the languages that have a reference, if any has; and of those, over the ones that drop subjects.
    """
    chosen = [(key, excess) for key, excess in found if key["reference"] != CORPUS] or list(found)
    chosen = [(key, excess) for key, excess in chosen if key["drops_subjects"]] or chosen
    references = {key["reference"] for key, _ in chosen}
    drops_subjects = chosen[0][0]["drops_subjects"]
    excesses = {key["language"]: excess for key, excess in chosen if excess.can_be_pooled}

    for key, excess in found:
        described = {name: getattr(excess, name) for name in ("n", "n_pronouns", "corpus_rate", "model_rate")}
        described |= excess.sampled_tilt.columns("tilt")
        described["seen"] = excess.seen
        described["auc"] = excess.auc
        described["n_words"] = 0 if excess.words is None else len(excess.words) - 1
        yield key | described | _estimated(excess.estimate) | {"pooled": key["language"] in excesses}
    if has_pooled_row:
        row = {"model": found[0][0]["model"], "language": ALL, "drops_subjects": drops_subjects, "pooled": False}
        row["reference"] = references.pop() if len(references) == 1 else MONOLINGUAL
        for name in ("n", "n_pronouns"):
            row[name] = sum(getattr(excess, name) for excess in excesses.values())
        for name in ("corpus_rate", "model_rate", "tilt", "auc") if excesses else ():
            row[name] = np.mean([getattr(excess, name) for excess in excesses.values()])
        if not excesses:  # so that the row says why
            row["auc"] = pd.Series([excess.auc for _, excess in chosen]).mean()
        yield row | {"n_words": 0} | _estimated(pooled(list(excesses.values())))


def _estimated(excess: Estimate) -> dict[str, Any]:
    cells = {"se": excess.se, "df": excess.df, "p": excess.p, "detectable": excess.detectable, "ci90": excess.ci90}
    return excess.cells("excess") | cells


def _concluded(row: Mapping[Any, Any], smallest: float) -> tuple[str, str]:
    """Returns a row's conclusion and its reason."""
    if row["auc"] < LEAST_AUC:
        return "inconclusive", "no_skill"
    if np.isnan(row["excess"]):
        return "inconclusive", "too_few"
    if row["reference"] == CORPUS:  # a treebank's genre is not the model's, and that alone can give any excess
        return "inconclusive", "no_reference"
    is_significant = row["p_adjusted"] < ALPHA
    conclusion = conclude(is_significant, row["excess"], row["ci90"], smallest)
    reasons = {"absent": "equivalent", "inconclusive": "small" if is_significant else "not_significant"}
    return conclusion, reasons.get(conclusion, "confirmed")


def _seed_number(model: str) -> int:
    match = _SEED.fullmatch(model)
    return int(match[2]) if match else -1
