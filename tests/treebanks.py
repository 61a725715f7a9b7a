"""Treebanks of made-up languages, whose rates of English order are known."""

import random
from pathlib import Path

from support import write

# For each language, the share of English order in adjective, subject and object.
RATES = {"aa": (0.3, 0.7, 0.4), "bb": (0.75, 0.35, 0.6), "cc": (0.25, 0.5, 0.8), "dd": (1, 0.6, 0.3)}
ORDERS = ("adjective_noun", "subject", "object")
_KINDS = (("ADJ", "amod", "NOUN", True), ("NOUN", "nsubj", "VERB", True), ("NOUN", "obj", "VERB", False))


def sentences(code, rates, count, letters="acdelnorst"):
    rng = random.Random(code)
    for order, rate, (tag, relation, head_tag, first) in zip(ORDERS, rates, _KINDS, strict=True):
        for number in range(count):
            opening, dependent, head = ("".join(rng.choices(letters, k=size)) for size in (2, 3, 4))
            at = 3 if (number < round(rate * count)) == first else 2
            words = {1: (opening, "ADV", at, "advmod"), at: (head, head_tag, 0, "root")}
            words[5 - at] = dependent, tag, at, relation
            yield f"# sent_id = {order}{number}"
            for place, (form, upos, its_head, deprel) in sorted(words.items()):
                yield f"{place}\t{form}\t{form}\t{upos}\t_\t_\t{its_head}\t{deprel}\t_\t_"
            yield ""


def save(folder="ud", count=20, rates=RATES, **options):
    for code, own in rates.items():
        (inner := Path(folder, f"UD_{code.title()}ish-Test")).mkdir(parents=True)
        write(inner / f"{code}_test-ud-dev.conllu", *sentences(code, own, count, **options))
    return folder
