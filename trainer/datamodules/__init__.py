"""Batches for Lightning."""
