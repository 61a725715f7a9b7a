"""What one file's annotation marks, and so what a rule cannot see in it."""

from collections.abc import Callable, Iterable

from trainer.corpora.tree import Sentence, Word
from trainer.grammar.exclusions import FACTS
from trainer.grammar.language import Language
from trainer.grammar.syntax import is_finite, relation

_MARKS: dict[str, Callable[[Word], bool]] = {
    "lemma": lambda word: bool(word.lemma),
    "haber": lambda word: word.lemma == "haber" and word.upos == "VERB",
    "iobj": lambda word: relation(word) == "iobj",
    "se as iobj": lambda word: relation(word) == "iobj" and word.form.lower() == "se",
    "expl:impers": lambda word: word.deprel == "expl:impers",
    "finite": is_finite,
    "person": lambda word: is_finite(word) and "Person" in word.feats,
    "mood": lambda word: is_finite(word) and "Mood" in word.feats,
}


class Habits:
    """Takes a sentence at a time, so that a treebank need not be held in memory."""

    def __init__(self, sentences: Iterable[Sentence] = ()) -> None:
        self._absent = set(_MARKS)
        for sentence in sentences:
            self.add(sentence)

    def add(self, sentence: Sentence) -> None:
        self._absent = {mark for mark in self._absent if not any(map(_MARKS[mark], sentence.words))}

    @property
    def tells_personal_se(self) -> bool:
        """Without expl:impers beside it, expl:pv stands on nearly every *se*."""
        return "expl:impers" not in self._absent

    def warnings(self, language: Language, rule: str) -> list[str]:
        return self._under_paper() if rule == "paper" else self._under_strict(language)

    def _under_paper(self) -> list[str]:
        problems = []
        if "lemma" in self._absent:
            problems.append("it has no lemmas, so the haber filter can never fire.")
        elif "haber" in self._absent:
            problems.append("no VERB has the lemma haber, so the haber filter can never fire.")
        if "iobj" in self._absent:
            problems.append(
                "no word is labelled iobj, so the iobj filter can never fire: impersonal se counts as dropped."
            )
        elif "se as iobj" in self._absent:
            problems.append("se is never labelled iobj, so the iobj filter cannot remove impersonal se.")
        return problems

    def _under_strict(self, language: Language) -> list[str]:
        problems = []
        if "finite" in self._absent:
            problems.append("no verb is marked finite (VerbForm=Fin, Mood or Person), so every clause is excluded.")
        else:
            if "person" in self._absent:
                problems.append("no finite verb has a Person, so the rules that depend on agreement can never fire.")
            if "mood" in self._absent:
                problems.append("no verb has a Mood, so imperatives cannot be excluded.")
        if "lemma" in self._absent:
            problems.append("it has no lemmas, so impersonal verbs cannot be excluded and count as dropped.")
        if lacks := language.lacks("subject_pronouns", *FACTS):
            problems.append(f"some clauses that should be excluded may count as dropped. {lacks}")
        return problems
