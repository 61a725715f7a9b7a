"""Scores texts with one model. A request goes down this file: encode, plan, cache, batch, predict, reduce."""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from trainer.corpora.items import Item
from trainer.models.encoding import accent_warning, encode
from trainer.models.model import LoadedModel
from trainer.models.properties import device_of, is_spread, long_rope_from
from trainer.models.translation import require_a_source
from trainer.progress import Progress
from trainer.runtime.devices import block_tokens
from trainer.scoring.batching import BatchSizes, make_steps
from trainer.scoring.blocks import BlockRunner
from trainer.scoring.cache import ScoreCache, weights_hash
from trainer.scoring.fast import fastest_path, plain_path
from trainer.scoring.methods import ScoreDefinition, define_scores
from trainer.scoring.parts import PartedTexts
from trainer.scoring.plan import in_whole_texts, make_plan, requests_for, wanted_tokens
from trainer.scoring.tables import ItemScores
from trainer.scoring.tokens import Tokens
from trainer.scoring.word_ends import WordEnds, find_word_ends, token_classes

_SPREAD_BLOCK = 4096
_STEP_OPERATIONS = 7e11  # a few seconds on a laptop, which bounds what a kill can cost


class Engine:
    """Runs a loaded model where it is. Its weights must not change meanwhile, as the short cuts copy them.

    `warn` is given each notice for the user, and `seed` decides sampled positions. `precision` is Lightning's name for
    it, and is part of the `cache`'s key. With `runs_alone`, each input is read whole and alone, by the plain pass.
    """

    def __init__(
        self,
        model: LoadedModel,
        warn: Callable[[str], None],
        *,
        seed: int = 0,
        cache: Path | None = None,
        precision: str = "32-true",
        batch_tokens: int | None = None,
        runs_alone: bool = False,
    ) -> None:
        self.model = model
        self.warn = warn
        self._seed = seed
        self._cache_folder = cache
        self._precision = precision
        self._batch_tokens = batch_tokens
        self._runs_alone = runs_alone
        self._device = device_of(model.network)
        self._long_rope_from = long_rope_from(model.network.config)
        self._runner = BlockRunner(model.name, plain_path(model) if runs_alone else fastest_path(model))
        self._classes: dict[object, np.ndarray] = {}  # of tokens, by chat template

    def score(
        self,
        items: Sequence[Item],
        methods: Sequence[str],
        progress: Progress,
        *,
        k: Sequence[int] = (),
        max_positions: int | None = None,
        word_ends: bool = False,
    ) -> ItemScores:
        """Returns each item's scores by these methods, with the log-probabilities of its tokens.

        A causal model's words have a log-probability only with `word_ends`.
        """
        require_a_source(self.model, [item.context for item in items])
        definitions = define_scores(methods, self.model.kind, k, self._seed, max_positions)
        tokens = Tokens(items, encode(self.model, items))
        wanted = wanted_tokens(tokens, definitions)
        requests = np.concatenate([requests_for(tokens, masking, chosen) for masking, chosen in wanted.items()])
        if not (word_ends and "causal" in methods):
            return self._item_scores(tokens, definitions, wanted, self.log_probs(tokens, requests, progress))
        ends = self._word_ends(tokens)
        log_probs = self.log_probs(tokens, np.concatenate([requests, ends.requests]), progress)
        corrections = ends.corrections(log_probs[len(requests) :], len(tokens.words.item))
        return replace(self._item_scores(tokens, definitions, wanted, log_probs), word_corrections=corrections)

    def score_parts(
        self, texts: Sequence[Sequence[str]], progress: Progress, *, join_clitics: bool = True
    ) -> list[np.ndarray]:
        """Returns the log-probability of each word or region of each text, and warns of what `diagnose` finds."""
        require_a_source(self.model, [parts[0] for parts in texts])
        classes = self._token_classes if self.model.kind == "causal" else None
        parts = PartedTexts(self.model, texts, classes, join_clitics)
        log_probs = self.log_probs(parts.tokens, parts.requests, progress)
        for problem in self._item_scores(parts.tokens, [], {parts.masking: parts.counted}, log_probs).diagnose():
            self.warn(problem)
        return parts.totals(log_probs)

    def score_vocabulary(self, before: list[int], after: list[int]) -> np.ndarray:
        """Returns the log-probability of every token of the vocabulary, as the one token between these ids."""
        model = self.model
        path = self._runner.path
        masked = model.kind == "masked"
        ids = torch.tensor([[*before, model.tokenizer.mask_token_id, *after] if masked else before])
        ids = ids.to(self._device)
        position = len(before) if masked else len(before) - 1
        vector = path.body(ids, ids.new_zeros(1), ids.new_tensor([position]))
        return torch.cat(list(path.logits(vector)), -1)[0].log_softmax(-1).cpu().numpy()

    def _word_ends(self, tokens: Tokens) -> WordEnds:
        is_counted = tokens.in_sentence() & (tokens.words.of_token >= 0)
        is_end = is_counted & tokens.is_end()
        in_words = is_counted & ~is_end
        requests = requests_for(tokens, "causal", in_words)
        words = tokens.words.of_token[in_words]
        owners = tokens.item[in_words]
        texts = [item.text for item in tokens.items]
        ends = find_word_ends(requests, words, owners, texts, self._token_classes, bool(self.model.chat))
        # An end token is in its word's plain sum. The correction says the same of any ending, so it takes its place.
        return ends.less(requests_for(tokens, "causal", is_end), tokens.words.of_token[is_end])

    def _item_scores(
        self, tokens: Tokens, definitions: Sequence[ScoreDefinition], wanted: dict[str, np.ndarray], answers: np.ndarray
    ) -> ItemScores:
        chosen = np.stack(list(wanted.values()))
        log_probs = np.full(chosen.shape, math.nan)
        log_probs[chosen] = answers[: chosen.sum()]
        by_masking = dict(zip(wanted, log_probs, strict=True))
        return ItemScores(replace(self.model, network=None), tokens, definitions, by_masking)

    def log_probs(
        self, tokens: Tokens, requests: np.ndarray, progress: Progress, classes: np.ndarray | None = None
    ) -> np.ndarray:
        """Returns the log-probability that each request asks for, from the cache or else from the model.

        A request for token -n is for the nth column of `classes`, which are by default those of word ends.
        """
        model = self.model
        causal = self.model.kind == "causal"
        cache = self._open_cache(classes)
        if warning := accent_warning(model, [item.text for item in tokens.items]):
            self.warn(warning)
        if causal and self._runs_alone:
            requests = in_whole_texts(tokens, requests, 0)
        elif causal and self._long_rope_from:
            requests = in_whole_texts(tokens, requests, self._long_rope_from)
        plan = make_plan(tokens, requests, model.tokenizer.mask_token_id or 0)
        log_probs = np.full(len(plan.predictions), math.nan)
        if cache:
            log_probs[:] = cache.get(plan.keys.tolist())
        steps, n_tokens = make_steps(plan, np.flatnonzero(np.isnan(log_probs)), causal, self._batch_sizes())

        if classes is None and (requests["token"] < 0).any():
            classes = self._token_classes
        self._runner.token_classes = None if classes is None else torch.from_numpy(classes).to(self._device)
        progress.start(n_tokens)
        try:
            for step in steps:
                blocks = [build() for build in step]
                predictions = torch.cat([block.plan_index for block in blocks]).numpy()
                answers = self._runner([block.to(self._device) for block in blocks])
                log_probs[predictions] = answers.cpu().double().numpy()
                if cache:  # as they come, so that an interrupted run keeps them
                    cache.put(plan.keys[predictions].tolist(), log_probs[predictions].tolist())
                progress.advance(sum(block.input_ids.numel() for block in blocks))
        finally:
            if cache:
                cache.save()
        return log_probs[plan.prediction_of]

    def _batch_sizes(self) -> BatchSizes:
        network = self.model.network
        path = self._runner.path
        block = self._batch_tokens or block_tokens(network, self._device)
        step = int(_STEP_OPERATIONS / (2 * self.model.body_weights))
        if is_spread(network):  # each pass may read the weights from disk
            block = self._batch_tokens or max(block, _SPREAD_BLOCK)
        return BatchSizes(
            block_tokens=1 if self._runs_alone else block,
            step_tokens=min(step, 65536),
            step_predictions=path.head_rows // 2,
            reach=path.reach,
        )

    @property
    def _token_classes(self) -> np.ndarray:
        template = self.model.chat and self.model.chat.digest
        if template not in self._classes:
            self._classes[template] = token_classes(self.model)
        return self._classes[template]

    @cached_property
    def _weights_hash(self) -> str:
        return weights_hash(self.model)

    def _open_cache(self, classes: np.ndarray | None) -> ScoreCache | None:
        if self._cache_folder is None:
            return None
        precision = self._precision
        if (matmul := torch.get_float32_matmul_precision()) != "highest":
            precision += f"-{matmul}"
        if self._long_rope_from:
            precision += "-longrope"  # its scores depend on the length of the whole text
        if classes is not None:  # a key has only the number of its class
            precision += f"-{hashlib.sha256(np.packbits(classes > 0).tobytes()).hexdigest()[:16]}"
        return ScoreCache(self._cache_folder, self._weights_hash, precision, self.warn)
