"""Measures an accent in a model while it learns."""
