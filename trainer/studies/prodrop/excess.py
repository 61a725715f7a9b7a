"""From a model's scores in the slots to its excess: the pronouns' tilt, less the median tilt of other frequent words.

Any two models differ on any frequent word, and by far more than sampling explains. So the pronouns are one more word,
and the other words' spread is part of their error. Between twins with several seeds, the seeds' spread takes its place.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special
from statsmodels.stats.meta_analysis import combine_effects

from trainer.inputs.slots import LanguageSlots
from trainer.score_names import Kind
from trainer.stats.estimates import Estimate
from trainer.stats.tilts import LEAST_AUC, find_tilt

PRONOUNS = "(pronouns)"
FEWEST_WORDS = 8
# A multilingual model's pronouns move together in all its languages. Weakened copies showed about half of this.
_BETWEEN_LANGUAGES = 0.1  # the correlation of two languages' errors
_NO_PRONOUN = 0.5  # stands in for a count of none, so that two models can still be compared


@dataclass(frozen=True)
class SlotScores:
    """What `score_slots` gave for one model in one language."""

    kind: Kind
    table: pd.DataFrame

    def log_odds(self, words: Sequence[str]) -> pd.Series:
        """Returns the model's log-odds, in each slot, that one of these words stands there."""
        total = special.logsumexp(self.table[list(words)].to_numpy(), axis=1)
        if self.kind == "masked":  # its cells are log-probabilities
            total = total - np.log(-np.expm1(np.minimum(total, -1e-7)))
        return pd.Series(total, self.table.index)


@dataclass(frozen=True)
class Excess:
    """One model, or the seeds of one, against the corpus or a reference in one language."""

    n: int = 0
    n_pronouns: int = 0
    corpus_rate: float = math.nan
    model_rate: float = math.nan
    seen: float = math.nan  # the share of the data's subject pronouns that these slots stand for
    auc: float = math.nan  # the lower of the two sides'
    tilt: float = math.nan
    estimate: Estimate = Estimate()  # noqa: RUF009 (it is frozen)
    words: pd.DataFrame | None = None  # the tilt of the pronouns and of each other word
    by_seed: Sequence[np.ndarray] = ()  # of twins: the values whose means make up the estimate, a list for each side
    sampling_se: float = math.nan

    @property
    def sampled_tilt(self) -> Estimate:
        """Returns the pronouns' tilt with the error of its slots alone, which leaves out how far any word is off."""
        return Estimate(self.tilt).with_error(self.sampling_se, self.n - 1)

    @property
    def can_be_pooled(self) -> bool:
        return self.estimate.se > 0 and self.auc >= LEAST_AUC


def find_excess(language: LanguageSlots, models: Sequence[SlotScores], references: Sequence[SlotScores]) -> Excess:
    """Returns the excess of a model's seeds over a reference's. With no `references`, it is over the corpus."""
    pronouns, other_words, everyone = _in_common(language, [*models, *references])
    slots = language.slots.loc[everyone[0].table.index]
    if not pronouns or any(scores.table.empty for scores in everyone):
        return Excess(n=len(slots))
    is_pronoun = slots["word"].isin(pronouns)
    model_rates = [special.expit(scores.log_odds(pronouns)) for scores in everyone[: len(models)]]
    described = Excess(
        n=len(slots),
        n_pronouns=int(is_pronoun.sum()),
        corpus_rate=np.average(is_pronoun, weights=slots["weight"]),
        model_rate=np.average(np.mean(model_rates, axis=0), weights=slots["weight"]),
        seen=min(1.0, slots.loc[is_pronoun, "weight"].sum() / language.attested.n_pronoun_subjects),
    )
    if not (references or is_pronoun.any()):
        return described

    found = [_word_tilts(language, scores, pronouns, other_words) for scores in everyone]
    tilts = pd.concat([table["tilt"] for table, _ in found], axis=1, ignore_index=True).dropna()  # (words, models)
    influences = pd.concat([influence for _, influence in found], axis=1).fillna(0)
    if PRONOUNS not in tilts.index:
        return described
    signs = np.array([1 / len(models)] * len(models) + [-1 / len(references) for _ in references])
    words = tilts @ signs
    others = words.drop(PRONOUNS)
    # Against the corpus, the tilt's own error has a floor that its influences lack.
    sampling_se = float(np.linalg.norm(influences @ signs) if references else found[0][0].loc[PRONOUNS, "se"])
    described = replace(
        described,
        auc=min(table["auc"].mean() for table, _ in found),
        tilt=words[PRONOUNS],
        words=words.rename("tilt").rename_axis("word").reset_index(),
        sampling_se=sampling_se,
    )
    if len(others) < FEWEST_WORDS:
        return described

    sampled = Estimate(words[PRONOUNS] - others.median(), n=len(slots)).with_error(sampling_se, len(slots) - 1)
    by_seed = _seeds_excesses(tilts, len(models))
    if min(len(models), len(references)) > 1:
        of_twins = replace(sampled, value=sum(side.mean() for side in by_seed)).with_error(sampled.se, sampled.df)
        return replace(described, estimate=_over_seeds(of_twins, by_seed), by_seed=by_seed)
    # The variance of one more word, and that of the median.
    spread = others.var() * (1 + math.pi / 2 / len(others))
    return replace(described, estimate=_over_seeds(sampled.with_variance(spread, len(others) - 1), by_seed))


