"""What a model is asked, what it answers, and what is wrong with an answer."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from trainer.corpora.lines import REPEATS_SOURCE

OK = "ok"
CUT_OFF = "cut_off"
EMPTY = "empty"
TOO_LONG = "too_long"  # the prompt, for the model
REFUSED = "refused"  # by a server, or because it spells a special token
NOT_ASKED = "not_asked"  # a blank line, or one outside the sample

# Each family's marks around a thought. The last is gpt-oss's, whose reply is in a channel of its own.
_THOUGHTS = (
    ("<think>", "</think>"),
    ("[THINK]", "[/THINK]"),
    ("<seed:think>", "</seed:think>"),
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
)


class Request(NamedTuple):
    prompt: str
    seed: int  # its own, so that what is sampled depends on no other request


class Reply(NamedTuple):
    text: str
    status: str = OK


class Writer(Protocol):
    @property
    def identity(self) -> str:
        """All that its replies depend on, beside the requests."""

    def replies(self, requests: Sequence[Request]) -> Iterator[dict[Request, Reply]]:
        """Yields the replies in any order, as soon as they are done. Those of one batch come together."""


def without_thought(written: str, before: str = "") -> str:
    """Returns what follows a model's thought, which is nothing if it never ends. It may open `before` the reply."""
    for opening, closing in _THOUGHTS:
        if closing in written:
            return written.rpartition(closing)[2]
        if written.lstrip().startswith(opening) or before.rstrip().endswith(opening):
            return ""
    return written


def status_of(reply: Reply, source: str, prompt: str) -> str:
    """Returns the first thing that is wrong with a reply, or OK."""
    if _letters(reply.text) and _letters(reply.text) in (_letters(source), _letters(prompt)):
        return REPEATS_SOURCE
    if reply.status == OK and not reply.text.strip():
        return EMPTY
    return reply.status


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text.casefold())
