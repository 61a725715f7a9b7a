"""The device and the precision that a Trainer stands for, and what follows from them."""

import os
import shutil
import subprocess
from contextlib import suppress
from typing import Any

import pytorch_lightning as pl
import torch

from trainer.runtime.precisions import spelt_out

# Under any other precision, mixed ones too, the weights are float32.
_WEIGHT_TYPES = {"bf16-true": torch.bfloat16, "16-true": torch.float16, "64-true": torch.float64}
# CUDA has an error of its own. MPS and the CPU raise a plain RuntimeError.
_NO_MEMORY = ("out of memory", "Invalid buffer size", "can't allocate memory", "not enough memory")
_VECTORS_A_TOKEN = 64  # as wide as the hidden state: a generous count of what a layer holds at once


def weight_type(trainer: pl.Trainer) -> torch.dtype:
    return _WEIGHT_TYPES.get(trainer.precision, torch.float32)


def describe(trainer: pl.Trainer) -> str:
    """Returns a sentence such as "Running on NVIDIA H100 (79 GB), in bfloat16"."""
    device = trainer.strategy.root_device
    if device.type == "cuda":
        card = torch.cuda.get_device_properties(device)
        name = f"{card.name} ({card.total_memory / 2**30:.0f} GB)"
    elif device.type == "cpu":
        threads = torch.get_num_threads()
        name = f"the CPU ({threads} threads)" if threads > 1 else "the CPU (1 thread)"
    else:
        name = "Apple's GPU (MPS)" if device.type == "mps" else str(device)
    processes = f", with {trainer.world_size} processes" if trainer.world_size > 1 else ""
    return f"Running on {name}, in {spelt_out(trainer.precision)}{processes}."


def unusable_gpu() -> str:
    """Returns a notice if the machine has an NVIDIA GPU that torch cannot use, and the user has not hidden it."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if hidden or torch.cuda.is_available() or not (card := _nvidia_card()):
        return ""
    if torch.version.cuda is None:
        cause = f"torch {torch.__version__} was built without CUDA"
        fix = "Install a CUDA build"
    else:
        cause = f"torch, built for CUDA {torch.version.cuda}, cannot start it"
        fix = "Update NVIDIA's driver, or install a build for the CUDA version that nvidia-smi shows"
    return f"This machine has a GPU ({card}), but {cause}. {fix}: see https://pytorch.org/get-started/locally/"


def _nvidia_card() -> str:
    if program := shutil.which("nvidia-smi"):
        with suppress(OSError, subprocess.SubprocessError):
            command = [program, "--query-gpu=name", "--format=csv,noheader"]
            return subprocess.run(command, capture_output=True, text=True, timeout=10, check=True).stdout.split("\n")[0]
    return ""


def block_tokens(network: Any, device: torch.device) -> int:
    """Returns how many tokens to run at once: what suits a CPU's cache, or half of a GPU's free memory."""
    if device.type != "cuda":
        return 1536 if device.type == "cpu" else 8192
    free, _ = torch.cuda.mem_get_info(device)
    token = _VECTORS_A_TOKEN * getattr(network.config.get_text_config(), "hidden_size", 4096) * network.dtype.itemsize
    return min(max(free // 2 // token, 512), 16384)


def is_out_of_memory(error: RuntimeError) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or any(words in str(error) for words in _NO_MEMORY)
