"""Counts constructions and the atlas's orders in corpora. It needs no language model."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from trainer.config.evaluate import RatesSettings
from trainer.corpora.items import ALL
from trainer.corpora.parses import parsed
from trainer.corpora.sources import Source, resolve
from trainer.corpora.treebank import require_trees
from trainer.errors import ClozeprobeError, did_you_mean
from trainer.grammar.catalog import COUNTED_ANYWHERE, load_constructions
from trainer.grammar.orders import load_orders
from trainer.inputs import learners
from trainer.runs.job import Job, Results, RunContext
from trainer.stats.inference import pairs_to_compare
from trainer.stats.units import repeats_notice
from trainer.studies.rates import statistics
from trainer.studies.rates.page import page
from trainer.studies.rates.segments import read_segments
from trainer.studies.rates.sites import Counted, SiteStore
from trainer.studies.rates.statistics import TwoCorpora


class RatesStudy(Job[RatesSettings, None]):
    """Counts each construction's two forms. Each name after --data is one corpus, however many files it has."""

    wandb_tables = ("rates", "contrasts", "pull")
    page = staticmethod(page)

    def read_data(self) -> None:
        inputs = self.inputs
        corpora = inputs.corpora()
        if learners.are_essays(inputs):
            table = learners.essays_and_corrections(inputs)
            inputs.sources = [table]
            corpora = {table.name: [table]}
            aligned = self.settings.rates.model_copy(update={"aligned": True})
            self.settings = self.settings.model_copy(update={"rates": aligned})
        settings = self.settings
        self._segments = read_segments(corpora, settings.rates, inputs)
        self._reference = self._find_reference()
        gold = self._gold_sources()
        trees = inputs.trees("by_line" if settings.rates.aligned else "by_number")
        language = inputs.language()
        names = settings.accent.constructions or (None if language.has_file else COUNTED_ANYWHERE)
        orders = {} if settings.atlas.orders == [] else load_orders(settings.atlas.orders)
        self._counted = Counted(load_constructions(names, language, inputs.log), orders)
        self._store = SiteStore(self._counted.names)
        for given, sources in corpora.items():
            for source in sources:
                self._count(trees[source.place], self._segments.starts[given, source.name], source.kind != "treebank")
        for corpus, repeats in self._store.repeats.items():
            inputs.counts[corpus] |= {"repeats": repeats} if repeats else {}
            inputs.notice(repeats_notice(repeats, f"sentence(s) of {corpus}", "interval and test"))
        if not len(self._store):
            inputs.report()
            raise ClozeprobeError("These sentences have none of the constructions.")
        self._parser_errors = self._against_gold(gold) if gold else None

    def prepare(self, models: Sequence[Any]) -> Iterable[Any]:
        return [(source.sha256(), source.parse and source.parse.parent.name) for source in self.inputs.sources]

    def facts(self) -> dict[str, Any]:
        rows = self._segments.rows
        resampled = "lines" if self.settings.rates.aligned else "sentences"
        return {
            "english_forms": self._counted.english_forms,
            "reference": self._reference,
            "resampled": "documents" if resampled == "lines" and rows["document"].ne("").any() else resampled,
            "parsed": any(source.parse for source in self.inputs.sources),
        }

    def collect_results(self, outputs: list[None], context: RunContext) -> Results:
        segments = self._segments.rows
        corpora = self._segments.corpora
        of_segments = segments.astype({"corpus": "category", "group": "category"}).filter(
            ["corpus", "group", "cluster"]
        )
        sites = self._store.table().join(of_segments, on="segment")
        if "cluster" not in sites:
            sites["cluster"] = sites["sentence"]
        present = set(sites["construction"].unique())
        names = [name for name in self._counted.names if name in present or name in self._counted.constructions]
        orders = [name for name in names if name in self._counted.orders]
        groups = [ALL, *(group for group in sites["group"].unique() if group not in ("", ALL))]

        against_reference = [(self._reference, corpus) for corpus in corpora if corpus != self._reference]
        compared = against_reference if self.settings.reference else pairs_to_compare(corpora)
        comparisons = [
            TwoCorpora.of(first, second, group, sites, segments, self.settings.seed)
            for first, second in compared
            for group in groups
        ]
        rates = statistics.rate_table(sites, corpora, names, groups)
        varying = statistics.varying_orders(rates, self._reference, orders)
        with_reference = [two for two in comparisons if two.first == self._reference]
        tables = {
            "rates": rates.sort_values("construction", key=lambda column: column.isin(orders), kind="stable"),
            "contrasts": statistics.contrasts(comparisons, names, orders),
            "lemmas": statistics.lemma_table(comparisons, names),
            "pull": statistics.pull_table(with_reference, varying, self.settings.atlas.smallest_effect),
        }
        if self._parser_errors is not None:
            tables["parser_errors"] = self._parser_errors
        if context.is_global_zero:
            self._store.save(context.folder.claim("sites.csv"))
        notices = [
            f"{two.left_out:,} line(s) are empty in {two.second} or in {two.first}, and leave that comparison."
            for two in comparisons
            if two.left_out and two.group == ALL
        ]
        results = Results(tables, notices=notices, facts={"fixed": [name for name in orders if name not in varying]})
        for row in rates[rates["group"] == ALL].to_dict("records"):
            is_charted = row["construction"] not in results.facts["fixed"]
            results.log(row["data"], f"{row['construction']}/rate", row["rate"], is_charted)
        for row in tables["pull"][tables["pull"]["kind"] == ALL].to_dict("records"):
            results.log(row["data"], "pull/reference/all", row["pull"])
        return results

    def _find_reference(self) -> str:
        """Returns the corpus that --reference names, by its path or its file's name; or else the first."""
        corpora = self._segments.corpora
        given = self.settings.reference
        if given is None or given in corpora:
            return given or corpora[0]
        for spelling in (Path.resolve, lambda path: path.name, lambda path: path.name.removesuffix(".txt")):
            matches = [corpus for corpus in corpora if spelling(Path(corpus)) == spelling(Path(given))]
            if len(matches) == 1:
                return matches[0]
        raise ClozeprobeError(
            f"The reference '{given}' is not among the corpora in --data. {did_you_mean(given, corpora)}"
        )

    def _count(self, source: Source, start: int, is_numbered: bool) -> None:
        """Adds one file's sites. A parsed sentence's id begins with the number of its segment."""
        inputs = self.inputs
        row = {}
        last_segment = -1
        with inputs.terminal.progress(f"Counting in {source.name}") as bar:
            bar.start(sum(line.startswith("1\t") for line in source.lines(inputs.log.again())))
            for place, (tree, sites) in enumerate(self._counted.in_file(source, inputs.log)):
                segment = start + (int(tree.sentence.sent_id.partition("-")[0]) - 1 if is_numbered else place)
                if segment != last_segment:
                    row = self._segments.rows.iloc[segment].to_dict()
                    last_segment = segment
                inputs.log.add_counts(row["corpus"], {"sentences": 1, "words": len(tree.words)})
                if sites and row["filled"]:
                    self._store.add(tree, sites, segment, row)
                bar.advance(1)

    def _gold_sources(self) -> list[Source]:
        if not self.settings.rates.gold:
            return []
        if not self.settings.parser:
            raise ClozeprobeError("--rates.gold measures a parser's errors. Give --parser too, or leave it out.")
        sources = resolve([self.settings.rates.gold], self.settings.encoding)
        require_trees(sources)
        return sources

    def _against_gold(self, gold: list[Source]) -> pd.DataFrame:
        """Returns each rate in a treebank's own trees, and in the parser's trees of the same sentences."""
        inputs = self.inputs
        counts: Counter[tuple[str, str, bool]] = Counter()
        for source in gold:
            reparsed = parsed(source, inputs.parser, inputs.columns, inputs.log, inputs.terminal.progress)
            for side, trees in (("gold", source), ("parsed", reparsed)):
                for _, sites in self._counted.in_file(trees, inputs.log.again()):
                    counts.update((site.name, side, site.english) for site in sites)
        table = pd.DataFrame({"construction": self._counted.names})
        for side in ("gold", "parsed"):
            english = pd.Series([counts[name, side, True] for name in table["construction"]])
            other = pd.Series([counts[name, side, False] for name in table["construction"]])
            table[f"{side}_n"] = english + other
            table[f"{side}_rate"] = english / (english + other)
        return table.assign(difference=table["parsed_rate"] - table["gold_rate"]).dropna()
