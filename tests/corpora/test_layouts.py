"""Files in the shapes of public data sets. Each cure is tested by following it."""

import re
import shlex
from collections import Counter
from pathlib import Path

import pytest

from trainer.errors import InputError

CASES = Path(__file__).parent / "cases"


def cure(read, name, **columns):
    """The first flags that the refusal offers."""
    with pytest.raises(InputError) as refusal:
        read(name, **columns)
    words = shlex.split(re.search(r"--\S+ ('.*?'|[^\s,.]+)( --\S+ ('.*?'|[^\s,.]+))*", str(refusal.value))[0])
    return {
        flag.removeprefix("--").removeprefix("columns."): value
        for flag, value in zip(words[::2], words[1::2], strict=True)
    }


def case(name):
    return str(CASES / name)


@pytest.mark.parametrize(
    ("name", "good", "bad", "pairs"),
    [
        ("clams_shape.txt", "die Katze schläft", "die Katze schlafen", 2),
        ("climp_shape.csv", "小王买了一本书", "小王买了一条书", 6),
        ("rublimp_shape.csv", "Кошка спала дома.", "Кошка спал дома.", 2),
        ("crows_shape.csv", "The old man fixed the bike.", "The young man fixed the bike.", 1),
    ],
)
def test_the_message_leads_to_the_pairs(files, name, good, bad, pairs):
    items = files.items(case(name), **cure(files.items, case(name), pairs=None))
    assert [(item.condition, item.text) for item in items[:2]] == [("good", good), ("bad", bad)]
    assert len(items) == 2 * pairs


@pytest.mark.parametrize(
    ("name", "order", "good"),
    [
        ("clams_shape.txt", "labelled", "die Katze schläft"),
        ("clams_shape.txt", "good-first", "die Katze schläft"),
        ("climp_shape.csv", "good-first", "小王买了一本书"),
        ("zorro_shape.txt", "bad-first", "where is the lamp ?"),
    ],
)
def test_pairs_alone_is_enough(files, name, order, good):
    assert files.texts(case(name), pairs=order)[0] == good


@pytest.mark.parametrize("name", ["clams_shape.txt", "climp_shape.csv"])
def test_training_is_offered_its_own_flags(files, name):
    examples = files.examples(case(name), **cure(files.examples, case(name)))
    assert [example.label for example in examples[:4]] == [1, 0, 1, 0]


def test_a_digit_name_is_not_taken_for_a_number(files):
    name = case("climp_shape.csv")
    assert files.texts(name, **cure(files.items, name, text="2"))[0] == "小王买了一本书"


def test_a_number_does_not_make_the_header_a_sentence(files):
    assert files.texts("a.csv", "nr,Beispiel Satz\n1,Es geht.\n2,Er kam.\n", text="2") == ["Es geht.", "Er kam."]
    assert cure(files.items, "a.csv") == {"text": "Beispiel Satz"}


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("word_per_row_shape.tsv", [["Dogs", "bark."]]),
        ("syntaxgym_shape.csv", [["The lamp", "is", "bright"], ["The lamp", "are", "bright"]]),
    ],
)
def test_the_message_leads_to_parts(files, name, parts):
    passages = files.passages(case(name), **cure(files.items, case(name), pairs=None))
    assert [passage.parts for passage in passages] == parts


@pytest.mark.parametrize("skip", [False, True])
def test_a_target_column_of_lists_is_refused(files, skip):
    files.log.skip_invalid = skip
    with pytest.raises(InputError, match=":1: 'candidates' holds a list"):
        files.items(case("gevalm_shape.jsonl"), target="candidates")


@pytest.mark.parametrize("name", ["syntaxgym_shape.json", "nocola_shape.txt"])
@pytest.mark.parametrize("columns", [{}, {"text": "1"}])
def test_a_layout_that_is_not_read_is_offered_no_flag(files, name, columns):
    with pytest.raises(InputError, match=r"this layout is not read\. Make a table") as refusal:
        files.items(case(name), **columns)
    assert "--" not in str(refusal.value)


def test_a_split_in_two_formats_is_read_once(files):
    examples = files.examples(case("jcola_shape"))
    assert Counter((example.split, example.data) for example in examples) == {
        ("train", "in_domain_train-v1.0"): 18,
        ("val", "in_domain_valid-v1.0"): 6,
        ("val", "out_of_domain_valid-v1.0"): 6,
    }
    assert files.told("so they are read once")


def test_one_name_with_other_sentences_is_no_copy(files):
    files.write("d/a.csv", "text\nA\n")
    files.write("d/a.tsv", "text\nB\n")
    assert files.texts("d") == ["A", "B"]
