"""Two ways to run any network for a few positions of each input. Faster ones, in `fast`, build on them.

A path has a body, which gives one vector for each position asked for, and a head, which turns vectors into
log-probabilities. Apart, the head can run over the rows of several batches at once.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.modeling_outputs import BaseModelOutput

from trainer.models.linear import FastLinears
from trainer.models.properties import device_of, plain_inputs
from trainer.scoring.blocks import NO_TOKEN


class PlainPath:
    """The model's own forward pass, with logits at every position."""

    reach = 0  # the longest row that it can take as a tree
    head_rows = 256  # 256 MB of logits, for a vocabulary of 250,000 taken whole

    def __init__(self, network: Any) -> None:
        self.network = network

    def body(self, ids: Tensor, rows: Tensor, positions: Tensor, tree: Any = None) -> Tensor:
        return self.network(**plain_inputs(self.network, ids)).logits[rows, positions]

    def logits(self, vectors: Tensor) -> Iterator[Tensor]:
        """Yields the logits in float32, for one slice of the vocabulary after another."""
        yield vectors.float()

    def head(self, vectors: Tensor, vector_index: Tensor, target_ids: Tensor, classes: Tensor | None = None) -> Tensor:
        """Returns the log-probability of each token after its vector.

        Token -1 is all the members of the first of `classes`.
        """
        target_logits = vectors.new_zeros(len(target_ids), dtype=torch.float32)
        log_masses = []  # for each slice, (vectors, 1 + classes): of the whole slice, then of each class
        start = 0
        for logits in self.logits(vectors):
            width = logits.shape[-1]
            in_slice = logits[vector_index, (target_ids - start).clamp(0, width - 1)]
            target_logits = torch.where(target_ids >= start, in_slice, target_logits)
            top = logits.amax(-1, keepdim=True)
            logits.sub_(top).exp_()  # in place, as a second copy would be the largest thing in memory
            sums = logits.sum(-1, keepdim=True)
            if classes is not None:
                with _in_float32(logits):
                    sums = torch.cat([sums, logits @ classes[start : start + width]], -1)
            log_masses.append(sums.log() + top)
            start += width
        totals = torch.stack(log_masses).logsumexp(0)
        class_logits = totals[vector_index, (-target_ids).clamp(min=0)]
        return torch.where(target_ids < 0, class_logits, target_logits) - totals[vector_index, 0]


class PlainTranslationPath(PlainPath):
    """An encoder-decoder's own forward pass. Equal sources are encoded once."""

    def body(self, ids: Tensor, rows: Tensor, positions: Tensor, tree: Any = None, source_ids: Any = None) -> Tensor:
        return self.network(decoder_input_ids=ids, **self.encoded(source_ids)).logits[rows, positions]

    def encoded(self, source_ids: Tensor) -> dict[str, Any]:
        """Returns the arguments that give each row of the decoder its source."""
        distinct, of_row = source_ids.unique(dim=0, return_inverse=True)
        is_token = distinct != NO_TOKEN
        padded = distinct.where(is_token, self.network.config.pad_token_id or 0)
        hidden = self.network.get_encoder()(input_ids=padded, attention_mask=is_token.long()).last_hidden_state
        return {
            "encoder_outputs": BaseModelOutput(last_hidden_state=hidden[of_row.to(hidden.device)]),
            "attention_mask": is_token[of_row].long(),
            "use_cache": False,
        }


class SplitPath(PlainPath):
    """Runs the vocabulary head on the wanted positions alone, and on a slice of the vocabulary at a time."""

    def __init__(self, network: Any) -> None:
        super().__init__(network)
        ids = torch.zeros(1, 4, dtype=torch.long, device=device_of(network))
        output = network.base_model(**plain_inputs(network.base_model, ids))
        self._output_type = type(output)
        self._decoder = None
        with suppress(Exception):
            decoder = network.get_output_embeddings()
            vector = output.last_hidden_state[0, :1]
            wide = torch.linspace(-200, 200, decoder.out_features).to(vector)[None, None]
            with replaced(decoder, lambda features: wide.clone()):  # some models go on to cap or scale their logits
                is_plain = type(decoder) is nn.Linear and not (hasattr(decoder, "_hf_hook") or decoder._forward_hooks)
                if is_plain and torch.equal(self._own_head(vector), wide[0]):
                    self._decoder = decoder
                    self.head_rows, _ = slice_shape(device_of(network))

    def body(self, ids: Tensor, rows: Tensor, positions: Tensor, tree: Any = None) -> Tensor:
        with FastLinears():
            output = self.network.base_model(**plain_inputs(self.network.base_model, ids))
        return output.last_hidden_state.to(ids.device)[rows, positions]

    def logits(self, vectors: Tensor) -> Iterator[Tensor]:
        if self._decoder is None:
            yield self._own_head(vectors).float()
            return
        with replaced(self._decoder, lambda features: features):
            features = self._own_head(vectors)
        yield from sliced_logits(features, self._decoder.weight, self._decoder.bias)

    def _own_head(self, vectors: Tensor) -> Tensor:
        # The head has another name in each family, so run the whole model around a body that is already done.
        done = self._output_type(last_hidden_state=vectors[:, None])
        with replaced(self.network.base_model, lambda *args, **kwargs: done), FastLinears():
            ids = torch.zeros(len(vectors), 1, dtype=torch.long, device=vectors.device)
            return self.network(input_ids=ids).logits[:, 0]


def slice_shape(device: torch.device) -> tuple[int, int]:
    """Returns how many logits to hold at once: so many vectors by so many tokens. A CPU's stay in its cache."""
    return (1024, 2048) if device.type == "cpu" else (4096, 16384)


def sliced_logits(features: Tensor, weight: Tensor, bias: Tensor | None) -> Iterator[Tensor]:
    _, width = slice_shape(weight.device)
    for start in range(0, len(weight), width):
        part = slice(start, start + width)
        yield _float32_linear(features, weight[part], None if bias is None else bias[part].float())


def _float32_linear(features: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Computes logits in float32. GPT-2's lie near -100, where bfloat16 has steps of half a nat."""
    with _in_float32(features), FastLinears():
        if weight.is_cuda and weight.itemsize == 2:
            logits = torch.mm(features.to(weight), weight.T, out_dtype=torch.float32)
            return logits if bias is None else logits.add_(bias)
        return functional.linear(features.float(), weight.float(), bias)


def _in_float32(tensor: Tensor) -> torch.autocast:
    return torch.autocast(tensor.device.type, enabled=False)


@contextmanager
def replaced(module: Any, function: Callable[..., Any], method: str = "forward") -> Iterator[None]:
    previous = vars(module).get(method)  # accelerate gives a module a forward of its own
    setattr(module, method, function)
    try:
        yield
    finally:
        delattr(module, method)
        if previous:
            setattr(module, method, previous)
