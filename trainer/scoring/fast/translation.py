"""Encoder-decoders: the texts of one source go through the decoder as one tree, and share that source's vectors.

These models take no positions as an argument. So each way in which they place a token is given the nodes' depths.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Any

import torch
from torch import Tensor

from trainer.models.properties import device_of, is_spread
from trainer.scoring.blocks import PrefixTree
from trainer.scoring.fast.tree import fast_layers, tree_mask
from trainer.scoring.forward import PlainTranslationPath, replaced, slice_shape, sliced_logits


class TranslationTreePath(PlainTranslationPath):
    def __init__(self, network: Any, max_length: int) -> None:
        super().__init__(network)
        self._head = network.get_output_embeddings()
        has_window = getattr(network.config.get_text_config(), "sliding_window", None)  # a tree's mask overrides it
        if type(self._head) is not torch.nn.Linear or is_spread(network) or has_window:
            raise NotImplementedError
        bias = getattr(network, "final_logits_bias", self._head.bias)
        self._bias = None if bias is None else bias.flatten()
        self.reach = max_length
        self.head_rows, _ = slice_shape(device_of(network))

    def body(self, ids: Tensor, rows: Tensor, positions: Tensor, tree: Any = None, source_ids: Any = None) -> Tensor:
        vectors = []

        def keep_wanted(head: Any, inputs: tuple[Tensor, ...]) -> Tensor:
            vectors.append(inputs[0][rows, positions])
            return inputs[0][:, :0]  # the head then has nothing to do

        mask = None if tree is None else tree_mask(tree, self.network.dtype)
        placed = nullcontext() if tree is None else self._placed(tree)
        with fast_layers(self.network), self._head.register_forward_pre_hook(keep_wanted), placed:
            self.network(decoder_input_ids=ids, decoder_attention_mask=mask, **self.encoded(source_ids))
        return vectors[0]

    def logits(self, vectors: Tensor) -> Iterator[Tensor]:
        return sliced_logits(vectors, self._head.weight, self._bias)

    @contextmanager
    def _placed(self, tree: PrefixTree) -> Iterator[None]:
        """Inside this block, the decoder takes each node to stand at its depth."""
        with ExitStack() as stack:
            for name, module in self.network.get_decoder().named_modules():
                if name == "embed_positions":
                    stack.enter_context(module.register_forward_hook(partial(_absolute_positions, tree)))
                elif getattr(module, "has_relative_attention_bias", False):
                    by_depth = partial(_relative_positions, tree, module.compute_bias)
                    stack.enter_context(replaced(module, by_depth, "compute_bias"))
            yield


def _absolute_positions(tree: PrefixTree, module: Any, inputs: Any, vectors: Tensor) -> Tensor:
    """Marian's, NLLB's and BART's: a vector for each position."""
    by_position = vectors.reshape(-1, *vectors.shape[-2:])[0]  # (length, width), the same in every row
    return by_position[tree.depths]


def _relative_positions(tree: PrefixTree, compute_bias: Callable[..., Tensor], *args: Any, **kwargs: Any) -> Tensor:
    """T5's: each head has a bias for each two positions."""
    bias = compute_bias(*args, **kwargs)[0]  # (heads, length, length)
    return bias[:, tree.depths[:, :, None], tree.depths[:, None, :]].transpose(0, 1)
