"""How much a model wants each of some words in a slot before a verb group.

A masked model has the slot masked. A causal model cannot see the verb from there, so it gives the odds of the word
and then the verb group, against the verb group at once.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from trainer.corpora.items import Item
from trainer.corpora.words import UNSPACED, is_word
from trainer.grammar.capitals import capitalised, uncapitalised
from trainer.grammar.surface import BEFORE_A_CAPITAL
from trainer.models.encoding import encode
from trainer.progress import Progress
from trainer.scoring.engine import Engine
from trainer.scoring.plan import requests_for
from trainer.scoring.tokens import Tokens

_SPACE_MARKS = ("▁", "Ġ")


@dataclass(frozen=True)
class SlotWords:
    """The words to ask about, in lower case, and what else is known of their language."""

    language: str
    pronouns: Sequence[str]
    other_words: Sequence[str]
    leaners: Collection[str]  # they belong to the verb group, so no slot holds one
    capitalised: Collection[str]  # inside a sentence too


def score_slots(engine: Engine, slots: pd.DataFrame, words: SlotWords, progress: Progress) -> pd.DataFrame:
    """Returns a row for each slot that the model can read, and a column for each word that it can spell.

    A masked model's cell is the word's log-probability, and a causal model's its log-odds.
    """
    if engine.model.kind == "masked":
        return _masked(engine, slots[slots["target"].notna()], words, progress)
    return _causal(engine, slots, words, progress)


def _masked(engine: Engine, slots: pd.DataFrame, words: SlotWords, progress: Progress) -> pd.DataFrame:
    model = engine.model
    vocab_size = model.network.config.get_text_config().vocab_size  # a tokenizer may have more
    whole = whole_words(model.tokenizer)
    word_of = {token: word for token, word in whole.items() if token < vocab_size and word not in words.leaners}

    items = [
        Item(str(item_id), text, target=target) for item_id, text, target in slots[["text", "target"]].itertuples()
    ]
    encoded = encode(model, items)
    fits = [
        text.target is not None and len(text.target) == 1 and word_of.get(text.ids[text.first + text.target[0]]) == word
        for text, word in zip(encoded, slots["word"], strict=True)
    ]
    rows = np.flatnonzero(fits)
    slots = slots.iloc[rows]

    tokens_of = defaultdict(list)
    for token, word in word_of.items():
        tokens_of[word].append(token)
    spelt = [word for word in (*words.pronouns, *words.other_words) if word in tokens_of]
    if slots.empty:
        return pd.DataFrame(columns=spelt, dtype=float)
    # The first class has all that a slot can hold.
    members = [list(word_of), *(tokens_of[word] for word in spelt)]
    classes = np.zeros((vocab_size, len(members)), np.float32)
    for column, class_tokens in enumerate(members):
        classes[class_tokens, column] = 1

    tokens = Tokens([items[row] for row in rows], [encoded[row] for row in rows])
    in_slots = requests_for(tokens, "target", tokens.in_target())
    requests = np.repeat(in_slots[:, None], len(members), axis=1)  # (slots, classes)
    requests["token"] = -1 - np.arange(len(members))
    log_probs = engine.log_probs(tokens, requests.ravel(), progress, classes).reshape(requests.shape)
    return pd.DataFrame(log_probs[:, 1:] - log_probs[:, :1], slots.index, spelt)


def whole_words(tokenizer: Any) -> dict[int, str]:
    """Returns, in lower case, the word that each token spells, for the tokens that can be a word by themselves."""
    vocabulary = tokenizer.get_vocab()
    marks_starts = sum(name.startswith(_SPACE_MARKS) for name in vocabulary) > len(vocabulary) / 20
    words = {}
    for name, token in vocabulary.items():
        text = tokenizer.convert_tokens_to_string([name]).strip()
        # Where starts are not marked, continuations are, and the mark makes them no word.
        can_start = not marks_starts or name.startswith(_SPACE_MARKS) or UNSPACED.match(text)
        if can_start and is_word(text) and not name.startswith("##"):
            words[token] = text.lower()
    return words


def _causal(engine: Engine, slots: pd.DataFrame, words: SlotWords, progress: Progress) -> pd.DataFrame:
    asked = [*words.pronouns, *words.other_words]
    pairs = []  # for each slot and word: the text with that word, and the text without
    for slot in slots.itertuples():
        for word in asked:
            # All the pronouns are one choice, so whichever of them was written gives way.
            rivals = words.pronouns if word in words.pronouns else [word]
            pairs.append(_with_and_without(slot, word, slot.word in rivals, words))

    texts = list(dict.fromkeys(text for pair in pairs for text in pair))
    scores = engine.score([Item("", text) for text in texts], ["causal"], progress).scores()
    log_prob = dict(zip(texts, scores["causal"].mask(scores["n_unknown"] > 0), strict=True))
    log_odds = [log_prob[with_word] - log_prob[without] for with_word, without in pairs]
    table = pd.DataFrame(np.reshape(log_odds, (len(slots), len(asked))), slots.index, asked)
    # A word that the tokenizer cannot spell has no score in any slot.
    return table.dropna(axis="columns", how="all").dropna()


def _with_and_without(slot: Any, word: str, replaces: bool, words: SlotWords) -> tuple[str, str]:
    """Returns the slot's text up to the end of its verb group: with the word before that group, and without it."""
    start, end = slot.verb_group
    cut = slot.target[0] if replaces else start
    before = slot.text[:cut]
    group = slot.text[start:end]
    space = "" if UNSPACED.match(word) else " "
    opens = not any(map(str.isalnum, before)) or before.rstrip()[-1] in BEFORE_A_CAPITAL
    if opens and slot.text[cut].isupper():
        with_word = capitalised(word, words.language) + space + uncapitalised(group, words.language)
        return before + with_word, before + capitalised(group, words.language)
    spelling = capitalised(word, words.language) if word in words.capitalised else word
    return before + spelling + space + group, before + group
