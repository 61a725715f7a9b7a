"""Model-written trees in a compact notation, and the published treebanks."""

import functools
import re
from types import SimpleNamespace

from support import shared

from trainer.corpora.log import ReadLog
from trainer.corpora.sources import resolve
from trainer.corpora.tree import Sentence, Token, Word
from trainer.corpora.treebank import read_treebanks
from trainer.grammar.catalog import load_construction
from trainer.grammar.language import load_language
from trainer.grammar.prodrop.clauses import LabelledSentence, label_clauses
from trainer.grammar.prodrop.habits import Habits
from trainer.pairs.constructions import build_pairs

FEATURES = {
    "m": "Gender=Masc",
    "f": "Gender=Fem",
    "sg": "Number=Sing",
    "pl": "Number=Plur",
    "inf": "VerbForm=Inf",
    "part": "VerbForm=Part",
    "imp": "Mood=Imp",
    "art": "PronType=Art|Definite=Def",
    "prs": "PronType=Prs",
    "rel": "PronType=Rel",
}
TOKEN = re.compile(r"(\w+'|\w+|\S)(?:\[(.*?)\])?( ?)")


def parse(text, analysis, sent_id=None, previous=""):
    """`text` marks a fused token as del[de el]. `analysis` has `lemma UPOS head deprel features` for each
    word but punctuation, which hangs from the root and is counted in the ids. UPOS may be UPOS/XPOS.
    Chinese words have | between them."""
    forms, tokens = [], []
    for form, parts, space in TOKEN.findall(text):
        if form == "|":
            continue
        pieces = parts.split() or [form]
        tokens.append(Token(len(forms) + 1, len(forms) + len(pieces), form, bool(space)))
        forms += pieces
    rows = [row.split() for row in analysis.split(";")]
    lexical = [number for number, form in enumerate(forms, 1) if form[0].isalnum()]
    by_id = dict(zip(lexical, rows, strict=True))
    root = next(number for number, row in by_id.items() if row[2] == "0")
    words = []
    for number, form in enumerate(forms, 1):
        lemma, upos, head, deprel, *codes = by_id.get(number, [form, "PUNCT", root, "punct"])
        upos, _, xpos = upos.partition("/")
        words.append(Word(number, form, lemma, upos, _features(upos, codes), int(head), deprel, xpos))
    surface = re.sub(r"\[.*?\]|\|", "", text)
    return Sentence(sent_id or surface, surface, tuple(words), tuple(tokens), previous)


def _features(upos, codes):
    pairs = []
    for code in codes:
        if re.fullmatch("[123](sg|pl)", code):
            pairs += [f"Person={code[0]}", FEATURES[code[1:]]]
            pairs += ["VerbForm=Fin", "Mood=Ind"] if upos in ("VERB", "AUX") else []
        else:
            pairs += FEATURES.get(code, code).split("|")
    return dict(pair.split("=") for pair in pairs)


def label_files(files, language, rule):
    return [
        LabelledSentence(each, label_clauses(each, habits, language, rule))
        for file in files
        for habits in [Habits(file)]
        for each in file
    ]


def pairs_of(name, language, sentences):
    """Returns one construction's pairs and natural sentences, as lists of rows, beside what is said of it."""
    found = build_pairs(load_construction(str(name), language), {"a.conllu": sentences}, seed=0)
    [(name, described)] = found.constructions.iterrows()
    return SimpleNamespace(
        name=name, pairs=list(found.pairs.itertuples()), natural=list(found.natural.itertuples()), **described
    )


def sentences_of(labelled):
    return [each.sentence for each in labelled]


def strict(*sentences, code="es"):
    return label_files([sentences], load_language(code), "strict")


@functools.cache
def treebank(relative):
    return [sentence for _, sentence in read_treebanks(resolve([str(shared(relative))]), ReadLog())]


@functools.cache
def labelled_treebanks(code, *files):
    return label_files([treebank(f"ud/UD_{file}.conllu") for file in files], load_language(code), "strict")


@functools.cache
def sample():
    return strict(*(sentence for _, sentence in read_treebanks(resolve(["sample"]), ReadLog())))
