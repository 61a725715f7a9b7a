"""`clozeprobe train`: the same life as `evaluate`, with other settings."""

from trainer.commands.evaluate import run

__all__ = ["run"]
