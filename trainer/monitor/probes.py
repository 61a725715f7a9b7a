"""Small samples on which a model in memory is measured again and again, as the studies would measure it."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeAlias

import pandas as pd

from trainer.corpora.items import CONTROL, item_rows
from trainer.inputs.pairs import read_constructions, read_swaps
from trainer.inputs.reading import Inputs
from trainer.inputs.slots import LanguageSlots, read_slots
from trainer.modules.frozen import FrozenLM
from trainer.pairs import margins
from trainer.pairs.swaps import items_to_score, varies
from trainer.pairs.table import sample_pairs
from trainer.progress import Progress
from trainer.runs.scoring import slot_words
from trainer.score_names import PREFERENCE
from trainer.scoring import score_slots
from trainer.stats.estimates import Estimate
from trainer.studies.atlas.pull import CORPUS, PooledCells
from trainer.studies.atlas.tilts import tilt_table
from trainer.studies.prodrop.excess import SlotScores, find_excess

Probe: TypeAlias = Callable[[FrozenLM], Mapping[str, Estimate]]  # it gives each measure, by the key to log


def read_probes(inputs: Inputs, n_slots: int, n_pairs: int, seed: int) -> list[Probe]:
    """Returns those of a table of pairs; or those of treebanks, for their pronouns and their varying orders."""
    inputs.resolve(nested=True)
    if inputs.has_tables():
        pairs = read_constructions(inputs, None, seed).pairs
        return [partial(preference, sample_pairs(pairs, n_pairs, seed))] if n_pairs else []

    probes: list[Probe] = []
    for code, sources in inputs.treebanks().items() if n_slots else ():
        language = read_slots(code, sources, n_slots, seed, inputs.log)
        if len(language.slots) and language.pronouns:
            probes.append(partial(pronouns, language))
    if n_pairs:
        swaps = read_swaps(inputs, None, n_pairs, seed)
        swaps = swaps[varies(swaps["found_rate"])]
        probes += [partial(orders, swaps, n_pairs)] if len(swaps) else []
    return probes


def pronouns(language: LanguageSlots, frozen: FrozenLM) -> dict[str, Estimate]:
    """Returns the pronouns' tilt against the corpus, their excess, and the model's rate."""
    with frozen.running() as engine:
        table = score_slots(engine, language.slots, slot_words(language), Progress())
    excess = find_excess(language, [SlotScores(frozen.model.kind, table)], [])
    measures = {"tilt": excess.sampled_tilt, "excess": excess.estimate, "model_rate": Estimate(excess.model_rate)}
    return {f"accent/pronouns/{language.code}/{name}": value for name, value in measures.items()}


def orders(swaps: pd.DataFrame, least_pairs: int, frozen: FrozenLM) -> dict[str, Estimate]:
    """Returns each cell's tilt, and the pull if the cells are enough for one."""
    tilts = tilt_table(_margins(swaps, frozen), least_pairs)
    fit = PooledCells(frozen.model.name, CORPUS, tilts).fit
    measures = {"accent/pull": fit.intercept()} if fit else {}
    for cell in tilts.to_dict("records"):
        key = f"accent/tilt/{cell['language']}/{cell['construction']}"
        measures[key] = Estimate(cell["tilt"], cell["ci_low"], cell["ci_high"])
    return measures


def preference(pairs: pd.DataFrame, frozen: FrozenLM) -> dict[str, Estimate]:
    """Returns the mean margin of the English-like form."""
    return {PREFERENCE: margins.preference(_margins(pairs, frozen))}


def _margins(pairs: pd.DataFrame, frozen: FrozenLM) -> pd.DataFrame:
    items, methods = items_to_score(pairs.assign(context="", **{CONTROL: ""}), frozen.model)
    with frozen.running() as engine:
        scores = engine.score(item_rows(items), methods, Progress()).scores()
    score = margins.mean_score(scores, methods)[methods[0]]
    return margins.margins(items.assign(model=frozen.model.name, score=score.to_numpy()), "score")
