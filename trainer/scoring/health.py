"""Ways in which a model gives plausible numbers that mislead, as found from its scores and its tokens."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from trainer.models.encoding import RESERVED
from trainer.models.model import LoadedModel
from trainer.scoring.tokens import Tokens

_MANY_UNKNOWN = 0.05
_TEXTS_EXAMINED = 2000
_WELL_KNOWN_TOKENS = ("[MASK]", "[CLS]", "[SEP]", "<mask>", "<s>", "</s>", "<|endoftext|>")
_LETTER_BY_LETTER = ("Latin", "Han", "Hiragana", "Katakana", "Hangul")  # here it is no sign of ignorance


def diagnose(model: LoadedModel, tokens: Tokens, by_masking: Mapping[str, np.ndarray]) -> list[str]:
    """Returns a sentence or two for each fault, with what to use instead. A healthy model has none."""
    unknown = _unknown_script(model, tokens) or _unknown_tokens(model, tokens)
    reserved = sum(text.status == RESERVED for text in tokens.encoded)
    typed = typed_tokens(model, [f"{item.context} {item.text}" for item in tokens.items], reserved)
    findings = _blindness(model, tokens, by_masking), unknown, typed, _crossed_seams(model, tokens)
    return [finding for finding in findings if finding]


def _blindness(model: LoadedModel, tokens: Tokens, by_masking: Mapping[str, np.ndarray]) -> str:
    """Reports a common token that nearly always scores far below both a blind guess and the typical token."""
    log_probs = np.fmax.reduce(list(by_masking.values()))
    frame = pd.DataFrame({"token": tokens.token_id, "item": tokens.item, "log_prob": log_probs}).dropna()
    frame = frame[frame["token"] != model.tokenizer.unk_token_id]
    floor = min(-math.log(len(model.tokenizer)), frame["log_prob"].median())
    texts = frame["item"].nunique()
    blind = {}
    suspects = frame[frame["token"].isin(frame["token"][frame["log_prob"] < floor - 5])].groupby("token")
    summary = {"texts": suspects["item"].nunique(), "high": suspects["log_prob"].quantile(0.75)}
    for token, count, high in pd.DataFrame(summary).query(f"texts >= {texts / 10}").itertuples():
        spelling = model.tokenizer.decode([token]).strip()
        mark = bool(spelling) and all(unicodedata.category(character)[0] == "P" for character in spelling)
        # A rare word can be that unlikely in a few texts, and so can a misplaced comma in one or two.
        if (mark and high < floor - (5 if count >= 3 else 10)) or (count >= max(10, texts / 4) and high < floor - 10):
            blind[spelling] = suspects["log_prob"].get_group(token).median()
    if not blind:
        return ""
    instead = "pll_edit on pairs, which leaves punctuation out, " if model.kind == "masked" else ""
    return (
        f"{model.name} is blind to {_listed(list(blind))}: it gives each about {np.mean(list(blind.values())):.0f} "
        f"nats, which swamps its sentence scores. Use {instead}the target score, or another model."
    )


def _unknown_tokens(model: LoadedModel, tokens: Tokens) -> str:
    unknown = np.flatnonzero(tokens.token_id == model.tokenizer.unk_token_id)
    if len(unknown) <= _MANY_UNKNOWN * len(tokens.item):
        return ""
    written = Counter(tokens.items[tokens.item[place]].text[slice(*tokens.spans[place])] for place in unknown)
    examples = [text for text, _ in written.most_common() if text]
    return (
        f"{model.name} reads {len(unknown) / len(tokens.item):.0%} of the tokens as unknown"
        f"{f', such as {_listed(examples)}' if examples else ''}, and gives them all one token's score. "
        "Use a model whose tokenizer knows them, or leave out the rows whose n_unknown is not 0."
    )


def _unknown_script(model: LoadedModel, tokens: Tokens) -> str:
    letters: Counter[str] = Counter()
    unknown: Counter[str] = Counter()
    in_bytes: Counter[str] = Counter()
    n_tokens: Counter[str] = Counter()
    for row in range(0, len(tokens.items), len(tokens.items) // _TEXTS_EXAMINED + 1):
        text = tokens.items[row].text
        encoded = tokens.encoded[row]
        unknown_id = model.tokenizer.unk_token_id
        if encoded.spans is None:
            continue
        scripts = [_script(character) for character in text]
        ids = encoded.ids[encoded.first :].tolist()
        letters.update(scripts)
        names = model.tokenizer.convert_ids_to_tokens(ids)
        spans = [
            (*span, token) for span, token, name in zip(encoded.spans.tolist(), ids, names, strict=False) if name != "▁"
        ]
        covered = Counter(place for start, end, _ in spans for place in range(start, end))
        in_bytes.update(scripts[place] for place, count in covered.items() if count > 1)
        n_tokens.update(scripts[start] for start, end, _ in spans if start < end)
        unknown.update(script for start, end, token in spans if token == unknown_id for script in scripts[start:end])
    del letters[""]
    for script, count in letters.most_common():
        spelt = script not in _LETTER_BY_LETTER and count >= 30 and n_tokens[script] >= 0.85 * count
        faults = {
            f"reads {unknown[script] / count:.0%} of its letters as unknown": unknown[script] > 0.3 * count,
            f"cuts {in_bytes[script] / count:.0%} of its letters into bytes": in_bytes[script] > 0.3 * count,
            "spells it out letter by letter": spelt,
        }
        if count >= letters.total() / 5 and (fault := next((fault for fault in faults if faults[fault]), "")):
            return (
                f"{model.name} hardly knows the {script} script: its tokenizer {fault}. "
                "Use a model that was trained on this language, or a multilingual one."
            )
    return ""


def _script(character: str) -> str:
    if unicodedata.category(character)[0] not in "LM":
        return ""
    name = unicodedata.name(character, "").partition(" ")[0].title()
    return "Han" if name == "Cjk" else name


def typed_tokens(model: LoadedModel, texts: Sequence[str], lost: int = 0) -> str:
    added = (token.content for token in model.tokenizer.added_tokens_decoder.values() if token.special)
    tokens = {*_WELL_KNOWN_TOKENS, *model.tokenizer.all_special_tokens, *added}
    pattern = re.compile("|".join(re.escape(token) for token in sorted(tokens) if len(token.strip()) > 1))
    typed = [matches for matches in map(pattern.findall, texts) if matches]
    if not typed:
        return ""
    names = list(dict.fromkeys(token for matches in typed for token in matches))
    effect = f"cannot read that as text, so {lost:,} get no score" if lost else "takes that for text"
    return (
        f"{len(typed):,} text(s) spell out a special token: {_listed(names)}. {model.name} {effect}. Remove it: "
        "start and end tokens are added for you, and a blank is written ___ for fill."
    )


def _crossed_seams(model: LoadedModel, tokens: Tokens) -> str:
    if not (count := sum(text.crosses_seam for text in tokens.encoded)):
        return ""
    return (
        f"Under {model.name}, one token joins the end of the context to the start of {count:,} text(s), and is scored "
        "with the text. To avoid that, end each context at the end of a word."
    )


def _listed(names: Sequence[str]) -> str:
    return ", ".join(f"'{name}'" for name in names[:5])
