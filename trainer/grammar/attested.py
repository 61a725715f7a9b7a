"""What a treebank shows of its own language, so that the rules need no language file."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from trainer.corpora.tree import Sentence, Word
from trainer.grammar.language import ISOLATING, Language
from trainer.grammar.syntax import VERBAL, Tree, has, is_finite, relation

VerbKind = tuple[str, str, str]  # VerbForm, Tense and Voice

_LEAST_AS_SUBJECT = 0.3  # of a pronoun's uses
_LEAST_AS_MAIN_VERB = 0.2  # of the main clauses, for a kind of verb to be finite; headlines' participles are far fewer
_LEAST_IMPERSONAL = 0.7  # of a verb's finite uses
_MOST_DROPPED = 0.2  # of the main clauses with a pronoun or no subject, where a language needs its subjects
_NEVER_FINITE = ("xcomp", "aux", "cop", "fixed", "flat", "compound", "goeswith", "amod", "case", "mark")
_NO_FEATURES = ("", "", "")


@dataclass(frozen=True)
class Attested:
    """The facts that a language's treebanks attest. Forms are in lower case."""

    pronouns: frozenset[str]  # the forms of personal subject pronouns
    leaners: frozenset[str]  # object clitics, negation and auxiliaries, which stand between a subject and its verb
    reflexives: frozenset[str]  # those of the clitics that can make a clause impersonal
    capitalised: frozenset[str]  # the forms that mostly have a capital inside a sentence, such as I
    impersonal_verbs: frozenset[str]  # lemmas
    unmarked_finite: frozenset[VerbKind]  # finite, though not called so: the Slavic past, or any verb in Chinese
    n_pronoun_subjects: int
    marks_pronouns: bool  # whether its features tell personal pronouns from others
    needs_subjects: bool

    def with_finite_verbs(self, sentence: Sentence) -> Sentence:
        """Returns the sentence with VerbForm=Fin on each verb that is finite, and that the treebank does not mark."""
        if not self.unmarked_finite:
            return sentence
        tree = Tree(sentence)
        words = []
        for word in sentence.words:
            may_be_finite = word.upos in VERBAL and relation(word) not in _NEVER_FINITE
            if may_be_finite and _kind_of(word) in self.unmarked_finite and not tree.finite_verb(word):
                word = replace(word, feats={"Mood": "Ind", **word.feats, "VerbForm": "Fin"})
            words.append(word)
        return replace(sentence, words=tuple(words))

    def fill_in(self, language: Language) -> Language:
        """Returns the language with what is attested in the place of those facts about clauses that it lacks."""
        facts = {
            "existential_verbs": self.impersonal_verbs,
            "impersonal_clitics": self.reflexives,
            "clitics": self.leaners,
            "clause_rules": ISOLATING if _NO_FEATURES in self.unmarked_finite else language.clause_rules,
        }
        return language.model_copy(update={key: facts[key] for key in language.missing(*facts)})


def attested_in(sentences: Iterable[Sentence]) -> Attested:
    """Reads the sentences one at a time, and keeps only counts."""
    counts = _Counts()
    for sentence in sentences:
        tree = Tree(sentence)
        counts.add_words(tree)
        counts.add_clauses(tree)

    marks_pronouns = counts.as_personal_subject.total() > 0
    as_subject = counts.as_personal_subject if marks_pronouns else counts.as_pronoun_subject
    pronouns = frozenset(form for form, count in as_subject.items() if count >= _LEAST_AS_SUBJECT * counts.uses[form])
    leaners = _mostly(counts.leaning, 0.5) - pronouns
    least_main_verbs = _LEAST_AS_MAIN_VERB * counts.main_verbs.total()
    repeated_verbs = {lemma: uses for lemma, uses in counts.impersonal.items() if uses.total() > 1}
    return Attested(
        pronouns=pronouns,
        leaners=leaners,
        reflexives=leaners & _mostly(counts.reflexive, 0.5),
        capitalised=_mostly(counts.capital, 0.6),
        impersonal_verbs=_mostly(repeated_verbs, _LEAST_IMPERSONAL) - {""},
        unmarked_finite=frozenset(kind for kind, n in counts.main_verbs.items() if kind and n >= least_main_verbs),
        n_pronoun_subjects=sum(as_subject[form] for form in pronouns),
        marks_pronouns=marks_pronouns,
        needs_subjects=counts.dropped[True] < _MOST_DROPPED * counts.dropped.total(),
    )


