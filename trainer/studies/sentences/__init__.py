"""Scores of any sentences or minimal pairs."""
