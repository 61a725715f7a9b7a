"""Ways to run a network for a few positions of each input, from the fastest to the plainest.

A path has a body, which gives one vector for each position asked for, and a head, which turns vectors
into logits. Apart, the head can run over the rows of several batches at once.
"""

from contextlib import suppress
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from trainer.scoring.linear import FastLinears, FrozenLinear
from trainer.scoring.loading import LoadedModel

BERT_FAMILY = ("bert", "roberta", "xlm-roberta", "camembert")
_TOLERANCE = 1e-3  # in nats; rounding moves a log-probability by about 1e-5


class PlainPath:
    """The model's own forward pass, with logits at every position."""

    def __init__(self, network: Any) -> None:
        self.network = network

    def body(self, ids: Tensor, rows: Tensor, positions: Tensor) -> Tensor:
        return self.network(input_ids=ids, attention_mask=torch.ones_like(ids)).logits[rows, positions]

    def head(self, vectors: Tensor) -> Tensor:
        return vectors


class SplitPath(PlainPath):
    """Any architecture: the vocabulary head sees the masked positions alone."""

    def __init__(self, network: Any) -> None:
        super().__init__(network)
        self._output_type = type(network.base_model(input_ids=torch.zeros(1, 4, dtype=torch.long)))

    def body(self, ids: Tensor, rows: Tensor, positions: Tensor) -> Tensor:
        with FastLinears():
            output = self.network.base_model(input_ids=ids, attention_mask=torch.ones_like(ids))
        return output.last_hidden_state[rows, positions]

    def head(self, vectors: Tensor) -> Tensor:
        # The head has another name in each family, so run the whole model around a body that is already done.
        base = self.network.base_model
        base.forward = lambda *args, **kwargs: self._output_type(last_hidden_state=vectors[:, None])
        try:
            with FastLinears():
                ids = torch.zeros(len(vectors), 1, dtype=torch.long, device=vectors.device)
                return self.network(input_ids=ids).logits[:, 0]
        finally:
            del base.forward


class BertPath(SplitPath):
    """BERT, RoBERTa and XLM-R: fused layers, and a last layer that finishes the masked rows alone."""

    def __init__(self, network: Any) -> None:
        super().__init__(network)
        config = network.config
        if config.model_type not in BERT_FAMILY or config.hidden_act != "gelu":
            raise NotImplementedError
        self._layers = [_BertLayer(layer, config.num_attention_heads) for layer in network.base_model.encoder.layer]

    def body(self, ids: Tensor, rows: Tensor, positions: Tensor) -> Tensor:
        hidden = self.network.base_model.embeddings(input_ids=ids)
        for layer in self._layers[:-1]:
            hidden = layer(hidden, hidden)
        return self._layers[-1](hidden[rows, positions][:, None], hidden, rows)[:, 0]


class _BertLayer:
    def __init__(self, layer: Any, heads: int) -> None:
        attention = layer.attention.self
        self._heads = heads
        self._query, self._key, self._value = map(FrozenLinear, (attention.query, attention.key, attention.value))
        self._mix, self._first_norm = (FrozenLinear(layer.attention.output.dense), layer.attention.output.LayerNorm)
        self._widen, self._narrow = FrozenLinear(layer.intermediate.dense), FrozenLinear(layer.output.dense)
        self._second_norm = layer.output.LayerNorm

    def __call__(self, queries: Tensor, context: Tensor, rows: Tensor | slice = slice(None)) -> Tensor:
        projected = self._query(queries), self._key(context)[rows], self._value(context)[rows]
        query, key, value = (x.unflatten(-1, (self._heads, -1)).transpose(1, 2) for x in projected)
        attended = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        hidden = self._first_norm(self._mix(attended, add=queries))
        return self._second_norm(self._narrow(self._widen(hidden, gelu=True), add=hidden))


@torch.inference_mode()
def fastest_path(model: LoadedModel) -> PlainPath:
    """The first path that gives the plain forward pass's answer on this very model."""
    first = torch.tensor(model.tokenizer("a b, c d e")["input_ids"])[: model.max_length]
    ids = torch.stack([first, first.flip(0)])
    rows, positions = torch.tensor([0, 1, 1]), torch.tensor([1, 0, len(first) - 2])

    def answer(path: PlainPath) -> Tensor:
        return path.head(path.body(ids, rows, positions)).log_softmax(-1)

    plain = PlainPath(model.network)
    expected = answer(plain)
    for candidate in (BertPath, SplitPath):
        with suppress(Exception):  # an architecture that a path does not fit can fail in any way
            path = candidate(model.network)
            got = answer(path)
            if got.shape == expected.shape and torch.allclose(got, expected, rtol=0, atol=_TOLERANCE):
                return path
    return plain
