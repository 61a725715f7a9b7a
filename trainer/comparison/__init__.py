"""Finished runs side by side: the tests between them, and their page."""
