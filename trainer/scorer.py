"""Scoring from Python."""

import unicodedata
import warnings
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import torch

from trainer.corpora.cells import prefix_taken
from trainer.corpora.items import Item, Span
from trainer.corpora.targets import TargetError, find_blank, locate
from trainer.errors import ClozeprobeError, did_you_mean
from trainer.models.chat import in_chat
from trainer.models.model import LoadedModel, remote_code
from trainer.modules.frozen import FrozenLM
from trainer.progress import ProgressBar
from trainer.reporting.terminal import Terminal
from trainer.runtime.devices import unusable_gpu
from trainer.runtime.environment import environment_kept
from trainer.runtime.lightning import make_trainer
from trainer.runtime.precisions import lightning_name
from trainer.score_names import DEFAULT_METHODS, SCORES, WORD_METHODS, check_methods
from trainer.scoring import Engine, ItemScores, fill_blanks

Texts: TypeAlias = str | Iterable[str] | pd.DataFrame


class Scorer:
    """A frozen language model: a Hugging Face name, `NAME@REVISION`, a folder, `random:NAME` or `noisy:R:NAME`.

    It writes nothing and prints nothing, unless given a `cache` folder or `progress=True`. `device` is "auto", "cpu",
    "cuda" or "mps". `precision` is "float32", "bfloat16", "float16", or one of Lightning's, such as "bf16-mixed".
    `seed` decides sampled positions, random weights and noise.

    `device_map="auto"` spreads the model over the GPUs, the CPU and the disk, within a `max_memory` such as
    {0: "20GiB", "cpu": "30GiB"}. `trust_remote_code` runs the code that comes with the model.

    It also takes a loaded transformers or PEFT model, with its `tokenizer`, and then no `device`, `precision` or
    `cache`. That is run as it stands at each call, and is left as it was found.
    """

    def __init__(
        self,
        model: str | PathLike[str] | torch.nn.Module,
        *,
        tokenizer: Any = None,
        seed: int = 0,
        device: str = "auto",
        precision: str = "float32",
        cache: str | PathLike[str] | None = None,
        progress: bool = False,
        device_map: Literal["auto"] | None = None,
        max_memory: Mapping[str | int, str] | None = None,
        trust_remote_code: bool = False,
    ) -> None:
        is_loaded = not isinstance(model, str | PathLike)
        if is_loaded and (device, precision, cache, device_map, max_memory) != ("auto", "float32", None, None, None):
            raise ClozeprobeError(
                "A loaded model is run where it is, in its own precision, and with no cache, as its weights may "
                "change. Leave out device, precision, cache and device_map."
            )
        self._progress = progress
        self._chat: tuple[object, LoadedModel] | None = None  # the last one, and what it was made from
        self._frozen = FrozenLM(
            model, tokenizer=tokenizer, seed=seed, cache=cache, device_map=device_map, max_memory=max_memory
        )
        if not is_loaded:
            if device != "cpu" and (notice := unusable_gpu()):
                warnings.warn(notice, stacklevel=2)
            options = {"accelerator": device, "precision": lightning_name(precision)}
            with remote_code(trust_remote_code), environment_kept():
                self._frozen.load_for(make_trainer(options))
        self._model = self._frozen.model

    def score(
        self,
        texts: Texts,
        methods: str | Sequence[str] | None = None,
        *,
        text: Hashable = None,
        k: int | Sequence[int] = (5, 10),
        max_positions: int | None = None,
        contexts: Iterable[str] | None = None,
        targets: Iterable[str | Span] | None = None,
        chat: bool = False,
        system: str | None = None,
    ) -> pd.DataFrame:
        """Returns a row for each text, in order, with the columns of scores.csv. A Series keeps its index.

        A DataFrame keeps its index and its columns. `text` names one of them, and `contexts` and `targets` may.
        There an empty cell means none, and a column whose name is taken gets the prefix `input_`.
        `methods` are any but `pll_edit`; by default `itct`, `pll`, `pll_word_l2r` and `sampled`, or `causal`.
        `k` and `max_positions` are as on the command line.
        A context is seen and not scored. A target is a word that stands once in its text, or (start, end).
        With `chat`, each text is the assistant's reply to its context, under the model's own template.
        `system` is that chat's system prompt.
        """
        if methods is None:
            suited = [name for name in DEFAULT_METHODS if not self._model.why_no_score(name)]
            methods = suited if targets is None else [*suited, "target"]
        names = [methods] if isinstance(methods, str) else list(methods)
        if "target" in names and targets is None:
            raise ClozeprobeError("The target score needs `targets`: one word or span for each text.")
        items = _items(texts, text, contexts, targets)
        model = self._reader(chat, system)
        scores = self._run(model, items, names, k=np.atleast_1d(k).tolist(), max_positions=max_positions).scores()
        if isinstance(texts, pd.DataFrame):
            scores = scores.drop(columns=["item_id", "condition", "text"])
            return prefix_taken(texts, set(scores)).assign(**{name: scores[name].array for name in scores})
        return scores.set_axis(texts.index) if isinstance(texts, pd.Series) else scores

    def words(
        self,
        texts: Texts,
        method: str | None = None,
        *,
        text: Hashable = None,
        contexts: Iterable[str] | None = None,
        chat: bool = False,
        system: str | None = None,
    ) -> pd.DataFrame:
        """Returns a row for each word, with the columns of words.csv. `item_id` is its text's position.

        The default method is `pll_word_l2r`, or `causal`. The other arguments are those of `score`.
        """
        method = method or self._model.word_method
        if method in SCORES and not SCORES[method].adds_up_by_word:
            raise ClozeprobeError(f"{method} is no sum over words. Use one of: {', '.join(WORD_METHODS.values())}.")
        items = _items(texts, text, contexts, None)
        return self._run(self._reader(chat, system), items, [method], word_ends=True).words()

    def fill(
        self,
        texts: Texts,
        top: int = 5,
        *,
        text: Hashable = None,
        candidates: Iterable[str] | Iterable[Iterable[str]] | None = None,
    ) -> pd.DataFrame:
        """Returns a row for each text and filler of its blank, which is ___, [MASK] or <mask>.

        With no `candidates`, the fillers are the `top` likeliest single tokens that can stand in the blank: a word's
        ending is left out after a space, and so are special tokens. A causal model ranks its 200 likeliest next tokens.
        `candidates` are one list for all the texts, a list for each, or a column whose cells are split at |. All are
        ranked, and one that the tokenizer cannot spell has no score. A Series or a DataFrame keeps its index.
        """
        if top < 1:
            raise ClozeprobeError("top counts the fillers of each blank, so it must be 1 or more.")
        given = [item.text for item in _items(texts, text, None, None)]
        for row, with_blank in enumerate(given):
            try:
                find_blank(with_blank)
            except TargetError as error:
                raise ClozeprobeError(f"Text {row}: {error}") from None
        with self._running(self._model) as (engine, bar):
            fillers = fill_blanks(engine, given, _candidates(texts, candidates, len(given)), top, bar)
        if isinstance(texts, pd.Series | pd.DataFrame):
            return fillers.set_axis(texts.index[fillers.index])
        return fillers.reset_index(drop=True)

    def _run(
        self,
        model: LoadedModel,
        items: list[Item],
        methods: list[str],
        *,
        k: Sequence[int] = (),
        max_positions: int | None = None,
        word_ends: bool = False,
    ) -> ItemScores:
        check_methods(methods, k, max_positions)
        for method in methods:
            if reason := self._model.why_no_score(method):
                raise ClozeprobeError(reason)
            if SCORES[method].over == "window":
                raise ClozeprobeError(f"{method} compares the sides of a pair. Use trainer.evaluate, or pll_word_l2r.")
        with self._running(model) as (engine, bar):
            scored = engine.score(items, methods, bar, k=k, max_positions=max_positions, word_ends=word_ends)
        for problem in scored.diagnose():
            warnings.warn(problem, stacklevel=3)
        return scored

    @contextmanager
    def _running(self, model: LoadedModel) -> Iterator[tuple[Engine, ProgressBar]]:
        """Yields the engine, set to read texts as this model does, and its bar."""
        with self._frozen.running() as engine, Terminal(quiet=not self._progress).progress(model.name) as bar:
            engine.model = model
            yield engine, bar

    def _reader(self, chat: bool, system: str | None) -> LoadedModel:
        """Returns the model, in a chat if one is asked for. Its owner may have changed the tokenizer since the last."""
        if not chat and system is None:
            return self._model
        tokenizer = self._model.tokenizer
        made_from = repr(tokenizer.chat_template), repr(tokenizer.special_tokens_map), len(tokenizer), system
        if self._chat is None or self._chat[0] != made_from:
            self._chat = made_from, in_chat(self._model, True, system)
        return self._chat[1]


