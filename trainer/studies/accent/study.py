"""The accent study: English-like forms against the others, in matched pairs and in natural sentences."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import TypeVar

import pandas as pd

from trainer.corpora.items import Item
from trainer.errors import ClozeprobeError
from trainer.grammar.constructions import Natural, Pair, build, constructions_of
from trainer.runs.job import Results
from trainer.seeding import sample_evenly
from trainer.stats.inference import FEW
from trainer.studies.accent import statistics
from trainer.studies.accent.page import page
from trainer.studies.accent.statistics import CONTROL, DIRECTIONS, ENGLISH, NATURAL_ENGLISH, NATURAL_OTHER, OTHER
from trainer.studies.base import Study
from trainer.studies.scores import Scores

T = TypeVar("T")
_PAIR_COLUMNS = [
    "item_id",
    "construction",
    "source_id",
    "direction",
    "initial",
    "person",
    "english",
    "other",
    "control",
    "context",
]


class Accent(Study):
    uses = ("accent", "limit", "context")
    compared = (*Study.compared, "ratios")
    page = staticmethod(page)

    def items(self) -> list[Item]:
        settings, intake, options = self.settings, self.intake, self.settings.accent
        intake.resolve()
        language = intake.language(settings.language)
        analysed = list(intake.clauses(language, "strict"))
        names = options.constructions or constructions_of(language)
        built = {one.name: one for one in (build(name, analysed, language, settings.seed) for name in names)}
        intake.use(rule=settings.rule == "strict")
        self._kinds = {name: one.kind for name, one in built.items()}

        # Rare forms are the scarce evidence, so a sample takes evenly from the directions and the forms.
        pairs: list[tuple[str, Pair]] = []
        natural: list[tuple[str, Natural]] = []
        for name, one in built.items():
            short = [p for p in one.pairs if not options.max_words or len(p.english.split()) <= options.max_words]
            pairs += self._sample([(name, pair) for pair in short], options.max_pairs, _pair_key)
            natural += self._sample([(name, item) for item in one.natural], options.max_natural, _natural_key)
            intake.log.notices += one.warnings
            intake.counts[name] = {f"skipped: {reason}": count for reason, count in one.skipped.items()}
            intake.counts[name] |= {"pairs": len(one.pairs), "over_max_words": len(one.pairs) - len(short)}
            intake.counts[name] |= {"natural": len(one.natural)}
        pairs = self._sample(pairs, settings.limit, _pair_key)
        natural = self._sample(natural, settings.limit, _natural_key)
        if not pairs and not natural:
            intake.report()
            raise ClozeprobeError("These sentences have none of the constructions.")

        rows = [asdict(pair) | {"item_id": pair.pair_id, "construction": name} for name, pair in pairs]
        self._pairs = pd.DataFrame(rows, columns=_PAIR_COLUMNS).astype({"initial": bool})
        for name in built:
            self._count_directions(name)
        return [item for name, pair in pairs for item in self._sides(name, pair)] + [
            self._natural(name, item) for name, item in natural
        ]

    def methods(self, items: Sequence[Item]) -> list[str]:
        chosen = ["pll_word_l2r", "causal"] if self.settings.methods is None else self.settings.methods
        # The corpus ratio is made of `target`.
        return [*chosen, *(["target"] if "target" not in chosen and any(item.target for item in items) else [])]

    def analyse(self, scored: Scores) -> Results:
        scores, models = scored.table, scored.models
        reference = str(self.settings.reference if self.settings.reference in models else models[0])
        if self.settings.reference not in (None, reference):
            self.intake.notice(f"{self.settings.reference} has no scores, so the reference is {reference}.")
        tables = statistics.analyse(scores, self._pairs.set_index("item_id"), reference, self.settings.seed)
        results = Results(
            tables | {"matched_pairs": self._pairs}, facts={"constructions": self._kinds, "reference": reference}
        )
        for row in tables["ratios"].to_dict("records"):
            results.log(row["model"], f"target/{row['group']}/ratio", row["ratio"])
        return results

    def _sample(self, found: list[T], size: int | None, key: Callable[[T], tuple[str, object]]) -> list[T]:
        strata: dict[object, list[str]] = {}
        for item_id, stratum in map(key, found):
            strata.setdefault(stratum, []).append(item_id)
        kept = sample_evenly((strata[name] for name in sorted(strata, key=str)), size, self.settings.seed)
        return [one for one in found if key(one)[0] in kept]

    def _count_directions(self, name: str) -> None:
        directions = self._pairs.loc[self._pairs["construction"] == name, "direction"]
        counts = {direction: int((directions == direction).sum()) for direction in DIRECTIONS}
        self.intake.counts[name] |= {f"scored: {direction}": count for direction, count in counts.items()}
        if len(directions) and min(counts.values()) < FEW:
            self.intake.log.notices.append(
                f"{name}: {' and '.join(f'{count} pairs {way}' for way, count in counts.items())}. A model favours "
                f"any original over its edit, and under {FEW} pairs cannot offset that, so each direction stands alone."
            )

    def _sides(self, name: str, pair: Pair) -> list[Item]:
        context = pair.context if self.settings.context else ""
        sides = (
            (ENGLISH, pair.english, pair.english_target),
            (OTHER, pair.other, pair.other_target),
            (CONTROL, pair.control, pair.control_target),
        )
        return [
            Item(pair.pair_id, text, side, context, target, name, pair.source_id)
            for side, text, target in sides
            if text
        ]

    def _natural(self, name: str, found: Natural) -> Item:
        condition = NATURAL_ENGLISH if found.english_like else NATURAL_OTHER
        context = found.context if self.settings.context else ""
        return Item(found.item_id, found.text, condition, context, found.target, name, found.source_id, True)


def _pair_key(entry: tuple[str, Pair]) -> tuple[str, object]:
    return entry[1].pair_id, (entry[0], entry[1].direction)


def _natural_key(entry: tuple[str, Natural]) -> tuple[str, object]:
    return entry[1].item_id, (entry[0], entry[1].english_like)
