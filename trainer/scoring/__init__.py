"""From a model and texts to scores. Other packages use these names alone, and import torch when they do."""

from trainer.scoring.blanks import fill_blanks
from trainer.scoring.engine import Engine
from trainer.scoring.tables import ItemScores

__all__ = ["Engine", "ItemScores", "fill_blanks"]
