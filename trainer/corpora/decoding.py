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

import charset_normalizer

from trainer.corpora.log import ReadLog
from trainer.errors import InputError

MAX_FILE_BYTES = 2 << 30
MAX_LINE_CHARS = 1_000_000
MAX_PACKING_RATIO = 200  # text packs about 5 to 1, a bomb 1,000 to 1
_ANY_RATIO_BELOW = 64 << 20
_CHUNK = 1 << 20
_CURE = "Save the file as UTF-8 text, or name its encoding with --encoding, such as cp1253, mac_roman or gb18030."

# With errors="surrogateescape", a byte that cannot be decoded becomes a lone surrogate.
_UNDECODED = re.compile("[\udc80-\udcff]")


def size_limit(packed_bytes: int) -> int:
    """Returns the most that a file of this size may unpack to."""
    return min(MAX_FILE_BYTES, max(_ANY_RATIO_BELOW, packed_bytes * MAX_PACKING_RATIO))


def check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(name, None, f"holds more than the limit of {limit >> 20:,} MiB. Unpack it, or split it up.")


@contextmanager
def open_bytes(path: Path, name: str) -> Iterator[IO[bytes]]:
    """Opens the file, unpacked if it is gzip, and names any fault of the disk or the packing."""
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
    """Yields the unpacked bytes, within the limit on size."""
    with open_bytes(path, name) as file:
        limit = size_limit(path.stat().st_size)
        size = 0
        while chunk := file.read(_CHUNK):
            size += len(chunk)
            check_size(name, size, limit)
            yield chunk


def read_lines(path: Path, name: str, log: ReadLog, *, max_chars: int = MAX_LINE_CHARS) -> Iterator[str]:
    """Yields every line in NFC, without its line end."""
    encoding = _encoding(path, name, log)
    with open_bytes(path, name) as file, io.TextIOWrapper(file, encoding, "surrogateescape") as text:
        try:
            for number, line in enumerate(iter(lambda: text.readline(max_chars + 1), ""), 1):
                line = line.removesuffix("\n")
                if len(line) > max_chars:
                    raise InputError(name, number, f"the line has more than {max_chars:,} characters. Split it up.")
                if "\0" in line:
                    raise InputError(name, number, f"this is binary data, not text. {_CURE}")
                if not line.isascii():
                    if _UNDECODED.search(line):
                        raise InputError(name, number, f"this line is not valid {encoding.upper()}. {_CURE}")
                    # Files joined with `cat` have byte-order marks in the middle too.
                    line = unicodedata.normalize("NFC", line.lstrip("\ufeff"))
                yield line
        except UnicodeError:
            raise InputError(name, None, f"is not valid {encoding.upper()}. {_CURE}") from None


def _encoding(path: Path, name: str, log: ReadLog) -> str:
    """Returns the encoding that the user named, or UTF-8, or else the one that charset_normalizer finds."""
    is_utf8 = _is_utf8(read_chunks(path, name))  # this also checks the file's size
    if log.encoding or is_utf8:
        return log.encoding or "utf-8"
    content = b"".join(read_chunks(path, name))
    # Given more to choose from, the library misreads short files. Without a mark, UTF-16 has zero bytes.
    choices = ["utf_16", "utf_32", *(["utf_16_le", "utf_16_be"] if content.count(0) > 1 else ["cp1252"])]
    match = charset_normalizer.from_bytes(content, cp_isolation=choices, threshold=1).best()
    if match is None:
        return "utf-8"  # which names the line at fault
    encoding = codecs.lookup(match.encoding).name
    if not match.bom:
        word = next((word for word in str(match)[:_CHUNK].split() if not word.isascii()), "")
        shown = f", as in '{word[:40]}'" if word else ""
        known_as = "Windows-1252" if encoding == "cp1252" else encoding.upper()
        log.notice(name, f"is not UTF-8, and was read as {known_as}{shown}. If that is wrong, give --encoding NAME.")
    return encoding


def _is_utf8(chunks: Iterator[bytes]) -> bool:
    """Tells whether the bytes are UTF-8, or damaged UTF-8, whose accents would all be wrong in another encoding.

    charset_normalizer cannot be asked: it takes a short UTF-8 file with a sign such as € for Windows-1252.
    """
    accents = 0
    faults = 0
    zeros = 0
    for text in codecs.iterdecode(chunks, "utf-8", "surrogateescape"):
        zeros += text.count("\0")
        if not text.isascii():
            undecoded = len(_UNDECODED.findall(text))
            faults += undecoded
            accents += len(text) - len(text.encode("ascii", "ignore")) - undecoded
    return zeros < 2 and accents >= faults
