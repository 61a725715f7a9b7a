"""Paired tests, bootstrap intervals and regressions."""
