"""An adjective before its noun as in English (*una breve carta*), or after it (*una carta breve*).

A site that gives no pair is counted under one of these reasons:

- one_position_only: without `free_adjectives`, one with under 15% of its uses on one side in the data; or an ordinal.
- changes_form_or_meaning: it is in `fixed_adjectives`, as *gran(de)* and *viejo* are.
- may_classify: it is not in `free_adjectives`; or it follows a bare plural or a predicate, and has under 15% of its
  uses before a noun.
- carries_the_point: it follows a bare plural, a predicate or an apposition, and ends it: *fue un día terrible*.
- may_restrict: after a definite noun, it would tell which ones are meant: *los asuntos importantes*.
- modified_or_coordinated, several_adjectives, coordinated_noun: there is more than one adjective and one noun.
- set_phrase, name, no_lemma: *de forma breve*, *Semana Santa*.

Greek has no pairs, as an adjective after its noun needs a second article.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from trainer.corpora.tree import Sentence, Word
from trainer.grammar.constructions import Change, Construction, Site
from trainer.grammar.surface import Unsafe, swapping
from trainer.grammar.syntax import Tree, has, relation

# One *política* before a noun among forty after it is an annotation error, not a freedom of the language.
_MIN_SHARE = 0.15
_SET_PHRASE = 3  # times that two words occur together, always in one order


class AdjectiveOrder(Construction):
    name = "adjective"
    english_form = "the adjective before its noun"
    facts = ("fixed_adjectives", "sound_changes")

    def learn(self, sentences: Sequence[Sentence]) -> None:
        phrases = [phrase for sentence in sentences for phrase in _phrases(sentence)]
        self._has_a_list = not self.language.missing("free_adjectives")
        # Each key ends with whether the adjective came first.
        self._positions = Counter((adjective.lemma, adjective.id < noun.id) for adjective, noun in phrases)
        self._phrases = Counter((adj.lemma, noun.lemma, adj.id < noun.id) for adj, noun in phrases)

    def sites(self, tree: Tree) -> Iterator[Site]:
        for adjective, noun in _phrases(tree.sentence):
            before = adjective.id < noun.id
            yield Site(adjective, before, adjective if before else noun)

    def change(self, tree: Tree, site: Site) -> Change:
        adjective = site.word
        noun = tree.sentence.word(site.word.head)
        first, second = (adjective, noun) if site.english_like else (noun, adjective)
        self._check_words(adjective, noun, site.english_like)
        _check_phrase(tree, adjective, noun, first, second)
        if self._has_a_list and _picks_out(tree, noun):
            raise Unsafe("may_restrict")
        if not site.english_like and _may_name_a_kind(tree, noun) and self._is_rare(adjective, before=True):
            raise Unsafe("may_classify")
        if self._has_a_list and not site.english_like and _carries_the_point(tree, noun, adjective):
            raise Unsafe("carries_the_point")
        return Change(swapping(tree.words, [first], [second]))

    def _check_words(self, adjective: Word, noun: Word, before: bool) -> None:
        if not adjective.lemma:
            raise Unsafe("no_lemma")
        if not self.language.fixed_adjectives.isdisjoint((adjective.lemma, adjective.form.lower())):
            raise Unsafe("changes_form_or_meaning")
        if self._has_a_list:
            if adjective.lemma not in self.language.free_adjectives:
                raise Unsafe("may_classify")  # *una reunión extraordinaria* is a kind of meeting
        elif (
            self._is_rare(adjective, before=True)
            or self._is_rare(adjective, before=False)
            or "NumType" in adjective.feats
        ):
            raise Unsafe("one_position_only")
        same = self._phrases[adjective.lemma, noun.lemma, before]
        reverse = self._phrases[adjective.lemma, noun.lemma, not before]
        if same >= _SET_PHRASE and not reverse:
            raise Unsafe("set_phrase")

    def _is_rare(self, adjective: Word, before: bool) -> bool:
        here = self._positions[adjective.lemma, before]
        there = self._positions[adjective.lemma, not before]
        return here < _MIN_SHARE * (here + there)


def _phrases(sentence: Sentence) -> Iterator[tuple[Word, Word]]:
    """Yields each adjective that stands next to its noun, and the noun."""
    for word in sentence.words:
        if word.upos == "ADJ" and relation(word) == "amod" and word.head and abs(word.head - word.id) == 1:
            noun = sentence.word(word.head)
            if noun.upos == "NOUN":
                yield word, noun


def _check_phrase(tree: Tree, adjective: Word, noun: Word, first: Word, second: Word) -> None:
    previous = tree.at(first.id - 1)
    following = tree.at(second.id + 1)
    if len({word.feats["Number"] for word in (adjective, noun) if "Number" in word.feats}) > 1:
        raise Unsafe("modified_or_coordinated")  # it covers a second noun, or the tree is wrong
    if tree.children(adjective) or (previous and previous.upos == "ADV" and first is adjective):
        raise Unsafe("modified_or_coordinated")
    if second is adjective and following and following.upos == "ADP" and relation(following) == "mark":
        raise Unsafe("modified_or_coordinated")  # *un libro fácil de leer*, however it is attached
    if any(word and word.upos == "ADJ" for word in (previous, following)) or len(tree.children(noun, "amod")) > 1:
        raise Unsafe("several_adjectives")
    conjuncts = [*tree.children(noun, "conj"), *([noun] if relation(noun) == "conj" else [])]
    if any(word.upos != "VERB" and not tree.children(word, "det", "case", "cop") for word in conjuncts):
        raise Unsafe("coordinated_noun")  # the adjective may cover both nouns
    starts_sentence = all(word.upos == "PUNCT" for word in tree.words[: first.id - 1])
    if not second.form.islower() or not (first.form.islower() or starts_sentence):
        raise Unsafe("name")
    if relation(noun) in ("fixed", "flat", "compound") or tree.children(noun, "fixed", "flat", "compound"):
        raise Unsafe("set_phrase")
    if has(noun, "Number", "Sing") and not tree.children(noun, "det"):
        raise Unsafe("set_phrase")  # *de forma irregular*, *en gran medida*
    if first is adjective and following and _continues_the_noun(tree, noun, following):
        raise Unsafe("set_phrase")


def _picks_out(tree: Tree, noun: Word) -> bool:
    """Tells whether an adjective after the noun says which ones are meant: *los asuntos importantes*."""
    determiners = tree.children(noun, "det")
    if all(has(word, "Definite", "Ind") for word in determiners):
        return False
    # In *el rápido auge de la ciudad*, the complement has already told which.
    has_a_complement = any(word.upos == "NOUN" for word in tree.children(noun, "nmod"))
    has_an_article = all(has(word, "PronType", "Art") for word in determiners)
    return not (has_a_complement and has_an_article and has(noun, "Number", "Sing"))


def _may_name_a_kind(tree: Tree, noun: Word) -> bool:
    """Tells whether the noun is a bare plural or a predicate: *zonas áridas*, *es un ácido débil*."""
    return not tree.children(noun, "det") or bool(tree.children(noun, "cop"))


def _carries_the_point(tree: Tree, noun: Word, adjective: Word) -> bool:
    """Tells whether the adjective is all that the phrase tells: *fue un día terrible*, *tiene ojos enormes*."""
    describes = _may_name_a_kind(tree, noun) or relation(noun) == "appos"
    return describes and not any(word.id > adjective.id for word in tree.children(noun, "nmod", "acl"))


def _continues_the_noun(tree: Tree, noun: Word, following: Word) -> bool:
    """Tells whether an adjective after the noun would split a unit: *punto de vista*, *presidente Lagos*."""
    if following.upos in ("NOUN", "PROPN", "NUM"):
        return True
    complement = tree.at(following.id + 1)
    return following.upos == "ADP" and bool(complement and complement.upos == "NOUN" and complement.head == noun.id)
