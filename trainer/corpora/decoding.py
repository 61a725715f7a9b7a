"""The one routine that turns a file's bytes into lines of text."""

import codecs
import gzip
import io
import re
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from trainer.corpora.log import ReadLog
from trainer.errors import InputError

MAX_FILE_BYTES = 2 << 30
MAX_LINE_CHARS = 1_000_000
MAX_PACKING_RATIO = 200  # text packs about 5 to 1, a bomb 1,000 to 1
_ANY_RATIO_BELOW = 64 << 20
_CHUNK = 1 << 20
_RESAVE = "Save the file as UTF-8 text."

# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
# With errors="surrogateescape", a byte that cannot be decoded becomes a lone surrogate.
_UNDECODED = re.compile("[\udc80-\udcff]")
_BEYOND_ASCII = re.compile("[^\x00-\x7f\udc80-\udcff]")
# Signs of another code page: words of accented letters alone (Greek, Cyrillic), or letters that
# Windows-1252 would read as punctuation inside a word (Mac Roman, DOS, Central European).
_NOT_WESTERN = re.compile(rb"[\xc0-\xff]{5}|[\x81\x8d\x8f\x90\x9d]|[a-z][\x82-\x84\x86-\x89\x8e\xa2-\xa5\xb3\xb9][a-z]")


def size_limit(packed_bytes: int) -> int:
    """The most that a file of this size may unpack to."""
    return min(MAX_FILE_BYTES, max(_ANY_RATIO_BELOW, packed_bytes * MAX_PACKING_RATIO))


def check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(name, None, f"holds more than the limit of {limit >> 20:,} MiB. Unpack it, or split it up.")


@contextmanager
def open_bytes(path: Path, name: str) -> Iterator[IO[bytes]]:
    """The file's bytes, unpacked if they are gzip, with faults of the disk or the packing named."""
    try:
        check_size(name, path.stat().st_size, MAX_FILE_BYTES)
        with path.open("rb") as file:
            packed = file.peek(2).startswith(b"\x1f\x8b")
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if packed else file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(name, None, f"the gzip data is damaged ({error}). Copy the file again.") from None
    except OSError as error:
        raise InputError(name, None, f"cannot be read ({error.strerror or error}).") from None


def read_chunks(path: Path, name: str) -> Iterator[bytes]:
    """The unpacked bytes, within the limit on size."""
    with open_bytes(path, name) as file:
        limit, size = size_limit(path.stat().st_size), 0
        while chunk := file.read(_CHUNK):
            size += len(chunk)
            check_size(name, size, limit)
            yield chunk


def read_lines(path: Path, name: str, log: ReadLog, *, max_chars: int = MAX_LINE_CHARS) -> Iterator[str]:
    """Every line in NFC, without its line end."""
    encoding = _choose_encoding(path, name, log)
    errors = "strict" if encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"
    with open_bytes(path, name) as file, io.TextIOWrapper(file, encoding, errors) as text:
        try:
            for number, line in enumerate(iter(lambda: text.readline(max_chars + 1), ""), 1):
                line = line.removesuffix("\n")
                if len(line) > max_chars:
                    raise InputError(name, number, f"the line has more than {max_chars:,} characters. Split it up.")
                if "\0" in line:
                    raise InputError(name, number, f"this is binary data, not text. {_RESAVE}")
                if not line.isascii():
                    if _UNDECODED.search(line):
                        raise InputError(name, number, f"this line is not valid UTF-8. {_RESAVE}")
                    # Files joined with `cat` have byte-order marks in the middle too.
                    line = unicodedata.normalize("NFC", line.lstrip("\ufeff"))
                yield line
        except UnicodeError:
            raise InputError(name, None, f"is not valid {encoding.upper()}. {_RESAVE}") from None


def _choose_encoding(path: Path, name: str, log: ReadLog) -> str:
    """Decided on the whole file, so that no line is handed out under a guess that later fails."""
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    head = b""
    some_utf8 = some_other = other_code_page = False
    for chunk in read_chunks(path, name):
        head = head or chunk[:4096]
        text = decoder.decode(chunk)
        if not some_utf8 and not chunk.isascii():
            some_utf8 = bool(_BEYOND_ASCII.search(text))
            some_other = some_other or bool(_UNDECODED.search(text))
            other_code_page = other_code_page or bool(_NOT_WESTERN.search(chunk))
    some_other = some_other or bool(decoder.decode(b"", final=True))

    if encoding := _marked_encoding(head):
        return encoding
    if encoding := _unmarked_utf16(head):
        log.notice(name, f"has no byte-order mark, and was read as {encoding.upper()}.")
        return encoding
    if some_other and not some_utf8 and not other_code_page:
        log.notice(name, "is not UTF-8, and was read as Windows-1252. Check its accents.")
        return "cp1252"
    return "utf-8"


def _marked_encoding(head: bytes) -> str | None:
    return next((encoding for mark, encoding in _MARKS.items() if head.startswith(mark)), None)


def _unmarked_utf16(head: bytes) -> str | None:
    """Spaces, tabs and line ends put zero bytes on one side of each pair."""
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(10 * min(even, odd), len(head) // 40, 1):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None
