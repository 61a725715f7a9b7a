"""Planting and curing an accent: masked-LM training at each share of the English-like form."""
