import pytest
from grammar.trees import parse
from support import CASES, table, write

from trainer.errors import ClozeprobeError
from trainer.grammar.language import load_language
from trainer.grammar.orders import load_orders
from trainer.grammar.surface import Unsafe
from trainer.grammar.swaps import Swapper
from trainer.grammar.syntax import Tree


def swapped(code, order, text, analysis):
    tree = Tree(parse(text, analysis))
    [site] = load_orders([order])[order].sites(tree)
    return Swapper(tree, load_language(code)).swap(*site)


@pytest.mark.parametrize(
    ("code", "order", "one", "analysis", "other", "its_analysis"),
    [
        (
            *("es", "subject", "El tren llega.", "el DET 2 det; tren NOUN 3 nsubj; llegar VERB 0 root"),
            *("Llega el tren.", "llegar VERB 0 root; el DET 3 det; tren NOUN 1 nsubj"),
        ),
        (
            *("es", "subject", "Ana llega.", "Ana PROPN 2 nsubj; llegar VERB 0 root"),
            *("Llega Ana.", "llegar VERB 0 root; Ana PROPN 1 nsubj"),
        ),
        (
            *("de", "subject", "Züge kommen!", "Zug NOUN 2 nsubj; kommen VERB 0 root"),
            *("Kommen Züge!", "kommen VERB 0 root; Zug NOUN 1 nsubj"),
        ),
        (
            *("ru", "adjective_noun", "Новый дом.", "новый ADJ 2 amod; дом NOUN 0 root"),
            *("Дом новый.", "дом NOUN 0 root; новый ADJ 1 amod"),
        ),
        (
            *("nl", "subject", "IJs smelt.", "ijs NOUN 2 nsubj; smelten VERB 0 root"),
            *("Smelt ijs.", "smelten VERB 0 root; ijs NOUN 1 nsubj"),
        ),
        (
            *("zh", "object", "我|喝|茶。", "我 PRON 2 nsubj; 喝 VERB 0 root; 茶 NOUN 2 obj"),
            *("我|茶|喝。", "我 PRON 3 nsubj; 茶 NOUN 3 obj; 喝 VERB 0 root"),
        ),
    ],
)
def test_each_order_swaps_to_the_other(code, order, one, analysis, other, its_analysis):
    texts = one.replace("|", ""), other.replace("|", "")
    assert swapped(code, order, one, analysis) == texts
    assert swapped(code, order, other, its_analysis) == texts[::-1]


@pytest.mark.parametrize(
    ("reason", "text", "analysis"),
    [
        ("not_adjacent", "Ana ya llega.", "Ana PROPN 3 nsubj; ya ADV 3 advmod; llegar VERB 0 root"),
        ("not_adjacent", "Llega ya Ana.", "llegar VERB 0 root; ya ADV 1 advmod; Ana PROPN 1 nsubj"),
        ("punctuation_or_digit", "Llegan 3 trenes.", "llegar VERB 0 root; 3 NUM 3 nummod; tren NOUN 1 nsubj"),
        ("punctuation_or_digit", "3 trenes llegan.", "3 NUM 2 nummod; tren NOUN 3 nsubj; llegar VERB 0 root"),
        ("unclear_capital", "Hoy Llega Ana.", "hoy ADV 2 advmod; llegar VERB 0 root; Ana PROPN 2 nsubj"),
        ("unclear_capital", "Hoy Ana Llega.", "hoy ADV 3 advmod; Ana PROPN 3 nsubj; llegar VERB 0 root"),
        ("fused_word", "Ana vase[va se].", "Ana PROPN 2 nsubj; ir VERB 0 root; se PRON 2 expl"),
        ("joined_words", "Hoy s'aleja Ana.", "hoy ADV 3 advmod; se PRON 3 expl; alejar VERB 0 root; Ana PROPN 3 nsubj"),
        (
            "long_phrase",
            "Todos los trenes nuevos llegan.",
            "todo DET 3 det; el DET 3 det; tren NOUN 5 nsubj; nuevo ADJ 3 amod; llegar VERB 0 root",
        ),
    ],
)
def test_what_cannot_be_written_safely_is_refused_in_both_orders(reason, text, analysis):
    with pytest.raises(Unsafe, match=reason):
        swapped("es", "subject", text, analysis)


def test_the_context_is_ten_words_before_and_five_after():
    words = [f"a{letter}" for letter in "abcdefghijklmnopqrst"]
    analysis = ["a ADV 14 advmod"] * 12 + ["a NOUN 14 nsubj", "a VERB 0 root"] + ["a ADV 14 advmod"] * 6
    written, other = swapped("xx", "subject", " ".join(words), "; ".join(analysis))
    assert written.split() == words[2:19]
    assert other.split() == [*words[2:12], words[13], words[12], *words[14:19]]


def test_a_file_adds_orders_and_its_faults_have_a_line(tmp_path):
    lines = [
        "orders:",
        "  adverb:",
        "    relation: advmod",
        "    dependent: ADV",
        "    head: VERB",
        "    english: first",
    ]
    assert list(load_orders(["subject", write(tmp_path / "mine.yaml", *lines)])) == ["subject", "adverb"]
    lines[3] = "    dependent: ADVB"
    with pytest.raises(ClozeprobeError, match=r"mine.yaml:4: .*Did you mean 'ADV'"):
        load_orders([write(tmp_path / "mine.yaml", *lines)])


def test_turkish_capitals_are_spelt_right_and_lose_no_pair_on_one_side(cli):
    cli("pairs", "--data", CASES / "tr_dotted_i.conllu", "--language", "tr", "--out", "pairs.csv")
    pairs = table("pairs.csv")
    assert pairs["original"].tolist() == ["english", "other"] * 3
    assert pairs["other"].tolist()[::2] == ["İndi kuşlar.", "Işıldadı lambalar.", "Uçtu kuşlar."]
    assert pairs["english"].tolist()[1::2] == ["Kuşlar indi.", "Lambalar ışıldadı.", "Kuşlar uçtu."]


def test_a_lemmas_capital_may_be_a_slip(cli):
    cli("pairs", "--data", CASES / "ga_capital_lemma.conllu", "--out", "pairs.csv")
    assert table("pairs.csv")["english"].tolist() == ["An cupán thit."]
    for text, analysis in (
        ("Trenes llegan.", "Tren NOUN 2 nsubj; llegar VERB 0 root"),
        ("Llegan Trenes.", "llegar VERB 0 root; Tren NOUN 1 nsubj"),
    ):
        with pytest.raises(Unsafe, match="unclear_capital"):
            swapped("es", "subject", text, analysis)


def test_a_possessor_may_be_marked_by_its_relation_alone(cli):
    cli(
        "pairs", "--data", CASES / "id_possessive_by_relation.conllu", "--constructions", "possessive", "--out", "p.csv"
    )
    assert table("p.csv")["original"].tolist() == ["other", "other"]
