import gzip
import unicodedata

import pytest

from trainer.corpora import decoding
from trainer.errors import InputError

SENTENCES = ["¿Comí ayer?", "El niño llegó."]
FORMATS = {
    "a.txt": "¿Comí ayer?\nEl niño llegó.\n",
    "a.csv": "id,text\n1,¿Comí ayer?\n2,El niño llegó.\n",
    "a.jsonl": '{"text": "¿Comí ayer?"}\n{"text": "El niño llegó."}\n',
    "a.conllu": "".join(f"1\t{text}\t_\tX\t_\t_\t0\troot\t_\t_\n\n" for text in SENTENCES),
}
WAYS_TO_SAVE = {
    "utf-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
    "no last line end": str.rstrip,
    "gzip": lambda text: gzip.compress(text.encode("utf-16")),
}


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_survives_every_way_of_saving(files, name, way):
    assert files.texts(name, WAYS_TO_SAVE[way](FORMATS[name])) == SENTENCES


def test_a_late_accent_decides_the_encoding_and_is_told(files):
    texts = files.texts("a.txt", (b"a" * 999 + b"\n") * 1100 + "Comí".encode("cp1252"))
    assert texts[-1] == "Comí"
    assert files.told("Windows-1252")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Comí\n".encode() + "Llegó\n".encode("cp1252"), r"a.txt:2: .*not valid UTF-8"),
        ("ok\nΚαλημέρα\n".encode("cp1253"), r"a.txt:2: .*not valid UTF-8"),
        ("El niño está aquí\n".encode("cp850"), r"a.txt:1: .*not valid UTF-8"),
        ("Comí\n".encode("utf-16")[:-1], "not valid UTF-16"),
        (b"one line\nand\0another\n", "a.txt:2: .*binary"),
        (gzip.compress(b"Hola\n" * 50)[:-9], "gzip data is damaged"),
        (b"ok\n" + b"a" * 1_000_001, "a.txt:2: .*1,000,000 characters"),
        (b"\n \n", "no sentences"),
    ],
    ids=range(8),
)
def test_faults_are_named(files, content, message):
    with pytest.raises(InputError, match=message):
        files.items("a.txt", content)


def test_a_gzip_bomb_is_refused(files):
    with pytest.raises(InputError, match="limit of 64 MiB"):
        files.items("a.txt.gz", gzip.compress(b"a\n" * 500_000) * 100)


def test_an_oversized_file_is_refused_unread(files):
    with (files.folder / "a.conllu").open("wb") as sparse:
        sparse.truncate(decoding.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="limit of 2,048 MiB"):
        files.items("a.conllu")


def test_only_line_ends_split_a_text_and_invisible_characters_are_told(files):
    assert files.texts("a.txt", "a\u2028b\nc\xa0d\n") == ["a\u2028b", "c\xa0d"]
    assert files.told("U+00A0 in 'a-2'")
