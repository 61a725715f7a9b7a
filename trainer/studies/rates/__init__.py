"""How often each corpus takes each construction's English-like form."""

from trainer.studies.rates.study import Rates

STUDY = Rates
