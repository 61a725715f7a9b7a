"""Short cuts that suit some architectures. Each must first give the plain forward pass's answer on this very model."""

from contextlib import suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor

from trainer.models.model import LoadedModel
from trainer.models.properties import device_of
from trainer.scoring.blocks import PrefixTree
from trainer.scoring.fast.bert import BertPath
from trainer.scoring.fast.translation import TranslationTreePath
from trainer.scoring.fast.tree import TreePath
from trainer.scoring.forward import PlainPath, PlainTranslationPath, SplitPath

_TOLERANCE = 1e-3  # in nats; float32 rounding moves a log-probability by about 1e-5
_TOKENS = 16  # asked for at each position, from all over the vocabulary


def plain_path(model: LoadedModel) -> PlainPath:
    return PlainTranslationPath(model.network) if model.reads_source else PlainPath(model.network)


@torch.no_grad()
def fastest_path(model: LoadedModel) -> PlainPath:
    network = model.network
    first = torch.tensor(model.tokenizer("a b, c d e")["input_ids"], device=device_of(network))[: model.max_length]
    ids = torch.stack([first, first.flip(0), first.roll(1)])
    ids[:, 0] = first[0]
    rows = ids.new_tensor([0, 1, 2])
    positions = ids.new_tensor([1, 0, len(first) - 2])

    def body(path: Any, input_ids: Tensor, rows: Tensor, positions: Tensor, tree: PrefixTree | None = None) -> Tensor:
        source = {"source_ids": first.expand(len(input_ids), -1)} if model.reads_source else {}
        return path.body(input_ids, rows, positions, tree, **source)

    plain = plain_path(model)
    logits = body(plain, ids, rows, positions)
    vector_index = rows.repeat(_TOKENS)
    target_ids = torch.linspace(0, logits.shape[-1] - 1, len(vector_index)).to(vector_index)
    tolerance = max(_TOLERANCE, 4 * torch.finfo(network.dtype).eps * float(logits.abs().max()))
    expected = plain.head(logits, vector_index, target_ids)

    def agrees(path: PlainPath, vectors: Tensor) -> bool:
        return torch.allclose(path.head(vectors, vector_index, target_ids), expected, rtol=0, atol=tolerance)

    def tree_agrees(path: PlainPath) -> bool:
        """Tells whether the three inputs give the plain answer as branches of one root.

        Half precision makes the tolerance wide, so two things are also tried that rounding cannot blur: a branch
        takes no notice of the others, and the network does take notice of depth.
        """
        length = len(first) - 1
        row = torch.cat([first[:1], ids[:, 1:].flatten()])[None]
        depths = torch.cat([row.new_zeros(1), torch.arange(1, length + 1).to(row).repeat(3)])[None]
        ends = torch.cat([row.new_tensor([3 * length]), (rows + 1).repeat_interleave(length) * length])[None] + 1
        nodes = torch.where(positions > 0, rows * length + positions, 0)
        changed = row.clone()
        changed[0, 1 : 2 * length + 1] = first[0]
        vectors, beside_others, deeper = (
            body(path, input_ids, rows * 0, nodes, PrefixTree(depths * stretch, ends))
            for input_ids, stretch in ((row, 1), (changed, 1), (row, 2))
        )
        apart = torch.allclose(vectors[2], beside_others[2], rtol=0, atol=1e-4)
        return apart and not torch.equal(vectors[2], deeper[2]) and agrees(path, vectors)

    candidates: list[Any] = [BertPath, SplitPath]
    if model.reads_source:
        candidates = [partial(TranslationTreePath, max_length=model.max_length)]
    elif model.kind == "causal":
        candidates = [partial(TreePath, max_length=model.max_length), SplitPath]
    for candidate in candidates:
        with suppress(Exception):  # an architecture that a path does not fit can fail in any way
            path = candidate(network)
            if agrees(path, body(path, ids, rows, positions)) and (not path.reach or tree_agrees(path)):
                return path
    return plain
