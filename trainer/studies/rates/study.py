"""Counts constructions and the atlas's orders in corpora. It needs no language model."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from trainer.config.evaluate import EvaluateSettings
from trainer.corpora.items import ALL
from trainer.corpora.parses import parsed
from trainer.corpora.sources import Source, resolve
from trainer.corpora.treebank import require_trees
from trainer.errors import ClozeprobeError, did_you_mean
from trainer.grammar.catalog import COUNTED_ANYWHERE, load_constructions
from trainer.grammar.orders import load_orders
from trainer.runs.job import Job, Results, RunContext
from trainer.stats.inference import pairs_to_compare
from trainer.stats.units import repeats_notice
from trainer.studies.rates import statistics
from trainer.studies.rates.page import page
from trainer.studies.rates.segments import read_segments
from trainer.studies.rates.sites import Counted, SiteStore
from trainer.studies.rates.statistics import TwoCorpora


class RatesStudy(Job[EvaluateSettings, None]):
    """Counts each construction's two forms. Each name after --data is one corpus, however many files it has."""

    uses = ("accent.constructions", "atlas.orders", "atlas.smallest_effect", "rates", "reference")
    wandb_tables = ("rates", "contrasts", "pull")
    needs_models = False
    page = staticmethod(page)

    def read_data(self) -> None:
        settings, inputs = self.settings, self.inputs
        corpora = inputs.corpora()
        inputs.use_columns("group", "condition")
        self._segments = read_segments(corpora, settings.rates, inputs)
        self._reference = self._find_reference()
        gold = self._gold_sources()
        trees, language = inputs.trees("by_line" if settings.rates.aligned else "by_number"), inputs.language()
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
        segments, sites, seed = self._segments.rows, self._store.table(), self.settings.seed
        corpora, of_site = self._segments.corpora, segments.astype({"corpus": "category", "group": "category"})
        sites = sites.join(of_site.filter(["corpus", "group", "cluster"]), on="segment")
        sites = sites if "cluster" in sites else sites.assign(cluster=sites["sentence"])
        found = set(sites["construction"].unique())
        names = [name for name in self._counted.names if name in found or name in self._counted.constructions]
        orders = [name for name in names if name in self._counted.orders]
        groups = [group for group in sites["group"].unique() if group not in ("", ALL)]

        against = [(self._reference, corpus) for corpus in corpora if corpus != self._reference]
        compared = {
            pair: [TwoCorpora.of(*pair, group, sites, segments, seed) for group in (ALL, *groups)]
            for pair in (against if self.settings.reference else pairs_to_compare(corpora))
        }
        every = [one for own in compared.values() for one in own]
        tables = {
            "rates": (rates := statistics.rate_table(sites, corpora, names, groups)).sort_values(
                "construction", key=lambda column: column.isin(orders), kind="stable"
            ),
            "contrasts": statistics.contrasts(every, names, orders),
            "lemmas": statistics.lemma_table(every, names),
        }
        varying = statistics.varying_orders(rates, self._reference, orders)
        pulled = [one for pair in against for one in compared[pair]]
        tables["pull"] = statistics.pull_table(pulled, varying, self.settings.atlas.smallest_effect)
        if self._parser_errors is not None:
            tables["parser_errors"] = self._parser_errors
        if context.is_global_zero:
            self._store.save(context.folder.claim("sites.csv"))
        notices = [
            f"{one.left_out:,} line(s) are empty in {one.second} or in {one.first}, and leave that comparison."
            for one in every
            if one.left_out and one.group == ALL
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
        corpora, given = self._segments.corpora, self.settings.reference
        if given is None or given in corpora:
            return given or corpora[0]
        for same in (Path.resolve, lambda path: path.name, lambda path: path.name.removesuffix(".txt")):
            if len(found := [corpus for corpus in corpora if same(Path(corpus)) == same(Path(given))]) == 1:
                return found[0]
        raise ClozeprobeError(
            f"The reference '{given}' is not among the corpora in --data. {did_you_mean(given, corpora)}"
        )

    def _count(self, source: Source, start: int, is_numbered: bool) -> None:
        """Adds one file's sites. A parsed sentence's id begins with the number of its segment."""
        inputs, row, last = self.inputs, {}, -1
        with inputs.terminal.progress(f"Counting in {source.name}") as bar:
            bar.start(sum(line.startswith("1\t") for line in source.lines(inputs.log.again())))
            for place, (tree, sites) in enumerate(self._counted.in_file(source, inputs.log)):
                segment = start + (int(tree.sentence.sent_id.partition("-")[0]) - 1 if is_numbered else place)
                if segment != last:
                    row, last = self._segments.rows.iloc[segment].to_dict(), segment
                size = inputs.counts.setdefault(row["corpus"], {"sentences": 0, "words": 0})
                size |= {"sentences": size["sentences"] + 1, "words": size["words"] + len(tree.words)}
                if sites:
                    self._store.add(tree, sites, segment, row)
                bar.advance(1)

    def _gold_sources(self) -> list[Source]:
        if not (name := self.settings.rates.gold):
            return []
        if not self.settings.parser:
            raise ClozeprobeError("--rates.gold measures a parser's errors. Give --parser too, or leave it out.")
        require_trees(sources := resolve([name], self.settings.encoding))
        return sources

    def _against_gold(self, gold: list[Source]) -> pd.DataFrame:
        """Returns each rate in a treebank's own trees, and in the parser's trees of the same sentences."""
        inputs, counts = self.inputs, Counter[tuple[str, str, bool]]()
        for source in gold:
            reparsed = parsed(source, inputs.parser, inputs.columns, inputs.log, inputs.terminal.progress)
            for side, trees in (("gold", source), ("parsed", reparsed)):
                for _, sites in self._counted.in_file(trees, inputs.log.again()):
                    counts.update((site.name, side, site.english) for site in sites)
        table = pd.DataFrame({"construction": self._counted.names})
        for side in ("gold", "parsed"):
            hits, misses = (
                pd.Series([counts[name, side, form] for name in table["construction"]]) for form in (True, False)
            )
            table[f"{side}_n"], table[f"{side}_rate"] = hits + misses, hits / (hits + misses)
        return table.assign(difference=table["parsed_rate"] - table["gold_rate"]).dropna()
