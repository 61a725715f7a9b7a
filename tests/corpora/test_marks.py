"""A mark of judgment tells the label, so no model reads one."""

import pytest
from support import CASES


@pytest.mark.parametrize(
    "marked",
    [
        "*He go.",
        "* He go.",
        "**He go.",
        "?He go.",
        "??He go.",
        "?*He go.",
        "＊He go.",
        "#He go.",
        "%He go.",
        "He *go.",
        "He go.*",
    ],
)
def test_every_reader_drops_the_mark(files, marked):
    labelled = f"text,label\nHe goes.,1\n{marked},0\n"
    assert files.texts("pairs.csv", f"good,bad\nHe goes.,{marked}\n") == ["He goes.", "He go."]
    assert [example.text for example in files.examples("labelled.csv", labelled)] == ["He goes.", "He go."]
    assert files.told("1 text(s) are read without their mark of judgment")


@pytest.mark.parametrize(
    "text", ["2 * 3 is 6.", "#MeToo spread.", "*Really* good.", "**He goes.**", "¿Vino?", "% is a sign.", "*"]
)
def test_what_may_be_text_stays(files, text):
    assert files.texts("plain.txt", f"{text}\nHe goes.\n") == [text, "He goes."]
    assert files.texts("pairs.csv", f"good,bad\n{text},{text} go\nHe goes.,He go.\n")[0] == text


def test_the_other_readers_drop_an_opening_mark(files):
    [pair] = files.pairs("p.csv", "english,other\n*He go.,Goes he.\n")
    [passage] = files.passages("w.csv", "item,word\n1,*He\n1,go\n", part="word", pairs=None)
    [line] = files.items("t.txt", "*He go.\n")
    assert (pair.english, passage.parts, line.text) == ("He go.", ["He", "go"], "He go.")
    assert line.cells == {"judgment_mark": "*"}


def test_a_target_and_a_context_follow_their_text(files):
    [item] = files.items("t.csv", "text,target,context\n* the dogs barks,barks,*Then\n")
    assert (item.text[slice(*item.target)], item.context) == ("barks", "Then")


def test_a_region_that_is_starred_in_every_text_is_its_target(files):
    items = files.items(str(CASES / "starred_region.stims"))
    assert [item.text[slice(*item.target)] for item in items] == ["he left the office.", "she left the office."]
    assert not any("*" in item.text for item in items)
