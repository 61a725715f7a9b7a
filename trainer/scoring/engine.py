"""Scores texts with one model. A request goes down this file: encode, plan, cache, batch, predict, reduce."""

import math
import signal
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch

from trainer.corpora.items import Item
from trainer.datamodules.frozen import FrozenDataModule
from trainer.models.encoding import accent_warning, encode
from trainer.models.loading import load_language_model
from trainer.models.properties import long_rope_from
from trainer.modules.frozen import FrozenLM
from trainer.progress import ProgressBar
from trainer.runtime.devices import block_tokens, weight_type
from trainer.runtime.environment import environment_kept
from trainer.runtime.lightning import make_trainer, quiet_lightning
from trainer.runtime.processes import gather
from trainer.scoring import health
from trainer.scoring.batching import BatchSizes, make_steps, share_of_process
from trainer.scoring.cache import ScoreCache, weights_hash
from trainer.scoring.fast import fastest_path
from trainer.scoring.methods import ScoreDefinition, define_scores
from trainer.scoring.parts import PartedTexts, token_classes
from trainer.scoring.pieces import Pieces
from trainer.scoring.plan import Plan, in_whole_texts, make_plan, requests_for, wanted_pieces
from trainer.scoring.tables import ItemScores

_STEP_OPERATIONS = 7e11  # a few seconds on a laptop, which bounds what a kill can cost


