import importlib.metadata
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from trainer.corpora.columns import Columns
from trainer.corpora.parser import Parser
from trainer.corpora.parses import has_trees, parsed
from trainer.corpora.sources import resolve
from trainer.corpora.treebank import read_treebanks
from trainer.corpora.wrapping import MAX_CHARS, paragraphs
from trainer.errors import ClozeprobeError
from trainer.grammar.fused import parts_of
from trainer.grammar.prodrop import adjective
from trainer.grammar.syntax import Tree

LONG = "Una línea bastante larga que el editor ha cortado justo antes de"


@pytest.fixture(scope="module")
def spanish():
    try:
        return Parser("es_core_news_md", parts_of)
    except ClozeprobeError as error:
        pytest.skip(str(error))


def parse(files, parser, name, content):
    """The source, its sentences, and the steps that the progress bar took."""
    steps = []

    @contextmanager
    def progress(label):
        yield SimpleNamespace(start=steps.append, advance=steps.append)

    source = parsed(
        resolve([files.write(name, content)], files.log.encoding)[0], parser, Columns(), files.log, progress
    )
    return source, [sentence for _, sentence in read_treebanks([source], files.log)], steps


@pytest.mark.parametrize("unit", ["Ana vino. ", "palabra ", "字"])
def test_an_endless_line_is_cut_and_nothing_is_lost(unit):
    stretches = [text for *_, text in paragraphs([unit * 25_000], None)]
    assert max(map(len, stretches)) <= MAX_CHARS
    assert sum(stretch.count(unit.strip()) for stretch in stretches) == 25_000


def test_text_becomes_trees_once(files, spanish):
    files.log.encoding = "mac_roman"
    content = "Ella llegó ayer. Compramos pan en la tienda.\n\n_\n".encode("mac_roman")
    source, (first, second, _), steps = parse(files, spanish, "a.txt", content)
    assert (source.name, source.language, has_trees(source, files.log)) == ("a.txt", "es", True)
    assert (second.sent_id, second.text, second.previous) == ("a-2", "Compramos pan en la tienda.", "Ella llegó ayer.")
    assert (first.root.lemma, first.word(1).deprel, second.root.feats["Person"]) == ("llegar", "nsubj", "1")
    assert steps[0] == sum(steps[1:]) > 0
    assert parse(files, spanish, "a.txt", content)[1:] == ([first, second, _], [])
    assert parse(files, spanish, "a.txt", b"Vino.")[1][0].text == "Vino."


def test_cells_are_documents_and_a_treebanks_sentences_stay_whole(files, spanish):
    _, sentences, _ = parse(files, spanish, "a.csv", 'id,text\nx,"Ella llegó.\nNo comimos nada."\ny,Hace frío.\n')
    assert [(each.sent_id, each.previous) for each in sentences] == [("x-1", ""), ("x-2", "Ella llegó."), ("y-1", "")]
    bare = "# sent_id = s\n# text = Ella llegó. No comimos.\n1\tElla" + "\t_" * 8
    _, [sentence], _ = parse(files, spanish, "b.conllu", bare)
    assert (sentence.sent_id, len(sentence.words)) == ("s", 6)
    assert not has_trees(resolve(["b.conllu"])[0], files.log)


@pytest.mark.parametrize(
    ("labels", "message"), [(["sb", "oa"], "not Universal Dependencies'.*oa"), ([], "no dependency")]
)
def test_a_pipeline_without_ud_labels_is_refused(files, labels, message):
    pipeline = pytest.importorskip("spacy").blank("de")
    if labels:
        parser = pipeline.add_pipe("parser")
        for label in labels:
            parser.add_label(label)
        pipeline.initialize()
    pipeline.to_disk("pipeline")
    with pytest.raises(ClozeprobeError, match=message):
        parse(files, Parser("pipeline"), "a.txt", "Es regnet.")


@pytest.mark.parametrize(
    ("name", "message"), [("it_core_news_sm", "spacy download it_core_news_sm"), ("json", "no installed")]
)
def test_a_missing_pipeline_gets_its_command(monkeypatch, name, message):
    monkeypatch.setattr(importlib.metadata, "version", lambda name: "3.8.0")
    monkeypatch.setattr(importlib.metadata, "entry_points", lambda group: [])
    with pytest.raises(ClozeprobeError, match=message):
        Parser(name)


def test_missing_spacy_gets_its_command(monkeypatch):
    monkeypatch.setattr(importlib.metadata, "version", lambda name: importlib.metadata.distribution("no-such-thing"))
    with pytest.raises(ClozeprobeError, match=r"pip install .spacy.*download es_core_news_md"):
        Parser("es_core_news_md")


def test_each_paragraph_has_its_lines_and_none_is_joined_on_request():
    lines = ["", LONG, "Madrid.", "", "Fin."]
    assert [numbers for *numbers, _ in paragraphs(lines, len(LONG))] == [[2, 3], [5, 5]]
    assert list(paragraphs(lines, None)) == [(2, 2, LONG), (3, 3, "Madrid."), (5, 5, "Fin.")]


def test_contractions_and_clitics_are_split_as_in_ud(files, spanish):
    text = "Del edificio nuevo salió Ana para llamarme."
    _, [sentence], _ = parse(files, spanish, "a.txt", text)
    assert sentence.text == text and [token.form for token in sentence.tokens][::6] == ["Del", "llamarme"]
    found = [(word.form, word.deprel, sentence.word(word.head).form) for word in sentence.words if word.head]
    assert found[:2] == [("De", "case", "edificio"), ("el", "det", "edificio")] and ("me", "obj", "llamar") in found
    # A bare singular noun is taken for a set phrase, which is what a whole *del* made of this one.
    phrase = [word for word in sentence.words if word.form in ("nuevo", "edificio")]
    assert adjective._check_phrase(Tree(sentence), *phrase[::-1], *phrase) is None
