"""Brings what an earlier release stored up to date, as it is read. The files themselves stay as they are."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

# Every config that a run saved has all the settings of its release, and so these. People write only a few.
_IN_EVERY_SAVED_CONFIG = {"skip_invalid", "skip_unavailable", "negatives", "columns.split", "wandb.entity"}
_UNTOUCHED_ADAPT = {"adapt.mask_rate": 0.25}
_UNUSED_BY_RATES = ("models", "prompt", "chat")


def config(values: dict[str, Any]) -> dict[str, Any]:
    """Returns a config's values, by dotted key. Only one that a run saved is changed."""
    if not values.keys() >= _IN_EVERY_SAVED_CONFIG:
        return values
    if values.get("study") == "rates" and "system" not in values:  # up to 0.4.0 it took these, and ignored them
        return {key: value for key, value in values.items() if key not in _UNUSED_BY_RATES}
    adapt = {key: value for key, value in values.items() if key.startswith("adapt.") and value is not None}
    if adapt and "job" not in values:  # 0.2.0 took any adapt setting to name that job
        return values | {"job": "classifier" if adapt == _UNTOUCHED_ADAPT else "adapt"}
    return values


def record(stored: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Returns the content of the run.json in a folder."""
    if stored.get("study") == "classification" and "select" not in stored:  # up to 0.4.0 the setting always held
        settings = stored.get("settings") or _config_in(folder)
        return stored | {"select": settings.get("select", "val_mcc")}
    return stored


def checkpoint(stored: dict[str, Any], datamodule: str, patience: int | None, tensor: Callable[[float], Any]) -> None:
    """Adds to a fit's checkpoint what its datamodule and EarlyStopping save. Up to 0.4.0, only its history tells.

    `tensor` is torch's, which this file does not import: configs are read before torch is.
    """
    if datamodule in stored:
        return
    if datamodule == "AcceptabilityDataModule":
        stored["state_dict"]["_extra_state"] = 0.0  # the classifier's threshold, which each validation sets anew
    history = stored["callbacks"]["History"]
    epochs = history["epochs"]
    batches = sum(step["epoch"] > len(epochs) for step in history["steps"])
    stored[datamodule] = {"epoch": len(epochs), "batches": batches}
    for key, mode, choose in (("val/mcc", "max", max), ("val/loss", "min", min)):
        values = [row.get(key.replace("/", "_")) for row in epochs]
        if patience and values and None not in values:
            stored["callbacks"]["EarlyStopping" + repr({"monitor": key, "mode": mode})] = {
                "best_score": tensor(choose(values)),
                "wait_count": len(values) - 1 - values.index(choose(values)),
                "stopped_epoch": 0,
                "patience": patience,
            }


def base_revision(adapter: Path) -> str | None:
    """Returns the hash that an adapter's base had in training. Up to 0.4.0, only the run around it has that."""
    with suppress(OSError, ValueError, TypeError, KeyError, StopIteration):
        trained = json.loads((adapter / "training.json").read_bytes())["model"]
        entries = json.loads((adapter.resolve().parent.parent / "run.json").read_bytes())["models"]
        entry = next(entry for entry in entries if entry["model"] == trained)
        revision = str(entry.get("base", entry["revision"])).rpartition("@")[2]
        return revision if revision.startswith("sha256:") else None
    return None


def _config_in(folder: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError, yaml.YAMLError):
        return dict(yaml.safe_load((folder / "config.yaml").read_text(encoding="utf-8-sig")))
    return {}
