"""A construction that a file describes: phrases of a tree that stand in one of two orders."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from trainer.corpora.tree import Sentence, Word
from trainer.grammar.constructions import Change, Construction, Site
from trainer.grammar.constructions.conditions import Phrase, any_holds
from trainer.grammar.constructions.description import FORMS, GAP, LINKS, SENTENCE, Description, Order, Role
from trainer.grammar.language import Language
from trainer.grammar.surface import Unsafe, new_word
from trainer.grammar.syntax import Tree


@dataclass(frozen=True, slots=True)
class _Match:
    phrases: Mapping[str, Phrase]
    form: str  # english or other
    order: Sequence[str]  # the phrases that move, as they stand
    exact: bool  # nothing stands between them but what the order has


class Described(Construction):
    def __init__(self, description: Description, language: Language, *, is_shipped: bool = False) -> None:
        super().__init__(language)
        self.name = description.name
        self.english_form = description.english_form
        self._description = description
        self._roles = description.phrases
        self._first, *self._rest = description.phrases
        # The user is told of a rule of their own that is never met, since a mistyped value looks just like that.
        rules = {
            f"skip.{reason}" + (f" (number {number})" if len(rules) > 1 else ""): rule
            for reason, rules in description.skip.items()
            for number, rule in enumerate(rules, 1)
        }
        self._unmet = {} if is_shipped else rules
        self._has_tried_rules = False
        self._moved = self._roles.keys() & description.orders["english"][0]

    def sites(self, tree: Tree) -> Iterator[Site]:
        for word in tree.words:
            if match := self._match(tree, word):
                edited = [item for item in self._opposite(match) if item in match.order]
                first_to_differ = next(name for name, new in zip(match.order, edited, strict=True) if name != new)
                yield Site(word, match.form == "english", match.phrases[first_to_differ].head)

    def change(self, tree: Tree, site: Site) -> Change:
        match = self._match(tree, site.word)
        assert match
        if not match.exact:
            raise Unsafe("not_adjacent")
        for name in match.order:
            _check_whole(match.phrases[name])
        phrases = {**match.phrases, SENTENCE: Phrase(tree, tree.sentence.root)}
        self._unmet = {name: rule for name, rule in self._unmet.items() if not rule.applies(match.form, phrases)}
        self._has_tried_rules = True
        for reason, rules in self._description.skip.items():
            if any(rule.applies(match.form, phrases) for rule in rules):
                raise Unsafe(reason)
        edit = list(tree.words[: phrases[match.order[0]].words[0].id - 1])
        for item in self._opposite(match):
            edit += phrases[item].words if item in phrases else [new_word(item, "PUNCT")]
        return Change([*edit, *tree.words[phrases[match.order[-1]].words[-1].id :]])

    def idle_rules(self) -> list[str]:
        """Returns the skip rules of a user's file that `change` has tried, and that no site has met."""
        return list(self._unmet) if self._has_tried_rules else []

    def why_no_sites(self, sentences: Sequence[Sentence]) -> str:
        trees = (Tree(sentence) for sentence in sentences)
        starts = [
            (tree, word) for tree in trees for word in tree.words if self._roles[self._first].holds(Phrase(tree, word))
        ]
        for count, name in enumerate(self._roles):
            if not any(any(self._choices(tree, self._rest[:count], {self._first: word})) for tree, word in starts):
                return f"No word meets phrases.{name}: compare its values with the treebank's."
        return "Its phrases occur, but never apart from each other and in one of its orders."

    def _opposite(self, match: _Match) -> Order:
        orders = self._description.orders["other" if match.form == "english" else "english"]
        return self._without_absent(orders[0], match.phrases)

    def _without_absent(self, written: Order, phrases: Mapping[str, Phrase]) -> Order:
        return tuple(item for item in written if item in phrases or item not in (GAP, *self._roles))

    def _match(self, tree: Tree, word: Word) -> _Match | None:
        """Returns the site whose first phrase has this head. Of several readings, one that can be edited is best."""
        if not self._roles[self._first].holds(Phrase(tree, word)):
            return None
        choices = self._choices(tree, self._rest, {self._first: word})
        matches = (match for heads in choices for match in self._matches(tree, heads))
        return max(matches, key=lambda match: match.exact, default=None)

    def _choices(self, tree: Tree, names: Sequence[str], heads: dict[str, Word]) -> Iterator[dict[str, Word]]:
        """Yields every way to give the remaining phrases a head each. Those that fill an optional one come first."""
        if not names:
            yield heads
            return
        name, *rest = names
        role = self._roles[name]
        [(link, target)] = role.links
        for word in LINKS[link](tree, heads[target]):
            if word and role.holds(Phrase(tree, word)):
                yield from self._choices(tree, rest, heads | {name: word})
        if role.optional:
            yield from self._choices(tree, rest, heads)

    def _matches(self, tree: Tree, heads: Mapping[str, Word]) -> Iterator[_Match]:
        moved = {name: head for name, head in heads.items() if name in self._moved}
        if len({head.id for head in moved.values()}) < len(moved):
            return
        phrases = {name: Phrase(tree, head) for name, head in heads.items()}
        phrases |= {name: _phrase(tree, name, self._roles[name], moved) for name in moved}
        order = sorted(moved, key=lambda name: phrases[name].words[0].id)
        pattern = [order[0]]
        for left, right in pairwise(order):
            end = phrases[left].words[-1].id
            start = phrases[right].words[0].id
            if end >= start:
                return  # one phrase stands inside another
            for is_punctuation, run in groupby(tree.words[end : start - 1], lambda word: word.upos == "PUNCT"):
                words = list(run)
                pattern += [word.form for word in words] if is_punctuation else [GAP]
                if not is_punctuation:
                    phrases[GAP] = Phrase(tree, words[0], words)
            pattern.append(right)
        for form in FORMS:
            for written in self._description.orders[form]:
                if [item for item in written if item in moved] == order:
                    yield _Match(phrases, form, order, list(self._without_absent(written, phrases)) == pattern)


def _phrase(tree: Tree, name: str, role: Role, moved: Mapping[str, Word]) -> Phrase:
    """Returns a head with the dependents that it takes, but for those of the other phrases."""
    head = moved[name]
    others = {word.id for word in moved.values()}
    taken = [
        child for child in tree.children(head) if child.id not in others and any_holds(role.takes, Phrase(tree, child))
    ]
    for word in taken:
        taken.extend(child for child in tree.children(word) if child.id not in others)
    return Phrase(tree, head, [head, *taken])


def _check_whole(phrase: Phrase) -> None:
    members = {word.id for word in phrase.members or ()}
    if any(word.id not in members and word.upos != "PUNCT" for word in phrase.words):
        raise Unsafe("split_phrase")
    marks = "".join(word.form for word in phrase.words if word.upos == "PUNCT")
    if sum(mark in "\"'`" or unicodedata.category(mark) in ("Ps", "Pe", "Pi", "Pf") for mark in marks) % 2:
        raise Unsafe("open_quotation")
