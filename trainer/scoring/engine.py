"""Scores texts with one model. A request goes down this file: encode, plan, cache, batch, predict, reduce."""

import math
import signal
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pytorch_lightning as pl
import torch
from lightning_fabric.utilities import move_data_to_device

from trainer.corpora.items import Item
from trainer.datamodules.frozen import FrozenDataModule, Step
from trainer.models.chat import in_chat
from trainer.models.encoding import accent_warning, encode
from trainer.models.hooks import has_own_code
from trainer.models.loading import load_language_model
from trainer.models.model import LoadedModel
from trainer.models.properties import device_of, is_spread, long_rope_from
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
from trainer.scoring.forward import PlainPath
from trainer.scoring.methods import ScoreDefinition, define_scores
from trainer.scoring.parts import PartedTexts
from trainer.scoring.pieces import Pieces
from trainer.scoring.plan import Plan, in_whole_texts, make_plan, requests_for, wanted_pieces
from trainer.scoring.tables import ItemScores
from trainer.scoring.word_ends import WordEnds, find_word_ends, token_classes

_SPREAD_BLOCK = 4096
_STEP_OPERATIONS = 7e11  # a few seconds on a laptop, which bounds what a kill can cost


class Engine:
    """Loads a model once, in the precision and on the device that Lightning's `trainer` options ask for.

    `seed` decides sampled positions, random weights and noise. `warn` is given each notice for the user. `spread` has
    the memory to use on each device, for a model that is to lie across several. A model that is loaded already is run
    where it is, with no Trainer, as its owner may be in the middle of a fit. Its weights must not change meanwhile.
    `chat` and `system` are those of `in_chat`.
    """

    def __init__(
        self,
        model: str | LoadedModel,
        warn: Callable[[str], None],
        *,
        seed: int = 0,
        trainer: Mapping[str, Any] | None = None,
        cache: Path | None = None,
        batch_tokens: int | None = None,
        chat: bool | None = False,
        system: str | None = None,
        spread: Mapping[str, str] | None = None,
    ) -> None:
        self.warn, self._seed, self._trainer_options = warn, seed, trainer or {}
        self._cache_folder, self._batch_tokens, self._precision = cache, batch_tokens, None
        # No probe can show that a hook ignores positions and rows, so such a model reads each input whole and alone.
        self._runs_alone = not isinstance(model, str) and has_own_code(model.network)
        self._classes: dict[object, np.ndarray] = {}  # of tokens, by chat template
        if isinstance(model, str):
            with environment_kept():
                lightning = make_trainer(self._trainer_options)
                place, self._precision = lightning.strategy.root_device, lightning.precision_plugin
                model = load_language_model(model, seed, weight_type(lightning), place if spread is None else spread)
        for notice in model.notices:
            warn(notice)
        self.model, self._device = in_chat(model, chat, system), device_of(model.network)
        self._long_rope_from = long_rope_from(model.network.config)
        self._module = FrozenLM(model.name, PlainPath(model.network) if self._runs_alone else fastest_path(model))

    def score(
        self,
        items: Sequence[Item],
        methods: Sequence[str],
        progress: ProgressBar,
        *,
        k: Sequence[int] = (),
        max_positions: int | None = None,
        word_ends: bool = False,
    ) -> ItemScores:
        """Returns each item's scores by these methods, with the log-probabilities of its pieces.

        A causal model's words have a log-probability only with `word_ends`.
        """
        definitions = define_scores(methods, self.model.kind, k, self._seed, max_positions)
        pieces = Pieces(items, encode(self.model, items))
        wanted = wanted_pieces(pieces, definitions)
        requests = np.concatenate([requests_for(pieces, masking, chosen) for masking, chosen in wanted.items()])
        if not (word_ends and "causal" in methods):
            return self._item_scores(pieces, definitions, wanted, self._log_probs(pieces, requests, progress))
        ends = self._word_ends(pieces)
        log_probs = self._log_probs(pieces, np.concatenate([requests, ends.requests]), progress)
        corrections = ends.corrections(log_probs[len(requests) :], len(pieces.words.item))
        return replace(self._item_scores(pieces, definitions, wanted, log_probs), word_corrections=corrections)

    def score_parts(
        self, texts: Sequence[Sequence[str]], progress: ProgressBar, *, join_clitics: bool = True
    ) -> list[np.ndarray]:
        """Returns the log-probability of each word or region of each text, and warns of what `diagnose` finds."""
        classes = self._token_classes if self.model.kind == "causal" else None
        parts = PartedTexts(self.model, texts, classes, join_clitics)
        log_probs = self._log_probs(parts.pieces, parts.requests, progress)
        for problem in self.diagnose(self._item_scores(parts.pieces, [], {parts.masking: parts.counted}, log_probs)):
            self.warn(problem)
        return parts.totals(log_probs)

    @torch.no_grad()
    def score_vocabulary(self, before: list[int], after: list[int]) -> np.ndarray:
        """Returns the log-probability of every token of the vocabulary, as the one piece between these ids."""
        model, path = self.model, self._module.path
        masked = model.kind == "masked"
        ids = torch.tensor([[*before, model.tokenizer.mask_token_id, *after] if masked else before])
        ids = ids.to(self._device)
        position = len(before) if masked else len(before) - 1
        with self._precision.forward_context() if self._precision else nullcontext():
            vector = path.body(ids, ids.new_zeros(1), ids.new_tensor([position]))
            return torch.cat(list(path.logits(vector)), -1)[0].log_softmax(-1).cpu().numpy()

    def diagnose(self, scores: ItemScores) -> list[str]:
        """Returns a message for each way in which these scores may mislead. A healthy model has none."""
        return health.diagnose(self.model, scores)

    def unload(self) -> None:
        """Frees the weights now. A Trainer and its module refer to each other, and would hold them for a while."""
        self.model, self._module.path = replace(self.model, network=None), None

    def _word_ends(self, pieces: Pieces) -> WordEnds:
        in_words = pieces.in_sentence() & (pieces.words.of_piece >= 0)
        requests = requests_for(pieces, "causal", in_words)
        words, owners = pieces.words.of_piece[in_words], pieces.item[in_words]
        texts = [item.text for item in pieces.items]
        return find_word_ends(requests, words, owners, texts, self._token_classes, bool(self.model.chat))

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
        if causal and self._runs_alone:
            requests = in_whole_texts(pieces, requests, 0)
        elif causal and self._long_rope_from:
            requests = in_whole_texts(pieces, requests, self._long_rope_from)
        plan = make_plan(pieces, requests, model.tokenizer.mask_token_id or 0)
        log_probs = np.full(len(plan.reads), math.nan)
        writer = _ScoreWriter(plan, log_probs, cache, progress)
        trainer = make_trainer(self._trainer_options, [writer]) if self._precision else None
        rank, processes = (trainer.global_rank, trainer.world_size) if trainer else (0, 1)

        # Shares are fixed before the cache is asked, as it may tell each process something else.
        mine = share_of_process(plan, causal, rank, processes)
        if cache:
            log_probs[mine] = cache.get(plan.keys[mine].tolist())
        steps, tokens = make_steps(plan, mine[np.isnan(log_probs[mine])], causal, self._batch_sizes())

        of_classes = (requests["token"] < 0).any()
        self._module.classes = torch.from_numpy(self._token_classes).to(self._device) if of_classes else None
        progress.start(tokens)
        try:
            self._predict(steps, trainer, writer)
        finally:
            if cache:
                cache.save()
        if processes > 1:  # a caller's own process group is none of ours
            log_probs = np.fmax.reduce(gather(log_probs))  # each process has NaN outside its own share
        return log_probs[plan.read_of]

    def _predict(self, steps: list[Step], trainer: pl.Trainer | None, writer: "_ScoreWriter") -> None:
        if trainer:
            with quiet_lightning():
                trainer.predict(self._module, datamodule=FrozenDataModule(steps), return_predictions=False)
            return
        for number, step in enumerate(steps):
            blocks = move_data_to_device([build() for build in step], self._device)
            with torch.no_grad():
                writer.on_predict_batch_end(None, None, self._module.predict_step(blocks, number), blocks, number)

    def _batch_sizes(self) -> BatchSizes:
        network, path = self.model.network, self._module.path
        block = self._batch_tokens or block_tokens(network, self._device)
        step = int(_STEP_OPERATIONS / (2 * self.model.body_weights))
        if is_spread(network):  # each pass may read the weights from disk
            block = self._batch_tokens or max(block, _SPREAD_BLOCK)
        return BatchSizes(1 if self._runs_alone else block, min(step, 65536), path.head_rows // 2, path.reach)

    @property
    def _token_classes(self) -> np.ndarray:
        template = self.model.chat and self.model.chat.digest
        if template not in self._classes:
            self._classes[template] = token_classes(self.model)
        return self._classes[template]

    @cached_property
    def _weights_hash(self) -> str:
        return weights_hash(self.model)

    def _open_cache(self) -> ScoreCache | None:
        if self._cache_folder is None or self._precision is None:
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
