"""A subject pronoun, overt as in English (*yo llegué*) or dropped (*llegué*).

A site that gives no pair is counted under one of these reasons:

- may_be_a_thing: a third person whose predicate is passive, or not in `said_of_people`.
- may_have_subject, may_be_impersonal, may_be_imperative, unclear_person: the annotation may be wrong; or *usted*.
- question, fronted_phrase, parenthetical, no_clause_boundary: there is no safe place before the verb.
- changes_referent: the edit suggests someone else, as in *Ana cantó y (él) bailó*.
- pronoun_after_verb, modified_pronoun, stressed_pronoun: *canto yo*, *yo mismo*, *sólo yo*.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from trainer.corpora.tree import Sentence, Word
from trainer.grammar.constructions import Change, Construction, Site
from trainer.grammar.prodrop import pronoun_slot
from trainer.grammar.prodrop.clauses import DROPPED, PRONOUN, label_clauses
from trainer.grammar.prodrop.exclusions import exclusion
from trainer.grammar.prodrop.habits import Habits
from trainer.grammar.prodrop.verb_group import group_start, is_clitic
from trainer.grammar.surface import Unsafe, inserting, respelling
from trainer.grammar.syntax import Tree, person_of


class SubjectPronoun(Construction):
    name = "pronoun"
    english_form = "an overt subject pronoun"
    kind = "presence"
    facts = (*pronoun_slot.FACTS, "neutral_adverb")

    def start_file(self, sentences: Iterable[Sentence]) -> list[str]:
        self._habits = Habits(sentences)
        return self._habits.warnings(self.language, "strict")

    def sites(self, tree: Tree) -> Iterator[Site]:
        for clause in label_clauses(tree.sentence, self._habits, self.language, "strict"):
            head = tree.sentence.word(clause.word_id)
            if clause.label in (DROPPED, PRONOUN) and (verb := tree.finite_verb(head)):
                yield Site(head, clause.label == PRONOUN, verb, person_of(verb))

    def change(self, tree: Tree, site: Site) -> Change:
        return self._delete(tree, site) if site.english_like else self._insert(tree, site)

    def _insert(self, tree: Tree, site: Site) -> Change:
        slot = pronoun_slot.pronoun_slot(tree, site.word, self.language)
        if slot.person.startswith("3") and tree.children(site.word, "obj") and tree.words[-1].form == "?":
            raise Unsafe("may_have_subject")  # an inverted subject may be labelled obj
        adverb = self._adverb(tree, slot.before, slot.verb)
        control = inserting(tree.words, adverb, slot.before) if adverb else None
        return Change(inserting(tree.words, slot.pronoun, slot.before), control)

    def _delete(self, tree: Tree, site: Site) -> Change:
        pronoun, *others = tree.children(site.word, "nsubj")
        if pronoun.id > site.target.id:
            raise Unsafe("pronoun_after_verb")  # which is not English-like
        if others or tree.children(pronoun):
            raise Unsafe("modified_pronoun")  # *él mismo*, *tú y yo*
        if pronoun.form.lower() not in self.language.subject_pronouns.get(site.person, ()):
            raise Unsafe("unclear_person")  # without *usted*, its verb is about someone else
        previous = tree.at(pronoun.id - 1)
        following = tree.sentence.word(pronoun.id + 1)
        focused = previous and (previous.upos == "ADP" or previous.form.lower() in self.language.preverbal_words)
        if focused or following.upos in ("PUNCT", "ADJ", "DET", "NUM"):
            raise Unsafe("stressed_pronoun")  # *sólo ella*, *yo, en cambio,*
        if _has_a_rival(tree, site) or self._would_be_excluded(tree, site.word, pronoun):
            raise Unsafe("changes_referent")  # *Ana cantó y él bailó*, *ella se ve bien*
        start = group_start(tree, site.target, self.language)
        adverb = self._adverb(tree, start, site.target) if start == following else ""
        control = respelling(tree.words, pronoun, adverb) if adverb else None
        return Change([word for word in tree.words if word is not pronoun], control)

    def _would_be_excluded(self, tree: Tree, head: Word, pronoun: Word) -> bool:
        """Tells whether the clause, without its pronoun, reads as impersonal or as sharing another's subject."""
        words = tuple(replace(word, deprel="dep") if word is pronoun else word for word in tree.words)
        return bool(
            exclusion(Tree(replace(tree.sentence, words=words)), head, self.language, marks_impersonal_se=False)
        )

    def _adverb(self, tree: Tree, start: Word, verb: Word) -> str:
        """Returns the control word, where it can stand: not in *también no* or beside another *también*."""
        adverb = self.language.neutral_adverb
        only_clitics = all(is_clitic(word, self.language) for word in tree.words[start.id - 1 : verb.id - 1])
        return adverb if only_clitics and not any(word.form.lower() == adverb for word in tree.words) else ""


def _has_a_rival(tree: Tree, site: Site) -> bool:
    """Tells whether the governing clause's subject would take the pronoun's place: *Ana dijo que él cantó*."""
    governing = tree.at(site.word.head)
    its_verb = tree.finite_verb(governing) if governing else None
    return site.person.startswith("3") and its_verb is not None and person_of(its_verb) == site.person
