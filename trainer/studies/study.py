"""What a zero-shot study supplies: items before scoring, and tables after it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import pandas as pd

from trainer.config.settings import EvaluateSettings
from trainer.corpora.items import Item
from trainer.seeding import sample_evenly
from trainer.studies.session import Session


class Study(ABC):
    drops_long_items = False  # otherwise they stay, with the status too_long

    def __init__(self, settings: EvaluateSettings, session: Session) -> None:
        self.settings, self.session, self.intake = settings, session, session.intake

    @abstractmethod
    def read(self) -> list[Item]: ...

    @abstractmethod
    def methods(self, items: Sequence[Item]) -> list[str]:
        """The scores to compute. A model gets those that suit it."""

    @abstractmethod
    def analyse(self, scores: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """Tables, by file name without `.csv`."""

    def keep(self, items: list[Item], too_long: set[str]) -> list[Item]:
        """The items to score, given the ids of those to drop because some model cannot take them."""
        return items

    def limited(self, items: list[Item]) -> list[Item]:
        ids = {item.item_id for item in items}
        kept = sample_evenly([ids], self.settings.limit, self.settings.seed)
        self.intake.counts["items"] = {"found": len(ids), "sampled": len(kept)}
        return [item for item in items if item.item_id in kept]
