"""A subject before its verb as in English (*el tren llegó*), or after it (*llegó el tren*).

A site that gives no pair is counted under one of these reasons:

- copula, fixed_order_verb, question, quotation, fronted_phrase, may_be_impersonal: something else fixes the order.
- heavy_subject, bare_subject, quantified_subject, relative_subject, split_subject, doubtful_subject: the subject
  cannot move, as with over 8 words, *llegaron trenes* or *nadie*.
- marked_inversion, stressed_pronoun: the order is grammatical but literary. In a main clause, that is a verb outside
  `inverting_verbs`, or one with an adverbial to follow; or *se ríe ella*.
- not_adjacent, complement_follows, ambiguous_attachment, reads_as_object, shared_subject: the swap would invite
  another reading.

With `marked_inversion`, a subject that moves to the front also passes the adverbials before it: *Vuelve hoy Ana*
becomes *Ana vuelve hoy*.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from trainer.corpora.tree import Sentence, Word
from trainer.grammar.constructions import Change, Construction, Site
from trainer.grammar.prodrop.clauses import heads_a_clause
from trainer.grammar.prodrop.exclusions import exclusion
from trainer.grammar.prodrop.marked_order import MarkedOrder
from trainer.grammar.prodrop.verb_group import group_start, is_asked, is_clitic, opens_a_clause
from trainer.grammar.surface import Unsafe, swapping
from trainer.grammar.syntax import VERBAL, Tree, has, is_finite, person_of, relation

_LONGEST_SUBJECT = 8  # words; a heavier one is at home on one side only
_LONGEST_BEFORE_A_FINAL_VERB = 6
_LONGEST_BEFORE_A_COMPLEMENT = 5
_TRANSITIVE_SHARE = 0.25  # of a verb's uses that have an object
_COMPLEMENTS = ("obj", "ccomp", "xcomp")


class SubjectOrder(Construction):
    name = "subject_order"
    english_form = "the subject before its verb"
    facts = ("clitics", "preverbal_words", "fixed_order_verbs", "after_inverted_subject")

    def learn(self, sentences: Sequence[Sentence]) -> None:
        self._of = _word_for_of(sentences)
        self._transitive = _transitive_verbs(sentences)

    def sites(self, tree: Tree) -> Iterator[Site]:
        for head in tree.words:
            subjects = tree.children(head, "nsubj")
            if not subjects or not heads_a_clause(tree, head, self.language):
                continue
            if (verb := tree.finite_verb(head)) and not exclusion(tree, head, self.language, marks_impersonal_se=False):
                before = subjects[-1].id < verb.id
                yield Site(subjects[-1], before, subjects[-1] if before else verb, person_of(verb))

    def change(self, tree: Tree, site: Site) -> Change:
        head = tree.sentence.word(site.word.head)
        verb = tree.finite_verb(head)
        if verb is None or head.upos != "VERB" or tree.children(head, "cop"):
            raise Unsafe("copula")
        if is_asked(tree, head, verb, self.language):
            raise Unsafe("question")
        group = self._group(tree, head, verb)
        subject = self._subject(tree, head, site.word, verb)
        if self.language.marked_inversion and not site.english_like:
            group = _with_adverbials(tree, head, group, subject[0])
        left, right = (subject, group) if site.english_like else (group, subject)
        if left[-1].id + 1 != right[0].id:
            raise Unsafe("not_adjacent")
        following = tree.at(right[-1].id + 1)
        if following and self._could_modify_a_noun(following):
            raise Unsafe("ambiguous_attachment")  # *llegó el tren de Lima*
        self._check_complements(tree, head, left[0], right[-1])
        if site.english_like:
            self._check_inversion(tree, head, group, site.word)
        else:
            self._check_fronting(tree, head, group, subject)
        if self.language.marked_inversion:
            MarkedOrder(tree, site.word, subject, group, self.language).check()
        return Change(swapping(tree.words, left, right))

    def _could_modify_a_noun(self, word: Word) -> bool:
        return word.form.lower() == self._of or (word.upos in ("ADJ", *VERBAL) and not is_finite(word))

    def _group(self, tree: Tree, head: Word, verb: Word) -> Sequence[Word]:
        """Returns the verbs with their negation and clitics, which move as one."""
        verbs = tree.verbs(head)
        start = min(group_start(tree, verb, self.language).id, verbs[0].id)
        group = tree.words[start - 1 : verbs[-1].id]
        for word in group:
            leans = is_clitic(word, self.language) or word.form.lower() in self.language.preverbal_words
            if not (word in verbs or leans or has(word, "Polarity", "Neg")):
                raise Unsafe("not_adjacent")
        listed = self.language.fixed_order_verbs.intersection((head.lemma, *(w.form.lower() for w in group)))
        idiom = any(word not in group for word in tree.children(head, "fixed", "compound"))
        wish = has(verb, "Mood", "Sub") and not (head.head and tree.children(head, "mark"))  # *viva el rey*
        # The verb of *el pan que hace Ana* is an ordinary one, whatever its other uses.
        has_an_object = any(has(word, "PronType", "Rel") for word in tree.children(head, "obj"))
        if (listed and not (has_an_object and self.language.marked_inversion)) or idiom or wish:
            raise Unsafe("fixed_order_verb")
        return group

    def _subject(self, tree: Tree, head: Word, subject: Word, verb: Word) -> Sequence[Word]:
        phrase = tree.subtree(subject)
        if len(tree.children(head, "nsubj")) > 1 or phrase[-1].id - phrase[0].id + 1 != len(phrase):
            raise Unsafe("split_subject")
        if len(phrase) > _LONGEST_SUBJECT or any(word.upos in ("PUNCT", *VERBAL) for word in phrase):
            raise Unsafe("heavy_subject")
        if any(has(word, "PronType", "Rel") or word.form in self.language.relative_words for word in phrase):
            raise Unsafe("relative_subject")  # *muchos de los cuales* must open its clause
        determiners = tree.children(subject, "det")
        quantifiers = determiners if subject.upos in ("NOUN", "PROPN", "X") else [subject, *determiners]
        if phrase[0].upos in ("ADV", "ADP", "CCONJ", "SCONJ") or not all(map(_moves_freely, quantifiers)):
            raise Unsafe("quantified_subject")
        if subject.upos == "NOUN" and not determiners and not tree.children(subject, "nummod"):
            raise Unsafe("bare_subject")  # *llegaron turistas*
        numbers = {word.feats["Number"] for word in (subject, verb) if "Number" in word.feats}
        if is_clitic(subject, self.language) or (len(numbers) > 1 and not tree.children(subject, "conj")):
            raise Unsafe("doubtful_subject")
        return phrase

    def _check_complements(self, tree: Tree, head: Word, first: Word, last: Word) -> None:
        if relation(head) == "parataxis":
            raise Unsafe("quotation")
        for child in tree.children(head, *_COMPLEMENTS, "parataxis"):
            if child.id < first.id and not has(child, "PronType", "Rel"):
                raise Unsafe("quotation" if relation(child) in ("ccomp", "parataxis") else "fronted_phrase")
            allowed = relation(child) in ("parataxis", *self.language.after_inverted_subject)
            if child.id > last.id and not allowed:
                raise Unsafe("complement_follows")

    def _check_inversion(self, tree: Tree, head: Word, group: Sequence[Word], subject: Word) -> None:
        """Refuses to put a subject after the verb where it would be heard as an object, or hold up a complement."""
        complements = tree.children(head, *_COMPLEMENTS)
        held_up = any(word.id > head.id for word in complements)
        if held_up and len(tree.subtree(subject)) > _LONGEST_BEFORE_A_COMPLEMENT:
            raise Unsafe("heavy_subject")
        passive = subject.deprel == "nsubj:pass" or any(word.deprel == "aux:pass" for word in group)
        has_no_room = complements or passive or any(is_clitic(word, self.language) for word in group)
        shows_case = any(has(word, "Case", "Nom") for word in (subject, *tree.children(subject, "det")))
        if head.lemma in self._transitive and not has_no_room and not shows_case:
            raise Unsafe("reads_as_object")  # *el taxi espera*, *espera el taxi*

    def _check_fronting(self, tree: Tree, head: Word, group: Sequence[Word], subject: Sequence[Word]) -> None:
        """Refuses to front a subject that follows its verb for a reason: something else is in front, or it is long."""
        first = group[0]
        previous = tree.at(first.id - 1)
        leans = previous and (previous.upos in ("ADP", "ADV", "PART", "PRON") or relation(previous) == "fixed")
        if previous and leans and not opens_a_clause(previous):
            raise Unsafe("fronted_phrase")  # *así lo dijo Ana*
        dependents = tree.children(head, "obl", "iobj", "advmod", "advcl", *_COMPLEMENTS)
        if group[-1].id > tree.verbs(head)[-1].id or any(word.id > subject[-1].id for word in dependents):
            return
        # The verb would end its clause.
        fronted = [word for word in dependents if word.id < first.id and not opens_a_clause(word)]
        if any(word.upos != "NUM" for word in fronted):  # a year is no such reason
            raise Unsafe("fronted_phrase")  # *en el centro está Ana*
        clitic = any(word.form.lower() in self.language.impersonal_clitics for word in group)
        if clitic and not tree.children(head, "mark") and not any(has(word, "Polarity", "Neg") for word in group):
            raise Unsafe("may_be_impersonal")  # *se pide la paz* says nothing about the peace
        if any(word.upos == "ADP" and word.form.lower() != self._of for word in subject):
            raise Unsafe("ambiguous_attachment")  # in *llegó un tren a Lima*, trees slip on *a Lima*
        if len(subject) > _LONGEST_BEFORE_A_FINAL_VERB:
            raise Unsafe("heavy_subject")


def _with_adverbials(tree: Tree, head: Word, group: Sequence[Word], subject: Word) -> Sequence[Word]:
    """Returns the verbs with the plain adverbials between them and their subject: *vuelve hoy a casa Ana*."""
    between = tree.words[group[-1].id : subject.id - 1]
    adverbials = [word for word in tree.children(head, "obl", "advmod") if word in between]
    whole = [word for adverbial in adverbials for word in tree.subtree(adverbial)] == list(between)
    return [*group, *between] if whole and all(word.upos not in ("PUNCT", *VERBAL) for word in between) else group


def _moves_freely(word: Word) -> bool:
    """Tells whether a determiner suits both sides of the verb. *Nadie* and *ningún* need a *no* on one side only."""
    kind = word.feats.get("PronType", "Art" if relation(word) == "det" else "")
    return kind in ("Art", "Dem", "Prs", "Tot") or (kind == "Ind" and has(word, "Number", "Plur"))


def _transitive_verbs(sentences: Sequence[Sentence]) -> set[str]:
    uses: Counter[str] = Counter()
    objects: Counter[str] = Counter()
    for sentence in sentences:
        words = sentence.words
        uses.update(word.lemma for word in words if word.upos == "VERB")
        objects.update(words[word.head - 1].lemma for word in words if word.deprel == "obj" and word.head)
    return {lemma for lemma, count in uses.items() if objects[lemma] >= _TRANSITIVE_SHARE * count}


def _word_for_of(sentences: Sequence[Sentence]) -> str:
    """Returns the preposition that introduces most modifiers of nouns, such as *de*. Greek has a case instead."""
    prepositions = Counter(
        word.form.lower()
        for sentence in sentences
        for word in sentence.words
        if word.deprel == "case" and word.head and relation(sentence.word(word.head)) == "nmod"
    )
    return next((form for form, count in prepositions.items() if count > prepositions.total() / 2), "")