def _items(texts: Texts, column: Hashable, contexts: Any, targets: Any) -> list[Item]:
    if isinstance(texts, pd.DataFrame):
        given = _column(texts, "text" if column is None else column, None)
    elif column is not None:
        raise ClozeprobeError("`text` names a column, so the texts must be a DataFrame.")
    else:
        given = [texts] if isinstance(texts, str) else list(texts)
    before = _for_each(texts, contexts, len(given), "")
    aims = _for_each(texts, targets, len(given), None)
    if not len(given) == len(before) == len(aims):
        raise ClozeprobeError(f"There are {len(given)} text(s), so `contexts` and `targets` need as many entries.")
    items = []
    for row, (text, context, target) in enumerate(zip(given, before, aims, strict=True)):
        if not isinstance(text, str) or not isinstance(context, str):
            raise ClozeprobeError(f"Text {row} or its context is not a string. Drop or fill missing values first.")
        try:
            span = None if target is None else _span(text, target)
        except TargetError as error:
            raise ClozeprobeError(f"Text {row}: {error}") from None
        items.append(Item(str(row), _composed(text).strip(), context=_composed(context), target=span))
    return items


def _for_each(texts: Texts, given: Any, count: int, missing: Any) -> list[Any]:
    if given is None:
        return [missing] * count
    if isinstance(given, str):
        return _column(texts, given, missing) if isinstance(texts, pd.DataFrame) else [given]
    return _cells(given, missing)


