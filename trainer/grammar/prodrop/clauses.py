"""Label clauses by their subject: dropped, a pronoun, a noun, or excluded for a reason."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from trainer.corpora.log import ReadLog
from trainer.corpora.sources import Source
from trainer.corpora.tree import Sentence, Word
from trainer.corpora.treebank import read_by_file, read_treebanks
from trainer.grammar.attested import attested_in, is_personal_pronoun
from trainer.grammar.language import ISOLATING, Language
from trainer.grammar.prodrop.exclusions import exclusion
from trainer.grammar.prodrop.habits import PAPER_VERB, Habits
from trainer.grammar.syntax import VERBAL, Tree, relation

DROPPED = "dropped"
PRONOUN = "pronoun"
NOUN = "noun"
EXCLUDED = "excluded"
PAPER_FILTERS = ("root_not_verb", PAPER_VERB, "subject", "iobj")

_PARTS_OF_A_PREDICATE = ("aux", "cop", "fixed", "flat", "compound", "goeswith")


@dataclass(frozen=True, slots=True)
class Clause:
    word_id: int  # of its head
    is_root: bool
    label: str
    reason: str = ""  # why it is excluded


@dataclass
class LabelledSentence:
    """A sentence and its clauses. Its label and reason are its root's."""

    sentence: Sentence
    clauses: tuple[Clause, ...]
    file: str = ""  # the name of the treebank file that it is from

    @property
    def label(self) -> str:
        return next((clause.label for clause in self.clauses if clause.is_root), EXCLUDED)

    @property
    def reason(self) -> str:
        return next((clause.reason for clause in self.clauses if clause.is_root), "no_verb")


def label_clauses(sentence: Sentence, habits: Habits, language: Language, rule: str) -> tuple[Clause, ...]:
    """Returns a sentence's clauses under the `paper` or the `strict` rule. `habits` are those of its own file."""
    if rule == "paper":
        return (_paper_clause(sentence),)
    tree = Tree(sentence)
    clauses = []
    for head in tree.words:
        if heads_a_clause(tree, head, language):
            reason = exclusion(tree, head, language, habits.marks_impersonal_clitics)
            label = EXCLUDED if reason else _subject_label(tree, head, language)
            clauses.append(Clause(head.id, head.head == 0, label, reason))
    return tuple(clauses)


def label_treebanks(
    sources: Sequence[Source], language: Language, rule: str, log: ReadLog
) -> Iterator[LabelledSentence]:
    """Yields every sentence with its clauses, and logs their counts.

    A first reading learns each file's habits. Where no file describes the language's clauses, another learns those.
    """
    attested = None
    if rule == "strict" and language.missing("subject_pronouns"):
        attested = attested_in(sentence for _, sentence in read_treebanks(sources, log.again()))
        log.notice(
            language.code or sources[0].name,
            "no language file describes its clauses, so the treebank's own features do. Some impersonal clauses may "
            "count as dropped.",
        )
    rules = attested.fill_in(language) if attested else language

    def marked(sentence: Sentence) -> Sentence:
        return attested.with_finite_verbs(sentence) if attested else sentence

    habits = {}
    for source, sentences in read_by_file(sources, log):
        habits[source] = Habits(map(marked, sentences))
        for warning in habits[source].warnings(rules, rule):
            log.notice(source.name, warning)
    labels: Counter[tuple[str, str]] = Counter()
    for source, written in read_treebanks(sources, log.again()):
        sentence = marked(written)
        labelled = LabelledSentence(sentence, label_clauses(sentence, habits[source], rules, rule), source.name)
        labels[labelled.label, labelled.reason] += 1
        yield labelled
    log.add_counts(f"{rule}_rule", count_labels(labels.elements(), rule, "sentences"))


def count_labels(labels: Iterable[tuple[str, str]], rule: str, unit: str) -> dict[str, int]:
    """Counts (label, reason) pairs: all of them, those that each filter removed, and those left in each class."""
    counts = Counter(reason if label == EXCLUDED else label for label, reason in labels)
    classes = [DROPPED] if rule == "paper" else [DROPPED, PRONOUN, NOUN]
    reasons = PAPER_FILTERS if rule == "paper" else [name for name, _ in counts.most_common() if name not in classes]
    removed = {f"removed: {reason}": counts[reason] for reason in reasons}
    return {unit: counts.total()} | removed | {label: counts[label] for label in classes}


def _paper_clause(sentence: Sentence) -> Clause:
    root = sentence.root
    relations = {relation(child) for child in sentence.children(root)}
    fired = (root.upos != "VERB", root.lemma == PAPER_VERB, "nsubj" in relations, "iobj" in relations)
    reason = next((name for name, fires in zip(PAPER_FILTERS, fired, strict=True) if fires), "")
    return Clause(root.id, True, EXCLUDED if reason else DROPPED, reason)


def heads_a_clause(tree: Tree, word: Word, language: Language) -> bool:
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
        return is_personal_pronoun(word)
    # The list decides where there is one: treebanks give PronType=Prs to the *los* of *los que* too.
    form = word.form.lower()
    return form in language.other_pronouns or any(form in forms for forms in language.subject_pronouns.values())
