"""Each language's slots for a subject pronoun, as a weighted sample that is read in flat memory."""

import hashlib
import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

import pandas as pd

from trainer.corpora.log import ReadLog, UniqueIds
from trainer.corpora.sources import Source
from trainer.corpora.translated import is_translated, translated_notice
from trainer.corpora.tree import Sentence
from trainer.corpora.treebank import read_sentences, require_trees
from trainer.corpora.words import is_word
from trainer.grammar.attested import Attested, attested_in
from trainer.grammar.slots import Slot, find_slots
from trainer.grammar.surface import Unsafe

OTHER_WORDS = 24  # a tokenizer will have about twenty of them whole
_LEAST_USES = 3  # in a slot, for one of those words
# The shares of a sample. The slots that hold any other word, or none, get what is left.
_PRONOUNS_SHARE = 0.3
_OTHER_WORDS_SHARE = 0.3
_PRONOUN = "<pronoun>"
_REST = "<rest>"


@dataclass(frozen=True)
class LanguageSlots:
    """One language's sample of slots, and the words whose probability is wanted in each."""

    code: str
    attested: Attested
    pronouns: list[str]
    other_words: list[str]  # the commonest other words in the slots
    # By item id: the fields of `Slot`, `source_id`, `word`, and the `weight` that says how many slots it stands for.
    slots: pd.DataFrame
    n_slots: int  # in all the data
    n_pronoun_slots: int
    is_all_translated: bool = False

    @property
    def words(self) -> list[str]:
        return [*self.pronouns, *self.other_words]


def read_slots(code: str, sources: Sequence[Source], size: int, seed: int, log: ReadLog) -> LanguageSlots:
    """Reads one language's treebanks three times: for their forms, for the slots' words, and for the sample."""
    require_trees(sources)
    counts: Counter[str] = Counter()
    attested = attested_in(_native_sentences(sources, code, log, counts))

    def slots(counts: Counter[str]) -> Iterator[tuple[str, Slot]]:
        ids = UniqueIds()
        for sentence in _native_sentences(sources, code, log.again(), Counter()):
            source_id = ids.claim(sentence.sent_id)
            try:
                yield from ((source_id, slot) for slot in find_slots(sentence, attested))
            except Unsafe as reason:
                counts[f"skipped: {reason}"] += 1

    uses = Counter(slot.word for _, slot in slots(counts))
    pronouns = sorted(filter(is_word, attested.pronouns))
    by_frequency = sorted(uses, key=lambda word: (-uses[word], word))
    candidates = [word for word in by_frequency if word and word not in attested.pronouns]
    other_words = [word for word in candidates[:OTHER_WORDS] if uses[word] >= _LEAST_USES]

    stratum_of = dict.fromkeys(pronouns, _PRONOUN) | {word: word for word in other_words}
    found: Counter[str] = Counter()
    for word, count in uses.items():
        found[stratum_of.get(word, _REST)] += count
    quotas = _quotas(found, other_words, size)

    kept: dict[str, list[tuple[bytes, str, Slot]]] = defaultdict(list)  # heaps, of the slots with the highest draws
    for source_id, slot in slots(Counter()):
        stratum = stratum_of.get(slot.word, _REST)
        draw = hashlib.sha256(f"{seed}\x1f{source_id}\x1f{slot.verb_id}".encode()).digest()
        heapq.heappush(kept[stratum], (draw, source_id, slot))
        if len(kept[stratum]) > quotas[stratum]:
            heapq.heappop(kept[stratum])

    rows = {}
    for stratum, heap in kept.items():
        for _, source_id, slot in heap:
            cells = {"source_id": source_id, "word": slot.word, "weight": found[stratum] / len(heap)}
            rows[f"{code}:{source_id}:{slot.verb_id}"] = asdict(slot) | cells
    table = pd.DataFrame.from_dict(rows, orient="index").sort_index().rename_axis("item_id")

    if counts["translated"]:
        log.notice(code, translated_notice(counts["translated"], "sentence(s)"))
    log.counts[code] = dict(counts) | {"slots": uses.total(), "with a pronoun": found[_PRONOUN], "sampled": len(table)}
    return LanguageSlots(
        code=code,
        attested=attested,
        pronouns=pronouns,
        other_words=other_words,
        slots=table,
        n_slots=uses.total(),
        n_pronoun_slots=found[_PRONOUN],
        is_all_translated=0 < counts["translated"] == counts["sentences"],
    )


def _quotas(found: Counter[str], other_words: Sequence[str], size: int) -> dict[str, int]:
    """Returns how many slots to keep of each stratum. Rare words get more than their share, and each gets one."""
    if found.total() <= size:
        return dict(found)
    for_each_word = max(1, int(_OTHER_WORDS_SHARE * size / OTHER_WORDS))
    quotas = {word: min(found[word], for_each_word) for word in other_words}
    quotas[_PRONOUN] = min(found[_PRONOUN], max(1, int(_PRONOUNS_SHARE * size)))
    quotas[_REST] = max(1, size - sum(quotas.values()))
    return quotas


def _native_sentences(sources: Sequence[Source], code: str, log: ReadLog, counts: Counter[str]) -> Iterator[Sentence]:
    """Yields each sentence that is no translation, once, and counts the others."""
    seen = set()
    for source in sources:
        for sentence in read_sentences(source, log, need_trees=True, skip_blanked=True):
            counts["sentences"] += 1
            digest = hash(sentence.text)
            if is_translated(sentence.sent_id, code):
                counts["translated"] += 1
            elif digest in seen:
                counts["repeats"] += 1
            else:
                seen.add(digest)
                yield sentence
