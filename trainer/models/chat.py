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
_ANY_TURN = "{prompt}"
_ANY_REPLY = "{text}"
_NO_SYSTEM = "Leave out --system, and put its text in --prompt."


class ChatTemplate:
    """Writes a user's turn with a secret name for each special token, which a copy of the tokenizer alone knows.

    The whole text can then be cut into tokens at once, exactly as the model's own tokenizer would cut it.
    """

    def __init__(self, model: LoadedModel, system: str | None = None) -> None:
        self._name = model.name
        self._original = model.tokenizer
        self._system = system
        self._secret = secrets.token_hex(12)
        template = model.tokenizer.get_chat_template()
        self._template = _NOW.sub(lambda call: json.dumps(_TODAY.strftime(call[2])), template)

        before, after = self._around_reply(_ANY_TURN, system)
        self.shown = before + _ANY_REPLY  # for the report
        self.digest = hashlib.sha256(f"{self._template}{before}".encode()).hexdigest()[:8]
        self.end_of_turn: list[int] = model.tokenizer.encode(after.strip(), add_special_tokens=False)[:1]
        self._alias_special_tokens(self._around_reply("a", system and "a")[0])

    def before_reply(self, turn: str) -> str:
        """Returns all that stands before the assistant's reply to this turn."""
        system = self._system and self._hidden(self._system)
        before, _ = self._around_reply(self._hidden(turn), system)
        return self._aliased(before)

    def generation_prompt(self, turn: str) -> str:
        """Returns what the model is given to write its own reply to this turn. It may open a thought."""
        messages = [] if self._system is None else [{"role": "system", "content": self._hidden(self._system)}]
        return self._aliased(self._rendered([*messages, {"role": "user", "content": self._hidden(turn)}]))

    def _aliased(self, rendered: str) -> str:
        aliased = self._pattern.sub(lambda token: self._aliases[token[0]], rendered)
        return aliased.replace(self._secret + "!", "")

    def _alias_special_tokens(self, rendered: str) -> None:
        special = {
            token.content: (number, token)
            for number, token in self._original.added_tokens_decoder.items()
            if len(token.content.strip()) > 1 and (token.special or token.content in rendered)
        }
        self._pattern = re.compile("|".join(map(re.escape, sorted(special, key=len, reverse=True))) or "(?!)")
        self._aliases = {content: f"<{self._secret}:{number}>" for content, (number, _) in special.items()}
        self.tokenizer = copy.deepcopy(self._original)
        self.tokenizer.backend_tokenizer.add_special_tokens([token.content for _, token in special.values()])
        self.tokenizer.backend_tokenizer.add_tokens(
            [
                AddedToken(
                    self._aliases[content], lstrip=token.lstrip, rstrip=token.rstrip, normalized=token.normalized
                )
                for content, (_, token) in special.items()
            ]
        )
        find = self.tokenizer.backend_tokenizer.token_to_id
        self.real_ids = {find(self._aliases[content]): number for content, (number, _) in special.items()}

    def _hidden(self, text: str) -> str:
        """Returns a user's text with each special token's name broken up, so that it gets no alias."""
        return re.sub(f"(?={self._pattern.pattern}).", lambda start: start[0] + self._secret + "!", text)

    def _around_reply(self, turn: str, system: str | None) -> tuple[str, str]:
        """Returns what stands before a finished reply, and after it.

        The generation prompt would not do: it may open a thought, or lack a channel's name or a space.
        """
        marker = f"reply{self._secret}end"
        messages = [] if system is None else [{"role": "system", "content": system}]
        messages.append({"role": "user", "content": turn})
        before, written, after = self._rendered([*messages, {"role": "assistant", "content": marker}]).partition(marker)
        if not written:
            raise ClozeprobeError(f"The chat template of {self._name} leaves out a reply. Give --chat false.")
        if system and system.strip() not in before:
            # Mistral's template writes the system prompt only while the user's turn is the last.
            space = before[len(before.rstrip(" ")) :]
            before = self._rendered(messages).rstrip(" ") + space
            if system.strip() not in before:
                raise ClozeprobeError(f"The chat template of {self._name} drops a system prompt. {_NO_SYSTEM}")
        return before, after

    def _rendered(self, messages: list[dict[str, str]]) -> str:
        try:
            return str(
                self._original.apply_chat_template(
                    messages,
                    tokenize=False,
                    add_generation_prompt=messages[-1]["role"] == "user",
                    chat_template=self._template,
                )
            )
        except Exception as error:  # a template can fail in any way
            fix = "Give --chat false." if self._system is None else _NO_SYSTEM
            raise ClozeprobeError(f"The chat template of {self._name} fails ({cause_of(error)}). {fix}") from None


def in_chat(model: LoadedModel, chat: bool | None = True, system: str | None = None) -> LoadedModel:
    """Returns the model, set to read each text as the assistant's reply to its context.

    With `chat` false it is left as it is, and with None that is so only if it has no template.
    """
    has_template = model.kind == "causal" and not model.reads_source and bool(model.tokenizer.chat_template)
    if chat is False or (chat is None and not has_template):
        return model
    if not has_template:
        flag = "--chat" if system is None else "--system"
        raise ClozeprobeError(
            f"{model.name} has no chat template. Use an instruction-tuned model, or leave out {flag}."
        )
    if not model.tokenizer.is_fast:
        raise ClozeprobeError(
            f"{model.name} has a tokenizer that gives no character offsets, which a chat needs. Give --chat false."
        )
    return replace(model, chat=ChatTemplate(model, system))
