"""`clozeprobe pairs`: the pairs that a study would score, as a table to read, edit and give back."""

from dataclasses import replace
from pathlib import Path

from trainer.config.settings import PairsSettings
from trainer.corpora.items import ENGLISH, Pair
from trainer.corpora.treebank import require_trees
from trainer.errors import ClozeprobeError
from trainer.grammar.language import load_language
from trainer.grammar.orders import names_orders
from trainer.grammar.swaps import WORDS_AFTER, WORDS_BEFORE
from trainer.inputs.reading import Inputs
from trainer.pairs.cells import cells_from_pairs, pair_table, pairs_of
from trainer.pairs.read import sets_from_treebanks
from trainer.reporting import files
from trainer.reporting.page import Table
from trainer.reporting.terminal import Terminal


def run(settings: PairsSettings) -> None:
    terminal, out, names = Terminal(), Path(settings.out), settings.constructions or []
    inputs = Inputs(settings, terminal)
    orders = [] if settings.by_rule else [name for name in names if names_orders(name)]
    rules, cells = [name for name in names if name not in orders], []
    with terminal.step("Making the pairs"):
        require_trees(inputs.resolve(out=out, nested=True))
        if orders or not (rules or settings.by_rule):
            cells += inputs.cells(orders, settings.max_pairs, settings.seed)
        if rules or settings.by_rule:
            cells += cells_from_pairs(_by_rule(rules, settings, inputs), None, "", settings.max_pairs, settings.seed)
    inputs.report()
    if not (pairs := pairs_of(cells)):
        raise ClozeprobeError("The data gives no pair. Give a treebank with text and trees, or other --constructions.")
    table = pair_table(pairs)
    for extra in ("context", "control", "person", "origin"):
        if any(values := [getattr(pair, extra) for pair in pairs]):
            table[extra] = values
    files.write_table(out, table)

    rows = [
        {"language": language, "construction": name, "pairs": f"{len(own):,}"}
        | {"written in English order": f"{(own['original'] == ENGLISH).mean():.0%}"}
        for (language, name), own in table.groupby(["language", "construction"], sort=False)
    ]
    note = "`english` is the side with the English order, and `original` names the side that was written."
    if orders or not (rules or settings.by_rule):
        note += f" A swap need not be grammatical, and keeps {WORDS_BEFORE} words before it and {WORDS_AFTER} after."
    terminal.table(Table("cells", "Pairs", [{key: str(cell) for key, cell in row.items()} for row in rows], note))
    terminal.say(f"\nWrote {len(table):,} pairs to {out}")


def _by_rule(names: list[str], settings: PairsSettings, inputs: Inputs) -> list[Pair]:
    pairs, given = [], load_language(settings.language)
    for code, sources in inputs.treebanks().items():
        language = given if given.code == code else load_language(code)
        for found in sets_from_treebanks(sources, names, language, settings.seed, inputs.log):
            inputs.log.notices += found.warnings
            pairs += [replace(pair, language=code) for pair in found.pairs]
    return pairs
