"""Treebanks and two papers' corpora by name: a local copy, the cache, or the archive on GitHub."""

import gzip
import os
import shutil
import tarfile
import tempfile
import zlib
from pathlib import Path, PurePosixPath

import requests
from filelock import FileLock
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

from trainer import resources
from trainer.corpora.decoding import MAX_FILE_BYTES, size_limit
from trainer.errors import InputError, did_you_mean

DEFAULT_RELEASE = "r2.16"
ARCHIVE_URL = "https://github.com/UniversalDependencies/{name}/archive/refs/tags/{release}.tar.gz"
LEARNERS_COMMIT = "eb4fcc4ecdf5531639c4c71578db898152a334fb"
LEARNERS_URL = "https://github.com/ucdaviscl/cowsl2h/archive/{commit}.tar.gz"
RECURSION_URL = "https://github.com/Andrea-de-Varda/MMM-universals/archive/HEAD.tar.gz"
_TIMEOUT_SECONDS = 30
_USE_A_COPY = "To use a local copy, give its folder after --data, or set CLOZEPROBE_UD_DIR to the folder above it."


def find_treebank(name: str, release: str | None) -> Path:
    """Returns the folder of a treebank, downloaded if need be."""
    local = _local_treebanks()
    if release is None and name in local:
        return local[name]
    release = release or DEFAULT_RELEASE
    folder = resources.treebank_cache() / release / name
    if not folder.is_dir():
        _download(name, release, ARCHIVE_URL.format(name=name, release=release), folder, "*.conllu")
    return folder


def find_learner_corpus() -> Path:
    """Returns the folder of COWS-L2H, downloaded if need be."""
    folder = _local_copy("cowsl2h") or resources.cache_home() / "cowsl2h" / LEARNERS_COMMIT
    if not folder.is_dir():
        _download("COWS-L2H", LEARNERS_COMMIT[:7], LEARNERS_URL.format(commit=LEARNERS_COMMIT), folder, "csv/*.csv")
    return folder


def find_recursion_corpora(name: str) -> Path:
    """Returns the folder of de Varda and Zamparelli's four corpora, downloaded if need be."""
    folder = _local_copy(name) or resources.cache_home() / name
    if not folder.is_dir():
        _download(name, "HEAD", RECURSION_URL, folder, "artificial_corpora/*.txt")
    return folder


def _local_copy(name: str) -> Path | None:
    root = os.environ.get("CLOZEPROBE_UD_DIR")
    return Path(root, name) if root and Path(root, name).is_dir() else None


def _local_treebanks() -> dict[str, Path]:
    root = os.environ.get("CLOZEPROBE_UD_DIR")
    return {path.name: path for path in sorted(Path(root).glob("UD_*")) if path.is_dir()} if root else {}


def _download(name: str, release: str, url: str, folder: Path, pattern: str) -> None:
    """Puts in the folder those of an archive's files that match the pattern."""
    shown = f"{name}@{release}"
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.parent / f".{name}.lock"):
            if folder.is_dir():
                return  # another process fetched it while this one waited
            with tempfile.TemporaryDirectory(dir=folder.parent, prefix=f".{name}.") as scratch:
                archive = Path(scratch, "archive")
                unpacked = Path(scratch, name)
                _fetch(url, archive, shown)
                _unpack(archive, unpacked, shown, pattern)
                unpacked.rename(folder)
    except requests.RequestException as error:
        status = None if error.response is None else error.response.status_code
        if status == 404 and name.startswith("UD_"):
            other = "r2.17" if release == DEFAULT_RELEASE else DEFAULT_RELEASE
            cause = f"there is no such treebank or release at {url}. Names are at universaldependencies.org."
            cause += f" A treebank that is not in {release} may be in another release: name it as in {name}@{other}."
        else:
            cause = f"could not be downloaded from {url} ({status or type(error).__name__})."
        hint = did_you_mean(name, _local_treebanks().keys() - {name})
        hint = f" {hint}" if hint.startswith("Did you mean") else ""
        raise InputError(shown, None, f"{cause} {_USE_A_COPY}{hint}") from None
    except OSError as error:
        raise InputError(
            shown,
            None,
            f"could not be stored in {folder.parent} ({error.strerror or error}). "
            "Set CLOZEPROBE_CACHE_DIR to a folder with room.",
        ) from None


def _fetch(url: str, archive: Path, shown: str) -> None:
    console = Console(stderr=True)
    columns = ("{task.description}", BarColumn(), DownloadColumn(), TimeRemainingColumn())
    with (
        requests.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response,
        Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress,
        archive.open("wb") as file,
    ):
        response.raise_for_status()
        task = progress.add_task(f"Downloading {shown}", total=int(response.headers.get("content-length", 0)) or None)
        for chunk in response.iter_content(1 << 16):
            progress.advance(task, file.write(chunk))
            if file.tell() > MAX_FILE_BYTES:
                raise InputError(shown, None, f"the download is too large. {_USE_A_COPY}")


def _unpack(archive: Path, folder: Path, shown: str, pattern: str) -> None:
    """Copies out the files that match the pattern, and their terms. No path or link in the archive is ever followed."""
    folder.mkdir()
    room = size_limit(archive.stat().st_size)
    try:
        with gzip.open(archive) as packed, tarfile.open(fileobj=packed, mode="r:") as tar:
            for member in tar:
                path = PurePosixPath(member.name)
                room -= member.size
                if path.is_absolute() or ".." in path.parts or "\\" in member.name or room < 0:
                    raise InputError(shown, None, f"the archive is unsafe at '{member.name}'. {_USE_A_COPY}")
                is_data = path.match(pattern) and len(path.parts) == 1 + len(PurePosixPath(pattern).parts)
                is_terms = path.stem in ("README", "LICENSE") and len(path.parts) == 2
                if (is_data or is_terms) and member.isfile() and (file := tar.extractfile(member)):
                    with (folder / path.name).open("wb") as copy:
                        shutil.copyfileobj(file, copy)
            packed.read(1 << 20)  # tar stops before gzip's checksum
    except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(shown, None, f"the download is damaged ({error}). Try again.") from None
    if not any(folder.glob(PurePosixPath(pattern).name)):
        fix = f"Try another, as in {folder.name}@r2.17." if folder.name.startswith("UD_") else _USE_A_COPY
        raise InputError(shown, None, f"this release has no {pattern} files. {fix}")
