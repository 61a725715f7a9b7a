"""Writes with a model on this machine, in batches of like length."""

import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
from transformers import LogitsProcessorList, StoppingCriteriaList

from trainer.config.settings import WriteSettings
from trainer.errors import ClozeprobeError
from trainer.models.chat import in_chat
from trainer.models.encoding import prompt_ids
from trainer.models.files import quiet
from trainer.models.loading import load_language_model, open_language_model
from trainer.models.model import LoadedModel
from trainer.models.translation import forced_ids
from trainer.runtime.devices import is_out_of_memory, weight_type
from trainer.runtime.lightning import make_trainer
from trainer.scoring import fastest_path
from trainer.writing.generation import LineEnded, SeededSampling, generation_inputs, plain_generation
from trainer.writing.replies import CUT_OFF, OK, REFUSED, TOO_LONG, Reply, Request, without_thought

_BATCH_TOKENS = 16_384  # of prompts and replies together, for all of which a model keeps its keys and values


class LocalWriter:
    """A causal, a chat or an encoder-decoder model. One that has no chat and no source ends its reply with its line."""

    def __init__(self, name: str, settings: WriteSettings) -> None:
        self._settings = settings
        self._model = in_chat(open_language_model(name), settings.in_chat, settings.system)
        if self._model.kind == "masked":
            raise ClozeprobeError(f"{name} is a masked language model, which cannot write. `clozeprobe fill` takes it.")
        self._trainer = make_trainer({"accelerator": settings.device, "precision": settings.precision})
        self._ends_with_its_line = not (self._model.chat or self._model.reads_source)

    @property
    def identity(self) -> str:
        model = self._model
        return repr((model.name, model.revision, model.base, model.chat and model.chat.digest, self._trainer.precision))

    def replies(self, requests: Sequence[Request]) -> Iterator[dict[Request, Reply]]:
        ids_of = {}
        for request in requests:
            ids = prompt_ids(self._model, request.prompt)
            if ids is None:
                yield {request: Reply("", REFUSED)}
            elif self._room_after(ids) < 1:
                yield {request: Reply("", TOO_LONG)}
            else:
                ids_of[request] = ids
        if not ids_of:
            return

        model = self._loaded()
        # Scoring has tried how far this model can follow positions and a mask that are given to it.
        reach = 0 if model.reads_source else fastest_path(model).reach
        # The longest go first, so that a lack of memory shows early.
        by_length = sorted(ids_of, key=lambda request: -len(ids_of[request]))
        for room, alike in itertools.groupby(by_length, lambda request: self._room_after(ids_of[request])):
            waiting = deque(alike)
            while waiting:
                length = len(ids_of[waiting[0]]) + room
                size = self._settings.batch_size or max(1, _BATCH_TOKENS // length)
                batch = [waiting.popleft() for _ in range(min(size, len(waiting)))]
                prompts = [ids_of[request] for request in batch]
                written = self._generate(model, prompts, [request.seed for request in batch], room, length <= reach)
                end_ids = model.network.generation_config.eos_token_id
                rows = zip(batch, prompts, written, strict=True)
                yield {request: self._reply(prompt, new_ids, end_ids) for request, prompt, new_ids in rows}

    def _room_after(self, prompt: list[int]) -> int:
        """Returns the most tokens that a reply to this prompt may have."""
        model = self._model
        used = len(forced_ids(model)) if model.reads_source else len(prompt)
        return min(self._settings.max_new_tokens, model.max_length - used) if len(prompt) <= model.max_length else 0

    def _loaded(self) -> LoadedModel:
        device = self._trainer.strategy.root_device
        network = load_language_model(self._model.name, self._settings.seed, weight_type(self._trainer), device).network
        model = replace(self._model, network=network)
        network.generation_config = plain_generation(model)
        return model

    def _generate(
        self, model: LoadedModel, prompts: list[list[int]], seeds: list[int], room: int, share_start: bool
    ) -> list[list[int]]:
        """Returns the ids that the model writes after each prompt."""
        temperature = self._settings.temperature
        samplers = [SeededSampling(temperature, seeds)] if temperature else []
        try:
            with quiet(), torch.inference_mode(), self._trainer.precision_plugin.forward_context():
                inputs = generation_inputs(model, prompts, share_start)
                start = inputs.get("decoder_input_ids", inputs["input_ids"]).shape[1]
                stops = [LineEnded(model.tokenizer, start)] if self._ends_with_its_line else []
                output = model.network.generate(
                    **inputs,
                    max_new_tokens=room,
                    logits_processor=LogitsProcessorList(samplers),
                    stopping_criteria=StoppingCriteriaList(stops),
                )
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            raise ClozeprobeError(
                f"{model.name} ran out of memory. What it wrote is kept: go on with a lower --batch-size."
            ) from error
        return output[:, start:].tolist()

    def _reply(self, prompt: list[int], written: list[int], end_ids: list[int]) -> Reply:
        tokenizer = self._model.tokenizer
        ids = list(itertools.takewhile(lambda token_id: token_id not in end_ids, written))
        has_ended = len(ids) < len(written)
        text = tokenizer.decode(ids, clean_up_tokenization_spaces=False)
        if self._ends_with_its_line:
            text, line_break, _ = text.lstrip().partition("\n")
            has_ended = has_ended or bool(line_break)
        else:
            text = without_thought(text, before=tokenizer.decode(prompt[-8:]))
        added = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
        for token in {*tokenizer.all_special_tokens, *added}:
            text = text.replace(token, "")
        return Reply(text.strip(), OK if has_ended else CUT_OFF)
