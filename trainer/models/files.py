"""A model's files, from a folder or the Hub, and a cause and a fix for each way in which that fails."""

import errno
import hashlib
import json
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import transformers
from huggingface_hub import constants, errors, hf_hub_download, snapshot_download, try_to_load_from_cache
from huggingface_hub import logging as hub_logging

from trainer.errors import ClozeprobeError, ModelUnavailable, StorageError, cause_of
from trainer.models.model import REMOTE_CODE, parse_name
from trainer.runtime.environment import environment_kept

# In the order in which transformers looks for them.
_WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json")
# A model's folder may also hold an optimiser's state, notes or data.
_MODEL_FILES = re.compile(
    r"config\.json|(model|pytorch_model)\b.*\.(safetensors|bin)|.*\.model|merges\.txt|vocab\.(txt|json)"
    r"|(tokenizer|tokenizer_config|added_tokens|special_tokens_map)\.json|adapter_(config\.json|model\.\w+)"
)


def find_folder(name: str, *markers: str) -> Path:
    """Returns the folder that holds one of these files: the user's own, or one commit's in the Hub's cache."""
    model = parse_name(name)
    if not model.is_local and (
        model.place.startswith((".", "~")) or model.place.count("/") > 1 or Path(model.place).anchor
    ):
        raise ClozeprobeError(f"{name}: no such model folder.")
    for marker in markers:
        if model.is_local and Path(model.place, marker).is_file():
            return Path(model.place)
        with explained(name, "configuration"), suppress(errors.RemoteEntryNotFoundError):
            if not model.is_local:
                try:
                    return Path(hf_hub_download(model.place, marker, revision=model.revision)).parents[
                        marker.count("/")
                    ]
                except errors.LocalEntryNotFoundError:  # with no network, the cache may still know that it is absent
                    if try_to_load_from_cache(model.place, marker, revision=model.revision) is None:
                        raise
    if model.gguf:
        raise ClozeprobeError(f"{name}: no such file. A GGUF file is a path, or OWNER/REPOSITORY/FILE.gguf on the Hub.")
    raise ClozeprobeError(f"{name} is not a model folder: it has no {markers[0]}.")


def fetch_code(name: str, folder: Path) -> None:
    """Puts a model's own Python files in its folder."""
    if not (model := parse_name(name)).is_local:
        snapshot_download(model.place, revision=folder.name, allow_patterns="*.py")


def fetch_weights(name: str, folder: Path) -> list[Path]:
    """Returns the checkpoint's files, which are all in `folder` afterwards."""
    with explained(name, "weights"):
        weights = next(filter(None, (fetch_file(name, folder, file) for file in _WEIGHTS)), None)
        if weights is None:
            raise ClozeprobeError(f"{name} has no weights: neither {_WEIGHTS[0]} nor {_WEIGHTS[2]}.")
        if weights.suffix != ".json":
            return [weights]
        shards = sorted(set(json.loads(weights.read_bytes())["weight_map"].values()))
        return [fetch_file(name, folder, shard) or folder / shard for shard in shards]


def has_weights(name: str, folder: Path) -> bool:
    return any(fetch_file(name, folder, file) for file in _WEIGHTS)


def fetch_file(name: str, folder: Path, file: str) -> Path | None:
    """Returns one of a model's files, or None if it has no such file."""
    model = parse_name(name)
    # The cache also remembers which files a commit lacks, so a model that was used once needs no network.
    if not model.is_local and try_to_load_from_cache(model.place, file, revision=folder.name) is None:
        with suppress(errors.RemoteEntryNotFoundError):
            hf_hub_download(model.place, file, revision=folder.name)
    return folder / file if (folder / file).is_file() else None


@contextmanager
def explained(name: str, part: str) -> Iterator[None]:
    """Turns the libraries' many failures into one short message. Meanwhile they may fetch no kernel, which is code."""
    try:
        with quiet(), environment_kept():
            os.environ["USE_HUB_KERNELS"] = "NO"
            yield
    except ClozeprobeError:
        raise
    except Exception as error:
        raise _explanation(name, part, error) from error


