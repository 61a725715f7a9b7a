"""Only text that was clearly wrapped at one width has its lines joined."""

import re
import textwrap

import pytest

from trainer import resources
from trainer.corpora.wrapping import paragraphs, wrapping_width

SENTENCES = re.findall(r"# text = (.*)", resources.SAMPLE.read_text(encoding="utf-8"))


def read(lines):
    return [text for *_, text in paragraphs(lines, wrapping_width(lines))]


@pytest.mark.parametrize("width", [45, 72, 100])
def test_no_sentence_of_a_wrapped_text_stays_broken(width):
    lines = ["Un título", *textwrap.wrap(" ".join(SENTENCES), width), "", "- uno", "- dos"]
    title, *body, first, second = read(lines)
    assert (title, first, second) == ("Un título", "- uno", "- dos")
    assert " ".join(body) == " ".join(SENTENCES)
    assert all(paragraph[-1] in ".?!" for paragraph in body)


@pytest.mark.parametrize(
    "change",
    [
        str.lower,
        lambda sentence: sentence.rstrip(".?!"),
        lambda sentence: sentence.lower().rstrip(".?!"),
        lambda sentence: f"{sentence[:-1]} y entonces nadie supo decir qué había pasado allí"[:60],
    ],
    ids=["chat", "headlines", "transcript", "one width"],
)
def test_independent_lines_are_never_joined(change):
    lines = [*(change(sentence).strip() for sentence in SENTENCES), "Fin."]
    assert read(lines) == lines
