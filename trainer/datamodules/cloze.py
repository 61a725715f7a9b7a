"""Texts for a frozen language model to score."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pytorch_lightning as pl
import torch
from torch.utils.data import DataLoader

from trainer.config.evaluate import RecursionSettings, SentencesSettings
from trainer.corpora.items import Item, item_rows, item_table
from trainer.datamodules.batches import Process, WholeBatches
from trainer.datamodules.reading import Data, as_list, download, names_of, reading
from trainer.errors import ClozeprobeError
from trainer.grammar.artificial import CORPORA
from trainer.inputs.items import are_pairs, artificial_items, sentence_items, with_prompts, with_windows

ARTIFICIAL = "artificial"
_NEIGHBOURS = 32  # items that go to one process, as they tend to share their prefixes
_NAMES_DATA = re.compile(r"UD_\S+|hf:\S+|sample(-\w+)?|\S*[/\\]\S*|\S+\.\w+|.*\.(txt|[ct]sv|conllu|xlsx|jsonl?)")


class TextBatch:
    """One process's share of a batch. Lightning passes it on as it is, since it holds no tensor."""

    def __init__(self, items: Sequence[Item], rows: Sequence[int], conditions: Sequence[str]) -> None:
        self.items = items
        self.rows = rows  # their places in the data
        self.conditions = conditions  # of all the data, so that every process keeps the same metrics


class ClozeDataModule(pl.LightningDataModule):
    """Serves texts to `FrozenLM`, read as `evaluate.py` reads them. After `setup`, `items` is their table.

    Args:
        data: Treebanks by name, files, folders or DataFrames; a list or a Series of texts; or a generated corpus:
            "random", "zipf", "flat", "nested", or "artificial" for all four.
        rule: Keeps a treebank's sentences by their subject, under Lopez's rule, "paper", or under "strict".
        subjects: The subjects that the rule keeps: "dropped", "pronoun" or "noun".
        language: A language's code or file, where the treebank's name does not tell it.
        context: Shows the model a treebank's previous sentence.
        prompt: Each text's context, with {column} for a cell of its row.
        columns: A table's column for a role, as in {"text": "frase"}.
        corpus: How to generate a corpus, as in {"size": 200}.
        limit: Takes a seeded sample of so many items.
        data_seed: The seed of that sample, and of a generated corpus.
        batch_size: The texts in a step, over all devices together. The module cuts them into batches of tokens.
    """

    def __init__(
        self,
        data: Data | pd.Series | Sequence[Item],
        rule: str | None = None,
        *,
        subjects: Sequence[str] = ("dropped",),
        language: str | None = None,
        context: bool = False,
        prompt: str | None = None,
        columns: Mapping[str, Any] | None = None,
        corpus: Mapping[str, Any] | None = None,
        limit: int | None = None,
        data_seed: int = 0,
        batch_size: int = 512,
    ) -> None:
        super().__init__()
        self._rows: list[Item] = []
        self._data = as_list(data)
        if not self._data:
            raise ClozeprobeError("There is no text to score. Give a treebank, a table or some texts.")
        if all(isinstance(entry, Item) for entry in self._data):  # they are read already
            self._rows = self._data
            self._data = []
        elif _are_texts(self._data):
            self._data = [pd.Series(self._data)]
        data = names_of(self._data)
        subjects = as_list(subjects)
        self.save_hyperparameters()

    @property
    def items(self) -> pd.DataFrame:
        return item_table(self._rows)

    def prepare_data(self) -> None:
        if not self._corpora():
            download(self._data)

    def setup(self, stage: str | None = None) -> None:
        if self._rows:
            return
        options = {"seed": self.hparams.data_seed, "limit": self.hparams.limit}
        if corpora := self._corpora():
            with reading(RecursionSettings, [], options | {"corpus": self.hparams.corpus}) as (generation, inputs):
                items = artificial_items(generation, inputs)
            items = items[items["condition"].isin(corpora)]
        else:
            options |= {
                key: self.hparams[key] for key in ("rule", "subjects", "language", "context", "prompt", "columns")
            }
            with reading(SentencesSettings, self._data, options) as (settings, inputs):
                items = with_prompts(sentence_items(settings, inputs), settings, inputs)
        if are_pairs(items):  # now, as a batch may hold one side alone
            items = with_windows(items)
        self._rows = item_rows(items)
        self.save_hyperparameters({"language": inputs.language_codes() or None})

    def predict_dataloader(self) -> DataLoader:
        return self._loader(self._rows)

    def test_dataloader(self) -> DataLoader:
        """Serves equal texts once, as they count once in a mean."""
        by_content = {(item.condition, item.context, item.text, item.target): item for item in self._rows}
        return self._loader(list(by_content.values()))

    def _loader(self, items: list[Item]) -> DataLoader:
        if not items:
            raise ClozeprobeError("There are no texts yet. Call `setup` first.")
        return DataLoader(
            _Shares(items, Process.of(self.trainer)),
            batch_size=None,
            sampler=WholeBatches(len(items), self.hparams.batch_size),
            generator=torch.Generator(),  # else the loader would draw from the global one
        )

    def _corpora(self) -> Sequence[str]:
        """Returns the generated corpora that the data names, if it names nothing else."""
        names = self.hparams.data
        if not set(names) <= {*CORPORA, ARTIFICIAL} or any(Path(name).exists() for name in names):
            return []
        return CORPORA if ARTIFICIAL in names else names


class _Shares(torch.utils.data.Dataset):
    """Gives, for a batch's rows, this process's share of their items."""

    def __init__(self, items: list[Item], process: Process) -> None:
        self._items = items
        self._process = process
        self._conditions = list(dict.fromkeys(item.condition for item in items))

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, rows: list[int]) -> TextBatch:
        mine = share_of_rows(rows, self._process)
        return TextBatch([self._items[row] for row in mine], mine, self._conditions)


def share_of_rows(rows: Sequence[int], process: Process) -> list[int]:
    """Returns the rows that one process scores. They go round in runs, which keep a pair's sides together."""
    run = min(_NEIGHBOURS, 2 * math.ceil(len(rows) / (2 * process.world_size)))
    return [row for place, row in enumerate(rows) if place // run % process.world_size == process.rank]


def _are_texts(entries: Sequence[Any]) -> bool:
    """Tells texts to score from names and paths, even mistyped ones. Among sentences, "y/o" is a text too."""
    if not all(isinstance(entry, str) for entry in entries) or any(map(os.path.isfile, entries)):
        return False
    names = (*CORPORA, ARTIFICIAL)
    return not all(entry in names or _NAMES_DATA.fullmatch(entry) or os.path.lexists(entry) for entry in entries)
