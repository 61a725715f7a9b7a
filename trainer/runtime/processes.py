"""Starting the processes of a run, and noticing when one of them dies."""

import _thread
import os
import re
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import pytorch_lightning as pl
import torch.distributed as distributed

from trainer.errors import ProcessLost
from trainer.runtime.interrupts import HELPER_MARK
from trainer.runtime.lightning import quiet_lightning

T = TypeVar("T")
_SECONDS_TO_SAVE = 20
_PEER_IS_GONE = re.compile(r"gloo|nccl|Connection (closed|reset)", re.IGNORECASE)


@contextmanager
def started_processes(trainer: pl.Trainer) -> Iterator[None]:
    """Starts and joins the other processes, if any. Each of them runs the whole command again."""
    launcher = trainer.strategy.launcher
    if launcher is None:
        yield
        return
    os.environ[HELPER_MARK] = str(os.getpid())
    helpers: list[subprocess.Popen[bytes]] = []
    done = threading.Event()
    try:
        with quiet_lightning():
            launcher.launch(trainer.strategy.setup_environment, trainer=trainer)
        # Lightning answers a helper's death by killing this process, with no word and nothing saved.
        watched = getattr(launcher, "procs", [])
        helpers = list(watched)
        watched[:] = []
        threading.Thread(target=_stop_when_one_dies, args=(helpers, done), daemon=True).start()
        yield
    except BaseException as error:
        done.set()
        helpers += getattr(launcher, "procs", [])
        lost = any(helper.poll() not in (None, 0, 2) for helper in helpers)  # with 2, it has said why
        for helper in helpers:
            helper.terminate()
            with suppress(subprocess.TimeoutExpired):
                helper.wait(_SECONDS_TO_SAVE)
        if lost or (isinstance(error, RuntimeError) and _PEER_IS_GONE.search(str(error))):
            raise ProcessLost(
                "Another process of this run has died, perhaps for want of memory. What was saved is intact: "
                "run the command again, and for training add --resume."
            ) from None
        raise
    done.set()
    distributed.destroy_process_group()


def _stop_when_one_dies(helpers: list[subprocess.Popen[bytes]], done: threading.Event) -> None:
    while helpers and not done.wait(1):
        if any(helper.poll() for helper in helpers):
            _thread.interrupt_main(signal.SIGTERM)
            return


def gather(value: T) -> list[T]:
    """Returns every process's value, the first process's first."""
    if not (distributed.is_available() and distributed.is_initialized()):
        return [value]
    values: list[Any] = [None] * distributed.get_world_size()
    distributed.all_gather_object(values, value)
    return values
