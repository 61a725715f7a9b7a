"""Reads what SLURM and torchrun say about this process, and puts back the variables that libraries set."""

import os
import re
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from trainer.errors import ClozeprobeError

_RANKS = ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")
_SET_BY_LIBRARIES = re.compile("KMP_|TORCH|TRITON_|CUDA_|CUBLAS_|WANDB_|TOKENIZERS_|HF_|PL_|USE_HUB_")


def launcher() -> str:
    """Returns what started this process: torchrun, srun, sbatch (a job script with no srun), or ''."""
    if "TORCHELASTIC_RUN_ID" in os.environ:
        return "torchrun"
    if "SLURM_NTASKS" not in os.environ or os.environ.get("SLURM_JOB_NAME") in ("bash", "interactive"):
        return ""
    return "sbatch" if os.environ.get("ENVIRONMENT") == "BATCH" and "SLURM_STEP_ID" not in os.environ else "srun"


def is_first_process() -> bool:
    return all(os.environ.get(name, "0") == "0" for name in _RANKS)


def check_processes(devices: int, nodes: int) -> None:
    """Refuses settings that disagree with the launcher: Lightning would wait for ever, or do the job several times."""
    name = launcher()
    if name == "sbatch" and nodes > 1:
        raise ClozeprobeError(f"trainer.num_nodes is {nodes}, but only srun starts a job on several. Put it in front.")
    if name not in ("torchrun", "srun"):
        return
    total = int(os.environ["WORLD_SIZE" if name == "torchrun" else "SLURM_NTASKS"])
    if name == "torchrun":
        started_nodes = total // int(os.environ.get("LOCAL_WORLD_SIZE", total))
    else:
        started_nodes = int(os.environ.get("SLURM_NNODES", nodes))
    if total % started_nodes:
        raise ClozeprobeError(f"srun spread {total} tasks over {started_nodes} nodes. Use --ntasks-per-node instead.")
    if (devices, nodes) != (total // started_nodes, started_nodes):
        raise ClozeprobeError(
            f"{name} started {total} process(es) on {started_nodes} node(s), but the settings ask for "
            f"{devices * nodes} on {nodes}. "
            f"Give --trainer.devices {total // started_nodes} --trainer.num_nodes {started_nodes}."
        )


def slurm_job() -> str | None:
    return os.environ.get("SLURM_JOB_ID")


def was_requeued() -> bool:
    return slurm_job() is not None and os.environ.get("SLURM_RESTART_COUNT", "0") != "0"


def requeue_signals() -> list[signal.Signals]:
    """Returns the signals that tell a SLURM job to save and go back in the queue: SIGUSR1, by Lightning's custom."""
    return [signal.SIGUSR1] if slurm_job() and hasattr(signal, "SIGUSR1") else []


def requeue_after(signal_number: int) -> None:
    if signal_number in requeue_signals() and is_first_process():
        with suppress(OSError):  # the work is saved, and the command to go on has been printed
            subprocess.run(["scontrol", "requeue", str(slurm_job())], check=False)


@contextmanager
def environment_kept() -> Iterator[None]:
    """Puts back the variables that libraries set, which would reach the caller's later subprocesses. Others stay."""
    before = dict(os.environ)
    try:
        yield
    finally:
        for name in filter(_SET_BY_LIBRARIES.match, {*before, *os.environ}):
            if name in before:
                os.environ[name] = before[name]
            else:
                os.environ.pop(name, None)
