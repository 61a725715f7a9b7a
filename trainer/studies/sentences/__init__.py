"""Scores of any sentences or minimal pairs."""

from trainer.studies.sentences.study import Sentences

STUDY = Sentences
