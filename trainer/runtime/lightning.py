"""Makes Lightning Trainers that print nothing and count every item once."""

import inspect
import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import pytorch_lightning as pl
from lightning_fabric.plugins.environments import LightningEnvironment, SLURMEnvironment
from lightning_fabric.utilities.exceptions import MisconfigurationException
from pytorch_lightning.callbacks import ModelCheckpoint
from pytorch_lightning.loggers import Logger
from pytorch_lightning.strategies import DDPStrategy, SingleDeviceStrategy

from trainer.errors import ClozeprobeError, did_you_mean
from trainer.runtime import environment

# What the run folder and exact counts depend on.
_FIXED = {
    "enable_autolog_hparams": False,  # a run logs all its settings itself
    "enable_progress_bar": False,
    "enable_model_summary": False,
    "use_distributed_sampler": False,
    "num_sanity_val_steps": 0,
}
# These would leave items unscored or epochs unvalidated, and the tables would not show it.
_UNSAFE = (
    "enable_checkpointing fast_dev_run overfit_batches limit_predict_batches limit_val_batches limit_test_batches "
    "val_check_interval check_val_every_n_epoch barebones plugins"
).split()


class _Srun(SLURMEnvironment):
    @staticmethod
    def _validate_srun_variables() -> None:
        """Does nothing: `environment.check_processes` checks the same, and names our flags."""


def make_trainer(
    options: Mapping[str, Any], callbacks: Sequence[pl.Callback] = (), loggers: Sequence[Logger] = ()
) -> pl.Trainer:
    """Returns a Trainer on one device, the best present, unless `options` ask for more.

    The callbacks and loggers that `options` name are not made here, since each belongs to one fit or one model.
    """
    known = [key for key in inspect.signature(pl.Trainer.__init__).parameters if key != "self"]
    for key, value in options.items():
        if key not in known:
            raise ClozeprobeError(f"Lightning's Trainer has no setting '{key}'. {did_you_mean(key, known)}")
        if key in _UNSAFE or _FIXED.get(key, value) != value:
            raise ClozeprobeError(f"trainer.{key} cannot be set: every item must be counted once. See --limit.")
    settings: dict[str, Any] = {"devices": 1, "log_every_n_steps": 1, **options, **_FIXED}
    settings["logger"] = list(loggers) or False
    settings["callbacks"] = list(callbacks)
    settings["enable_checkpointing"] = any(isinstance(callback, ModelCheckpoint) for callback in callbacks)
    # Under SLURM, Lightning saves hpc_ckpt_*.ckpt in its root on a signal, and loads any that it finds there, unasked.
    settings["default_root_dir"] = Path(__file__).parent
    try:
        with quiet_lightning():
            if environment.launcher() == "srun":
                settings["plugins"] = [_Srun(auto_requeue=False)]
            elif environment.launcher() == "sbatch":
                settings["plugins"] = [LightningEnvironment()]
            trainer = pl.Trainer(**settings)
            if isinstance(trainer.strategy, DDPStrategy) and settings.get("strategy", "auto") in ("auto", "ddp"):
                # One process may wait hours for another; a classifier need not use every weight.
                settings["strategy"] = DDPStrategy(timeout=timedelta(days=1), find_unused_parameters=True)
                return pl.Trainer(**settings)
    except (MisconfigurationException, ValueError, TypeError, RuntimeError, ImportError) as error:
        raise ClozeprobeError(f"Lightning refused the trainer settings: {error}") from error
    if not isinstance(trainer.strategy, SingleDeviceStrategy):
        raise ClozeprobeError("trainer.strategy must be 'auto' or 'ddp'.")
    return trainer


@contextmanager
def quiet_lightning() -> Iterator[None]:
    loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
            yield
    except SystemExit as error:
        if isinstance(error.__context__, KeyboardInterrupt):  # Lightning would end the caller's program
            raise KeyboardInterrupt from None
        raise
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
