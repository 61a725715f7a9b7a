"""What one file's annotation marks, and so what a rule cannot see in it."""

from collections.abc import Callable, Iterable

import yaml

from trainer.corpora.tree import Sentence, Word
from trainer.grammar.language import ISOLATING, Language
from trainer.grammar.prodrop.exclusions import FACTS
from trainer.grammar.syntax import VERBAL, is_finite, relation
from trainer.resources import PAPER_RULE

_PAPER_WORDS = yaml.safe_load(PAPER_RULE.read_text(encoding="utf-8"))
PAPER_VERB = _PAPER_WORDS["existential_verb"]
_PAPER_CLITIC = _PAPER_WORDS["impersonal_clitic"]

_MARKS: dict[str, Callable[[Word], bool]] = {
    "lemma": lambda word: bool(word.lemma),
    "existential": lambda word: word.lemma == PAPER_VERB and word.upos == "VERB",
    "iobj": lambda word: relation(word) == "iobj",
    "clitic as iobj": lambda word: relation(word) == "iobj" and word.form.lower() == _PAPER_CLITIC,
    "expl:impers": lambda word: word.deprel == "expl:impers",
    "person": lambda word: is_finite(word) and "Person" in word.feats,
    "mood": lambda word: is_finite(word) and "Mood" in word.feats,
}
_LEAST_FINITE = 0.25  # of the sentences with a verb; a treebank that marks finiteness has nearly all


class Habits:
    """Takes a sentence at a time, so that a treebank need not be held in memory."""

    def __init__(self, sentences: Iterable[Sentence]) -> None:
        self._absent = set(_MARKS)
        self._with_verb = self._with_finite = 0
        for sentence in sentences:
            self._absent = {mark for mark in self._absent if not any(map(_MARKS[mark], sentence.words))}
            self._with_verb += any(word.upos in VERBAL for word in sentence.words)
            self._with_finite += any(map(is_finite, sentence.words))

    @property
    def marks_impersonal_clitics(self) -> bool:
        """Tells whether the file uses expl:impers. Without it, expl:pv stands on nearly every *se*."""
        return "expl:impers" not in self._absent

    def warnings(self, language: Language, rule: str) -> list[str]:
        return self._under_paper() if rule == "paper" else self._under_strict(language)

    def _under_paper(self) -> list[str]:
        problems = []
        if "lemma" in self._absent:
            problems.append(f"it has no lemmas, so the {PAPER_VERB} filter can never fire.")
        elif "existential" in self._absent:
            problems.append(f"no VERB has the lemma {PAPER_VERB}, so the {PAPER_VERB} filter can never fire.")
        if "iobj" in self._absent:
            effect = f"impersonal {_PAPER_CLITIC} counts as dropped"
            problems.append(f"no word is labelled iobj, so the iobj filter can never fire: {effect}.")
        elif "clitic as iobj" in self._absent:
            effect = f"the iobj filter cannot remove impersonal {_PAPER_CLITIC}"
            problems.append(f"{_PAPER_CLITIC} is never labelled iobj, so {effect}.")
        return problems

    def _under_strict(self, language: Language) -> list[str]:
        problems = [] if language.clause_rules == ISOLATING else self._of_inflection()
        if "lemma" in self._absent:
            problems.append("it has no lemmas, so impersonal verbs cannot be excluded and count as dropped.")
        lacks = language.lacks(*FACTS)
        if lacks and not language.missing("subject_pronouns"):  # else they are learnt, with a notice of their own
            problems.append(f"some clauses that should be excluded may count as dropped. {lacks}")
        return problems

    def _of_inflection(self) -> list[str]:
        if self._with_finite <= _LEAST_FINITE * self._with_verb:
            share = f"only {self._with_finite:,} of {self._with_verb:,} sentences with a verb have one"
            subject, excluded = (share, "most clauses are") if self._with_finite else ("no verb is", "every clause is")
            return [
                f"{subject} marked finite (VerbForm=Fin, Mood, Person, or an XPOS such as VVFIN), so {excluded} "
                f"excluded. A language with no finite verbs needs `clause_rules: {ISOLATING}` in its file."
            ]
        problems = []
        if "person" in self._absent:
            problems.append("no finite verb has a Person, so the rules that depend on agreement can never fire.")
        if "mood" in self._absent:
            problems.append("no verb has a Mood, so imperatives cannot be excluded.")
        return problems
