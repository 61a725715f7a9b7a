"""Chooses the atlas's pairs, and tells the user what they are before any is scored."""

from collections import defaultdict

from trainer import resources
from trainer.config.evaluate import EvaluateSettings
from trainer.corpora.items import Pair
from trainer.corpora.yaml_files import read_yaml
from trainer.errors import ClozeprobeError, InputError
from trainer.inputs.reading import Inputs
from trainer.pairs.cells import Cell, pairs_of, sample_cells, varies
from trainer.pairs.sets import PairSet
from trainer.stats.units import repeats_notice


def choose_pairs(settings: EvaluateSettings, inputs: Inputs) -> tuple[list[Cell], list[Pair]]:
    """Returns every cell that the data has, and the pairs to score."""
    options, sources = settings.atlas, inputs.resolve(nested=True)
    cells = inputs.cells(options.orders, options.max_pairs, settings.seed)
    inputs.report()
    if not cells:
        raise ClozeprobeError("The data gives no pair. Give a treebank with text and trees, or other --atlas.orders.")
    # Where no order varies, the fixed ones are all that there is to show.
    chosen = [cell for cell in cells if varies(cell.rate) or not options.varying_only] or cells
    pairs = sample_cells(pairs_of(chosen), settings.limit, settings.seed)
    if sources[0].is_table:
        _check_table(pairs, inputs)
        inputs.notice(repeats_notice(sum(cell.repeats for cell in chosen), "pair(s)", "tilt, and are scored once"))
    _tell(cells, pairs, inputs)
    return cells, pairs


def language_names(cells: list[Cell], inputs: Inputs) -> dict[str, str]:
    """Returns the name of each language, by its code: from its treebank's folder, the usual one, or the code."""
    treebanks = {} if inputs.sources[0].is_table else inputs.treebanks()
    codes = dict.fromkeys(cell.language for cell in cells)
    folders = {code: [one.language_name for one in treebanks.get(code, ())] for code in codes}
    usual = read_yaml(resources.LANGUAGE_NAMES, "language_names.yaml")[0]
    names = {code: next(filter(None, folders[code]), usual.get(code, code)) for code in codes}
    return {code: name if list(names.values()).count(name) == 1 else code for code, name in names.items()}


def _check_table(pairs: list[Pair], inputs: Inputs) -> None:
    if not all(pair.original for pair in pairs):
        raise InputError(
            ", ".join(source.name for source in inputs.sources),
            None,
            "needs an `original` column, which says whether english or other was written: the atlas holds a model "
            "against the corpus's rate. Add it, or use --study accent.",
        )
    inputs.caution(
        "These pairs come from a table. A tilt holds only if they were chosen with no regard to which side was written."
    )
    if PairSet("", "", pairs).differ_in_length:
        inputs.caution("The two sides of most pairs differ in length, so a tilt also measures the cost of a word.")


def _tell(cells: list[Cell], pairs: list[Pair], inputs: Inputs) -> None:
    scored: dict[str, dict[str, int]] = {cell.language: defaultdict(int) for cell in cells}
    for pair in pairs:
        scored[pair.language][pair.construction] += 1
    for language, counts in scored.items():
        if counts:
            inputs.terminal.status(f"  {language}: {', '.join(f'{order} {n:,}' for order, n in counts.items())}")
        else:
            inputs.notice(f"'{language}' has no pair to score, as no order varies in it. It is left out.")
    n_cells, languages = sum(map(len, scored.values())), sum(map(bool, scored.values()))
    inputs.counts["atlas"] = {"languages": languages, "cells": n_cells, "pairs": len(pairs)}
    fixed = sum(cell.order not in scored[cell.language] and not varies(cell.rate) for cell in cells)
    inputs.terminal.status(
        f"To score: {len(pairs):,} pairs in {n_cells:,} cell(s) of {languages:,} language(s)."
        + (f" In {fixed:,} more cell(s) the order is fixed." if fixed else "")
    )
