"""Adjacent repeats in natural text. It streams the text, and needs tokenizers alone."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from trainer.config.evaluate import EvaluateSettings
from trainer.corpora.read import stream_texts
from trainer.errors import ClozeprobeError
from trainer.grammar.repetition import Piece, RepeatCounter, is_punctuation
from trainer.runs.job import Bench, Job, Results
from trainer.seeding import rng_for
from trainer.studies.repetition.page import page

if TYPE_CHECKING:
    from trainer.models.loading import LoadedModel

_TEXTS_AT_ONCE = 256


class Repetition(Job[EvaluateSettings, list[dict[str, Any]]]):
    """Each name after --data is one text, however many files it has."""

    uses = ("limit",)
    compared = ("repetition",)
    page = staticmethod(page)

    def read(self) -> None:
        intake = self.intake
        self._corpora = intake.corpora()
        intake.use_columns("text", "good", "bad")
        self._sizes = {
            name: sum(1 for _ in stream_texts(files, intake.columns, intake.log))
            for name, files in self._corpora.items()
        }
        if empty := [name for name, size in self._sizes.items() if not size]:
            raise intake.log.nothing_read(empty)
        intake.counts["sentences"] = self._sizes

    def open(self, model: str) -> "LoadedModel":
        from trainer.models.loading import open_tokenizer

        opened = open_tokenizer(model)
        if not opened.tokenizer.is_fast:
            raise ClozeprobeError(f"{model} has a tokenizer that gives no character offsets, which this study needs.")
        return opened

    def prepare(self, models: Sequence["LoadedModel"]) -> Iterable[Any]:
        return [self.settings.limit, *(source.sha256() for source in self.intake.sources)]

    def work(self, model: "LoadedModel", bench: Bench) -> list[dict[str, Any]]:
        rows = []
        with bench.terminal.progress(f"Counting under {model.name}") as bar:
            bar.start(sum(min(size, self.settings.limit or size) for size in self._sizes.values()))
            for name in self._corpora:
                counter, stream = RepeatCounter(), self._texts(name)
                while chunk := list(itertools.islice(stream, _TEXTS_AT_ONCE)):
                    for pieces in _pieces(model.tokenizer, chunk):
                        counter.add(pieces)
                    bar.advance(len(chunk))
                rows.append({"model": model.name, "data": name} | counter.row())
        return rows

    def conclude(self, outcomes: list[list[dict[str, Any]]], bench: Bench) -> Results:
        rows = list(itertools.chain.from_iterable(outcomes))
        results = Results({"repetition": pd.DataFrame(rows)})
        results.signatures = [bench.record.signature(own[0]["model"], "repetition") for own in outcomes]
        for row in rows:
            for key in row.keys() - {"model", "data"}:
                results.log(row["model"], f"{Path(row['data']).name}/{key}", row[key], charted=False)
            results.bars.setdefault(f"repeats/pieces, {row['data']}", {})[row["model"]] = row["p_repeat"]
        return results

    def _texts(self, name: str) -> Iterator[str]:
        limit, found = (
            self.settings.limit,
            stream_texts(self._corpora[name], self.intake.columns, self.intake.log.again()),
        )
        if limit is None or limit >= self._sizes[name]:
            return found
        chosen = set(rng_for(self.settings.seed, "limit").sample(range(self._sizes[name]), limit))
        return (text for place, text in enumerate(found) if place in chosen)


def _pieces(tokenizer: Any, texts: list[str]) -> Iterator[list[Piece]]:
    """Each text's pieces, without punctuation and unknown ones."""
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
