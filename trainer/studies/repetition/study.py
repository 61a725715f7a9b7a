"""Adjacent repeats in natural text. It streams the text, and needs tokenizers alone."""

import itertools
import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from trainer.config.evaluate import EvaluateSettings
from trainer.corpora.read import stream_texts
from trainer.errors import ClozeprobeError
from trainer.models.model import LoadedModel
from trainer.runs.job import Job, Results, RunContext
from trainer.seeding import rng_for
from trainer.studies.repetition.page import page

_TEXTS_AT_ONCE = 256


class Piece(NamedTuple):
    id: int
    is_word: bool  # the whole of one


def is_punctuation(text: str) -> bool:
    """Tells whether a piece is punctuation as BERT's tokenizer has it, with the ASCII symbols, or is only space."""
    return all(unicodedata.category(c)[0] in "PZ" or (c.isascii() and not c.isalnum()) for c in text)


class RepeatCounter:
    """Takes one sentence at a time, so memory is that of the vocabulary."""

    def __init__(self) -> None:
        self._frequencies: Counter[int] = Counter()
        self._repeats = self._word_repeats = 0

    def add(self, pieces: Sequence[Piece]) -> None:
        self._frequencies.update(piece.id for piece in pieces)
        for before, after in pairwise(pieces):
            if before.id == after.id:
                self._repeats += 1
                self._word_repeats += before.is_word and after.is_word

    def row(self) -> dict[str, float]:
        pieces, types = self._frequencies.total(), len(self._frequencies)
        squares = sum(count**2 for count in self._frequencies.values())
        return {
            "pieces": pieces,
            "types": types,
            "repeats": self._repeats,
            "word_repeats": self._word_repeats,
            "p_repeat": self._repeats / pieces if pieces else math.nan,
            "p_uniform": 1 / types if pieces else math.nan,
            "p_unigram": squares / pieces**2 if pieces else math.nan,
        }


class RepetitionStudy(Job[EvaluateSettings, list[dict[str, Any]]]):
    """Counts adjacent repeats. Each name after --data is one text, however many files it has."""

    uses = ("limit",)
    wandb_tables = ("repetition",)
    page = staticmethod(page)

    def read_data(self) -> None:
        inputs = self.inputs
        self._corpora = inputs.corpora()
        inputs.use_columns("text", "good", "bad")
        self._sizes = {
            name: sum(1 for _ in stream_texts(files, inputs.columns, inputs.log))
            for name, files in self._corpora.items()
        }
        if empty := [name for name, size in self._sizes.items() if not size]:
            raise inputs.log.nothing_read(empty)
        inputs.counts["sentences"] = self._sizes

    def open_model(self, model: str) -> LoadedModel:
        from trainer.models.opening import open_tokenizer

        opened = open_tokenizer(model)
        if not opened.tokenizer.is_fast:
            raise ClozeprobeError(f"{model} has a tokenizer that gives no character offsets, which this study needs.")
        return opened

    def prepare(self, models: Sequence[LoadedModel]) -> Iterable[Any]:
        return [self.settings.limit, *(source.sha256() for source in self.inputs.sources)]

    def run_model(self, model: LoadedModel, context: RunContext) -> list[dict[str, Any]]:
        rows = []
        with context.terminal.progress(f"Counting under {model.name}") as bar:
            bar.start(sum(min(size, self.settings.limit or size) for size in self._sizes.values()))
            for name in self._corpora:
                counter, stream = RepeatCounter(), self._texts(name)
                while chunk := list(itertools.islice(stream, _TEXTS_AT_ONCE)):
                    for pieces in _pieces(model.tokenizer, chunk):
                        counter.add(pieces)
                    bar.advance(len(chunk))
                rows.append({"model": model.name, "data": name} | counter.row())
        return rows

    def collect_results(self, outputs: list[list[dict[str, Any]]], context: RunContext) -> Results:
        rows = list(itertools.chain.from_iterable(outputs))
        results = Results({"repetition": pd.DataFrame(rows)})
        results.signatures = [context.record.signature(own[0]["model"], "repetition") for own in outputs]
        for row in rows:
            for key in row.keys() - {"model", "data"}:
                results.log(row["model"], f"{Path(row['data']).name}/{key}", row[key], charted=False)
            results.bars.setdefault(f"repeats/pieces, {row['data']}", {})[row["model"]] = row["p_repeat"]
        return results

    def _texts(self, name: str) -> Iterator[str]:
        limit, found = (
            self.settings.limit,
            stream_texts(self._corpora[name], self.inputs.columns, self.inputs.log.again()),
        )
        if limit is None or limit >= self._sizes[name]:
            return found
        chosen = set(rng_for(self.settings.seed, "limit").sample(range(self._sizes[name]), limit))
        return (text for place, text in enumerate(found) if place in chosen)


def _pieces(tokenizer: Any, texts: list[str]) -> Iterator[list[Piece]]:
    """Yields each text's pieces, without punctuation and unknown ones."""
    batch = tokenizer(
        texts, add_special_tokens=False, split_special_tokens=True, return_offsets_mapping=True, verbose=False
    )
    for row, text in enumerate(texts):
        found = zip(batch["input_ids"][row], batch["offset_mapping"][row], batch.word_ids(row), strict=True)
        kept = [
            (token, word)
            for token, (start, end), word in found
            if token != tokenizer.unk_token_id and not is_punctuation(text[start:end])
        ]
        sizes = Counter(word for _, word in kept)
        yield [Piece(token, sizes[word] == 1) for token, word in kept]
