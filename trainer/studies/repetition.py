"""Adjacent repeats in natural text. It streams the text, and needs tokenizers alone."""

import itertools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from trainer.config.settings import EvaluateSettings
from trainer.corpora.log import ReadLog
from trainer.corpora.read import stream_texts
from trainer.corpora.sources import Source, resolve
from trainer.errors import ClozeprobeError
from trainer.grammar.repetition import Piece, RepeatCounter, is_punctuation
from trainer.seeding import rng_for
from trainer.studies.session import Session

if TYPE_CHECKING:
    from trainer.scoring.loading import LoadedModel

_TEXTS_AT_ONCE = 256


def run(settings: EvaluateSettings, session: Session) -> None:
    """Each name after --data is one text, however many files it has."""
    intake = session.intake
    intake.resolve()
    corpora = {given: resolve([given]) for given in settings.data}
    sizes = {name: sum(1 for _ in stream_texts(files, intake.columns, intake.log)) for name, files in corpora.items()}
    if empty := [name for name, size in sizes.items() if not size]:
        raise intake.log.nothing_read(empty)
    intake.counts["sentences"] = sizes
    session.describe_data([settings.limit, *(source.sha256() for source in intake.sources)])

    def texts(name: str, sources: list[Source]) -> Iterator[str]:
        found = stream_texts(sources, intake.columns, ReadLog(settings.skip_invalid))
        if settings.limit is None or settings.limit >= sizes[name]:
            return found
        chosen = set(rng_for(settings.seed, "limit").sample(range(sizes[name]), settings.limit))
        return (text for place, text in enumerate(found) if place in chosen)

    def count(model: "LoadedModel") -> list[dict[str, Any]]:
        rows = []
        with session.terminal.progress(f"Counting under {model.name}") as bar:
            bar.start(sum(min(size, settings.limit or size) for size in sizes.values()))
            for name, sources in corpora.items():
                counter, stream = RepeatCounter(), texts(name, sources)
                while chunk := list(itertools.islice(stream, _TEXTS_AT_ONCE)):
                    for pieces in _pieces(model.tokenizer, chunk):
                        counter.add(pieces)
                    bar.advance(len(chunk))
                rows.append({"model": model.name, "data": name} | counter.row())
        session.record["signatures"].append(session.signature(model.name, "repetition"))
        return rows

    models = session.admit(_load_tokenizer)
    with session.running("Nothing was written."):
        counts = pd.DataFrame(itertools.chain.from_iterable(session.each_model(models, count)))
        if session.leads:
            session.folder.write("repetition.csv", counts)
        for model, part in counts.groupby("model", sort=False) if session.leads else ():
            session.tracker.start(str(model))
            for row in part.to_dict("records"):
                name, _ = Path(row.pop("data")).name, row.pop("model")
                session.tracker.log({f"{name}/{key}": value for key, value in row.items()})
        by_data = counts.groupby("data", sort=False)
        bars = {
            f"repeats/pieces, {name}": dict(zip(part["model"], part["p_repeat"], strict=True)) for name, part in by_data
        }
        session.tracker.log_comparison(bars)


def _load_tokenizer(name: str) -> "LoadedModel":
    from trainer.scoring.loading import open_tokenizer

    model = open_tokenizer(name)
    if not model.tokenizer.is_fast:
        raise ClozeprobeError(f"{name} has a tokenizer that gives no character offsets, which this study needs.")
    return model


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
