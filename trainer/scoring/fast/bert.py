"""BERT, its kin and DistilBERT: the masked copies of a sentence need less work in the first and last layers."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from trainer.models.linear import FrozenLinear
from trainer.models.packed import BERT_FAMILY
from trainer.models.properties import is_spread
from trainer.scoring.forward import SplitPath

# A layer's parts, in the order in which BertLayer takes them.
_BERT_PARTS = (
    "attention.self.query attention.self.key attention.self.value attention.output.dense attention.output.LayerNorm "
    "intermediate.dense output.dense output.LayerNorm"
).split()
_DISTILBERT_PARTS = (
    "attention.q_lin attention.k_lin attention.v_lin attention.out_lin sa_layer_norm "
    "ffn.lin1 ffn.lin2 output_layer_norm"
).split()


class BertPath(SplitPath):
    def __init__(self, network: Any) -> None:
        config = network.config
        if config.model_type in BERT_FAMILY and config.hidden_act == "gelu":
            stack = network.base_model.encoder.layer
            names = _BERT_PARTS
        elif config.model_type == "distilbert" and config.activation == "gelu":
            stack = network.base_model.transformer.layer
            names = _DISTILBERT_PARTS
        else:
            raise NotImplementedError
        if is_spread(network) or any(
            module._forward_hooks or module._forward_pre_hooks for module in network.modules()
        ):
            raise NotImplementedError  # this path calls no layer, so it would pass them by
        super().__init__(network)
        layers = [
            BertLayer([layer.get_submodule(name) for name in names], config.num_attention_heads) for layer in stack
        ]
        self._first, *self._middle, self._last = layers

    def body(self, ids: Tensor, rows: Tensor, positions: Tensor, tree: Any = None) -> Tensor:
        hidden = self._first.as_first(self.network.base_model.embeddings(input_ids=ids), ids)
        for layer in self._middle:
            hidden = layer(hidden)
        return self._last.as_last(hidden[rows, positions], hidden[rows])


class BertLayer:
    def __init__(self, parts: list[Any], heads: int) -> None:
        query, self._key, self._value, mix, self._first_norm, widen, narrow, self._second_norm = parts
        if any(type(layer) is not torch.nn.Linear for layer in (query, self._key, self._value, mix, widen, narrow)):
            raise NotImplementedError  # it is quantized, or has an adapter
        self._heads = heads
        self._projections = [FrozenLinear(layer) for layer in (query, self._key, self._value)]
        self._mix, self._widen, self._narrow = map(FrozenLinear, (mix, widen, narrow))

    def __call__(self, hidden: Tensor) -> Tensor:
        return self._attend(hidden, [project(hidden) for project in self._projections])

    def as_first(self, hidden: Tensor, ids: Tensor) -> Tensor:
        """Runs the first layer, where a vector depends on its token and position alone, so copies share nearly all."""
        length = ids.shape[1]
        keys, place = (ids * length + torch.arange(length, device=ids.device)).unique(return_inverse=True)
        distinct = hidden.new_empty(len(keys), hidden.shape[-1])
        distinct[place] = hidden
        return self._attend(hidden, [project(distinct)[place] for project in self._projections])

    def as_last(self, wanted: Tensor, context: Tensor) -> Tensor:
        """Runs the last layer, for one vector of each row of `context`.

        With one query, no key or value is needed: q·(Kx) = (Kᵀq)·x, and Σ a(Vx) = V(Σ ax). The keys' bias adds the
        same to every position, which the softmax ignores.
        """
        query = self._projections[0](wanted).unflatten(-1, (self._heads, -1))
        key, value = (layer.weight.unflatten(0, (self._heads, -1)) for layer in (self._key, self._value))
        weights = (torch.einsum("nhd,hdw->nhw", query, key) @ context.mT * query.shape[-1] ** -0.5).softmax(-1)
        attended = torch.einsum("nhw,hdw->nhd", weights @ context, value).flatten(1) + self._value.bias
        return self._finish(wanted, attended)

    def _attend(self, hidden: Tensor, projected: list[Tensor]) -> Tensor:
        query, key, value = (part.unflatten(-1, (self._heads, -1)).transpose(1, 2) for part in projected)
        attended = functional.scaled_dot_product_attention(query, key, value)
        return self._finish(hidden, attended.transpose(1, 2).flatten(2))

    def _finish(self, hidden: Tensor, attended: Tensor) -> Tensor:
        hidden = self._first_norm(self._mix(attended, add=hidden))
        return self._second_norm(self._narrow(self._widen(hidden, gelu=True), add=hidden))
