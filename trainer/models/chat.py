"""A model's chat template. Its own tokens are special, and the same characters in a user's text are not."""

import copy
import hashlib
import json
import re
import secrets
from dataclasses import replace
from datetime import datetime

from transformers import AddedToken

from trainer.errors import ClozeprobeError, cause_of
from trainer.models.model import LoadedModel

_NOW = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
_TODAY = datetime(2024, 7, 26)  # the date that Llama 3.1's template has for every day


class ChatTemplate:
    """Writes a user's turn with a secret name for each special token, which a copy of the tokenizer alone knows.

    The whole text can then be cut into pieces at once, exactly as the model's own tokenizer would cut it.
    """

    def __init__(self, model: LoadedModel) -> None:
        self._name, self._original, self._secret = model.name, model.tokenizer, secrets.token_hex(12)
        self._template = _NOW.sub(
            lambda call: json.dumps(_TODAY.strftime(call[2])), model.tokenizer.get_chat_template()
        )
        plain = self._rendered("a")
        self.digest = hashlib.sha256(f"{self._template}{plain}".encode()).hexdigest()[:8]
        special = {
            token.content: (number, token)
            for number, token in model.tokenizer.added_tokens_decoder.items()
            if len(token.content.strip()) > 1 and (token.special or token.content in plain)
        }
        self._pattern = re.compile("|".join(map(re.escape, sorted(special, key=len, reverse=True))) or "(?!)")
        self._aliases = {content: f"<{self._secret}:{number}>" for content, (number, _) in special.items()}
        self.tokenizer = copy.deepcopy(model.tokenizer)
        self.tokenizer.backend_tokenizer.add_special_tokens([token.content for _, token in special.values()])
        self.tokenizer.backend_tokenizer.add_tokens(
            [
                AddedToken(self._aliases[content], lstrip=one.lstrip, rstrip=one.rstrip, normalized=one.normalized)
                for content, (_, one) in special.items()
            ]
        )
        find = self.tokenizer.backend_tokenizer.token_to_id
        self.real_ids = {find(self._aliases[content]): number for content, (number, _) in special.items()}

    def before_reply(self, turn: str) -> str:
        """Returns all that stands before the assistant's reply to this turn."""
        hidden = re.sub(f"(?={self._pattern.pattern}).", lambda start: start[0] + self._secret + "!", turn)
        aliased = self._pattern.sub(lambda token: self._aliases[token[0]], self._rendered(hidden))
        return aliased.replace(self._secret + "!", "")

    def _rendered(self, turn: str) -> str:
        options = {"tokenize": False, "add_generation_prompt": True, "chat_template": self._template}
        try:
            return str(self._original.apply_chat_template([{"role": "user", "content": turn}], **options))
        except Exception as error:  # a template can fail in any way
            raise ClozeprobeError(
                f"The chat template of {self._name} fails on a user's turn: {cause_of(error)}"
            ) from None


def in_chat(model: LoadedModel) -> LoadedModel:
    """Returns the model, set to read each text as the assistant's reply to its context."""
    if model.kind != "causal" or not model.tokenizer.chat_template:
        raise ClozeprobeError(
            f"{model.name} has no chat template. Use an instruction-tuned model, or leave out --chat."
        )
    if not model.tokenizer.is_fast:
        raise ClozeprobeError(f"{model.name} has a tokenizer that gives no character offsets, which --chat needs.")
    return replace(model, chat=ChatTemplate(model))