def _column(frame: pd.DataFrame, name: Hashable, missing: Any) -> list[Any]:
    if (count := list(frame.columns).count(name)) != 1:
        fix = "Rename one." if count else did_you_mean(str(name), map(str, frame.columns))
        raise ClozeprobeError(
            f"The DataFrame has {count or 'no'} columns named '{name}'. {fix} `text=` names the texts."
        )
    return _cells(frame[name], missing)


def _cells(column: Iterable[Any], missing: Any) -> list[Any]:
    return [missing if pd.isna(cell) is True else cell for cell in column]


def _candidates(texts: Texts, given: Any, count: int) -> list[list[str]]:
    if isinstance(given, str) and not isinstance(texts, pd.DataFrame):
        cells: list[Any] = [given] * count
    else:
        cells = _for_each(texts, given, count, "")
        if not isinstance(given, str | pd.Series | None) and all(isinstance(cell, str) for cell in cells):
            cells = [cells] * count
    lists = [cell.split("|") if isinstance(cell, str) else cell for cell in cells]
    if len(lists) != count or not all(
        isinstance(words, Iterable) and all(isinstance(w, str) for w in words) for words in lists
    ):
        raise ClozeprobeError(f"`candidates` must be one list of strings, or one for each of the {count} text(s).")
    return [[_composed(word).strip() for word in words if word.strip()] for words in lists]


def _span(text: str, target: str | Span) -> Span:
    """Returns offsets into the text as it is scored: composed, and with no space around it."""
    scored = _composed(text).strip()
    if isinstance(target, str):
        return locate(scored, _composed(target), "", "")
    if np.shape(target) != (2,) or not all(isinstance(offset, int | np.integer) for offset in target):
        raise TargetError(f"the target {target!r} is neither a word nor (start, end).")
    if not 0 <= target[0] < target[1] <= len(text):
        raise TargetError(f"the target {target} is not a span of its {len(text)} characters.")
    start, end = (min(len(_composed(text[:offset]).lstrip()), len(scored)) for offset in target)
    return locate(scored, "", str(start), str(end))


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)
