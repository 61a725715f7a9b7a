"""From a model and texts to scores. Other packages use these names alone, and import torch when they do."""

from trainer.scoring.blanks import fill_blanks
from trainer.scoring.engine import Engine
from trainer.scoring.fast import fastest_path
from trainer.scoring.slots import SlotWords, score_slots
from trainer.scoring.tables import ItemScores

__all__ = ["Engine", "ItemScores", "SlotWords", "fastest_path", "fill_blanks", "score_slots"]
