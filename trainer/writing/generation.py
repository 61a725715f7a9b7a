"""One batch through transformers' `generate`: greedy or seeded, and with the prompts' common start computed once."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import GenerationConfig, LogitsProcessor, StoppingCriteria

from trainer.corpora.words import count_shared
from trainer.models.model import LoadedModel
from trainer.models.properties import device_of
from trainer.models.translation import forced_ids


def plain_generation(model: LoadedModel) -> GenerationConfig:
    """Returns how to write with none of the publisher's beams and penalties, which change what a model would write."""
    published = model.network.generation_config
    ends = [published.eos_token_id, model.tokenizer.eos_token_id, model.chat and model.chat.end_of_turn]
    end_ids = sorted({int(end) for given in ends if given is not None for end in torch.tensor(given).flatten()})
    return GenerationConfig(
        do_sample=False,
        eos_token_id=end_ids,
        pad_token_id=model.tokenizer.pad_token_id if model.reads_source else end_ids[0],
        decoder_start_token_id=forced_ids(model)[0] if model.reads_source else None,
        bad_words_ids=published.bad_words_ids,
        suppress_tokens=published.suppress_tokens,
    )


def generation_inputs(model: LoadedModel, prompts: Sequence[list[int]], share_start: bool) -> dict[str, Any]:
    """Returns the arguments of `generate` for these prompts.

    With `share_start`, padding stands after the tokens that they all begin with, which the model then reads once.
    """
    network = model.network
    device = device_of(network)
    side = "right" if model.reads_source else "left"
    n_shared = count_shared([prompt[:-1] for prompt in prompts]) if share_start and len(prompts) > 1 else 0
    shared = torch.tensor([prompts[0][:n_shared]], dtype=torch.long, device=device)
    rests = [torch.tensor(prompt[n_shared:], device=device) for prompt in prompts]

    def padded(start: Tensor, rows: list[Tensor], filler: int) -> Tensor:
        return torch.cat([start.expand(len(rows), -1), pad_sequence(rows, True, filler, side)], 1)

    inputs: dict[str, Any] = {
        "input_ids": padded(shared, rests, network.generation_config.pad_token_id),
        "attention_mask": padded(torch.ones_like(shared), [torch.ones_like(rest) for rest in rests], 0),
    }
    if model.reads_source:
        inputs["decoder_input_ids"] = torch.tensor([forced_ids(model)] * len(prompts), device=device)
    if n_shared:
        inputs["cache"] = network(input_ids=shared, use_cache=True).cache
        inputs["cache"].batch_repeat_interleave(len(prompts))
    return inputs


class SeededSampling(LogitsProcessor):
    """Makes the greedy choice a sample, by adding Gumbel noise. Each row draws from its own seed, on the host."""

    def __init__(self, temperature: float, seeds: Sequence[int]) -> None:
        self._temperature = temperature
        self._generators = [torch.Generator().manual_seed(seed) for seed in seeds]

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        draws = [torch.empty(scores.shape[1]).exponential_(generator=generator) for generator in self._generators]
        return scores / self._temperature - torch.stack(draws).clamp(min=1e-30).log().to(scores.device)


class LineEnded(StoppingCriteria):
    """Stops a row at the first line break after some text."""

    def __init__(self, tokenizer: Any, start: int) -> None:
        self._tokenizer = tokenizer
        self._start = start

    def __call__(self, input_ids: Any, scores: Any, **kwargs: Any) -> Any:
        ended = [self._has_ended(row) for row in input_ids[:, self._start :]]
        return torch.tensor(ended, device=input_ids.device)

    def _has_ended(self, written: Tensor) -> bool:
        return "\n" in self._tokenizer.decode(written[-1:]) and "\n" in self._tokenizer.decode(written).lstrip()
