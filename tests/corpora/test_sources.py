import gzip
import hashlib

import pytest

from trainer import resources
from trainer.corpora.sources import resolve
from trainer.errors import InputError

TREE = "1\tLlueve\t_\tVERB\t_\t_\t0\troot\t_\t_\n"


def test_a_folder_gives_its_treebanks_alone_sorted_and_once(files):
    for name in ("b.conllu", "a.CONLLU", "._a.conllu", "notes.txt"):
        files.write(f"mis árboles/{name}", TREE)
    sources = resolve(["mis árboles", "./mis árboles/b.conllu"])
    assert [source.path.name for source in sources] == ["a.CONLLU", "b.conllu"]


def test_a_folder_without_treebanks_gives_tables_and_texts(files):
    for name in ("README.txt", "LICENSE.txt", "~$b.xlsx", "b.csv.gz", "a.txt", "plot.png"):
        files.write(f"d/{name}", "Hola\n")
    assert [(source.stem, source.kind) for source in resolve(["d"])] == [("a", "text"), ("b", "table")]


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ("# text = Llueve\n" + TREE, "treebank"),
        ("text\tlabel\nHola\t1\n", "table"),
        ("text,label\nHola,1\n", "table"),
        ("Hola, amigo.\nSí, claro.\n", "text"),
    ],
)
def test_a_txt_file_is_known_by_its_content(files, content, kind):
    assert resolve([files.write("a.txt", content)])[0].kind == kind


@pytest.mark.parametrize(
    ("name", "language"),
    [("UD_Greek-GDT/es_gsd-ud-dev.conllu", "es"), ("UD_Greek-GDT/dev.conllu", "Greek"), ("dev.conllu", None)],
)
def test_language(files, name, language):
    assert resolve([files.write(name, TREE)])[0].language == language


def test_a_bare_name_is_looked_up_locally(files, monkeypatch):
    files.write("ud/UD_Spanish-Tiny/es_tiny-ud-dev.conllu", TREE)
    monkeypatch.setenv("CLOZEPROBE_UD_DIR", "ud")
    assert files.texts("UD_Spanish-Tiny") == ["Llueve"]


def test_only_the_shipped_sample_is_marked(files, monkeypatch):
    monkeypatch.setattr(resources, "SAMPLE", files.folder / files.write("es_sample.conllu", TREE))
    sources = resolve(["sample", files.write("mine.conllu", TREE)])
    assert [(source.is_sample, source.language) for source in sources] == [(True, "es"), (False, None)]


def test_the_hash_is_of_the_unpacked_bytes(files):
    sources = resolve([files.write("a.txt", "Hola"), files.write("b.txt.gz", gzip.compress(b"Hola"))])
    assert {source.sha256() for source in sources} == {hashlib.sha256(b"Hola").hexdigest()}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("corpus/frazes.csv", "Did you mean 'frases.csv'"),
        ("corpos/frases.csv", "Did you mean 'corpus'"),
        ("zzz", "no such file"),
        ("x" * 300, "cannot be read"),
        (".", "such as 'corpus'"),
        ("corpus/old.xls", "Use xlsx"),
        ("hf:", "names no data set"),
    ],
)
def test_a_wrong_name_says_what_to_do(files, given, message):
    files.write("corpus/frases.csv", "")
    files.write("corpus/old.xls", "")
    with pytest.raises(InputError, match=message):
        resolve([given])
