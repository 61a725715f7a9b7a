"""Ways to make a good sentence ungrammatical.

Each is a function that yields every edit it could safely make to a tree. The exception is a disagreeing
pronoun, which needs a second sentence to borrow the pronoun from: see `pronoun_exchange`.
"""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from trainer.corpora.tree import Word
from trainer.grammar.language import Language
from trainer.grammar.prodrop import pronoun_slot
from trainer.grammar.prodrop.lexicon import Cell, Lexicon, cell_of, plain
from trainer.grammar.prodrop.verb_group import group_start, is_asked, is_clitic
from trainer.grammar.surface import Edit, respelling, swapping
from trainer.grammar.syntax import VERBAL, Tree, has, is_finite, person_of, relation

PRONOUN_DISAGREEMENT = "pronoun_disagreement"
RATE = 0.003  # errors a character
_LONG = 6
_SHORT = 4  # a slip in a short word too often makes a real word that the data happens to lack
_TRIES = 8


def misspell(tree: Tree, language: Language, lexicon: Lexicon, rng: random.Random) -> Iterator[Edit]:
    """Deletes, inserts, replaces or swaps characters, after Lichtarge et al. (2019)."""
    # A misspelt name is just another name.
    common = [
        word
        for word in tree.words
        if word.upos not in ("PROPN", "X")
        and word.form.isalpha()
        and (word.form if word.id > 1 else word.form[1:]).islower()
    ]
    words = [w for w in common if len(w.form) >= _LONG] or [w for w in common if len(w.form) >= _SHORT]
    for _ in range(_TRIES if words else 0):
        hit = [word for word in words if rng.random() < RATE * len(word.form)]
        typos = [(word, _typo(word.form, lexicon, rng)) for word in hit or [rng.choice(words)]]
        if not any(plain(typo) in lexicon.known for _, typo in typos):
            edit: Edit = tree.words
            for word, typo in typos:
                edit = respelling(edit, word, typo)
            yield edit


def _typo(form: str, lexicon: Lexicon, rng: random.Random) -> str:
    # The first letter may carry a capital, and a change in the last two often makes another inflection.
    at = rng.randrange(1, len(form) - 2)
    [letter] = rng.choices(*lexicon.letters)
    head = form[:at]
    this = form[at]
    tail = form[at + 1 :]
    return head + rng.choice((tail, letter + this + tail, letter + tail, tail[0] + this + tail[1:]))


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
    """Returns the cells one feature away that the noun cannot fill: not those of *la crisis* or *el artista*."""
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


def to_infinitive(tree: Tree, language: Language, lexicon: Lexicon, rng: random.Random) -> Iterator[Edit]:
    for verb in _finite_verbs(tree):
        head = tree.sentence.word(verb.head) if relation(verb) in ("aux", "cop") else verb
        previous = tree.at(verb.id - 1)
        before_group = tree.at(group_start(tree, verb, language).id - 1)
        if before_group and before_group.upos in (*VERBAL, "ADP"):
            continue  # *lo que quiere ser*
        if is_asked(tree, head, verb, language):
            continue  # *¿quién ser?*, *no sé qué hacer*
        # A bare *Llegar tarde* is a good title or instruction. A subject or clitic in front rules that out.
        has_subject = any(
            subject.id < verb.id and not has(subject, "PronType", "Rel") for subject in tree.children(head, "nsubj")
        )
        if (has_subject or (previous and is_clitic(previous, language))) and _has_infinitive(verb, language, lexicon):
            yield respelling(tree.words, verb, verb.lemma)


def misplace_clitic(tree: Tree, language: Language, lexicon: Lexicon, rng: random.Random) -> Iterator[Edit]:
    for verb in _finite_verbs(tree):
        clitic = tree.at(verb.id - 1)
        earlier = tree.at(verb.id - 2)
        following = tree.at(verb.id + 1)
        if not clitic or not is_clitic(clitic, language) or (earlier and is_clitic(earlier, language)):
            continue
        if following and (is_finite(following) or following.feats.get("VerbForm") in ("Inf", "Ger")):
            continue  # it could lean on the next verb
        looks_like_article = any(clitic.form.lower() in forms for forms in lexicon.determiners.values()) or (
            clitic.feats.get("Person") == "3" and has(clitic, "Case", "Acc") and "Gender" in clitic.feats
        )
        if looks_like_article and following and following.upos != "PUNCT" and relation(verb) != "aux":
            continue  # *vio la de Ana*, *sabe lo bien que canta*
        yield swapping(tree.words, [clitic], [verb])


def _finite_verbs(tree: Tree) -> Iterator[Word]:
    return (word for word in tree.words if is_finite(word) and person_of(word) and not has(word, "Mood", "Imp"))


def _has_infinitive(verb: Word, language: Language, lexicon: Lexicon) -> bool:
    """Tells whether the lemma is a real infinitive. Lemmatisers invent some for irregular verbs."""
    form = verb.form.lower()
    stems = [verb.lemma.removesuffix(end) for end in language.infinitive_endings if verb.lemma.endswith(end)]
    return bool(stems) and form != verb.lemma and (verb.lemma in lexicon.infinitives or form.startswith(tuple(stems)))


@dataclass(frozen=True, slots=True)
class Corruption:
    edits: Callable[[Tree, Language, Lexicon, random.Random], Iterator[Edit]] | None
    needs: tuple[str, ...] = ()  # keys of the language file


CORRUPTIONS = {
    "spelling": Corruption(misspell),
    PRONOUN_DISAGREEMENT: Corruption(None, (*pronoun_slot.FACTS, "shared_verb_forms")),
    "determiner_disagreement": Corruption(disagree, ("contractions", "sound_changes")),
    "infinitive": Corruption(to_infinitive, ("infinitive_endings",)),
    "clitic": Corruption(misplace_clitic, ("clitics",)),
    # Only a file can say that articles come first: in Romanian or Swedish they may not.
    "article_order": Corruption(postpose_article, ("contractions",)),
}
KINDS: tuple[str, ...] = tuple(CORRUPTIONS)
