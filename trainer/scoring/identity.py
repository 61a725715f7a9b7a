"""What tells one model from another: for the record of a run, and for the score cache."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

import torch

# A model's folder may also hold an optimiser's state, notes or data.
_MODEL_FILES = re.compile(
    r"config\.json|(model|pytorch_model)\b.*\.(safetensors|bin)|.*\.model|merges\.txt|vocab\.(txt|json)"
    r"|(tokenizer|tokenizer_config|added_tokens|special_tokens_map)\.json"
)


def revision_of(folder: Path) -> str:
    """A hash of a local model's files, which is the same on any machine."""
    files = [path for path in sorted(folder.iterdir(), key=lambda path: path.name) if _MODEL_FILES.fullmatch(path.name)]
    digest = hashlib.sha256()
    for path in files:
        if path.is_file():
            with path.open("rb") as file:
                digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{digest.hexdigest()}"


def weights_hash(network: Any) -> str:
    """The identity of a network: its weights as loaded, and the settings that give them meaning."""
    incidental = ("_name_or_path", "transformers_version")
    settings = {key: value for key, value in network.config.to_dict().items() if key not in incidental}
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True, default=str).encode())
    for key, tensor in sorted([*network.named_parameters(), *network.named_buffers()]):
        digest.update(key.encode())
        digest.update(tensor.detach().cpu().reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()