class Engine:
    """Loads a model once, in the precision and on the device that Lightning's `trainer` options ask for.

    `seed` decides sampled positions, random weights and noise. `warn` is given each notice for the user.
    """

    def __init__(
        self,
        name: str,
        warn: Callable[[str], None],
        *,
        seed: int = 0,
        trainer: Mapping[str, Any] | None = None,
        cache: Path | None = None,
        batch_tokens: int | None = None,
    ) -> None:
        self.warn, self._seed, self._trainer_options = warn, seed, trainer or {}
        self._cache_folder, self._batch_tokens = cache, batch_tokens
        with environment_kept():
            lightning = make_trainer(self._trainer_options)
            self.model = load_language_model(name, seed, weight_type(lightning), lightning.strategy.root_device)
        for notice in self.model.notices:
            warn(notice)
        self._long_rope_from = long_rope_from(self.model.network.config)
        self._module, self._precision = FrozenLM(name, fastest_path(self.model)), lightning.precision_plugin

    def score(
        self,
        items: Sequence[Item],
        methods: Sequence[str],
        progress: ProgressBar,
        *,
        k: Sequence[int] = (),
        max_positions: int | None = None,
    ) -> ItemScores:
        """Returns each item's scores by these methods, with the log-probabilities of its pieces."""
        definitions = define_scores(methods, self.model.kind, k, self._seed, max_positions)
        pieces = Pieces(items, encode(self.model, items))
        wanted = wanted_pieces(pieces, definitions)
        requests = [requests_for(pieces, masking, chosen) for masking, chosen in wanted.items()]
        log_probs = self._log_probs(pieces, np.concatenate(requests), progress)
        return self._item_scores(pieces, definitions, wanted, log_probs)

    def score_parts(
        self, texts: Sequence[Sequence[str]], progress: ProgressBar, *, join_clitics: bool = False
    ) -> list[np.ndarray]:
        """Returns the log-probability of each word or region of each text, and warns of what `diagnose` finds."""
        classes = self._token_classes if self.model.kind == "causal" else None
        parts = PartedTexts(self.model, texts, classes, join_clitics)
        log_probs = self._log_probs(parts.pieces, parts.requests, progress)
        for problem in self.diagnose(self._item_scores(parts.pieces, [], {parts.masking: parts.counted}, log_probs)):
            self.warn(problem)
        return parts.totals(log_probs)

    @torch.inference_mode()
    def score_vocabulary(self, before: list[int], after: list[int]) -> np.ndarray:
        """Returns the log-probability of every token of the vocabulary, as the one piece between these ids."""
        model, path = self.model, self._module.path
        masked = model.kind == "masked"
        ids = torch.tensor([[*before, model.tokenizer.mask_token_id, *after] if masked else before])
        ids = ids.to(model.network.device)
        position = len(before) if masked else len(before) - 1
        with self._precision.forward_context():
            vector = path.body(ids, ids.new_zeros(1), ids.new_tensor([position]))
            return torch.cat(list(path.logits(vector)), -1)[0].log_softmax(-1).cpu().numpy()

    def diagnose(self, scores: ItemScores) -> list[str]:
        """Returns a message for each way in which these scores may mislead. A healthy model has none."""
        return health.diagnose(self.model, scores)

    def unload(self) -> None:
        """Frees the weights now. A Trainer and its module refer to each other, and would hold them for a while."""
        self.model, self._module.path = replace(self.model, network=None), None

    def _item_scores(
        self, pieces: Pieces, definitions: Sequence[ScoreDefinition], wanted: dict[str, np.ndarray], found: np.ndarray
    ) -> ItemScores:
        chosen = np.stack(list(wanted.values()))
        log_probs = np.full(chosen.shape, math.nan)
        log_probs[chosen] = found[: chosen.sum()]
        by_masking = dict(zip(wanted, log_probs, strict=True))
        return ItemScores(self.model.name, self.model.tokenizer, pieces, definitions, by_masking)

    @environment_kept()
    def _log_probs(self, pieces: Pieces, requests: np.ndarray, progress: ProgressBar) -> np.ndarray:
        """Returns the log-probability that each request asks for, from the cache or else from the model."""
        model, causal, cache = self.model, self.model.kind == "causal", self._open_cache()
        if warning := accent_warning(model, [item.text for item in pieces.items]):
            self.warn(warning)
        if causal and self._long_rope_from:
            requests = in_whole_texts(pieces, requests, self._long_rope_from)
        plan = make_plan(pieces, requests, model.tokenizer.mask_token_id or 0)
        log_probs = np.full(len(plan.reads), math.nan)
        trainer = make_trainer(self._trainer_options, [_ScoreWriter(plan, log_probs, cache, progress)])

        # Shares are fixed before the cache is asked, as it may tell each process something else.
        mine = share_of_process(plan, causal, trainer.global_rank, trainer.world_size)
        if cache:
            log_probs[mine] = cache.get(plan.keys[mine].tolist())
        steps, tokens = make_steps(plan, mine[np.isnan(log_probs[mine])], causal, self._batch_sizes())

        of_classes = (requests["token"] < 0).any()
        self._module.classes = torch.from_numpy(self._token_classes).to(model.network.device) if of_classes else None
        progress.start(tokens)
        try:
            with quiet_lightning():
                trainer.predict(self._module, datamodule=FrozenDataModule(steps), return_predictions=False)
        finally:
            if cache:
                cache.save()
        if trainer.world_size > 1:  # a caller's own process group is none of ours
            log_probs = np.fmax.reduce(gather(log_probs))  # each process has NaN outside its own share
        return log_probs[plan.read_of]

    def _batch_sizes(self) -> BatchSizes:
        network, path = self.model.network, self._module.path
        block = self._batch_tokens or block_tokens(network)
        step = int(_STEP_OPERATIONS / (2 * network.num_parameters(exclude_embeddings=True)))
        return BatchSizes(block, min(step, 65536), path.head_rows // 2, path.reach)

    @cached_property
    def _token_classes(self) -> np.ndarray:
        return token_classes(self.model.tokenizer, self.model.network.config.get_text_config().vocab_size)

    @cached_property
    def _weights_hash(self) -> str:
        return weights_hash(self.model.network)

    def _open_cache(self) -> ScoreCache | None:
        if self._cache_folder is None:
            return None
        precision = str(self._precision.precision)
        if (matmul := torch.get_float32_matmul_precision()) != "highest":
            precision += f"-{matmul}"
        if self._long_rope_from:
            precision += "-longrope"  # a cache of 0.2.0 may hold a prefix's score from inside a long text
        return ScoreCache(self._cache_folder, self._weights_hash, precision, self.warn)


class _ScoreWriter(pl.Callback):
    """Puts each step's results in `log_probs` and in the cache as they come, so an interrupted run keeps them."""

    def __init__(self, plan: Plan, log_probs: np.ndarray, cache: ScoreCache | None, progress: ProgressBar) -> None:
        self._plan, self._log_probs, self._cache, self._progress = plan, log_probs, cache, progress
        self._on_sigterm = signal.getsignal(signal.SIGTERM)

    def on_predict_start(self, trainer: Any, pl_module: Any) -> None:
        # Lightning has put in a handler of its own, under which `kill` would be ignored.
        if self._on_sigterm is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, self._on_sigterm)

    def on_predict_batch_end(
        self, trainer: Any, pl_module: Any, outputs: Any, batch: Any, batch_idx: int, dataloader_idx: int = 0
    ) -> None:
        if batch:
            reads = torch.cat([block.reads for block in batch]).cpu().numpy()
            self._log_probs[reads] = outputs.cpu().double().numpy()
            if self._cache:
                self._cache.put(self._plan.keys[reads].tolist(), self._log_probs[reads].tolist())
            self._progress.advance(sum(block.ids.numel() for block in batch))
