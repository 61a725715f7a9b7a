"""A run goes on only with the settings, models and data that it began with."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from trainer.config.files import as_saved, flattened
from trainer.config.paths import MODELS_HOME, with_absolute_paths
from trainer.config.settings import RunSettings
from trainer.errors import ClozeprobeError
from trainer.runs.record import Record

# These change no result, or only through the data, whose rows are compared.
_INCIDENTAL = (
    "wandb checkpoint_minutes skip_unavailable cache no_cache batch_tokens encoding device_map max_memory "
    "gradient_checkpointing"
).split()
_AFRESH = "start afresh with --overwrite or another --out"


def differences(path: Path, earlier: Record, settings: RunSettings, command: str) -> dict[str, Any]:
    """Returns the settings that differ, with the values that the earlier run had."""
    if earlier.command != command:
        return {"command": earlier.command}
    if not earlier.settings:
        raise ClozeprobeError(
            f"{path / 'config.yaml'} is missing or damaged, so the run's settings are not known. "
            f"Restore it, or {_AFRESH}."
        )
    stored = flattened(with_absolute_paths(earlier.settings))  # so that two paths are equal if they lead to one place
    now = flattened(as_saved(settings))
    for selector in ("job", "study"):
        if stored.get(selector) != now.get(selector):
            return {selector: stored.get(selector)}
    before = settings.defaults() | stored
    keys = [*now, *(key for key in stored if key.startswith("trainer."))]
    keys = [key for key in keys if key.partition(".")[0] not in (*_INCIDENTAL, MODELS_HOME)]
    return {key: before.get(key) for key in keys if before.get(key) != now.get(key)}


def check_settings(path: Path, earlier: Record, settings: RunSettings, command: str) -> None:
    different = differences(path, earlier, settings, command)
    different.pop("data", None)  # the files may have moved; `check_inputs` compares what is in them
    if different:
        had = ", ".join(f"{key}: {value}" for key, value in different.items())
        lost = "" if (path / "config.yaml").is_file() else " Its config.yaml is missing."
        raise ClozeprobeError(
            f"The run in {path} has other settings ({', '.join(different)}).{lost} Resume it with {had}; or {_AFRESH}."
        )


def check_inputs(path: Path, earlier: Record, record: Record, data_change: Callable[[Path], str]) -> None:
    def refusal(what: str, how: str) -> ClozeprobeError:
        return ClozeprobeError(f"{what} has changed since the run in {path} began: {how}. Restore it, or {_AFRESH}.")

    entries = {entry.model: entry for entry in record.models}
    # Nothing is kept of a model that failed to score, so it may have been mended.
    mended = {entry.model for entry in earlier.failed_models if earlier.command == "evaluate"}
    for entry in (entry for entry in earlier.models if entry.model not in mended):
        if entry.model not in entries:
            raise ClozeprobeError(f"{entry.model} is part of the run in {path}, but cannot be reached now. Try later.")
        if entries[entry.model].identity != entry.identity:
            raise refusal(entry.model, "its files are not the same")
    before = [file.sha256 for file in earlier.data]
    now = [file.sha256 for file in record.data]
    same_rows = earlier.data_hash == record.data_hash
    how = "" if same_rows and before == now else data_change(path)
    if how or not same_rows:
        edited = ", ".join(file.name for file in record.data if file.sha256 not in before)
        raise refusal("The data", f"{how or 'its rows are not the same'}{edited and f' (see {edited})'}")
