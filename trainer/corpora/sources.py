"""What the user names after `--data`, resolved to files and data sets."""

import hashlib
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from trainer import resources
from trainer.corpora import decoding
from trainer.corpora.columns import Columns, header_score
from trainer.corpora.log import ReadLog
from trainer.corpora.tables.hub import HUB_PREFIX, content_chunks
from trainer.errors import ClozeprobeError, InputError, did_you_mean

Kind = Literal["treebank", "text", "table", "hub"]

_TABLES = (".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".json", ".xlsx", ".xlsm", ".parquet")
_KINDS: dict[str, Kind] = {
    ".conllu": "treebank",
    ".conll": "treebank",
    ".conllup": "treebank",
    ".cupt": "treebank",
    ".txt": "text",
    **dict.fromkeys(_TABLES, "table"),
}
_UNSUPPORTED = (".xls", ".ods", ".numbers", ".doc", ".docx", ".odt", ".rtf", ".pdf", ".zip", ".tar", ".tgz")
_NOT_DATA = re.compile(r"[._]|~\$|(readme|licen[cs]e|copying|changelog|contributing)\b", re.IGNORECASE)
_TREEBANK_NAME = re.compile(r"(UD_[\w-]+)(?:@(\w[\w.-]*))?", re.ASCII)
_LEARNER_CORPUS = ("cows-l2h", "cowsl2h")
_LANGUAGE_PREFIX = re.compile(r"([a-z]{2,3})_[a-z0-9]+(?:-|$)")
_LANGUAGE_FOLDER = re.compile(r"UD_([A-Za-z_]+)")
GLOBAL_COLUMNS = re.compile(r"\s*#\s*global\.columns\s*=(.*)")  # with which CoNLL-U Plus names its columns
_WORD_LINE = re.compile(r"1(-\d+)?(\t[^\t]+){9}")


@dataclass(frozen=True)
class Source:
    path: Path | None  # None for a data set on the Hugging Face Hub
    name: str  # for messages
    kind: Kind
    is_sample: bool = False
    language: str | None = None  # a code from the file ("es"), or a name from the folder ("Spanish")
    parse: Path | None = None  # the CoNLL-U that a parser made of it, which is read in its place
    from_folder: str = ""  # the folder that the user named, where it was found in one

    @property
    def place(self) -> Path | str:
        """Returns what is the same for one file under any of its names."""
        return self.path.resolve() if self.path else self.name

    @property
    def is_table(self) -> bool:
        return self.kind in ("table", "hub")

    @property
    def stem(self) -> str:
        """Returns the name with no folder or extension, for ids and groups."""
        if self.path is None:
            return self.name.removeprefix(HUB_PREFIX).replace(":", "-").rpartition("/")[2]
        return _unpacked(self.path).stem.strip()

    @property
    def language_name(self) -> str:
        """Returns the language as the treebank's folder spells it out, or ''."""
        folder = self.path and _LANGUAGE_FOLDER.match(self.path.resolve().parent.name)
        return folder[1].replace("_", " ") if folder else ""

    @property
    def release(self) -> str | None:
        """Returns the release of Universal Dependencies, if the file is one that was downloaded."""
        downloads = resources.treebank_cache().resolve()
        if self.path is None or downloads not in self.path.resolve().parents:
            return None
        return self.path.resolve().relative_to(downloads).parts[0]

    @property
    def suffix(self) -> str:
        return _suffix(self.path) if self.path else ""

    def lines(self, log: ReadLog, *, max_chars: int = decoding.MAX_LINE_CHARS) -> Iterator[str]:
        if self.parse:
            return decoding.read_lines(self.parse, f"the parse of {self.name}", ReadLog(encoding="utf-8"))
        assert self.path is not None
        return decoding.read_lines(self.path, self.name, log, max_chars=max_chars)

    def content(self) -> bytes:
        assert self.path is not None
        return b"".join(decoding.read_chunks(self.path, self.name))

    def sha256(self) -> str:
        """Returns the hash of a file's bytes once unpacked, or of a data set's rows."""
        digest = hashlib.sha256()
        if self.kind == "hub" or self.path is None or (self.parse and self.path.is_dir()):
            chunks = content_chunks(self.path, self.name)
        else:
            chunks = decoding.read_chunks(self.path, self.name)
        for chunk in chunks:
            digest.update(chunk)
        return digest.hexdigest()


def resolve(data: Sequence[str], encoding: str | None = None) -> list[Source]:
    """Returns the sources in the order named, each once."""
    unique: dict[Path | str, Source] = {}
    for given in data:
        try:
            for source in _resolve_one(given, encoding):
                unique.setdefault(source.place, source)
        except OSError as error:
            raise InputError(given, None, f"cannot be read ({error.strerror or error}).") from None
    return list(unique.values())


def with_inner_treebanks(data: Sequence[str]) -> list[str]:
    """Returns what --data names, with the treebanks in the place of a folder that holds a folder for each."""

    def has_trees(folder: Path) -> bool:
        return folder.is_dir() and any(_KINDS.get(_suffix(path)) == "treebank" for path in folder.iterdir())

    paths = []
    for given in data:
        path = Path(os.path.expanduser(given))  # noqa: PTH111
        inside = sorted(path.iterdir()) if given.strip() and path.is_dir() else []
        inner = [
            str(Path(given, child.name)) for child in inside if not _NOT_DATA.match(child.name) and has_trees(child)
        ]
        paths += [given, *inner] if not inner or has_trees(path) else inner
    return paths


def _resolve_one(given: str, encoding: str | None) -> list[Source]:
    if not given.strip():
        raise ClozeprobeError("--data is empty. Give a file, a folder or a treebank's name.")
    path = Path(os.path.expanduser(given))  # noqa: PTH111 (Path.expanduser raises on `~name.csv`)
    if given in resources.SAMPLES and not path.is_file():
        return [_file(resources.SAMPLES[given], resources.SAMPLES[given].name, encoding)]
    if given.startswith(HUB_PREFIX):
        return [_data_set(given)]
    if path.is_dir():
        return _folder(path, given, encoding)
    if path.is_file():
        return [_file(path, given, encoding)]
    if path.exists():
        raise InputError(given, None, "is a pipe or a device. Write the data to a file, and give that.")
    if named := _TREEBANK_NAME.fullmatch(given):
        from trainer.corpora.download import find_treebank  # requests takes a while to import

        return _folder(find_treebank(named[1], named[2]), given, encoding)
    if given.lower() in _LEARNER_CORPUS:
        from trainer.corpora.download import find_learner_corpus

        return _folder(find_learner_corpus(), given, encoding)
    raise InputError(given, None, f"no such file or folder. {_nearest(path)}")


def _data_set(given: str) -> Source:
    name = given.removeprefix(HUB_PREFIX)
    if not name.partition(":")[0].strip():
        raise InputError(given, None, "names no data set. Write hf:NAME or hf:NAME:CONFIG.")
    return Source(Path(name) if _is_saved_data_set(Path(name)) else None, given, "hub")


def _is_saved_data_set(folder: Path) -> bool:
    return (folder / "dataset_dict.json").is_file() or any(folder.glob("data-*.arrow"))


def _nearest(path: Path) -> str:
    missing = next((part for part in reversed([path, *path.parents]) if not part.exists()), path)
    names = sorted(entry.name for entry in missing.parent.iterdir()) if missing.parent.is_dir() else []
    hint = did_you_mean(missing.name, [*names, *resources.SAMPLES])
    if hint.startswith("Did you mean"):
        return hint
    return "Give a file, a folder, a treebank such as UD_Spanish-GSD, or hf:NAME for a Hugging Face data set."


def _folder(folder: Path, name: str, encoding: str | None) -> list[Source]:
    if _is_saved_data_set(folder):
        return [Source(folder, name, "hub")]
    if (folder / "csv").is_dir() and any((folder / "csv").glob("*.[FWS][0-9][0-9].csv")):  # COWS-L2H: TOPIC.QUARTER
        return _folder(folder / "csv", str(Path(name, "csv")), encoding)
    files = sorted(
        path
        for path in folder.iterdir()
        if path.is_file() and _suffix(path) in _KINDS and not _NOT_DATA.match(path.name)
    )
    files = [path for path in files if _KINDS[_suffix(path)] == "treebank"] or files
    if not files:
        inner = sorted(path.name for path in folder.iterdir() if path.is_dir())
        hint = f" Name a folder inside it, such as '{inner[0]}'." if inner else ""
        raise InputError(name, None, f"the folder has no CoNLL-U, table or .txt files.{hint}")
    return [replace(_file(path, str(Path(name) / path.name), encoding), from_folder=name) for path in files]


def _file(path: Path, name: str, encoding: str | None) -> Source:
    suffix = _suffix(path)
    if suffix in _UNSUPPORTED:
        raise InputError(name, None, f"{suffix} files are not read. Use xlsx, CSV, CoNLL-U or plain text.")
    kind = _KINDS.get(suffix, "text")
    if kind == "text":
        kind = _kind_by_content(path, name, encoding)
    is_sample = path.resolve() in resources.SAMPLES.values()
    return Source(path, name, kind, is_sample, _language(path, kind))


def _kind_by_content(path: Path, name: str, encoding: str | None) -> Kind:
    """Returns the kind of a text file, from its first lines.

    Parsers and Excel's "Unicode Text" both write .txt, which must not be scored line by line.
    """
    lines = list(itertools.islice(decoding.read_lines(path, name, ReadLog(encoding=encoding)), 200))
    head = [line for line in lines if line.strip() and not line.startswith("#")]
    if any(map(GLOBAL_COLUMNS.match, lines)) or (head and _WORD_LINE.fullmatch(head[0].strip())):
        return "treebank"
    if head and header_score(re.split("[,;]", head[0]), Columns()) > 1:
        return "table"
    return "table" if 2 * sum("\t" in line.strip() for line in head) > len(head) else "text"


def _language(path: Path, kind: Kind) -> str | None:
    # On other files, as in `my_data.csv`, a prefix is seldom a language.
    if kind == "treebank" and (prefix := _LANGUAGE_PREFIX.match(_unpacked(path).stem.lower())):
        return prefix[1]
    folder = _LANGUAGE_FOLDER.match(path.resolve().parent.name)
    return folder[1] if folder else None


def _unpacked(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.strip().lower() == ".gz" else path


def _suffix(path: Path) -> str:
    return _unpacked(path).suffix.strip().lower()
