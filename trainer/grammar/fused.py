"""Splits what a parser leaves as one word and Universal Dependencies has as several: *del*, *al*, *llamarme*."""

import re
from collections.abc import Mapping
from dataclasses import replace

from trainer.corpora.tree import Word
from trainer.grammar.language import Language, load_language
from trainer.grammar.syntax import VERBAL, has, relation

_OF_A_PRONOUN = ("Case", "PrepCase", "PronType", "Reflex")
_NOT_FINITE = ".+(?:r|ndo)"  # how a Romance infinitive or gerund ends


def parts_of(code: str, word: Word, has_object: bool) -> list[Word]:
    """Returns the words inside a parser's word, which all have its id; or the word alone."""
    language = load_language(code)
    if word.upos == "ADP" and relation(word) != "mark":  # before an infinitive, *al* is a conjunction
        spelt = word.lemma.split() if has(word, "PronType", "Art") else []
        if len(parts := language.contractions.get(word.form.lower(), spelt)) == 2:
            return _contraction(word, *parts)
    return _with_clitics(word, language, has_object) if word.upos in VERBAL else [word]


def _contraction(word: Word, preposition: str, article: str) -> list[Word]:
    form = preposition.capitalize() if word.form[0].isupper() else preposition
    feats = {**word.feats, "Definite": word.feats.get("Definite", "Def"), "PronType": "Art"}
    deprel = "fixed" if relation(word) == "fixed" else "det"
    attached = replace(word, form=article, lemma=article, upos="DET", feats=feats, deprel=deprel, xpos="")
    return [
        replace(word, form=form, lemma=preposition, feats={}),
        attached if word.head else replace(attached, head=word.id),
    ]


def _with_clitics(word: Word, language: Language, has_object: bool) -> list[Word]:
    """The parser shows a clitic by a lemma of several words. After an infinitive or a gerund, its letters suffice."""
    lemma, *pronouns = word.lemma.split() or [""]
    finite = not (has(word, "VerbForm", "Inf") or has(word, "VerbForm", "Ger"))
    clitic = "|".join(map(re.escape, sorted(language.clitics))) or "(?!)"
    stem = ".{2,}?" if finite else _NOT_FINITE
    second = {0: f"({clitic})?", 1: ""}.get(len(pronouns), f"({clitic})")
    match = re.fullmatch(f"({stem})({clitic}){second}", word.form)
    if not match or (finite and not pronouns):
        return [word]
    verb, *clitics = filter(None, match.groups())
    kept: Mapping[str, str] = {
        key: value for key, value in word.feats.items() if key == "VerbForm" or (finite and key not in _OF_A_PRONOUN)
    }
    parts = [replace(word, form=verb, lemma=lemma if pronouns else verb.lower(), feats=kept)]
    for place, form in enumerate(clitics, 1):
        is_indirect = has_object or place < len(clitics) or word.feats.get("Case") == "Dat"
        deprel = "expl" if form in language.impersonal_clitics else "iobj" if is_indirect else "obj"
        parts.append(Word(word.id, form, form, "PRON", {"PronType": "Prs"}, word.id, deprel))
    return parts
