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

from trainer.models.linear import FastLinears
from trainer.models.properties import device_of, plain_inputs

# The logits in memory at once: so many vectors by so many tokens. A CPU's stay in its cache.
_SLICE = {"cpu": (1024, 2048), "gpu": (4096, 16384)}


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
                    self.head_rows, self._width = _SLICE["cpu" if device_of(network).type == "cpu" else "gpu"]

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
        weight = self._decoder.weight
        bias = self._decoder.bias
        for start in range(0, len(weight), self._width):
            part = slice(start, start + self._width)
            yield _float32_linear(features, weight[part], None if bias is None else bias[part].float())

    def _own_head(self, vectors: Tensor) -> Tensor:
        # The head has another name in each family, so run the whole model around a body that is already done.
        done = self._output_type(last_hidden_state=vectors[:, None])
        with replaced(self.network.base_model, lambda *args, **kwargs: done), FastLinears():
            ids = torch.zeros(len(vectors), 1, dtype=torch.long, device=vectors.device)
            return self.network(input_ids=ids).logits[:, 0]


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
def replaced(module: Any, forward: Callable[..., Any]) -> Iterator[None]:
    previous = vars(module).get("forward")  # accelerate gives a module a forward of its own
    module.forward = forward
    try:
        yield
    finally:
        del module.forward
        if previous:
            module.forward = previous
