"""A balanced set of good and bad sentences: one of each from every source sentence."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import pandas as pd

from trainer.corpora.items import example_table
from trainer.corpora.tree import Sentence, Token, Word
from trainer.corpora.words import word_spans
from trainer.errors import ClozeprobeError, did_you_mean
from trainer.grammar.attested import attested_in
from trainer.grammar.language import Language
from trainer.grammar.learnt_negatives import LEARNT_NEGATIVES, PRONOUN_DELETION, Learnt, Negative
from trainer.grammar.paradigms import Paradigms
from trainer.grammar.prodrop.clauses import DROPPED, EXCLUDED, NOUN, Clause, LabelledSentence
from trainer.grammar.prodrop.corruptions import CORRUPTIONS, KINDS, PRONOUN_DISAGREEMENT
from trainer.grammar.prodrop.lexicon import Lexicon
from trainer.grammar.prodrop.pronoun_exchange import exchange
from trainer.grammar.surface import Surface, Unsafe
from trainer.grammar.syntax import Tree
from trainer.seeding import rng_for, seeded_order

ORIGINAL = "original"
PRONOUN_AGREEMENT = "pronoun_agreement"
OVERT = "overt"

_MOST_SURPLUS = 1

_Candidates = tuple[LabelledSentence, list[tuple[str, str, Negative]]]
_Options = tuple[LabelledSentence, dict[str, str]]  # a source, and its negative of each kind that it allows


@dataclass
class GeneratedExamples:
    examples: pd.DataFrame
    counts: dict[str, int]
    warnings: list[str]


def make_examples(
    labelled: Sequence[LabelledSentence],
    language: Language,
    kinds: Sequence[str] | None,
    seed: int,
    limit: int | None = None,
) -> GeneratedExamples:
    """Returns a positive and then a negative for each source, in the data's order. `limit` counts sources.

    With no `kinds`, they are those of the language's file, or else those that are learnt from these sentences.
    """
    is_chosen = kinds is not None
    kinds = default_kinds(language) if kinds is None else kinds
    usable, warnings = _usable_kinds(kinds, language)
    learnt = None
    unfit = [EXCLUDED]
    if any(kind in LEARNT_NEGATIVES for kind in usable):
        sentences = [source.sentence for source in labelled]
        learnt = Learnt(language.code, attested_in(sentences), Paradigms(sentences))
        if learnt.attested.needs_subjects:
            unfit.append(DROPPED)  # such a sentence is a fragment there, and no good example
        elif not is_chosen:
            usable.remove(PRONOUN_DELETION)
    usable_sources = [source for source in labelled if source.label not in unfit]
    first_with_text = {source.sentence.text: source for source in reversed(usable_sources)}
    by_id = {
        source.sentence.sent_id: source for source in usable_sources if first_with_text[source.sentence.text] is source
    }
    sources = [by_id[sent_id] for sent_id in seeded_order(by_id, seed, "examples")]
    wanted = len(sources) if limit is None else min(limit, len(sources))

    maker = _ExampleMaker(labelled, language, seed)
    if PRONOUN_DISAGREEMENT in usable:
        maker.insert_pronouns(sources, share=wanted / len(usable))
    if learnt:
        maker.corrupt_evenly(sources, usable, wanted, learnt)
    else:
        maker.corrupt(maker.choose(sources, usable, wanted), usable)

    examples = example_table(example for sent_id in by_id for example in maker.made.get(sent_id, ()))
    made = Counter(examples["kind"])
    counts = {
        "sentences": len(labelled),
        "excluded": len(labelled) - len(usable_sources),
        "duplicates": len(usable_sources) - len(sources),
        "no_safe_negative": maker.uneditable,
        "sources": len(maker.made),
        "dropped_sources": sum(by_id[sent_id].label == DROPPED for sent_id in maker.made),
        **{kind: made[kind] for kind in (ORIGINAL, PRONOUN_AGREEMENT, *kinds)},
    }
    if absent := [kind for kind in usable if not made[kind]]:
        which = f"The sentences in '{language.code}'" if language.code else "These sentences"
        warnings.append(f"{which} gave no negatives of the kind {', '.join(absent)}.")
    return GeneratedExamples(examples, counts, warnings)


def default_kinds(language: Language) -> list[str]:
    """Returns the kinds that a language's file allows, if it allows most; or else those that are learnt."""
    allowed = [kind for kind in KINDS if not language.missing(*CORRUPTIONS[kind].needs)]
    return list(KINDS if 2 * len(allowed) > len(KINDS) else LEARNT_NEGATIVES)


