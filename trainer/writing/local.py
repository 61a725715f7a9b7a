"""Writes with transformers' `generate`, in batches of like length."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig, LogitsProcessor, LogitsProcessorList, StoppingCriteria, StoppingCriteriaList

from trainer.config.settings import WriteSettings
from trainer.errors import ClozeprobeError
from trainer.models.chat import in_chat
from trainer.models.encoding import prompt_ids
from trainer.models.files import quiet
from trainer.models.loading import load_language_model, open_language_model
from trainer.models.properties import device_of
from trainer.models.translation import forced_ids
from trainer.runtime.devices import is_out_of_memory, weight_type
from trainer.runtime.lightning import make_trainer
from trainer.writing.replies import CUT_OFF, OK, REFUSED, TOO_LONG, Reply, Request, without_thought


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

    def replies(self, requests: Sequence[Request]) -> Iterator[tuple[Request, Reply]]:
        ids_of = {}
        for request in requests:
            ids = prompt_ids(self._model, request.prompt)
            if ids is None:
                yield request, Reply("", REFUSED)
            elif self._room_after(ids) < 1:
                yield request, Reply("", TOO_LONG)
            else:
                ids_of[request] = ids
        if not ids_of:
            return

        network = self._loaded_network()
        # The longest go first, so that a lack of memory shows early.
        by_length = sorted(ids_of, key=lambda request: -len(ids_of[request]))
        for room, alike in itertools.groupby(by_length, lambda request: self._room_after(ids_of[request])):
            waiting = list(alike)
            for start in range(0, len(waiting), self._settings.batch_size):
                batch = waiting[start : start + self._settings.batch_size]
                written = self._generate(network, [ids_of[request] for request in batch], batch, room)
                for request, new_ids in zip(batch, written, strict=True):
                    yield request, self._reply(ids_of[request], new_ids, network.generation_config.eos_token_id)

    def _room_after(self, prompt: list[int]) -> int:
        """Returns the most tokens that a reply to this prompt may have."""
        model = self._model
        used = len(forced_ids(model)) if model.reads_source else len(prompt)
        return min(self._settings.max_new_tokens, model.max_length - used) if len(prompt) <= model.max_length else 0

    def _loaded_network(self) -> Any:
        """Returns the network, with none of its publisher's beams and penalties, which change what it would write."""
        model = self._model
        device = self._trainer.strategy.root_device
        network = load_language_model(model.name, self._settings.seed, weight_type(self._trainer), device).network
        published = network.generation_config
        ends = [published.eos_token_id, model.tokenizer.eos_token_id, *(model.chat.end_of_turn if model.chat else ())]
        end_ids = sorted({int(end) for given in ends if given is not None for end in torch.tensor(given).flatten()})
        network.generation_config = GenerationConfig(
            do_sample=False,
            eos_token_id=end_ids,
            pad_token_id=model.tokenizer.pad_token_id if model.reads_source else end_ids[0],
            decoder_start_token_id=forced_ids(model)[0] if model.reads_source else None,
            bad_words_ids=published.bad_words_ids,
            suppress_tokens=published.suppress_tokens,
        )
        return network

    def _generate(self, network: Any, prompts: list[list[int]], batch: list[Request], room: int) -> list[list[int]]:
        """Returns the ids that the model writes after each prompt."""
        model = self._model
        device = device_of(network)
        side = "right" if model.reads_source else "left"
        rows = [torch.tensor(prompt, device=device) for prompt in prompts]
        pad = torch.nn.utils.rnn.pad_sequence
        inputs = {
            "input_ids": pad(rows, True, network.generation_config.pad_token_id, side),
            "attention_mask": pad([torch.ones_like(row) for row in rows], True, 0, side),
        }
        if model.reads_source:
            inputs["decoder_input_ids"] = torch.tensor([forced_ids(model)] * len(rows), device=device)
        start = inputs.get("decoder_input_ids", inputs["input_ids"]).shape[1]

        temperature = self._settings.temperature
        samplers = [_SeededSampling(temperature, [request.seed for request in batch])] if temperature else []
        stops = [_LineEnded(model.tokenizer, start)] if self._ends_with_its_line else []
        try:
            with quiet(), torch.inference_mode(), self._trainer.precision_plugin.forward_context():
                output = network.generate(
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


class _SeededSampling(LogitsProcessor):
    """Makes the greedy choice a sample, by adding Gumbel noise. Each row draws from its own seed, on the host."""

    def __init__(self, temperature: float, seeds: Sequence[int]) -> None:
        self._temperature = temperature
        self._generators = [torch.Generator().manual_seed(seed) for seed in seeds]

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        draws = [torch.empty(scores.shape[1]).exponential_(generator=generator) for generator in self._generators]
        return scores / self._temperature - torch.stack(draws).clamp(min=1e-30).log().to(scores.device)


class _LineEnded(StoppingCriteria):
    """Stops a row at the first line break after some text."""

    def __init__(self, tokenizer: Any, start: int) -> None:
        self._tokenizer = tokenizer
        self._start = start

    def __call__(self, input_ids: Any, scores: Any, **kwargs: Any) -> Any:
        ended = [self._has_ended(row) for row in input_ids[:, self._start :]]
        return torch.tensor(ended, device=input_ids.device)

    def _has_ended(self, written: Tensor) -> bool:
        return "\n" in self._tokenizer.decode(written[-1:]) and "\n" in self._tokenizer.decode(written).lstrip()
