import pytest
from support import shared

from trainer.corpora.columns import Columns
from trainer.corpora.log import ReadLog
from trainer.corpora.read import read_items, stream_texts
from trainer.corpora.sources import resolve
from trainer.corpora.tree import Token, Word
from trainer.corpora.treebank import read_treebanks
from trainer.errors import InputError


def line(word_id, form="x", head=0, misc="_"):
    return f"{word_id}\t{form}\t_\tX\t_\t_\t{head}\tdep\t_\t{misc}\n"


def read(files, *contents):
    names = [files.write(f"{name}.conllu", content) for name, content in zip("ab", contents, strict=False)]
    return [sentence for _, sentence in read_treebanks(resolve(names), files.log)]


def test_surface_text_is_rebuilt_from_tokens(files):
    [sentence] = read(
        files,
        line(1, "¿", 2, "SpaceAfter=No")
        + "2\tVienes\tvenir\tVERB\t_\tNumber=Sing|Person=2\t0\troot\t_\t_\n"
        + line("2.1", "tú", "_")
        + line("3-4", "al", "_")
        + line(3, "a", 5)
        + line(4, "el", 5)
        + line(5, "Gran  Cine", 2, "SpaceAfter=No")
        + line(6, "?", 2),
    )
    assert sentence.text == "¿Vienes al Gran  Cine?"
    assert sentence.root == Word(2, "Vienes", "venir", "VERB", {"Number": "Sing", "Person": "2"}, 0, "root")
    assert [word.form for word in sentence.words] == ["¿", "Vienes", "a", "el", "Gran  Cine", "?"]
    assert sentence.tokens[2] == Token(3, 4, "al", True)
    assert sentence.word(1).lemma == ""


def test_the_text_comment_wins_and_may_hold_an_equals_sign(files):
    assert read(files, "# text = x = y\n# text_en = other\n" + line(1))[0].text == "x = y"


def test_ids_are_unique_across_files(files):
    named = "# sent_id = s\n" + line(1) + "\n"
    sentences = read(files, named * 2 + line(1), named)
    assert [sentence.sent_id for sentence in sentences] == ["s", "s#2", "a-3", "s#3"]
    assert files.told("repeated id")


def test_context_stops_at_a_new_document_or_file(files):
    first = f"# newpar\n{line(1, 'A')}\n{line(1, 'B')}\n# newdoc id = d\n{line(1, 'C')}\n# newdoc\n\n{line(1, 'D')}"
    assert [sentence.previous for sentence in read(files, first, line(1, "E"))] == ["", "A", "", "", ""]
    assert read_items(resolve(["a.conllu"]), Columns(), ReadLog(), context=True)["context"][1] == "A"
    assert files.items("a.conllu")[1].context == ""


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (line(1) + "2\tx\t_\n", ":4: .*10 columns"),
        (line(1).replace("\t", "  "), ":3: .*tabs"),
        (line(1) + line(3, head=1), ":4: the id should be 2"),
        (line(1) + line(1), ":4: .*blank line missing"),
        (line(1) + line(2, head=9), ":4: HEAD should be from 0 to 2"),
        (line(1) + line(2, head="_"), ":4: HEAD should be from 0 to 2, not '_'"),
        (line(1, head="one"), ":3: HEAD .*'one'"),
        (line(1) + line(2), ":3: .*one root.* has 2"),
        (line(1, head=1), ":3: .*one root.* has 0"),
        (line(1) + line(2, head=3) + line(3, head=2), ":4: .*cycle"),
        (line("1-3", head="_") + line(1), ":4: .*ends before word 2"),
        (line(1, form=""), ":3: .*FORM"),
        ("# text = Hola\n", ":3: .*no words"),
    ],
)
def test_a_bad_sentence_is_an_error_or_is_skipped(files, bad, message):
    content = f"{line(1, 'A')}\n{bad}\n{line(1, 'C')}"
    with pytest.raises(InputError, match=f"^a.conllu{message}"):
        read(files, content)
    files.log.skip_invalid = True
    kept = [(sentence.sent_id, sentence.text, sentence.previous) for sentence in read(files, content)]
    assert kept == [("a-1", "A", ""), ("a-3", "C", "")]
    assert len(files.log.skipped) == 1


def test_a_deep_tree_is_checked_in_linear_time(files):
    chain = "".join(line(n, head=n - 1) for n in range(1, 19_000))
    assert len(read(files, chain)[0].words) == 18_999


def test_without_trees_it_is_text_only(files):
    content = line(1, "Comí", "_") + line(2, "ayer", "_")
    with pytest.raises(InputError, match="needs trees"):
        read(files, content)
    assert files.texts("a.conllu") == ["Comí ayer"]
    assert list(stream_texts(resolve(["a.conllu"]), Columns(), files.log)) == ["Comí ayer"]


def test_a_treebank_with_nothing_usable_is_an_error(files):
    files.log.skip_invalid = True
    with pytest.raises(InputError, match=r"no sentences.*1 were skipped, such as a.conllu:1"):
        read(files, line(1, head=5))


def test_other_formats_have_no_trees(files):
    with pytest.raises(InputError, match="CoNLL-U"):
        list(read_treebanks(resolve([files.write("a.txt", "Hola\n")]), files.log))


def test_published_treebank_agrees_with_conllu():
    import conllu

    path = shared("ud/UD_Spanish-GSD/es_gsd-ud-test.conllu")
    ours = [sentence for _, sentence in read_treebanks(resolve([str(path)]), ReadLog())]
    assert len(ours) == 427
    for sentence, theirs in zip(ours, conllu.parse(path.read_text("utf-8")), strict=True):
        words = [(w["form"], w["head"], w["feats"] or {}) for w in theirs if isinstance(w["id"], int)]
        assert [(word.form, word.head, word.feats) for word in sentence.words] == words
        rebuilt = "".join(token.form + " " * token.space_after for token in sentence.tokens).strip()
        assert sentence.text == rebuilt == theirs.metadata["text"]


@pytest.mark.parametrize("comment", ["", "# text = _ _\n"])
def test_a_treebank_without_its_text_is_refused(files, comment):
    content = comment + line(1, "_") + line(2, "_", 1)
    for reader in (lambda: read(files, content), lambda: files.items("a.conllu", content)):
        with pytest.raises(InputError, match="distributed without its text"):
            reader()


def test_an_underscore_can_be_a_word(files):
    assert files.texts("a.conllu", line(1, "_") + line(2, "y", 1)) == ["_ y"]


@pytest.mark.parametrize(
    ("mark", "ids", "contexts"),
    [
        ("", ["s1", "s2", "s3"], ["", "", ""]),
        ("# newdoc\n", ["s9", "s10", "s13"], ["", "s9", ""]),
        ("# newdoc\n", ["p1.s4", "p2.s1", "p2.s2"], ["", "p1.s4", "p2.s1"]),
    ],
)
def test_only_running_text_gives_a_context(files, mark, ids, contexts):
    content = mark + "\n".join(f"# sent_id = {name}\n{line(1, name)}" for name in ids)
    assert [sentence.previous for sentence in read(files, content)] == contexts
