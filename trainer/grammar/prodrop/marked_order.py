"""Where a subject follows only some verbs with ease, most grammatical swaps of the two sound literary."""

from collections.abc import Sequence

from trainer.corpora.tree import Word
from trainer.grammar.language import Language
from trainer.grammar.prodrop.verb_group import is_clitic, opens_a_clause
from trainer.grammar.surface import Unsafe
from trainer.grammar.syntax import VERBAL, Tree, has, relation

_LONGEST_AFTER_A_VERB = 5  # words of a subject
_LONGEST_BEFORE_A_FINAL_VERB = 4


class MarkedOrder:
    """One clause, with the verbs and the subject that are to change places. Its checks raise Unsafe."""

    def __init__(
        self, tree: Tree, subject: Word, phrase: Sequence[Word], group: Sequence[Word], language: Language
    ) -> None:
        self._tree = tree
        self._subject = subject
        self._phrase = phrase
        self._group = group
        self._language = language
        self._head = tree.sentence.word(subject.head)
        self._previous = previous = tree.at(min(group[0].id, phrase[0].id) - 1)
        following = tree.at(max(group[-1].id, phrase[-1].id) + 1)
        self._following = following if following and following.upos != "PUNCT" else None
        opened = previous and (opens_a_clause(previous) or previous.form in language.relative_words)
        self._is_relative = bool(opened) and relation(self._head) == "acl"
        self._is_subordinate = bool(previous and relation(previous) == "mark")
        self._is_freer_in_subordinates = "obl" in language.after_inverted_subject
        self._clitics = {word.form.lower() for word in group if is_clitic(word, language)}

    def check(self) -> None:
        if self._subject.upos not in ("NOUN", "PROPN"):
            raise Unsafe("stressed_pronoun")  # *se ríe ella*
        if any(word.feats.get("Person", "3") != "3" for word in self._tree.verbs(self._head)):
            raise Unsafe("doubtful_subject")
        if self._previous and self._previous.form.lower() in self._language.quoting_words:
            raise Unsafe("quotation")  # *según dijo Ana*
        if self._phrase[0].id < self._group[0].id:
            self._check_inversion()
        else:
            self._check_fronting()

    def _check_fronting(self) -> None:
        verb_comes_last = not self._following and self._group[-1].upos in VERBAL
        if verb_comes_last and len(self._phrase) > _LONGEST_BEFORE_A_FINAL_VERB:
            raise Unsafe("heavy_subject")
        if self._is_relative:
            return  # *el libro que escribió Ana*
        if self._clitics - self._language.impersonal_clitics:
            raise Unsafe("fronted_phrase")  # *el gol lo marcó Ana*, *me encanta el mar*
        if self._subject.upos == "NOUN" and not _is_definite(self._tree, self._subject):
            raise Unsafe("quantified_subject")  # *llega un descanso*: what is new comes last

    def _check_inversion(self) -> None:
        tree = self._tree
        head = self._head
        following = self._following
        if len(self._phrase) > _LONGEST_AFTER_A_VERB:
            raise Unsafe("heavy_subject")
        if tree.children(head, "parataxis"):
            raise Unsafe("quotation")
        if following and self._is_held_up(following):
            raise Unsafe("complement_follows")  # *cayó su nombre en el olvido*
        if following and following.upos == "CCONJ" and self._shares_its_subject():
            raise Unsafe("shared_subject")  # *va Ana y viene*
        if tree.children(head, "ccomp"):
            self._check_report()
        elif self._is_relative:
            return
        elif self._clitics - self._language.impersonal_clitics:
            if following or not self._is_subordinate:  # but *hasta que los separó Ana*
                raise Unsafe("fronted_phrase")
        elif any(word.deprel == "aux:pass" for word in self._group):
            raise Unsafe("marked_inversion")  # *fue cerrada la escuela*
        elif self._is_subordinate and self._is_freer_in_subordinates and self._is_all_there_is():
            return  # *mientras dormía Ana*
        elif head.lemma not in self._language.inverting_verbs:
            raise Unsafe("marked_inversion")
        elif not self._is_subordinate and not self._is_all_there_is():
            raise Unsafe("marked_inversion")  # *nació Ana en 1990* is how a chronicle speaks

    def _check_report(self) -> None:
        """Refuses a verb of saying, unless it is in a main clause and what is said follows at once."""
        after = self._tree.at(self._group[-1].id + 1)
        if self._head.head or self._clitics or self._head.lemma not in self._language.inverting_verbs:
            raise Unsafe("marked_inversion")
        if not after or not (after.upos == "SCONJ" or after.form == ":"):
            raise Unsafe("complement_follows")

    def _is_all_there_is(self) -> bool:
        """Tells whether the clause only says that something happened: *llegó el tren*."""
        adjuncts = self._tree.children(self._head, "obl", "advmod", "advcl")
        return all(word.id < self._head.id for word in adjuncts) and (
            not self._following or self._following.upos == "CCONJ"
        )

    def _shares_its_subject(self) -> bool:
        return any(not self._tree.children(verb, "nsubj") for verb in self._tree.children(self._head, "conj"))

    def _is_held_up(self, following: Word) -> bool:
        """Tells whether this word begins something that wants to stay beside the verb. A date does not."""
        if following.upos == "CCONJ":
            return False
        if not self._is_freer_in_subordinates:
            return True
        if self._is_relative:
            return False  # *el libro que compró Ana en Lima*
        if following.upos == "ADV":
            return True
        opens_a_phrase = following.upos == "ADP" or relation(following) == "case"
        phrase = self._tree.subtree(self._tree.at(following.head) or following)
        return opens_a_phrase and all(word.upos != "NUM" for word in phrase[:4])


def _is_definite(tree: Tree, noun: Word) -> bool:
    """Tells whether the noun has a definite article, a demonstrative or a possessive."""
    return any(
        has(word, "Definite", "Def") or has(word, "PronType", "Dem") or "Poss" in word.feats
        for word in tree.children(noun, "det")
    )
