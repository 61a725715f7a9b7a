"""How long a model will take, before its weights are loaded: its arithmetic, at the device's measured rate."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from trainer.models.encoding import Encoded
from trainer.models.linear import FrozenLinear
from trainer.models.model import LoadedModel
from trainer.runtime.devices import weight_type
from trainer.runtime.environment import environment_kept
from trainer.runtime.lightning import make_trainer

_ROWS, _WIDTH = 1536, 768


@torch.inference_mode()
@environment_kept()
def multiplications_a_second(trainer: Mapping[str, Any]) -> float:
    """Returns the rate of all the run's devices together, on a layer like BERT's."""
    lightning = make_trainer(trainer)
    place = {"device": lightning.strategy.root_device, "dtype": weight_type(lightning)}
    with torch.random.fork_rng(devices=[]):
        layer, rows = FrozenLinear(torch.nn.Linear(_WIDTH, _WIDTH).to(**place)), torch.ones(_ROWS, _WIDTH, **place)
    times = []
    for _ in range(6):
        started = time.perf_counter()
        layer(rows)[0, 0].item()  # waits for a GPU
        times.append(time.perf_counter() - started)
    return float(_ROWS * _WIDTH**2 / min(times) * lightning.world_size)


def multiplications(model: LoadedModel, encoded: Sequence[Encoded]) -> float:
    """Returns the work of scoring these targets with a masked model, or these whole texts with a causal one."""
    if model.kind == "causal":
        return sum(one.n_tokens for one in encoded) * float(model.body_weights + model.head_weights)
    return sum(len(one.target or ()) * (len(one.ids) * model.body_weights + model.head_weights) for one in encoded)