def pooled(excesses: Sequence[Excess]) -> Estimate:
    """Returns the mean excess over some languages, which may differ among themselves."""
    if len(excesses) < 2:
        return excesses[0].estimate if excesses else Estimate()
    values = np.array([excess.estimate.value for excess in excesses])
    if all(excess.by_seed for excess in excesses):  # a seed is one unit, in however many languages
        by_seed = [np.mean(side, axis=0) for side in zip(*(excess.by_seed for excess in excesses), strict=True)]
        sampling_se = float(np.linalg.norm([excess.sampling_se for excess in excesses])) / len(excesses)
        n_slots = sum(excess.n for excess in excesses)
        return _over_seeds(Estimate(values.mean()).with_error(sampling_se, n_slots - 1), by_seed)

    errors = np.array([excess.estimate.se for excess in excesses])
    with np.errstate(all="ignore"):
        between = max(0.0, float(combine_effects(values, errors**2).tau2))
    weights = 1 / (errors**2 + between)
    weights /= weights.sum()
    parts = weights * errors
    variance = (1 - _BETWEEN_LANGUAGES) * parts @ parts + _BETWEEN_LANGUAGES * parts.sum() ** 2
    df = (parts @ parts) ** 2 / sum(part**4 / excess.estimate.df for part, excess in zip(parts, excesses, strict=True))
    within = Estimate(float(weights @ values)).with_error(math.sqrt(variance), df)
    return within.with_variance(between * weights @ weights, len(excesses) - 1)


def _in_common(
    language: LanguageSlots, everyone: Sequence[SlotScores]
) -> tuple[list[str], list[str], list[SlotScores]]:
    """Returns the pronouns and other words that all can spell, and each one's scores in the slots that its kind share.

    Masked and causal models read different slots, since only a causal one can ask about a word that is not there.
    """
    spelt = [word for word in language.words if all(word in scores.table for scores in everyone)]
    pronouns = [word for word in language.pronouns if word in spelt]
    written = language.slots["word"]
    readable = {scores.kind: written.index[~written.isin(set(language.pronouns) - set(spelt))] for scores in everyone}
    for scores in everyone:
        readable[scores.kind] = readable[scores.kind].intersection(scores.table.index)
    cut = [replace(scores, table=scores.table.loc[readable[scores.kind]]) for scores in everyone]
    return pronouns, [word for word in language.other_words if word in spelt], cut


def _word_tilts(
    language: LanguageSlots, scores: SlotScores, pronouns: list[str], other_words: list[str]
) -> tuple[pd.DataFrame, pd.Series]:
    """Returns one model's tilt for the pronouns and each other word, and each source's part in the pronouns' error."""
    from sklearn.metrics import roc_auc_score  # slow to import, and most runs need none of it

    slots = language.slots.loc[scores.table.index]
    weights = slots["weight"].to_numpy()
    rows = {}
    influences = {}
    for name, forms in {PRONOUNS: pronouns, **{word: [word] for word in other_words}}.items():
        log_odds = scores.log_odds(forms).to_numpy()
        is_written = slots["word"].isin(forms).to_numpy()
        has_both = is_written.any() and not is_written.all()
        if name == PRONOUNS and not is_written.any():
            is_written = np.full(len(slots), _NO_PRONOUN / max(1.0, weights.sum()))
        tilt, influences[name] = find_tilt(log_odds, is_written, slots["source_id"].to_numpy(), weights)
        auc = roc_auc_score(is_written, log_odds, sample_weight=weights) if has_both else math.nan
        rows[name] = {"tilt": tilt.value, "se": tilt.se, "auc": auc}
    return pd.DataFrame.from_dict(rows, orient="index"), influences[PRONOUNS]


def _seeds_excesses(tilts: pd.DataFrame, n_models: int) -> list[np.ndarray]:
    """Returns an excess for each pair of seeds, where both sides have as many; or else for each fit of each side."""
    models = tilts.iloc[:, :n_models]
    references = tilts.iloc[:, n_models:]
    if models.shape == references.shape:
        sides = [models - references.to_numpy()]
    else:
        centre = references.mean(axis=1).fillna(0)  # the corpus has no tilt
        sides = [models.sub(centre, axis=0), references.rsub(centre, axis=0)]
    return [(side.loc[PRONOUNS] - side.drop(PRONOUNS).median()).to_numpy() for side in sides]


def _over_seeds(estimate: Estimate, by_seed: Sequence[np.ndarray]) -> Estimate:
    for side in by_seed:
        estimate = estimate.over_seeds(side)
    return estimate
