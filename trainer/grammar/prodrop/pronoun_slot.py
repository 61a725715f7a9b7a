"""Where a subject pronoun can go in a clause that has none, and which pronoun agrees."""

from dataclasses import dataclass

from trainer.corpora.tree import Word
from trainer.grammar.language import Language
from trainer.grammar.prodrop.exclusions import exclusion
from trainer.grammar.prodrop.verb_group import group_start, is_asked, is_clitic
from trainer.grammar.surface import Unsafe
from trainer.grammar.syntax import NOMINAL, Tree, has, person_of, relation

FACTS = ("subject_pronouns", "clitics", "preverbal_words")


@dataclass(frozen=True, slots=True)
class Slot:
    before: Word  # the pronoun goes in front of this word
    verb: Word
    person: str
    pronoun: str


def pronoun_slot(tree: Tree, head: Word, language: Language) -> Slot:
    """Returns the slot in the subjectless clause with this head. Raises Unsafe where a pronoun might sound wrong."""
    verb = tree.finite_verb(head)
    # Even a treebank that marks impersonal *se* misses some, and *él se vive bien* must not pass for good.
    if verb is None or exclusion(tree, head, language, marks_impersonal_se=False):
        raise Unsafe("may_be_impersonal")
    person = _sure_person(tree, head, verb, language)
    start = group_start(tree, verb, language)
    _check_position(tree, head, verb, start, language)
    if person.startswith("3"):
        _check_referent(tree, head, verb, language)
    forms = language.subject_pronouns[person]  # one form, or the masculine and then the feminine
    return Slot(start, verb, person, forms[-1] if _is_feminine(tree, person, language) else forms[0])


def _sure_person(tree: Tree, head: Word, verb: Word, language: Language) -> str:
    person = person_of(verb)
    if not language.subject_pronouns.get(person):
        raise Unsafe("unclear_person")
    reflexives = [child for child in tree.children(head, "expl") if "Person" in child.feats]
    if not verb.form.lower().endswith(language.person_endings.get(person, "")) or any(
        clitic.feats["Person"] != person[0] for clitic in reflexives
    ):
        raise Unsafe("unclear_person")
    return person


def _check_position(tree: Tree, head: Word, verb: Word, start: Word, language: Language) -> None:
    if relation(head) not in ("root", "ccomp", "advcl", "acl", "conj", "csubj"):
        raise Unsafe("parenthetical")
    if is_asked(tree, head, verb, language):
        raise Unsafe("question")  # *¿qué tú quieres?*
    if tree.verbs(head)[0].id < start.id:
        raise Unsafe("fronted_phrase")  # a participle or a predicate stands before the slot
    if has(verb, "Mood", "Sub") and not tree.children(head, "mark") and relation(head) != "acl":
        raise Unsafe("may_be_imperative")  # *veamos*
    previous = tree.at(start.id - 1)
    if previous and previous.upos in ("ADP", "DET", "VERB", "AUX"):
        raise Unsafe("no_clause_boundary")
    for child in tree.children(head):
        if child.id < start.id and not has(child, "PronType", "Rel"):
            if relation(child) in ("ccomp", "xcomp", "obj", "parataxis"):
                raise Unsafe("fronted_phrase")  # a quotation or an object in front calls for inversion
            if child.upos in NOMINAL and not tree.children(child, "case", "mark", "cop"):
                raise Unsafe("may_have_subject")


def _check_referent(tree: Tree, head: Word, verb: Word, language: Language) -> None:
    """Refuses a third person that may be a thing, or whose tree may have missed its subject."""
    passive = any(child.deprel == "aux:pass" for child in tree.children(head))
    if language.missing("said_of_people"):
        personal = head.upos == "VERB"
    else:
        personal = head.lemma in language.said_of_people
    if passive or not personal:
        raise Unsafe("may_be_a_thing")
    opener = tree.children(head, "mark")
    is_root = head.head == 0
    if not is_root and (relation(head) not in ("ccomp", "advcl") or not opener):
        raise Unsafe("may_have_subject")
    if not is_root and _pronoun_would_change_referent(tree, head, verb):
        raise Unsafe("changes_referent")
    for child in tree.children(head):
        if is_clitic(child, language) or child.upos not in NOMINAL or tree.children(child, "case", "cop"):
            continue
        if child.upos == "PROPN" or child.id < verb.id or relation(child) in ("appos", "dep", "flat", "nmod"):
            raise Unsafe("may_have_subject")


def _pronoun_would_change_referent(tree: Tree, head: Word, verb: Word) -> bool:
    """Tells whether *él* would be heard as someone new: *cantó mientras cocinaba*, *le pidió que hablara*."""
    governing = tree.finite_verb(tree.sentence.word(head.head))
    same_person = governing is None or person_of(governing) == person_of(verb)
    return has(verb, "Mood", "Sub") or (relation(head) == "advcl" and same_person)


def _is_feminine(tree: Tree, person: str, language: Language) -> bool:
    """Tells whether a predicate shows a feminine subject: *soy médica*, *llegó y fue atendida*."""
    for clause in tree.words:
        # Any subjectless clause of the same person is likely to be about the same people.
        its_verb = tree.finite_verb(clause)
        if not its_verb or person_of(its_verb) != person or tree.children(clause, "nsubj", "csubj"):
            continue
        if (
            any(word.form.lower() in language.relative_words for word in tree.children(clause, "mark"))
            and relation(clause) == "acl"
        ):
            continue  # its subject may be the relative word
        predicates = [
            child
            for child in tree.children(clause, "xcomp", "advcl", "acl", "amod", "obj")
            if (child.upos == "ADJ" or has(child, "VerbForm", "Part")) and not tree.children(child, "nsubj", "det")
        ]
        if not tree.children(clause, "case") and (clause.upos != "VERB" or has(clause, "VerbForm", "Part")):
            predicates.append(clause)
        if any(_shows_a_woman(word, language) for word in predicates):
            return True
    return False


def _shows_a_woman(predicate: Word, language: Language) -> bool:
    # A man can be *una persona* or *la víctima*.
    agrees = predicate.upos != "NOUN" or predicate.lemma in language.said_of_people
    return agrees and has(predicate, "Gender", "Fem")
