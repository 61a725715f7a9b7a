import gzip
import unicodedata

import pytest

from trainer.corpora import decoding
from trainer.corpora.log import ReadLog
from trainer.errors import ClozeprobeError, InputError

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
        ("ok\n小王买了一本书\n".encode("gb18030"), r"a.txt:2: .*not valid UTF-8.*--encoding"),
        ("Comí\n".encode("utf-16")[:-1], "a.txt:1: .*--encoding"),
        (b"one line\nand\0another\n", "a.txt:2: .*binary"),
        (gzip.compress(b"Hola\n" * 50)[:-9], "gzip data is damaged"),
        (b"ok\n" + b"a" * 1_000_001, "a.txt:2: .*1,000,000 characters"),
        (b"\n \n", "no sentences"),
    ],
    ids=range(7),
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


@pytest.mark.parametrize("text", ["Comí", "ñ", "¡¿Qué?!", "«Sí» — 5 €…", "Größe", "É já à mãe"])
def test_a_short_windows_file_opens_and_the_guess_is_told(files, text):
    assert files.texts("a.txt", text.encode("cp1252")) == [text]
    assert files.told("--encoding")


@pytest.mark.parametrize(("encoding", "told"), [("utf-8-sig", False), ("utf-16", False), ("utf-16-le", True)])
def test_only_a_guess_is_told(files, encoding, told):
    assert files.texts("a.txt", "Hola\n".encode(encoding)) == ["Hola"]
    assert files.told("--encoding") == told


@pytest.mark.parametrize(
    ("encoding", "text"), [("cp1253", "Καλημέρα"), ("mac_roman", "El niño está"), ("shift_jis", "猫が走った。")]
)
def test_another_code_page_is_never_read_in_silence_and_its_name_cures_it(files, encoding, text):
    files.write("a.txt", f"text\tn\n{text}\t1\n".encode(encoding))
    try:
        files.items("a.txt")
    except InputError as error:
        files.log.notices.append(str(error))
    assert files.told("--encoding")
    files.log = ReadLog(encoding=encoding)
    assert files.texts("a.txt") == [text]
    assert not files.log.notices


@pytest.mark.parametrize("name", ["klingon", "hex", "", "a\0"])
def test_an_unknown_encoding_is_refused(name):
    with pytest.raises(ClozeprobeError, match="not a text encoding"):
        ReadLog(encoding=name)


@pytest.mark.parametrize("text", ["£125", "It took €16bn.", "du»."])
def test_short_utf8_with_a_sign_is_not_taken_for_windows_1252(files, text):
    assert files.texts("a.txt", text.encode()) == [text]