def is_personal_pronoun(word: Word) -> bool:
    if word.upos != "PRON" or "Poss" in word.feats:
        return False
    return has(word, "PronType", "Prs") if "PronType" in word.feats else "Person" in word.feats


class _Counts:
    def __init__(self) -> None:
        self.uses: Counter[str] = Counter()
        self.as_pronoun_subject: Counter[str] = Counter()
        self.as_personal_subject: Counter[str] = Counter()
        self.main_verbs: Counter[VerbKind | None] = Counter()  # None for those that are marked finite
        self.dropped: Counter[bool] = Counter()  # main clauses with no subject, and those with a pronoun
        # By form or lemma, how often each of these is true of it and how often false.
        self.leaning: dict[str, Counter[bool]] = defaultdict(Counter)  # where it stands before a verb
        self.reflexive: dict[str, Counter[bool]] = defaultdict(Counter)
        self.capital: dict[str, Counter[bool]] = defaultdict(Counter)  # inside a sentence
        self.impersonal: dict[str, Counter[bool]] = defaultdict(Counter)

    def add_words(self, tree: Tree) -> None:
        verb_follows = False
        for word in reversed(tree.words):
            form = word.form.lower()
            self.uses[form] += 1
            if word.id > 1:
                self.capital[form][word.form[0].isupper()] += 1
            if word.upos == "PRON":
                self.reflexive[form]["Reflex" in word.feats] += 1
            if word.upos == "PRON" and relation(word) == "nsubj":
                self.as_pronoun_subject[form] += 1
                self.as_personal_subject[form] += is_personal_pronoun(word)
            leans = verb_follows and _leans_on_a_verb(word, tree)
            if verb_follows:
                self.leaning[form][leans] += 1
            verb_follows = leans or word.upos in VERBAL

    def add_clauses(self, tree: Tree) -> None:
        for head in tree.words:
            verb = tree.finite_verb(head) if relation(head) not in ("aux", "cop") else None
            if head.head == 0 and head.upos in VERBAL:
                self.main_verbs[None if verb else _kind_of(head)] += 1
            if verb is None or has(verb, "Mood", "Imp") or relation(head) in ("conj", "acl"):
                continue
            subjects = tree.children(head, "nsubj", "csubj")
            if head.upos == "VERB":
                is_third_singular = verb.feats.get("Person") not in ("1", "2") and not has(verb, "Number", "Plur")
                self.impersonal[head.lemma][is_third_singular and not subjects] += 1
            if head.head == 0 and all(map(is_personal_pronoun, subjects)):
                has_expletive = any(word.deprel == "expl" for word in tree.children(head))
                self.dropped[not (subjects or has_expletive)] += 1


def _mostly(counts: dict[str, Counter[bool]], least: float) -> frozenset[str]:
    return frozenset(key for key, uses in counts.items() if uses[True] >= least * uses.total())


def _kind_of(verb: Word) -> VerbKind:
    return verb.feats.get("VerbForm", ""), verb.feats.get("Tense", ""), verb.feats.get("Voice", "")


def _leans_on_a_verb(word: Word, tree: Tree) -> bool:
    if tree.children(word):
        return False
    if word.upos == "PRON":
        return relation(word) in ("obj", "iobj", "expl") and (is_personal_pronoun(word) or "Reflex" in word.feats)
    is_negation = has(word, "Polarity", "Neg") or has(word, "PronType", "Neg")
    if word.upos in ("ADV", "PART"):
        return is_negation or relation(word) == "aux"
    return relation(word) == "aux" and not is_finite(word)
