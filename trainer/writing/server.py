"""Writes through an OpenAI-style server. The client waits when it is told to, and tries again after a fault."""

import os
import threading
from collections.abc import Iterator, Sequence
from multiprocessing.pool import ThreadPool
from typing import Any

from trainer.config.settings import WriteSettings
from trainer.errors import ModelsFailed, cause_of, require
from trainer.writing.replies import CUT_OFF, OK, REFUSED, Reply, Request, without_thought

KEY_VARIABLE = "OPENAI_API_KEY"
RETRIES = 7  # about half a minute, unless the server names another wait
_AT_ONCE = 8
_OF_ONE_REQUEST = (400, 413, 422)  # as for a prompt that is too long
_REFUSALS_IN_A_ROW = 20  # so many are a fault of the settings, and not of the prompts


class ServerWriter:
    def __init__(self, name: str, settings: WriteSettings) -> None:
        require("openai", "--server")
        import openai

        self._name = name
        self._settings = settings
        self._key = os.environ.get(KEY_VARIABLE, "")
        self._client = openai.OpenAI(base_url=settings.server, api_key=self._key or "none", max_retries=RETRIES)
        self._limit_name = "max_tokens"
        self._has_failed = threading.Event()

    @property
    def identity(self) -> str:
        """The address is no part of it, as a server may come back at another."""
        return repr((self._name, self._settings.in_chat, self._settings.system))

    def replies(self, requests: Sequence[Request]) -> Iterator[dict[Request, Reply]]:
        """After a failure no more is sent, and the replies that are on their way are still given.

        A refusal is taken to be of its own prompt only once the server has answered another.
        """
        failure: Exception | None = None
        refusals: dict[Request, Exception] = {}  # since the last reply
        has_replied = False
        with ThreadPool(self._settings.batch_size or _AT_ONCE) as pool:  # its threads do not hold up Ctrl-C
            for request, answer in pool.imap_unordered(self._ask, requests):
                if isinstance(answer, Reply):
                    yield {request: answer} | dict.fromkeys(() if failure else refusals, Reply("", REFUSED))
                    has_replied = True
                    refusals = {}
                elif answer is not None:
                    is_refusal = getattr(answer, "status_code", None) in _OF_ONE_REQUEST
                    if is_refusal:
                        refusals[request] = answer
                    if not is_refusal or len(refusals) >= _REFUSALS_IN_A_ROW:
                        failure = failure or answer
                        self._has_failed.set()

        if not has_replied:
            failure = failure or next(iter(refusals.values()), None)
        if failure:
            raise ModelsFailed(self._explained(failure))
        yield dict.fromkeys(refusals, Reply("", REFUSED))

    def _ask(self, request: Request) -> tuple[Request, Reply | Exception | None]:
        if self._has_failed.is_set():
            return request, None
        limit_name = self._limit_name
        try:
            return request, self._completion(request, limit_name)
        except Exception as error:  # a server can answer with anything
            if limit_name == "max_tokens" and "max_completion_tokens" in str(error):  # as OpenAI's newer models ask
                self._limit_name = "max_completion_tokens"
                return self._ask(request)
            return request, error

    def _completion(self, request: Request, limit_name: str) -> Reply:
        settings = self._settings
        options: dict[str, Any] = {"model": self._name, "temperature": settings.temperature}
        options[limit_name] = settings.max_new_tokens
        if settings.temperature:
            options["seed"] = request.seed

        if settings.in_chat is False:
            choice = self._client.completions.create(prompt=request.prompt, stop=["\n"], **options).choices[0]
            text = choice.text
        else:
            messages: list[Any] = [] if settings.system is None else [{"role": "system", "content": settings.system}]
            messages.append({"role": "user", "content": request.prompt})
            choice = self._client.chat.completions.create(messages=messages, **options).choices[0]
            text = without_thought(choice.message.content or "")
        status = {"length": CUT_OFF, "content_filter": REFUSED}.get(choice.finish_reason, OK)
        return Reply(text.strip(), status)

    def _explained(self, error: Exception) -> str:
        fixes = {
            None: "Check that it runs, and that its address is right: most end in /v1.",
            401: f"Put its key in {KEY_VARIABLE}.",
            404: "Check the model's name, and the address: most end in /v1.",
            429: "Wait, or give a lower --batch-size.",
        }
        fix = fixes.get(getattr(error, "status_code", None), "")
        cause = cause_of(Exception(self._without_key(str(error)))).rstrip(".")
        return f"The server failed ({cause}). {fix} The replies so far are kept, and the same command goes on."

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text
