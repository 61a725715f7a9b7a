"""Adjacent repeats in natural text. It streams the text, and needs tokenizers alone."""

from trainer.studies.repetition.study import Repetition

STUDY = Repetition
