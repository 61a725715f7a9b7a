"""The surprisal of each word or region of a text."""

from trainer.studies.parts.study import Parts

STUDY = Parts
