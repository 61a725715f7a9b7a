"""A classifier's forward pass with no padding at all, for BERT, RoBERTa and XLM-R on a CPU.

Every layer but attention treats tokens alike, so a batch goes through as one long row of tokens. The last layer
finishes each sentence's first token alone, since the head reads no other.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from trainer.models.properties import plain_inputs

BERT_FAMILY = ("bert", "roberta", "xlm-roberta", "camembert")
_TOLERANCE = 1e-4  # rounding moves a logit by about 1e-6


class Padded(NamedTuple):
    """Sentences of like length, padded to the longest, with their attention mask."""

    ids: Tensor
    mask: Tensor


def padded_logits(network: Any, parts: Sequence[Padded]) -> Tensor:
    return torch.cat([network(**plain_inputs(network, part.ids, part.mask)).logits for part in parts])


def packed_logits(network: Any, parts: Sequence[Padded]) -> Tensor:
    base = network.base_model
    hidden = torch.cat([base.embeddings(input_ids=part.ids)[part.mask.bool()] for part in parts])
    lengths = torch.cat([part.mask.sum(1) for part in parts])
    runs = [(len(list(alike)), length) for length, alike in groupby(lengths.tolist())]
    for layer in base.encoder.layer[:-1]:
        hidden = _through(layer, hidden, runs, hidden, runs)
    firsts = hidden[lengths.cumsum(0) - lengths]
    one_each = [(count, 1) for count, _ in runs]
    firsts = _through(base.encoder.layer[-1], firsts, one_each, hidden, runs)[:, None]
    return network.classifier(firsts if base.pooler is None else network.dropout(base.pooler(firsts)))


@torch.no_grad()
def can_be_packed(network: Any) -> bool:
    """Tells whether the packed pass gives the plain one's answer on this very network."""
    if network.device.type != "cpu" or network.config.model_type not in BERT_FAMILY:
        return False
    pad = network.config.pad_token_id or 0
    ids = torch.tensor([[5, 6, 7, pad, pad], [8, 9, 7, 6, 5], [9, 5, 8, 6, 7]])
    parts = [Padded(ids, (ids != pad).long())]
    was_training = network.training
    network.eval()
    try:
        with suppress(Exception), torch.autocast("cpu", enabled=False):  # a variant can fail in any way
            return torch.allclose(packed_logits(network, parts), padded_logits(network, parts), rtol=0, atol=_TOLERANCE)
        return False
    finally:
        network.train(was_training)


def _through(
    layer: Any, queries: Tensor, query_runs: list[tuple[int, int]], context: Tensor, runs: list[tuple[int, int]]
) -> Tensor:
    """Runs one layer. A run is a count of neighbouring sentences and the length that they share."""
    attention = layer.attention.self

    def by_run(tokens: Tensor, shapes: list[tuple[int, int]]) -> list[Tensor]:
        parts = tokens.split([count * length for count, length in shapes])
        heads = attention.num_attention_heads
        return [part.view(*shape, heads, -1).transpose(1, 2) for part, shape in zip(parts, shapes, strict=True)]

    inputs = (
        by_run(attention.query(queries), query_runs),
        by_run(attention.key(context), runs),
        by_run(attention.value(context), runs),
    )
    dropout = attention.dropout.p if attention.training else 0.0
    attended = [functional.scaled_dot_product_attention(*run, dropout_p=dropout) for run in zip(*inputs, strict=True)]
    mixed = torch.cat([part.transpose(1, 2).flatten(2).flatten(0, 1) for part in attended])
    hidden = layer.attention.output(mixed, queries)
    return layer.output(layer.intermediate(hidden), hidden)
