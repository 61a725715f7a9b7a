"""Scoring with one model. Every scoring study and the Python interface run through here."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from trainer.corpora.items import Item
from trainer.datamodules.masked import MaskedInputs, Sizes
from trainer.environment import environment_kept
from trainer.modules.devices import block_tokens, weight_type
from trainer.modules.frozen import FrozenScorer, Recorder
from trainer.modules.runtime import Progress, gather, make_trainer, quiet_lightning
from trainer.scoring.cache import ScoreCache
from trainer.scoring.encoding import accent_warning, encode
from trainer.scoring.health import findings
from trainer.scoring.identity import weights_hash
from trainer.scoring.loading import load_language_model
from trainer.scoring.methods import Score
from trainer.scoring.parts import Parts, token_classes
from trainer.scoring.pieces import Pieces
from trainer.scoring.plan import make_plan, requests_for, wanted_pieces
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
        self._module, self._precision = FrozenScorer(self.model), trainer.precision_plugin
        self._trainer_options, self._batch_tokens = trainer_options, batch_tokens
        self._cache_folder, self.warn = cache_folder, warn

    def score(self, items: Sequence[Item], definitions: Sequence[Score], progress: Progress) -> Scored:
        pieces = Pieces(items, encode(self.model, items))
        wanted = wanted_pieces(pieces, definitions)
        requests = [requests_for(pieces, masking, chosen) for masking, chosen in wanted.items()]
        answers = self._answer(pieces, np.concatenate(requests), progress)
        return self._scored(pieces, definitions, wanted, answers)

    def parts(self, texts: Sequence[Sequence[str]], progress: Progress) -> list[np.ndarray]:
        """For each text, the log-probability of each of its parts. What `findings` finds goes to `warn`."""
        model = self.model
        parts = Parts(model, texts, self._classes if model.kind == "causal" else None)
        answers = self._answer(parts.pieces, parts.requests, progress)
        scored = self._scored(parts.pieces, [], {parts.masking: parts.counted}, answers)
        for finding in findings(model, parts.pieces.items, scored):
            self.warn(finding)
        return parts.totals(answers)

    @torch.inference_mode()
    def distribution(self, before: list[int], after: list[int]) -> np.ndarray:
        """The log-probability of every token of the vocabulary, as the one piece between these ids."""
        model, path = self.model, self._module.path
        masked = model.kind == "masked"
        ids = torch.tensor([[*before, model.tokenizer.mask_token_id, *after] if masked else before])
        ids = ids.to(model.network.device)
        with self._precision.forward_context():
            vector = path.body(ids, ids.new_zeros(1), ids.new_tensor([len(before) - (not masked)]))
            return torch.cat(list(path.logits(vector)), -1)[0].log_softmax(-1).cpu().numpy()

    def _scored(
        self, pieces: Pieces, definitions: Sequence[Score], wanted: dict[str, np.ndarray], answers: np.ndarray
    ) -> Scored:
        chosen = np.stack(list(wanted.values()))
        log_probs = np.full(chosen.shape, math.nan)
        log_probs[chosen] = answers[: chosen.sum()]
        by_masking = dict(zip(wanted, log_probs, strict=True))
        return Scored(self.model.name, self.model.tokenizer, pieces, definitions, by_masking)

    @environment_kept()
    def _answer(self, pieces: Pieces, requests: np.ndarray, progress: Progress) -> np.ndarray:
        """The log-probability that each request asks for."""
        model = self.model
        if warning := accent_warning(model, [item.text for item in pieces.items]):
            self.warn(warning)
        plan = make_plan(pieces, requests, model.tokenizer.mask_token_id or 0)
        of_classes = (requests["token"] < 0).any()
        self._module.classes = torch.from_numpy(self._classes).to(model.network.device) if of_classes else None
        trainer = make_trainer(self._trainer_options, [Recorder(progress.advance)])
        cache = self._cache()
        data = MaskedInputs(plan, model.kind == "causal", cache, self._sizes(), progress.start)
        try:
            with quiet_lightning():
                trainer.predict(self._module, datamodule=data, return_predictions=False)
        finally:
            if cache:
                cache.save()
        # Each process has NaN outside its own share. A caller's own process group is none of ours.
        log_probs = np.fmax.reduce(gather(data.log_probs)) if trainer.world_size > 1 else data.log_probs
        return log_probs[plan.read_of]

    def _sizes(self) -> Sizes:
        network, path = self.model.network, self._module.path
        block = self._batch_tokens or block_tokens(network)
        step = int(_STEP_OPERATIONS / (2 * network.num_parameters(exclude_embeddings=True)))
        return Sizes(block, min(step, 65536), path.head_rows // 2, path.reach)

    @cached_property
    def _classes(self) -> np.ndarray:
        return token_classes(self.model.tokenizer, self.model.network.config.get_text_config().vocab_size)

    @cached_property
    def _weights(self) -> str:
        return weights_hash(self.model.network)

    def _cache(self) -> ScoreCache | None:
        if self._cache_folder is None:
            return None
        precision = str(self._precision.precision)
        if (matmul := torch.get_float32_matmul_precision()) != "highest":
            precision += f"-{matmul}"
        return ScoreCache(self._cache_folder, self._weights, precision, self.warn)
