"""A plain Lightning Trainer that prints and writes nothing, and a logger that keeps what it is given."""

import pytorch_lightning as pl
from pytorch_lightning.loggers import Logger


class Recorder(Logger):
    name, version = "recorder", 0

    def __init__(self):
        super().__init__()
        self.rows, self.config = [], {}

    def log_metrics(self, metrics, step=None):
        self.rows.append(metrics)

    def log_hyperparams(self, params):
        self.config |= params

    def values(self, key):
        return [row[key] for row in self.rows if key in row]


def plain_trainer(**options):
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    return pl.Trainer(**{"accelerator": "cpu", "log_every_n_steps": 1, "enable_model_summary": False} | quiet | options)
