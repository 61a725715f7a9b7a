"""Why `--rule strict`, and the edits of pronouns and order, leave a clause out.

Either no pronoun could be its subject, or the tree cannot tell.
"""

from trainer.corpora.tree import Word
from trainer.grammar.language import ISOLATING, VERB_SECOND, Language
from trainer.grammar.syntax import FINITE_XPOS, IMPERATIVE_XPOS, NOMINAL, VERBAL, Tree, has, person_of, relation

FACTS = ("existential_verbs", "weather_verbs", "impersonal_phrases", "impersonal_clitics", "relative_words")


def exclusion(tree: Tree, head: Word, language: Language, marks_impersonal_se: bool) -> str:
    """Returns the reason to exclude the clause with this head, or ''.

    `marks_impersonal_se` says that the treebank tells impersonal *se* from the *se* of pronominal verbs.
    """
    if language.clause_rules == ISOLATING:
        return _isolating_exclusion(tree, head, language)
    verb = tree.finite_verb(head)
    if verb is None:
        return "not_finite"
    if has(verb, "Mood", "Imp") or verb.xpos in IMPERATIVE_XPOS:
        return "imperative"
    if tree.children(head, "csubj"):
        return "clausal_subject"
    if person_of(verb) in ("3sg", "") and _is_impersonal(tree, head, verb, language):
        return "impersonal"
    if subjects := tree.children(head, "nsubj"):
        return "relative" if any(_is_relative(word, head, language) for word in subjects) else ""
    is_neuter_singular = has(verb, "Gender", "Neut") and has(verb, "Number", "Sing")
    if has(verb, "Person", "0") or is_neuter_singular or (has(verb, "Voice", "Pass") and "Number" not in verb.feats):
        return "impersonal"  # as a Slavic or a Finnic verb shows it: *zrobiono*, *padało*, *sanotaan*
    if "Person" not in verb.feats and "Mood" not in verb.feats and verb.xpos not in FINITE_XPOS:
        return "not_finite"  # a participle that the treebank calls finite
    if any(_is_expletive(word, language) for word in tree.children(head, "expl")):
        return "expletive"
    if verb.feats.get("Person", "3") == "3" and _has_impersonal_clitic(tree, head, verb, language, marks_impersonal_se):
        return "se"
    if _shares_a_subject(tree, head, verb):
        return "conjunct"
    if _relative_may_be_subject(tree, head, verb, language):
        return "relative"
    return _verb_second_exclusion(tree, head, verb) if language.clause_rules == VERB_SECOND else ""


def _is_expletive(word: Word, language: Language) -> bool:
    """Tells whether this is *es* or *it* in the subject's place. Reflexives and clitics have the same relation."""
    leans_on_the_verb = word.form.lower() in language.clitics | language.impersonal_clitics or "Reflex" in word.feats
    return word.deprel == "expl" and not leans_on_the_verb


def _verb_second_exclusion(tree: Tree, head: Word, verb: Word) -> str:
    """Returns the reason to exclude a verb-second clause, which drops a subject only from the first place."""
    if relation(head) == "conj":
        return "conjunct"
    opens = all(word.upos == "PUNCT" for word in tree.subtree(head) if word.id < verb.id)
    is_main = head.head == 0 or (relation(head) == "parataxis" and has(verb, "Person", "1"))
    if not (opens and is_main) or tree.words[-1].form == "?":
        return "not_first_place"  # *hier wird getanzt*, or a subject that the tree has mislabelled
    return "imperative" if has(verb, "Person", "2") else ""


def _isolating_exclusion(tree: Tree, head: Word, language: Language) -> str:
    """Returns the reason to exclude a clause with no tense or agreement. Only a main verb can surely lack a subject."""
    if tree.children(head, "csubj"):
        return "clausal_subject"
    if tree.children(head, "nsubj"):
        return ""
    if relation(head) == "acl":
        return "relative"
    if relation(head) in ("conj", "parataxis", "advcl", "dep"):
        return "conjunct"
    if head.head:
        return "not_finite"
    if any(word.form in language.imperative_words for word in tree.words):
        return "imperative"
    impersonal = language.existential_verbs | language.weather_verbs
    if head.upos != "VERB" or not impersonal.isdisjoint((head.lemma, head.form)):
        return "impersonal"  # 是的 'yes', 有人来了 'someone came'
    # 他走进来，坐下了 'he came in and sat down': treebanks hang the subject from either verb.
    if any(relation(word) in ("nsubj", "csubj", "dislocated") for word in tree.words[: head.id]):
        return "conjunct"
    topics = [word for word in tree.children(head) if word.id < head.id and word.upos in (*NOMINAL, "X")]
    if any(not word.deprel.endswith(":tmod") and not tree.children(word, "case") for word in topics):
        return "may_have_subject"
    return _generic_exclusion(tree, head, language)


def _generic_exclusion(tree: Tree, head: Word, language: Language) -> str:
    """Returns the reason to exclude a general statement, whose missing subject means anyone."""
    comma = next((word for word in tree.words[head.id :] if word.form in ("，", ",")), None)
    if comma and any(relation(word) == "nsubj" for word in tree.words[comma.id :]):
        return "conjunct"  # 一般来说，他很忙 'in general, he is busy': the tree's root is an adverbial
    markers = [head, *tree.children(head)]
    if any(word.form in language.generic_words for word in markers):
        return "may_be_generic"  # 可以在网上买票 'one can buy tickets online'
    if language.missing("episode_words"):
        return ""
    is_dated = any(word.deprel.endswith(":tmod") for word in markers)
    words = [part.form for word in markers[1:] for part in (word, *tree.children(word, "advmod"))]
    return "" if is_dated or not language.episode_words.isdisjoint(words) else "may_be_generic"  # 等一下 'wait a bit'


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
    arguments = (subjects + tree.children(head, "obj")) or tree.children(head, "obl", "advmod", "compound")
    partners = [
        word
        for word in arguments
        if word.lemma in phrases.get(head.lemma, ()) and word.id > head.id and not tree.children(word, "case")
    ]
    return bool(partners) and all(subject in partners for subject in subjects)


def _has_impersonal_clitic(tree: Tree, head: Word, verb: Word, language: Language, marks_impersonal_se: bool) -> bool:
    nearby = [child for word in tree.verbs(head) for child in tree.children(word)]
    # In *se puede vivir* the clitic may hang from the infinitive.
    nearby += [child for inner in tree.children(head, "xcomp") for child in tree.children(inner) if child.id < verb.id]
    return any(
        word.deprel in ("expl:impers", "expl:pass")
        or (
            word.upos == "PRON"
            and word.form.lower() in language.impersonal_clitics
            and not (marks_impersonal_se and word.deprel == "expl:pv")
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
