"""Label clauses by their subject: dropped, a pronoun, a noun, or excluded for a reason."""

from collections.abc import Sequence
from dataclasses import dataclass

from trainer.corpora.tree import Sentence, Word
from trainer.errors import ClozeprobeError, did_you_mean
from trainer.grammar.exclusions import exclusion
from trainer.grammar.habits import Habits
from trainer.grammar.language import ISOLATING, Language
from trainer.grammar.syntax import VERBAL, Tree, has, relation

DROPPED, PRONOUN, NOUN, EXCLUDED = "dropped", "pronoun", "noun", "excluded"
PAPER_FILTERS = ("root_not_verb", "haber", "subject", "iobj")

_PARTS_OF_A_PREDICATE = ("aux", "cop", "fixed", "flat", "compound", "goeswith")


@dataclass(frozen=True, slots=True)
class Clause:
    word_id: int  # of its head
    is_root: bool
    label: str
    reason: str = ""  # why it is excluded


@dataclass
class Analysed:
    """A sentence and its clauses. Its label and reason are its root's."""

    sentence: Sentence
    clauses: tuple[Clause, ...]

    @property
    def label(self) -> str:
        return next((clause.label for clause in self.clauses if clause.is_root), EXCLUDED)

    @property
    def reason(self) -> str:
        return next((clause.reason for clause in self.clauses if clause.is_root), "no_verb")


def analyse(sentence: Sentence, habits: Habits, language: Language, rule: str) -> Analysed:
    """A sentence with its clauses. `habits` are those of its own file."""
    if rule == "paper":
        return Analysed(sentence, (_paper_clause(sentence),))
    if rule != "strict":
        raise ClozeprobeError(f"Unknown rule '{rule}'. {did_you_mean(rule, ('paper', 'strict'))}")
    return Analysed(sentence, _strict_clauses(Tree(sentence), language, habits.tells_personal_se))


def distinct(analysed: Sequence[Analysed]) -> list[Analysed]:
    """The first sentence with each text."""
    first: dict[str, Analysed] = {}
    for each in analysed:
        first.setdefault(each.sentence.text, each)
    return list(first.values())


def _paper_clause(sentence: Sentence) -> Clause:
    root = sentence.root
    relations = {relation(child) for child in sentence.children(root)}
    fired = (root.upos != "VERB", root.lemma == "haber", "nsubj" in relations, "iobj" in relations)
    reason = next((name for name, fires in zip(PAPER_FILTERS, fired, strict=True) if fires), "")
    return Clause(root.id, True, EXCLUDED if reason else DROPPED, reason)


def _strict_clauses(tree: Tree, language: Language, trust_pv: bool) -> tuple[Clause, ...]:
    clauses = []
    for head in tree.words:
        if _heads_a_clause(tree, head, language):
            reason = exclusion(tree, head, language, trust_pv)
            label = EXCLUDED if reason else _subject_label(tree, head, language)
            clauses.append(Clause(head.id, head.head == 0, label, reason))
    return tuple(clauses)


def _heads_a_clause(tree: Tree, word: Word, language: Language) -> bool:
    if word.upos in VERBAL:
        return relation(word) not in _PARTS_OF_A_PREDICATE
    needs_no_copula = language.clause_rules == ISOLATING and tree.children(word, "nsubj")
    return bool(needs_no_copula or tree.children(word, "cop", "aux"))


def _subject_label(tree: Tree, head: Word, language: Language) -> str:
    subjects = tree.children(head, "nsubj")
    if not subjects:
        return DROPPED
    return PRONOUN if any(_is_personal_pronoun(subject, language) for subject in subjects) else NOUN


def _is_personal_pronoun(word: Word, language: Language) -> bool:
    if word.upos != "PRON":
        return False
    if not language.subject_pronouns:
        return has(word, "PronType", "Prs") and "Poss" not in word.feats
    # The list decides where there is one: treebanks give PronType=Prs to the *los* of *los que* too.
    form = word.form.lower()
    return form in language.other_pronouns or any(form in each for each in language.subject_pronouns.values())
