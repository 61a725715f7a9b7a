"""Runs a job: its folder, its lock, its record, resuming, and wandb."""
