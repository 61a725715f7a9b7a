"""Ways to run a network for a few positions of each input, from the plainest to the fastest.

A path has a body, which gives one vector for each position asked for, and a head, which turns a vector into the
log-probability of one token. Apart, the head can run over the rows of several batches at once.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from trainer.scoring.bert_layer import BertLayer
from trainer.scoring.linear import FastLinears
from trainer.scoring.loading import LoadedModel

BERT_FAMILY = ("bert", "roberta", "xlm-roberta", "camembert")
_TOLERANCE = 1e-3  # in nats; rounding moves a log-probability by about 1e-5
_VOCABULARY_SLICE = 8192


class PlainPath:
    """The model's own forward pass, with logits at every position."""

    def __init__(self, network: Any) -> None:
        self.network = network

    def body(self, ids: Tensor, rows: Tensor, positions: Tensor) -> Tensor:
        return self.network(input_ids=ids, attention_mask=torch.ones_like(ids)).logits[rows, positions]

    def head(self, vectors: Tensor, tokens: Tensor) -> Tensor:
        logits = self._logits(vectors).float()
        # In place, as a second copy of the logits would be the largest thing in memory.
        logits -= logits.amax(-1, keepdim=True)
        chosen = logits.gather(-1, tokens[:, None])[:, 0]
        return chosen - logits.exp_().sum(-1).log()

    def _logits(self, vectors: Tensor) -> Tensor:
        return vectors


class SplitPath(PlainPath):
    """Any architecture: the vocabulary head sees the masked positions alone."""

    def __init__(self, network: Any) -> None:
        super().__init__(network)
        self._output_type = type(
            network.base_model(input_ids=torch.zeros(1, 4, dtype=torch.long, device=network.device))
        )

    def body(self, ids: Tensor, rows: Tensor, positions: Tensor) -> Tensor:
        with FastLinears():
            output = self.network.base_model(input_ids=ids, attention_mask=torch.ones_like(ids))
        return output.last_hidden_state[rows, positions]

    def _logits(self, vectors: Tensor) -> Tensor:
        # The head has another name in each family, so run the whole model around a body that is already done.
        done = self._output_type(last_hidden_state=vectors[:, None])
        with _replaced(self.network.base_model, lambda *args, **kwargs: done), FastLinears():
            ids = torch.zeros(len(vectors), 1, dtype=torch.long, device=vectors.device)
            return self.network(input_ids=ids).logits[:, 0]


class BertPath(SplitPath):
    """BERT, RoBERTa and XLM-R: less work in the first and last layers, and the vocabulary a slice at a time."""

    def __init__(self, network: Any) -> None:
        super().__init__(network)
        config = network.config
        if config.model_type not in BERT_FAMILY or config.hidden_act != "gelu":
            raise NotImplementedError
        layers = [BertLayer(layer, config.num_attention_heads) for layer in network.base_model.encoder.layer]
        self._first, *self._middle, self._last = layers

    def body(self, ids: Tensor, rows: Tensor, positions: Tensor) -> Tensor:
        hidden = self._first.as_first(self.network.base_model.embeddings(input_ids=ids), ids)
        for layer in self._middle:
            hidden = layer(hidden)
        return self._last.as_last(hidden[rows, positions], hidden[rows])

    def head(self, vectors: Tensor, tokens: Tensor) -> Tensor:
        decoder, size = self.network.get_output_embeddings(), _VOCABULARY_SLICE
        with _replaced(decoder, lambda features: features):
            features = self._logits(vectors)
        totals, chosen = [], []
        for weight, bias in zip(decoder.weight.split(size), decoder.bias.split(size), strict=True):
            with FastLinears():
                logits = functional.linear(features, weight, bias).float()
            totals.append(logits.logsumexp(-1))
            chosen.append(logits.gather(-1, (tokens[:, None] % size).clamp(max=len(bias) - 1)))
        return torch.cat(chosen, -1).gather(-1, tokens[:, None] // size)[:, 0] - torch.stack(totals).logsumexp(0)


@contextmanager
def _replaced(module: Any, forward: Callable[..., Any]) -> Iterator[None]:
    module.forward = forward
    try:
        yield
    finally:
        del module.forward


@torch.inference_mode()
def fastest_path(model: LoadedModel) -> PlainPath:
    """The first path that gives the plain forward pass's answer on this very model."""
    device = model.network.device
    first = torch.tensor(model.tokenizer("a b, c d e")["input_ids"], device=device)[: model.max_length]
    ids = torch.stack([first, first.flip(0), first.roll(1)])
    # Three positions, each for tokens from all over the vocabulary.
    rows, positions = torch.tensor([0, 1, 2]).repeat(16), torch.tensor([1, 0, len(first) - 2]).repeat(16)
    rows, positions = rows.to(device), positions.to(device)
    plain = PlainPath(model.network)
    logits = plain.body(ids, rows, positions)
    tokens = torch.linspace(0, logits.shape[-1] - 1, len(rows)).long().to(device)
    expected = plain.head(logits, tokens)
    tolerance = max(_TOLERANCE, 4 * torch.finfo(model.network.dtype).eps * float(logits.abs().max()))
    for candidate in (BertPath, SplitPath):
        with suppress(Exception):  # an architecture that a path does not fit can fail in any way
            path = candidate(model.network)
            got = path.head(path.body(ids, rows, positions), tokens)
            if got.shape == expected.shape and torch.allclose(got, expected, rtol=0, atol=tolerance):
                return path
    return plain
