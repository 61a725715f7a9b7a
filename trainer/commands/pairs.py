"""`clozeprobe pairs`: the pairs that a study would score, as a table to read, edit and give back."""

from pathlib import Path

import pandas as pd

from trainer.config.settings import PairsSettings
from trainer.corpora.items import CONTROL, ENGLISH, SIDES
from trainer.corpora.treebank import require_trees
from trainer.errors import ClozeprobeError
from trainer.grammar.language import load_language
from trainer.grammar.orders import names_orders
from trainer.grammar.swaps import WORDS_AFTER, WORDS_BEFORE
from trainer.inputs.pairs import read_swaps
from trainer.inputs.reading import Inputs
from trainer.pairs.constructions import pairs_from_treebanks
from trainer.pairs.swaps import CELL, sample_each_cell, with_unique_ids
from trainer.reporting import files, specs
from trainer.reporting.terminal import Terminal

_ALWAYS = ["item_id", *CELL, "source_id", "original", *SIDES]
_WHERE_FILLED = ["context", CONTROL, "person", "origin", "ratio_word"]


def run(settings: PairsSettings) -> None:
    terminal = Terminal()
    inputs = Inputs(settings, terminal)
    out = Path(settings.out)
    names = settings.constructions or []
    orders = [name for name in names if names_orders(name)]
    constructions = [name for name in names if name not in orders]

    tables = []
    with terminal.step("Making the pairs"):
        require_trees(inputs.resolve(out=out, nested=True))
        if orders or not constructions:
            tables.append(read_swaps(inputs, orders, settings.max_pairs, settings.seed))
        if constructions:
            tables += _construction_pairs(constructions, settings, inputs)
    inputs.report()
    pairs = with_unique_ids(pd.concat(tables, ignore_index=True))
    if pairs.empty:
        raise ClozeprobeError("The data gives no pair. Give a treebank with text and trees, or other --constructions.")
    files.write_table(out, pairs[_ALWAYS + [column for column in _WHERE_FILLED if (pairs[column] != "").any()]])

    is_english = (pairs["original"] == ENGLISH).groupby([pairs[column] for column in CELL], sort=False)
    cells = is_english.agg(["size", "mean"]).reset_index()
    columns = {
        "language": "{language}",
        "construction": "{construction}",
        "pairs": "{size:,}",
        "written in English order": "{mean:.0%}",
    }
    note = "`english` is the side with the English order, and `original` names the side that was written."
    if pairs["is_swap"].any():
        note += f" A swap need not be grammatical, and keeps {WORDS_BEFORE} words before it and {WORDS_AFTER} after."
    terminal.table(specs.table("cells", "Pairs", cells, columns, note))
    terminal.say(f"\nWrote {len(pairs):,} pairs to {out}")


def _construction_pairs(names: list[str], settings: PairsSettings, inputs: Inputs) -> list[pd.DataFrame]:
    given = load_language(settings.language)
    tables = []
    for code, sources in inputs.treebanks().items():
        language = given if given.code == code else load_language(code)
        built = pairs_from_treebanks(sources, names, language, settings.seed, inputs.log)
        for warnings in built.constructions["warnings"]:
            inputs.log.notices += warnings
        rows = built.pairs.assign(language=code).to_dict("records")
        tables.append(sample_each_cell(rows, settings.max_pairs, settings.seed))
    return tables
