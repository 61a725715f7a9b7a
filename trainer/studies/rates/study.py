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
from trainer.grammar.catalog import load_constructions
from trainer.grammar.syntax import Tree
from trainer.runs.job import Job, Results, RunContext
from trainer.stats.inference import adjust, contrast_table, pairs_to_compare
from trainer.stats.rates import Tally, compare_rates
from trainer.stats.units import repeats_notice
from trainer.studies.rates.page import page


class RatesStudy(Job[EvaluateSettings, None]):
    """Counts each construction's two forms. Each name after --data is one corpus, however many files it has."""

    uses = ("accent.constructions",)
    wandb_tables = ("rates", "contrasts")
    needs_models = False
    page = staticmethod(page)

    def read_data(self) -> None:
        inputs = self.inputs
        self._corpora = inputs.corpora()
        require_trees(inputs.sources)
        constructions = load_constructions(self.settings.accent.constructions, inputs.language(), inputs.log)
        self._constructions = {each.name: each for each in constructions}
        self._tallies = {key: Tally() for key in itertools.product(self._corpora, self._constructions)}
        for corpus, sources in self._corpora.items():
            seen: Counter[int] = Counter()
            inputs.counts[corpus] = dict(sum((self._count(corpus, source, seen) for source in sources), Counter()))
            repeats = inputs.counts[corpus].get("repeats", 0)
            inputs.notice(repeats_notice(repeats, f"sentence(s) of {corpus}", "interval and test"))
            if not inputs.counts[corpus]:
                raise inputs.log.nothing_read([corpus])
        if not any(tally.n for tally in self._tallies.values()):
            inputs.report()
            raise ClozeprobeError("These sentences have none of the constructions.")
        if len({source.parse is None for source in inputs.sources}) > 1:
            inputs.caution(
                "Some corpora were parsed here and others came with their trees, so a difference may be the parser's. "
                "To treat them alike, put the treebank through `clozeprobe parse` first."
            )

    def _count(self, corpus: str, source: Source, seen: Counter[int]) -> Counter[str]:
        """Adds one file's sites to the corpus's tallies, and returns its numbers of sentences, words and repeats.

        A corpus streams by, so repeats are found by `seen`, which counts the hash of each sentence that has a site.
        """
        log, size = self.inputs.log, Counter[str]()
        for construction in self._constructions.values():
            for warning in construction.start_file(read_sentences(source, log.again(), need_trees=True)):
                log.notice(source.name, warning)
        with self.inputs.terminal.progress(f"Counting in {source.name}") as bar:
            bar.start(sum(line.startswith("1\t") for line in source.lines(log.again())))
            for tree in map(Tree, read_sentences(source, log, need_trees=True)):
                size.update(sentences=1, words=len(tree.words))
                bar.advance(1)
                sites = {name: list(each.sites(tree)) for name, each in self._constructions.items()}
                forms = {name: [site.english_like for site in own] for name, own in sites.items() if own}
                copies = seen[key := hash((tree.sentence.text, repr(forms)))]
                for name, own in forms.items():
                    self._tallies[corpus, name].add(sum(own), len(own), copies)
                if forms:
                    seen[key] += 1
                    size.update(repeats=bool(copies))
        return size

    def prepare(self, models: Sequence[Any]) -> Iterable[Any]:
        return [(source.sha256(), source.parse and source.parse.parent.name) for source in self.inputs.sources]

    def facts(self) -> dict[str, Any]:
        return {"english_forms": {name: each.english_form for name, each in self._constructions.items()}}

    def collect_results(self, outputs: list[None], context: RunContext) -> Results:
        rates = [
            (corpus, name, tally.n, tally.rate, *tally.interval, tally.hits, tally.clusters.total())
            for (corpus, name), tally in self._tallies.items()
        ]
        tests = [
            compare_rates(self._tallies[first, name], self._tallies[second, name]).row(
                analysis="rates", group=name, method="rate", first=first, second=second
            )
            for name, (first, second) in itertools.product(self._constructions, pairs_to_compare(list(self._corpora)))
        ]
        columns = ["data", "construction", "n", "rate", "ci_low", "ci_high", "english_like", "sentences"]
        contrasts = adjust(contrast_table(tests), ["analysis"])
        return Results({"rates": pd.DataFrame(rates, columns=columns), "contrasts": contrasts})