def _explanation(name: str, part: str, error: BaseException) -> ClozeprobeError:
    """Returns our error for a library's. transformers raises OSError for nearly everything, so its causes decide."""
    model = parse_name(name)
    causes = [error]
    while behind := causes[-1].__cause__:
        causes.append(behind)

    def any_is(*kinds: type) -> bool:
        return any(isinstance(cause, kinds) for cause in causes)

    codes = {getattr(cause, "errno", None) for cause in causes}
    if codes & {errno.ENOSPC, errno.EDQUOT} or any("No space left on device" in str(cause) for cause in causes):
        return StorageError(
            f"The disk is full, so {name} cannot be stored in {constants.HF_HUB_CACHE}. "
            "Free some space, or set HF_HUB_CACHE to a folder on another disk."
        )
    if any_is(MemoryError) or any("out of memory" in str(cause) or "allocate memory" in str(cause) for cause in causes):
        return ClozeprobeError(
            f"{name} does not fit in the device's memory. The precision bf16-true needs half as much as "
            "float32: give --trainer.precision bf16-true. To score, --device-map auto can also spread it."
        )
    if "trust_remote_code" in str(error) or "does not recognize this architecture" in str(error):
        return ClozeprobeError(
            f"{name} needs code that transformers {transformers.__version__} does not have. Upgrade transformers; or, "
            "if the model comes with its code and you have read that, give --trust-remote-code."
        )
    if any_is(ImportError):
        return ClozeprobeError(f"{name} needs a package that is not installed. ({cause_of(error)})")
    if model.is_local:
        return ClozeprobeError(f"{name}: cannot load its {part}. Save or copy it again. ({cause_of(error)})")
    if any_is(errors.GatedRepoError):
        return ClozeprobeError(
            f"{name} is gated. Accept its terms at https://huggingface.co/{model.place}, then run: hf auth login"
        )
    if any_is(errors.RevisionNotFoundError):
        return ClozeprobeError(
            f"{model.place} has no revision '{model.revision}'. "
            f"Its branches and tags are listed at https://huggingface.co/{model.place}/tree/main"
        )
    if any_is(errors.RepositoryNotFoundError, errors.HFValidationError):
        return ClozeprobeError(
            f"{name} is neither a folder nor a model on the Hub. Check its spelling; "
            "if it is private, run: hf auth login"
        )
    if any_is(errors.LocalEntryNotFoundError, errors.HTTPError, errors.XetDownloadError, ConnectionError, TimeoutError):
        return ModelUnavailable(
            f"{name} could not be downloaded, as the Hub cannot be reached or refuses to serve it. "
            f"Check the network, any proxy and HF_HUB_OFFLINE, or give a local folder. ({_deepest(causes)})"
        )
    if codes & {errno.EACCES, errno.EROFS}:
        return StorageError(f"Cannot write to {constants.HF_HUB_CACHE}. Set HF_HUB_CACHE to a folder of your own.")
    return ClozeprobeError(
        f"{name}: cannot load its {part}. If the download is damaged, remove it and try again: "
        f"hf cache rm model/{model.place} ({cause_of(error)})"
    )


def _deepest(causes: list[BaseException]) -> str:
    return cause_of(causes[-1]).rstrip(".")


@contextmanager
def quiet() -> Iterator[None]:
    """Silences the libraries' advice and their bars for loading and saving. Download bars stay."""
    loggers = transformers.logging.get_logger(), hub_logging.get_logger(), logging.getLogger("accelerate")
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel("ERROR")
    hook = transformers.logging.set_tqdm_hook(_without_bar)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
        transformers.logging.set_tqdm_hook(hook)


def _without_bar(factory: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return factory(*args, **{**kwargs, "disable": True})


def revision_of(folder: Path, file: str | None = None) -> str:
    """Returns a hash of a local model's files, or of its one file, which is the same on any machine."""

    def counts(name: str) -> bool:
        return bool(_MODEL_FILES.fullmatch(name)) or (REMOTE_CODE.get() and name.endswith(".py"))

    digest = hashlib.sha256()
    for name in [file] if file else sorted(filter(counts, (path.name for path in folder.iterdir()))):
        if (folder / name).is_file():
            with (folder / name).open("rb") as content:
                digest.update(name.encode() + hashlib.file_digest(content, "sha256").digest())
    return f"sha256:{digest.hexdigest()}"
