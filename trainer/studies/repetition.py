"""Adjacent repeats in natural text. It streams the text, and needs tokenizers alone."""

import itertools
import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from trainer.config.evaluate import RepetitionSettings
from trainer.corpora.read import stream_texts
from trainer.errors import ClozeprobeError
from trainer.models.model import LoadedModel
from trainer.reporting import cells, specs
from trainer.reporting.page import Page
from trainer.reporting.references import cite
from trainer.runs.job import Job, Results, RunContext
from trainer.runs.run import Run
from trainer.seeding import rng_for

_TEXTS_AT_ONCE = 256
_PAPER_TOKENS = 1_000_000
Tokens = list[tuple[int, bool]]  # of a sentence: each one's id, and whether it is a whole word


class RepetitionStudy(Job[RepetitionSettings, list[dict[str, Any]]]):
    """Counts adjacent repeats. Each name after --data is one text, however many files it has."""

    wandb_tables = ("repetition",)

    def read_data(self) -> None:
        inputs = self.inputs
        self._corpora = inputs.corpora()
        self._sizes = {}
        for name, sources in self._corpora.items():
            self._sizes[name] = sum(1 for _ in stream_texts(sources, inputs.columns, inputs.log))
            if not self._sizes[name]:
                raise inputs.log.nothing_read([name])
        inputs.counts["sentences"] = self._sizes

    def open_model(self, name: str) -> LoadedModel:
        from trainer.models.opening import open_tokenizer

        model = open_tokenizer(name)
        if not model.tokenizer.is_fast:
            raise ClozeprobeError(f"{name} has a tokenizer that gives no character offsets, which this study needs.")
        return model

    def prepare(self, models: Sequence[LoadedModel]) -> Iterable[Any]:
        return [self.settings.limit, *(source.sha256() for source in self.inputs.sources)]

    def run_model(self, model: LoadedModel, context: RunContext) -> list[dict[str, Any]]:
        def sentences(name: str) -> Iterator[Tokens]:
            texts = self._texts(name)
            while chunk := list(itertools.islice(texts, _TEXTS_AT_ONCE)):
                yield from _tokens(model.tokenizer, chunk)
                bar.advance(len(chunk))

        with context.terminal.progress(f"Counting under {model.name}") as bar:
            bar.start(sum(min(size, self.settings.limit or size) for size in self._sizes.values()))
            return [{"model": model.name, "data": name} | count_repeats(sentences(name)) for name in self._corpora]

    def collect_results(self, outputs: list[list[dict[str, Any]]], context: RunContext) -> Results:
        table = pd.DataFrame(itertools.chain.from_iterable(outputs))
        results = Results({"repetition": table})
        results.signatures = [context.record.signature(model, "repetition") for model in table["model"].unique()]
        for row in table.to_dict("records"):
            for key in table.columns.drop(["model", "data"]):
                results.log(row["model"], f"{Path(row['data']).name}/{key}", row[key], charted=False)
            results.bars.setdefault(f"repeats/tokens, {row['data']}", {})[row["model"]] = row["p_repeat"]
        return results

    @staticmethod
    def page(run: Run) -> Page:
        counts = run.shown("repetition")
        counts = specs.renamed(counts, cells.short_names(counts["data"].unique()), ["data"])
        columns = {
            "data": "{data}",
            "tokenizer": "{model}" if len(run.models) > 1 else "",
            "tokens": "{pieces:,}",
            "types": "{types:,}",
            "repeats": "{repeats:,}",
            "of whole words": "{word_repeats:,}",
            "repeats/tokens": "{p_repeat:.1e}",
            "1/types": "{p_uniform:.1e}",
            "Σp²": "{p_unigram:.1e}",
        }
        note = (
            "Identical adjacent tokens within a sentence, once punctuation and unknown tokens are removed. 1/types is "
            "chance if all tokens were equally common; Σp² is chance at their real frequencies."
        )
        table = specs.table("table3", "Table 3. Repeats against chance", counts, columns, note)
        below_uniform = (counts["p_repeat"] < counts["p_uniform"]).sum()
        below_unigram = (counts["p_repeat"] < counts["p_unigram"]).sum()
        finding = (
            f"Repeats are rarer than 1/types in {below_uniform} of {len(counts)} text(s), "
            f"and than Σp² in {below_unigram}."
        )
        cautions = []
        if counts["pieces"].min() < _PAPER_TOKENS / 2:
            cautions.append(
                "The paper counted a million tokens of Wikipedia for each language. A far smaller text has few "
                "repeats and fewer types, so its 1/types cannot be compared with the paper's."
            )
        question = "How often does a token follow itself in natural text?"
        methods = f"As in the original study {cite('devarda2022')}, we counted {note[0].lower()}{note[1:]}"
        return Page("Adjacent repeats", finding, [table], cautions, question=question, methods=methods)

    def _texts(self, name: str) -> Iterator[str]:
        limit = self.settings.limit
        texts = stream_texts(self._corpora[name], self.inputs.columns, self.inputs.log.again())
        if limit is None or limit >= self._sizes[name]:
            return texts
        chosen = set(rng_for(self.settings.seed, "limit").sample(range(self._sizes[name]), limit))
        return (text for place, text in enumerate(texts) if place in chosen)


def count_repeats(sentences: Iterable[Tokens]) -> dict[str, float]:
    """Returns a row of repetition.csv. It takes one sentence at a time, so its memory is that of the vocabulary."""
    frequencies: Counter[int] = Counter()
    repeats = 0
    word_repeats = 0
    for tokens in sentences:
        frequencies.update(token_id for token_id, _ in tokens)
        for (first_id, first_is_word), (second_id, second_is_word) in itertools.pairwise(tokens):
            if first_id == second_id:
                repeats += 1
                word_repeats += first_is_word and second_is_word

    total = frequencies.total()
    squares = sum(count**2 for count in frequencies.values())
    return {
        "pieces": total,
        "types": len(frequencies),
        "repeats": repeats,
        "word_repeats": word_repeats,
        "p_repeat": repeats / total if total else math.nan,
        "p_uniform": 1 / len(frequencies) if total else math.nan,
        "p_unigram": squares / total**2 if total else math.nan,
    }


def _tokens(tokenizer: Any, texts: list[str]) -> Iterator[Tokens]:
    """Yields each text's tokens, without punctuation and unknown ones."""
    batch = tokenizer(
        texts, add_special_tokens=False, split_special_tokens=True, return_offsets_mapping=True, verbose=False
    )
    for row, text in enumerate(texts):
        tokens = zip(batch["input_ids"][row], batch["offset_mapping"][row], batch.word_ids(row), strict=True)
        kept = [
            (token_id, word)
            for token_id, (start, end), word in tokens
            if token_id != tokenizer.unk_token_id and not _is_punctuation(text[start:end])
        ]
        word_sizes = Counter(word for _, word in kept)
        yield [(token_id, word_sizes[word] == 1) for token_id, word in kept]


def _is_punctuation(text: str) -> bool:
    """Tells whether a token is punctuation as BERT's tokenizer has it, with the ASCII symbols, or is only space."""
    return all(unicodedata.category(sign)[0] in "PZ" or (sign.isascii() and not sign.isalnum()) for sign in text)
