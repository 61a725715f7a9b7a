"""`noisy:R:NAME`: a copy of a model that is weaker, and has met no other language."""

import re
from typing import Any

import numpy as np
import torch

from trainer.seeding import rng_for

_NO_MATRIX = re.compile(r"^(embeddings|pooler)|(bias|A_log)$")


@torch.no_grad()
def add_noise(network: Any, levels: tuple[tuple[float, str], ...], seed: int) -> None:
    """Adds Gaussian noise to each weight matrix of the body, at R times that matrix's standard deviation.

    It is drawn on the host, from the seed and the matrix's name, so neither the device nor R changes its direction.
    """
    for turn, (level, copy) in enumerate(levels):
        for name, weight in _matrices(network):
            values = weight.detach().cpu().float().numpy()
            generator = np.random.default_rng(rng_for(seed, f"noise{copy}", turn, name).getrandbits(128))
            noisy = generator.standard_normal(values.shape, np.float32)
            noisy *= np.float32(level * values.std(dtype=np.float64))
            noisy += values
            weight.data = torch.from_numpy(noisy).to(weight)


def _matrices(network: Any) -> list[tuple[str, Any]]:
    """Returns the weight matrices. Experts' biases, some norms and Mamba's A_log have two dimensions too."""
    tables = (module for module in network.modules() if isinstance(module, torch.nn.Embedding))
    norms = (module for module in network.modules() if type(module).__name__.endswith(("Norm", "NormGated")))
    others = [module for module in (*tables, *norms, network.get_output_embeddings()) if module is not None]
    spared = {id(weight) for module in others for weight in module.parameters(recurse=False)}
    return [
        (name, weight)
        for name, weight in network.base_model.named_parameters()
        if weight.squeeze().dim() > 1 and id(weight) not in spared and not _NO_MATRIX.search(name)
    ]
