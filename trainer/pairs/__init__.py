"""Pairs of an English-like form and another: where they come from, and what a model's scores on them come to."""
