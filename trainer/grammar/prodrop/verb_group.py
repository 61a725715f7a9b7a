"""The finite verb with the small words that lean on it, which no subject may split: *ya no se lo dijo*."""

from trainer.corpora.tree import Word
from trainer.grammar.language import Language
from trainer.grammar.syntax import Tree, has, relation


def is_clitic(word: Word, language: Language) -> bool:
    """Tells whether this is a verb's clitic. The same forms may be possessives, or the *los* of *los que*."""
    of_a_verb = relation(word) in ("obj", "iobj", "obl", "expl", "compound")
    return word.upos == "PRON" and of_a_verb and word.form.lower() in language.clitics


def group_start(tree: Tree, verb: Word, language: Language) -> Word:
    start = verb
    while (word := tree.at(start.id - 1)) and (
        (is_clitic(word, language) and not tree.children(word))
        or word.form.lower() in language.preverbal_words
        or has(word, "Polarity", "Neg")
    ):
        start = word
    return start


def is_asked(tree: Tree, head: Word, verb: Word, language: Language) -> bool:
    """Tells whether a question word or an exclamation opens the clause, and so fixes its order."""
    opening = [word for word in tree.subtree(head) if word.id < verb.id]
    if any(has(word, "PronType", "Exc") or _is_question_word(word, language) for word in opening):
        return True
    # Many treebanks leave question words unmarked, so any word before the verb of a question may be one.
    # The Greek question mark is a semicolon.
    is_question = any(word.form in ("?", "¿") for word in tree.words) or tree.words[-1].form in (";", "\u037e")
    start = group_start(tree, verb, language)
    return is_question and any(word.id < start.id and word.upos not in ("PUNCT", "CCONJ") for word in opening)


def _is_question_word(word: Word, language: Language) -> bool:
    if word.feats.get("PronType") == "Int":
        return True
    return has(word, "PronType", "Int") and word.form.lower() not in language.relative_words


def opens_a_clause(word: Word) -> bool:
    return has(word, "PronType", "Rel") or (word.upos == "ADV" and relation(word) == "mark")
