"""The recursion study: four artificial languages, from random tokens to nested brackets."""

from trainer.studies.recursion.study import Recursion

STUDY = Recursion
