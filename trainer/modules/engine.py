"""Scoring items with one model. Every scoring study and the Python interface run through here."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from trainer.corpora.items import Item
from trainer.datamodules.masked import MaskedInputs
from trainer.modules.devices import environment_kept, weight_type
from trainer.modules.frozen import FrozenScorer, Recorder
from trainer.modules.runtime import Progress, gather, make_trainer, quiet_lightning
from trainer.scoring.cache import ScoreCache
from trainer.scoring.encoding import accent_warning, encode
from trainer.scoring.identity import weights_hash
from trainer.scoring.loading import load_language_model
from trainer.scoring.methods import Score
from trainer.scoring.plan import make_plan
from trainer.scoring.tables import Scored

_STEP_OPERATIONS = 7e11  # a few seconds on a laptop, which bounds what a kill can cost


class Engine:
    """Loads a model once, in the precision and on the device that `trainer_options` ask for."""

    def __init__(
        self,
        name: str,
        seed: int,
        trainer_options: Mapping[str, Any],
        cache_folder: Path | None,
        batch_tokens: int | None,
        warn: Callable[[str], None],
    ) -> None:
        with environment_kept():
            trainer = make_trainer(trainer_options)
            self.model = load_language_model(name, seed, weight_type(trainer), trainer.strategy.root_device)
        self._module = FrozenScorer(self.model)
        self._trainer_options, self._batch_tokens = trainer_options, batch_tokens
        self._cache_folder, self._warn = cache_folder, warn

    @environment_kept()
    def score(self, items: Sequence[Item], definitions: Sequence[Score], progress: Progress) -> Scored:
        model = self.model
        if warning := accent_warning(model, [item.text for item in items]):
            self._warn(warning)
        plan = make_plan(encode(model, items), items, definitions, model.tokenizer.mask_token_id or 0)
        trainer = make_trainer(self._trainer_options, [Recorder(progress.advance)])
        cache = self._cache(str(trainer.precision))
        step_tokens = int(_STEP_OPERATIONS / (2 * model.network.num_parameters(exclude_embeddings=True)))
        data = MaskedInputs(plan, cache, self._batch_tokens, min(step_tokens, 65536), progress.start)
        try:
            with quiet_lightning():
                trainer.predict(self._module, datamodule=data, return_predictions=False)
        finally:
            if cache:
                cache.save()
        # Each process has NaN outside its own share. A caller's own process group is none of ours.
        log_probs = np.fmax.reduce(gather(data.log_probs)) if trainer.world_size > 1 else data.log_probs
        return Scored(model.name, model.tokenizer, items, definitions, plan, log_probs)

    @cached_property
    def _weights(self) -> str:
        return weights_hash(self.model.network)

    def _cache(self, precision: str) -> ScoreCache | None:
        if self._cache_folder is None:
            return None
        if (matmul := torch.get_float32_matmul_precision()) != "highest":
            precision += f"-{matmul}"
        return ScoreCache(self._cache_folder, self._weights, precision, self._warn)
