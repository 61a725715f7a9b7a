"""Planting and curing an accent: language-model training at each share of the English-like form."""
