"""Examples from plain text. With no trees, spelling noise is the only edit that is safe."""

from collections.abc import Sequence
from dataclasses import replace

from trainer.corpora.items import Item
from trainer.corpora.tree import Sentence, Token, Word
from trainer.corpora.words import word_spans
from trainer.grammar.clauses import NOUN, Analysed, Clause
from trainer.grammar.examples import Generated, make_examples
from trainer.grammar.language import Language


def misspelt_examples(items: Sequence[Item], seed: int, limit: int | None) -> Generated:
    analysed = [Analysed(_flat_tree(item), (Clause(1, True, NOUN),)) for item in items if word_spans(item.text)]
    made = make_examples(analysed, Language(), ["spelling"], seed, limit)
    return replace(made, examples=[replace(example, subject="") for example in made.examples])


def _flat_tree(item: Item) -> Sentence:
    words, tokens = [], []
    for number, (start, end) in enumerate(word_spans(item.text), 1):
        form = item.text[start:end]
        tag = "NOUN" if form[0].isalnum() else "PUNCT"
        words.append(Word(number, form, form.lower(), tag, {}, int(number > 1), "dep" if number > 1 else "root"))
        tokens.append(Token(number, number, form, item.text[end : end + 1].isspace()))
    return Sentence(item.item_id, item.text, tuple(words), tuple(tokens))