def _usable_kinds(kinds: Sequence[str], language: Language) -> tuple[list[str], list[str]]:
    known = [*KINDS, *LEARNT_NEGATIVES]
    for kind in kinds:
        if kind not in known:
            raise ClozeprobeError(f"Unknown kind of negative '{kind}'. {did_you_mean(kind, known)}")
    if not kinds:
        raise ClozeprobeError(f"Name at least one kind of negative. Choose from: {', '.join(known)}.")
    asked = [kind for kind in known if kind in kinds]
    blocked = [kind for kind in asked if kind in KINDS and language.missing(*CORRUPTIONS[kind].needs)]
    lacks = language.lacks(*dict.fromkeys(key for kind in blocked for key in CORRUPTIONS[kind].needs))
    warnings = [f"No negatives of the kind {', '.join(blocked)}. {lacks}"] if blocked else []
    return [kind for kind in asked if kind not in blocked], warnings


class _ExampleMaker:
    """Gives sources their two examples, and no text twice."""

    def __init__(self, labelled: Sequence[LabelledSentence], language: Language, seed: int) -> None:
        self._language = language
        self._seed = seed
        self._lexicon = Lexicon([source.sentence for source in labelled])
        self._taken = {source.sentence.text for source in labelled}
        self.made: dict[str, list[dict[str, Any]]] = {}  # the two rows of each source
        self.uneditable = 0

    def insert_pronouns(self, sources: Sequence[LabelledSentence], share: float) -> None:
        dropped = (source.sentence for source in sources if source.label == DROPPED)
        for couple in exchange(dropped, self._language):
            if len(self.made) + 1 >= share:
                break
            texts = {text for pair in couple for text in (pair.agreeing, pair.disagreeing)}
            if len(texts) == 4 and self._taken.isdisjoint(texts):
                for pair in couple:
                    good = (PRONOUN_AGREEMENT, pair.agreeing)
                    bad = (PRONOUN_DISAGREEMENT, pair.disagreeing)
                    self._add(pair.sentence, OVERT, good, bad)

    def choose(self, sources: Sequence[LabelledSentence], kinds: Sequence[str], wanted: int) -> list[_Options]:
        """Returns the sources still wanted: half of all with a dropped subject, as far as either sort lasts."""
        free = [source for source in sources if source.sentence.sent_id not in self.made]
        dropped = self._editable((source for source in free if source.label == DROPPED), kinds)
        overt = self._editable((source for source in free if source.label != DROPPED), kinds)
        chosen: list[_Options] = []
        for supply, total in ((dropped, (wanted + 1) // 2), (overt, wanted), (dropped, wanted)):
            chosen += islice(supply, max(0, total - len(self.made) - len(chosen)))
        return chosen

    def corrupt(self, chosen: Sequence[_Options], kinds: Sequence[str]) -> None:
        # The sources with the least choice go first, which leaves the others free to make up rare kinds.
        used = dict.fromkeys(kinds, 0)
        for source, negatives in sorted(chosen, key=lambda options: len(options[1])):
            fresh = [kind for kind, text in negatives.items() if text not in self._taken]
            if not fresh:
                self.uneditable += 1
                continue
            kind = min(fresh, key=used.__getitem__)
            used[kind] += 1
            subject = DROPPED if source.label == DROPPED else OVERT
            self._add(source.sentence, subject, (ORIGINAL, source.sentence.text), (kind, negatives[kind]))

    def corrupt_evenly(
        self, sources: Sequence[LabelledSentence], kinds: Sequence[str], wanted: int, learnt: Learnt
    ) -> None:
        """Gives sources their negatives, so that each form and each value of a feature is as often right as wrong.

        A source whose every edit would upset that waits, until others have used up what it would put in.
        """
        used = dict.fromkeys(kinds, 0)
        surplus: Counter[str] = Counter()  # how much more often something has been put in than taken out
        free = (source for source in sources if source.sentence.sent_id not in self.made)
        candidates: Iterable[_Candidates] = ((source, self._all_negatives(source, kinds, learnt)) for source in free)
        while True:
            waiting = []
            n_made = len(self.made)
            for source, negatives in candidates:
                if len(self.made) >= wanted:
                    return
                fitting = [
                    (kind, text, negative)
                    for kind, text, negative in negatives
                    if text not in self._taken and all(surplus[key] < _MOST_SURPLUS for key in negative.inserted)
                ]
                if not fitting:
                    waiting.append((source, negatives))
                    continue
                kind, text, negative = min(fitting, key=lambda option: used[option[0]])
                used[kind] += 1
                surplus.update(negative.inserted)
                surplus.subtract(negative.removed)
                subject = DROPPED if source.label == DROPPED else OVERT
                self._add(source.sentence, subject, (ORIGINAL, source.sentence.text), (kind, text))
            if len(self.made) == n_made:
                self.uneditable = len(waiting)
                return
            candidates = waiting

    def _all_negatives(
        self, source: LabelledSentence, kinds: Sequence[str], learnt: Learnt
    ) -> list[tuple[str, str, Negative]]:
        """Returns the kind, the text and the edit of each negative that a source allows, in a seeded order."""
        sentence = source.sentence
        by_file = self._negatives(sentence, [kind for kind in kinds if kind in KINDS])
        negatives = [(kind, text, Negative(())) for kind, text in by_file.items()]
        with suppress(Unsafe):
            tree = Tree(sentence)
            surface = Surface(sentence, self._language)
            for kind in kinds:
                for negative in LEARNT_NEGATIVES[kind](tree, learnt) if kind in LEARNT_NEGATIVES else ():
                    with suppress(Unsafe):
                        negatives.append((kind, surface.write(negative.edit).text, replace(negative, edit=())))
        rng_for(self._seed, "negatives", sentence.text).shuffle(negatives)
        return negatives

    def _editable(self, sources: Iterable[LabelledSentence], kinds: Sequence[str]) -> Iterator[_Options]:
        for source in sources:
            if negatives := self._negatives(source.sentence, kinds):
                yield source, negatives
            else:
                self.uneditable += 1

    def _negatives(self, sentence: Sentence, kinds: Sequence[str]) -> dict[str, str]:
        try:
            tree = Tree(sentence)
            surface = Surface(sentence, self._language)
        except Unsafe:
            return {}
        negatives = {}
        for kind in kinds:
            rng = rng_for(self._seed, kind, sentence.text)
            propose = CORRUPTIONS[kind].edits
            edits = list(propose(tree, self._language, self._lexicon, rng)) if propose else []
            rng.shuffle(edits)
            for edit in edits:
                with suppress(Unsafe):
                    if (text := surface.write(edit).text) not in self._taken:
                        negatives[kind] = text
                        break
        return negatives

    def _add(self, sentence: Sentence, subject: str, good: tuple[str, str], bad: tuple[str, str]) -> None:
        source_id = sentence.sent_id
        self.made[source_id] = []
        for label, (kind, text) in ((1, good), (0, bad)):
            ids = {"item_id": f"{source_id}:{kind}", "source_id": source_id}
            self.made[source_id].append(ids | {"text": text, "label": label, "kind": kind, "subject": subject})
            self._taken.add(text)


def shuffle_words(text: str, seed: int) -> str:
    """Returns the words in another order, if there is one."""
    words = text.split()
    shuffled = list(words)
    rng = rng_for(seed, "shuffle_words", text)
    while shuffled == words and len(set(words)) > 1:
        rng.shuffle(shuffled)
    return " ".join(shuffled)


def misspelt_examples(items: pd.DataFrame, seed: int, limit: int | None) -> GeneratedExamples:
    """Returns examples from plain text. With no trees, spelling noise is the only edit that is safe."""
    labelled = [
        LabelledSentence(_flat_tree(item_id, text), (Clause(1, True, NOUN),))
        for item_id, text in zip(items["item_id"], items["text"], strict=True)
        if word_spans(text)
    ]
    made = make_examples(labelled, Language(), ["spelling"], seed, limit)
    return replace(made, examples=made.examples.assign(subject=""))


def _flat_tree(sent_id: str, text: str) -> Sentence:
    """Returns a sentence in which every word hangs on the first."""
    words = []
    tokens = []
    for number, (start, end) in enumerate(word_spans(text), 1):
        form = text[start:end]
        tag = "NOUN" if form[0].isalnum() else "PUNCT"
        head, relation = (0, "root") if number == 1 else (1, "dep")
        words.append(Word(number, form, form.lower(), tag, {}, head, relation))
        tokens.append(Token(number, number, form, text[end : end + 1].isspace()))
    return Sentence(sent_id, text, tuple(words), tuple(tokens))
