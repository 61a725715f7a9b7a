"""Why the strict rule leaves a clause out: no pronoun could be its subject, or the tree cannot tell."""

from trainer.corpora.tree import Word
from trainer.grammar.language import Language
from trainer.grammar.syntax import VERBAL, Tree, has, person_of, relation

FACTS = ("existential_verbs", "weather_verbs", "impersonal_phrases", "impersonal_clitics", "relative_words")


def exclusion(tree: Tree, head: Word, language: Language, trust_pv: bool) -> str:
    """The reason to exclude the clause with this head, or ''.

    `trust_pv` says that the file tells impersonal *se* from the *se* of pronominal verbs.
    """
    verb = tree.finite_verb(head)
    if verb is None:
        return "not_finite"
    if has(verb, "Mood", "Imp"):
        return "imperative"
    if tree.children(head, "csubj"):
        return "clausal_subject"
    if person_of(verb) in ("3sg", "") and _is_impersonal(tree, head, verb, language):
        return "impersonal"
    if subjects := tree.children(head, "nsubj"):
        return "relative" if any(_is_relative(word, head, language) for word in subjects) else ""
    if "Person" not in verb.feats and "Mood" not in verb.feats:
        return "not_finite"  # a participle that the treebank calls finite
    if verb.feats.get("Person", "3") == "3" and _has_impersonal_clitic(tree, head, verb, language, trust_pv):
        return "se"
    if _shares_a_subject(tree, head, verb):
        return "conjunct"
    if _relative_may_be_subject(tree, head, verb, language):
        return "relative"
    return ""


def _is_impersonal(tree: Tree, head: Word, verb: Word, language: Language) -> bool:
    if head.lemma in language.existential_verbs:
        return True  # whatever its noun is labelled
    if verb.lemma in language.existential_verbs:
        following = tree.at(verb.id + 1)
        if relation(verb) == "cop" or (following and following.upos in ("SCONJ", "CCONJ")):
            return True  # *hay que salir*
    subjects = tree.children(head, "nsubj")
    if _is_impersonal_phrase(tree, head, subjects, language):
        return True
    if subjects:
        return False  # *llovió ceniza*
    return head.lemma in language.weather_verbs or any(  # *empieza a llover*, *suele haber pan*
        inner.id > head.id and inner.upos in VERBAL and _is_impersonal(tree, inner, inner, language)
        for inner in tree.children(head, "xcomp")
    )


def _is_impersonal_phrase(tree: Tree, head: Word, subjects: list[Word], language: Language) -> bool:
    phrases = language.impersonal_phrases
    if any(head.lemma in phrases.get(copula.lemma, ()) for copula in tree.children(head, "cop")):
        return not subjects  # *es tarde*
    # The noun of *hace dos años* is an object, a subject or an oblique, by treebank.
    arguments = subjects + tree.children(head, "obj") or tree.children(head, "obl", "advmod", "compound")
    partners = [
        word
        for word in arguments
        if word.lemma in phrases.get(head.lemma, ()) and word.id > head.id and not tree.children(word, "case")
    ]
    return bool(partners) and all(subject in partners for subject in subjects)


def _has_impersonal_clitic(tree: Tree, head: Word, verb: Word, language: Language, trust_pv: bool) -> bool:
    nearby = [child for word in tree.verbs(head) for child in tree.children(word)]
    # In *se puede vivir* the clitic may hang from the infinitive.
    nearby += [child for inner in tree.children(head, "xcomp") for child in tree.children(inner) if child.id < verb.id]
    return any(
        word.deprel in ("expl:impers", "expl:pass")
        or (
            word.upos == "PRON"
            and word.form.lower() in language.impersonal_clitics
            and not (trust_pv and word.deprel == "expl:pv")
        )
        for word in nearby
    )


def _shares_a_subject(tree: Tree, head: Word, verb: Word) -> bool:
    first = tree.at(head.head) if relation(head) == "conj" else None
    first_verb = tree.finite_verb(first) if first else None
    return first_verb is not None and all(
        verb.feats[feature] == first_verb.feats[feature]
        for feature in ("Person", "Number")
        if feature in verb.feats and feature in first_verb.feats
    )


def _is_relative(word: Word, head: Word, language: Language) -> bool:
    if relation(head) == "acl":
        return has(word, "PronType", "Rel") or word.form.lower() in language.relative_words
    if head.head == 0:
        return False
    # Some treebanks give PronType=Int,Rel to question words and relatives alike.
    return word.feats.get("PronType") == "Rel" or word.form.lower() in language.relative_words


def _relative_may_be_subject(tree: Tree, head: Word, verb: Word, language: Language) -> bool:
    antecedent = tree.at(head.head)
    if relation(head) != "acl" or antecedent is None:
        return False
    if verb.feats.get("Person", "3") != "3":
        # *el libro que compré* has a subject of its own; *los que vivimos aquí* may not.
        agrees = antecedent.feats.get("Number") == verb.feats.get("Number")
        same_person = antecedent.feats.get("Person") == verb.feats["Person"]
        if not (agrees and antecedent.upos in ("PRON", "DET") and (same_person or has(verb, "Number", "Plur"))):
            return False
    opening = [word for word in tree.subtree(head) if word.id < verb.id]
    for position, word in enumerate(opening):
        if word.form.lower() in language.relative_words or has(word, "PronType", "Rel"):
            after_preposition = any(earlier.upos == "ADP" for earlier in opening[:position])
            return not after_preposition and relation(word) not in ("obj", "iobj", "obl", "advmod")
    return head.deprel == "acl:relcl" and not any(word.upos in ("ADV", "ADP") for word in opening[:1])
