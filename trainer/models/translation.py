"""What an encoder-decoder's tokenizer and config say of its languages, and of the tokens around its text."""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from trainer.errors import ClozeprobeError
from trainer.models.model import LoadedModel

_STARTS_WITH_ITS_LAST_LABEL = ("mbart", "plbart")


def as_translator(model: LoadedModel, config: Any, languages: tuple[str, str] | None = None) -> LoadedModel:
    """Returns an encoder-decoder, with its tokenizer set to these languages, if any are given."""
    has_language_tokens = hasattr(model.tokenizer, "tgt_lang")
    if languages and not has_language_tokens:
        raise ClozeprobeError(
            f"{model.name} has no tokens for languages. Leave out translate:FROM:TO:, and say the language in --prompt."
        )
    if languages:
        _set_languages(model, *languages)
    elif has_language_tokens and not model.tokenizer.tgt_lang:
        # Its tokenizer would take the source's language, and every score would be of a copy.
        raise ClozeprobeError(
            f"{model.name} must be told its languages. Write translate:FROM:TO:NAME, with its own codes, such as "
            "eng_Latn or en_XX; or set src_lang and tgt_lang on its tokenizer."
        )

    start_id = None if config.model_type in _STARTS_WITH_ITS_LAST_LABEL else _decoder_start_id(model, config)
    return replace(model, reads_source=True, decoder_start_id=start_id)


def forced_ids(model: LoadedModel) -> list[int]:
    """Returns what the decoder reads before a text: its start, and any token for the language. None is scored."""
    labels = model.tokenizer(text_target="a", return_special_tokens_mask=True)
    ids = labels["input_ids"]
    is_special = labels["special_tokens_mask"]
    n_leading = len(list(itertools.takewhile(bool, is_special)))
    n_trailing = len(list(itertools.takewhile(bool, reversed(is_special))))
    if model.decoder_start_id is None:
        return [ids[-1], *ids[:n_leading]]

    after_the_end = ids[len(ids) - n_trailing + 1 :]  # where an older tokenizer puts the language
    return [model.decoder_start_id, *after_the_end, *ids[:n_leading]]


def require_a_source(model: LoadedModel, sources: Sequence[str]) -> None:
    """Refuses an encoder-decoder if no text has a source. A single text without one gets a status instead."""
    if model.reads_source and sources and not any(source.strip() for source in sources):
        raise ClozeprobeError(
            f"{model.name} is an encoder-decoder, which scores a text given its source. Give each text a context, or "
            "a prompt such as '{source}'."
        )


def _decoder_start_id(model: LoadedModel, config: Any) -> int:
    for start_id in (getattr(config, "decoder_start_token_id", None), getattr(config, "bos_token_id", None)):
        if isinstance(start_id, int):
            return start_id
    raise ClozeprobeError(
        f"{model.name} does not say how its decoder starts. Set decoder_start_token_id in its config."
    )


def _set_languages(model: LoadedModel, source: str, target: str) -> None:
    tokenizer = model.tokenizer
    for code in (source, target):
        token_id = tokenizer.convert_tokens_to_ids(code)
        with suppress(AttributeError, KeyError):  # M2M100 writes the code es as __es__
            token_id = tokenizer.get_lang_id(code)
        if token_id == tokenizer.unk_token_id or token_id not in tokenizer.all_special_ids:
            alike = [token for token in tokenizer.all_special_tokens if token.strip("_").startswith(code[:2])]
            hint = f"It has {', '.join(alike[:8])}." if alike else "Its model card lists them."
            raise ClozeprobeError(f"{model.name} has no language '{code}'. {hint}")
    tokenizer.src_lang = source
    tokenizer.tgt_lang = target
