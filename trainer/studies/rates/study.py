"""Counts constructions as the corpora stream by. It needs no language model."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from trainer.config.evaluate import EvaluateSettings
from trainer.corpora.sources import Source
from trainer.corpora.treebank import read_sentences, require_trees
from trainer.errors import ClozeprobeError
from trainer.grammar.clauses import analyse
from trainer.grammar.constructions import constructions_of, load_construction
from trainer.grammar.habits import Habits
from trainer.grammar.syntax import Tree
from trainer.runs.job import Bench, Job, Results
from trainer.stats.inference import adjust, contrast_table
from trainer.stats.rates import Tally, compare_rates
from trainer.studies.rates.page import page

_MOST_CORPORA_CROSSED = 6


class Rates(Job[EvaluateSettings, None]):
    """Each name after --data is one corpus, however many files it has."""

    uses = ("accent.constructions",)
    compared = ("rates", "contrasts")
    needs_models = False
    page = staticmethod(page)

    def read(self) -> None:
        intake = self.intake
        self._corpora = intake.corpora()
        require_trees(intake.sources)
        self._language = language = intake.language(self.settings.language)
        names = self.settings.accent.constructions or constructions_of(language)
        self._constructions = {each.name: each for each in (load_construction(name, language) for name in names)}
        if len(self._constructions) < len(names):
            raise ClozeprobeError("Two of the constructions have one name. Rename one.")
        self._tallies = {key: Tally() for key in itertools.product(self._corpora, self._constructions)}
        for corpus, sources in self._corpora.items():
            intake.counts[corpus] = dict(sum((self._count(corpus, source) for source in sources), Counter()))
            if not intake.counts[corpus]:
                raise intake.log.nothing_read([corpus])
        if not any(tally.n for tally in self._tallies.values()):
            intake.report()
            raise ClozeprobeError("These sentences have none of the constructions.")
        if len({source.parse is None for source in intake.sources}) > 1:
            intake.caution(
                "Some corpora were parsed here and others came with their trees, so a difference may be the parser's. "
                "To treat them alike, put the treebank through `clozeprobe parse` first."
            )

    def _count(self, corpus: str, source: Source) -> Counter[str]:
        log, habits = self.intake.log, Habits()
        size: Counter[str] = Counter()
        for sentence in read_sentences(source, log, need_trees=True):
            habits.add(sentence)
            size.update(sentences=1, words=len(sentence.words))
        for warning in habits.warnings(self._language, "strict"):
            log.notice(source.name, warning)
        with self.intake.terminal.progress(f"Counting in {source.name}") as bar:
            bar.start(size["sentences"])
            for sentence in read_sentences(source, log.again(), need_trees=True):
                tree, clauses = Tree(sentence), analyse(sentence, habits, self._language, "strict").clauses
                for name, construction in self._constructions.items():
                    forms = [site.english_like for site in construction.sites(tree, clauses)]
                    self._tallies[corpus, name].add(sum(forms), len(forms))
                bar.advance(1)
        return size

    def prepare(self, models: Sequence[Any]) -> Iterable[Any]:
        return [(source.sha256(), source.parse and source.parse.parent.name) for source in self.intake.sources]

    def facts(self) -> dict[str, Any]:
        return {"english_forms": {name: each.english_form for name, each in self._constructions.items()}}

    def conclude(self, outcomes: list[None], bench: Bench) -> Results:
        rates = [
            (corpus, name, tally.n, tally.rate, *tally.interval, tally.english_like, tally.sentences.total())
            for (corpus, name), tally in self._tallies.items()
        ]
        corpora = list(self._corpora)
        few = len(corpora) <= _MOST_CORPORA_CROSSED
        steps = list(itertools.combinations(corpora, 2) if few else itertools.product(corpora[:1], corpora[1:]))
        tests = [
            compare_rates(self._tallies[first, name], self._tallies[second, name]).row(
                analysis="rates", group=name, method="rate", first=first, second=second
            )
            for name, (first, second) in itertools.product(self._constructions, steps)
        ]
        columns = ["data", "construction", "n", "rate", "ci_low", "ci_high", "english_like", "sentences"]
        contrasts = adjust(contrast_table(tests), ["analysis"])
        return Results({"rates": pd.DataFrame(rates, columns=columns), "contrasts": contrasts})
