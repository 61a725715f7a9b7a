"""Label clauses by their subject: dropped, a pronoun, a noun, or excluded for a reason."""

from collections.abc import Sequence
from dataclasses import dataclass

from trainer.corpora.tree import Sentence, Word
from trainer.errors import ClozeprobeError, did_you_mean
from trainer.grammar.exclusions import FACTS, exclusion
from trainer.grammar.language import Language
from trainer.grammar.syntax import VERBAL, Tree, has, is_finite, relation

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


def analyse(files: Sequence[Sequence[Sentence]], language: Language, rule: str) -> list[Analysed]:
    """Every sentence with its clauses, in order. Files stay apart because each has its own habits."""
    if rule == "paper":
        return [Analysed(sentence, (_paper_clause(sentence),)) for file in files for sentence in file]
    if rule != "strict":
        raise ClozeprobeError(f"Unknown rule '{rule}'. {did_you_mean(rule, ('paper', 'strict'))}")
    analysed: list[Analysed] = []
    for file in files:
        trust_pv = any(word.deprel == "expl:impers" for sentence in file for word in sentence.words)
        analysed += (Analysed(each, _strict_clauses(Tree(each), language, trust_pv)) for each in file)
    return analysed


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
        if _heads_a_clause(tree, head):
            reason = exclusion(tree, head, language, trust_pv)
            label = EXCLUDED if reason else _subject_label(tree, head, language)
            clauses.append(Clause(head.id, head.head == 0, label, reason))
    return tuple(clauses)


def _heads_a_clause(tree: Tree, word: Word) -> bool:
    if word.upos in VERBAL:
        return relation(word) not in _PARTS_OF_A_PREDICATE
    return bool(tree.children(word, "cop", "aux"))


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


def rule_warnings(name: str, sentences: Sequence[Sentence], language: Language, rule: str) -> list[str]:
    """What this rule cannot see in one file, because of its annotation or of missing facts."""
    if not sentences:
        return []
    words = [word for sentence in sentences for word in sentence.words]
    problems = _paper_problems(words) if rule == "paper" else _strict_problems(words, language)
    return [f"{name}: {problem}" for problem in problems]


def _paper_problems(words: list[Word]) -> list[str]:
    problems = []
    if not any(word.lemma for word in words):
        problems.append("it has no lemmas, so the haber filter can never fire.")
    elif not any(word.lemma == "haber" and word.upos == "VERB" for word in words):
        problems.append("no VERB has the lemma haber, so the haber filter can never fire.")
    indirect_objects = {word.form.lower() for word in words if relation(word) == "iobj"}
    if not indirect_objects:
        problems.append("no word is labelled iobj, so the iobj filter can never fire: impersonal se counts as dropped.")
    elif "se" not in indirect_objects:
        problems.append("se is never labelled iobj, so the iobj filter cannot remove impersonal se.")
    return problems


def _strict_problems(words: list[Word], language: Language) -> list[str]:
    problems = []
    finite = [word for word in words if is_finite(word)]
    if not finite:
        problems.append("no verb is marked finite (VerbForm=Fin, Mood or Person), so every clause is excluded.")
    elif not any("Person" in verb.feats for verb in finite):
        problems.append("no finite verb has a Person, so the rules that depend on agreement can never fire.")
    if finite and not any("Mood" in verb.feats for verb in finite):
        problems.append("no verb has a Mood, so imperatives cannot be excluded.")
    if not any(word.lemma for word in words):
        problems.append("it has no lemmas, so impersonal verbs cannot be excluded and count as dropped.")
    if lacks := language.lacks("subject_pronouns", *FACTS):
        problems.append(f"some clauses that should be excluded may count as dropped. {lacks}")
    return problems
