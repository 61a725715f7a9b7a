"""Errors in the noun phrase: *las casa*, *casa la*."""

import random
from collections.abc import Iterator

from trainer.corpora.tree import Word
from trainer.grammar.language import Language
from trainer.grammar.lexicon import Cell, Lexicon, cell_of
from trainer.grammar.surface import Edit, respelling, swapping
from trainer.grammar.syntax import Tree, has, relation


def disagree(tree: Tree, language: Language, lexicon: Lexicon, rng: random.Random) -> Iterator[Edit]:
    for determiner, noun in _determined_nouns(tree):
        paradigm = lexicon.determiners.get(determiner.lemma, {})
        cell = cell_of(noun)
        # A determiner that does not fit its noun's tags shows that one of them is wrong.
        if cell not in paradigm.get(determiner.form.lower(), ()) or tree.children(noun, "conj"):
            continue
        wrong = _wrong_cells(noun, language, lexicon)
        for form, cells in paradigm.items():
            if cells & wrong and not cells & lexicon.noun_cells[noun.form]:
                yield respelling(tree.words, determiner, form)


def postpose_article(tree: Tree, language: Language, lexicon: Lexicon, rng: random.Random) -> Iterator[Edit]:
    fused = {token.last for token in tree.sentence.tokens if token.first != token.last}
    for article, noun in _determined_nouns(tree):
        following = tree.at(noun.id + 1)
        # Before other words the article could be theirs, or a clitic: *casa la tiene*.
        stranded = following is None or following.upos in ("PUNCT", "ADP", "CCONJ")
        if following and following.upos == "ADP" and following.head in (child.id for child in tree.children(noun)):
            stranded = False  # *según cuenta la del director*
        possessive = article.form.lower() in lexicon.possessives  # *το σπίτι του*
        if has(article, "PronType", "Art") and article.id not in fused and stranded and not possessive:
            yield swapping(tree.words, [article], [noun])


def _determined_nouns(tree: Tree) -> Iterator[tuple[Word, Word]]:
    for word, noun in zip(tree.words, tree.words[1:], strict=False):
        is_determiner = word.upos == "DET" and relation(word) == "det" and word.head == noun.id
        if is_determiner and noun.upos == "NOUN" and noun.form.isalpha() and noun.form.islower():
            yield word, noun


def _wrong_cells(noun: Word, language: Language, lexicon: Lexicon) -> set[Cell]:
    """The cells one feature away that the noun cannot fill: not those of *la crisis* or *el artista*."""
    gender, number, case = cell_of(noun)
    wrong = set()
    if noun.lemma in lexicon.nouns_that_mark_number and number in ("Sing", "Plur"):
        wrong.add((gender, "Plur" if number == "Sing" else "Sing", case))
    endings = [
        (len(ending), shown)
        for shown, listed in language.gender_endings.items()
        for ending in listed
        if noun.form.endswith(ending)
    ]
    if endings and max(endings)[1] == gender.lower():
        wrong.add(("Fem" if gender == "Masc" else "Masc", number, case))
    return wrong
