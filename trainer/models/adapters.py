"""PEFT adapters: finding one, and the base that it was trained on."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import errors

from trainer import migrate
from trainer.errors import ClozeprobeError, InputError, ModelRefused, require
from trainer.models.files import explained, fetch_file, find_folder, has_weights, revision_of
from trainer.models.model import parse_name

CONFIG = "adapter_config.json"
LABELS = "labels.json"
BASE = "base.json"
_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")


@dataclass(frozen=True)
class Adapter:
    name: str
    folder: Path
    revision: str
    base: str  # the name of the model under it
    settings: dict[str, Any]

    @property
    def is_classifier(self) -> bool:
        return self.settings.get("task_type") == "SEQ_CLS"

    @property
    def labels(self) -> list[str]:
        """Returns the names of a classifier's classes, for which peft has no place."""
        with explained(self.name, "labels"):
            path = fetch_file(self.name, self.folder, LABELS)
            return list(json.loads(path.read_bytes())) if path else ["LABEL_0", "LABEL_1"]

    def check_base(self, revision: str) -> None:
        """Refuses a local base, of this hash, that is known to have had other files when the adapter was trained."""
        path = self.folder / BASE
        with explained(self.name, BASE):
            trained_on = (
                json.loads(path.read_bytes())["revision"] if path.is_file() else migrate.base_revision(self.folder)
            )
        if trained_on not in (None, revision) and self.base != self.name:
            raise ModelRefused(
                f"{self.base} has changed since the adapter {self.name} was trained on it, so together they would be "
                f"another model. Restore it, or name a copy of the old one as base_model_name_or_path in {CONFIG}."
            )


def find_adapter(name: str) -> Adapter | None:
    """Returns the adapter that this name holds, if any. Weights that stand beside it are its base."""
    given = parse_name(name)
    if given.gguf:
        return None
    folder = find_folder(name, "config.json", CONFIG)
    with suppress(errors.HTTPError, errors.LocalEntryNotFoundError, errors.OfflineModeIsEnabled):
        fetch_file(name, folder, CONFIG)  # a whole model that was fetched before must still open with no network
    if not (folder / CONFIG).is_file():
        return None
    require("peft", f"{name} holds an adapter, which")
    with explained(name, "adapter"):
        settings = dict(json.loads((folder / CONFIG).read_bytes()))
        if not any(fetch_file(name, folder, file) for file in _WEIGHTS):
            raise ClozeprobeError(f"{name} has {CONFIG} and no {_WEIGHTS[0]}. Save the adapter again, or remove it.")
        beside = (folder / "config.json").is_file() and has_weights(name, folder)
    base = name if beside else _base_name(name, folder, settings)
    return Adapter(name, folder, revision_of(folder) if given.is_local else folder.name, base, settings)


def _base_name(name: str, folder: Path, settings: dict[str, Any]) -> str:
    if not isinstance(place := settings.get("base_model_name_or_path"), str) or not place:
        raise InputError(str(folder / CONFIG), None, "names no base model. Set base_model_name_or_path in it.")
    revision = None if Path(place).exists() else settings.get("revision")
    base = f"{place}@{revision}" if revision else place
    try:
        find_folder(base, "config.json")
    except ClozeprobeError as error:
        fix = f"That is the base of the adapter {name}, as base_model_name_or_path in its {CONFIG} says."
        raise type(error)(f"{error} {fix}") from None
    return base


def check_changes_weights(name: str, config: Any) -> None:
    if config.is_prompt_learning or getattr(config, "alora_invocation_tokens", None):
        raise ModelRefused(
            f"{name} is an adapter that acts on the input, which is not supported. LoRA and its kin are."
        )
