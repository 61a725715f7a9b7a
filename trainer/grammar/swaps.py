"""Swaps a short phrase with the head that it stands next to, in any language.

The share of each order among the swaps must be the corpus's. So no test here may ask which of the two stands first:
each looks at both alike, or only at what is around them.
"""

import regex

from trainer.corpora.tree import Word
from trainer.grammar.capitals import capitalised, has_dotted_i, uncapitalised
from trainer.grammar.language import Language
from trainer.grammar.surface import BEFORE_A_CAPITAL, Surface, Unsafe, is_spaced_script
from trainer.grammar.syntax import Tree

MOST_WORDS = 3
# The context that a swap keeps. A mark counts as a word.
WORDS_BEFORE = 10
WORDS_AFTER = 5
_LETTERS = regex.compile(r"(?:\p{L}[\p{L}\p{M}\u200c\u200d]* ?)+")  # a Vietnamese word has spaces in it
_MARK = regex.compile(r"[^\w\p{Pd}/'’ʼ]+")  # punctuation that joins no two words
_TURKISH_I = regex.compile("[İı]")  # where these occur, Unicode's i and I are not each other's case


class Swapper:
    """Writes one sentence's swaps. Raises Unsafe if its tokens are not in its text."""

    def __init__(self, tree: Tree, language: Language) -> None:
        self._tree = tree
        self._surface = Surface(tree.sentence, language)
        self._language = language.code
        self._text = self._surface.original.text
        self._spans = self._surface.original.spans
        self._fused = {
            i for token in tree.sentence.tokens if token.last > token.first for i in range(token.first, token.last + 1)
        }

    def swap(self, dependent: Word, head: Word) -> tuple[str, str]:
        """Returns the text around the two, as written and swapped. Raises Unsafe, with a reason, if there is none."""
        phrase = self._tree.subtree(dependent)
        if len(phrase) > MOST_WORDS:
            raise Unsafe("long_phrase")
        left, right = (phrase, [head]) if dependent.id < head.id else ([head], phrase)
        words = [*left, *right]
        if [word.id for word in words] != list(range(words[0].id, words[0].id + len(words))):
            raise Unsafe("not_adjacent")
        if any(word.id in self._fused for word in words):
            raise Unsafe("fused_word")
        if not all(_LETTERS.fullmatch(word.form) for word in words):
            raise Unsafe("punctuation_or_digit")
        start, middle = self._span(left)
        resumed, end = self._span(right)
        text = self._text
        gap = self._text[middle:resumed]
        self._check_spacing(words, gap)
        first = text[start:middle]
        second = text[resumed:end]
        if first.casefold() == second.casefold():
            raise Unsafe("same_words")
        if self._hands_over_capital(left, right):
            first = first if self._surface.keeps_capital(left[0]) else uncapitalised(first, self._language)
            second = capitalised(second, self._language)
        before = text[self._cut_before(words[0]) : start]
        after = text[end : self._cut_after(words[-1])]
        written = before + text[start:end] + after
        swapped = before + second + gap + first + after
        if written == swapped:
            raise Unsafe("same_words")
        return written, swapped

    def _span(self, words: list[Word]) -> tuple[int, int]:
        return self._spans[words[0].id][0], self._spans[words[-1].id][1]

    def _touches_previous(self, word_id: int) -> bool:
        return 1 < word_id <= len(self._spans) and self._spans[word_id][0] <= self._spans[word_id - 1][1]

    def _check_spacing(self, words: list[Word], gap: str) -> None:
        """Refuses words that are joined to each other or to a neighbour, as in *l'ancien* or *dit-il*."""
        if self._surface.unspaced:
            if any(map(is_spaced_script, "".join(word.form[0] + word.form[-1] for word in words))):
                raise Unsafe("joined_words")  # a Latin word could end up against another
            return
        before = words[0].id - 1
        after = words[-1].id + 1
        touching = [number for number, edge in ((before, before + 1), (after, after)) if self._touches_previous(edge)]
        if not gap or not all(_MARK.fullmatch(self._tree.sentence.word(number).form) for number in touching):
            raise Unsafe("joined_words")

    def _hands_over_capital(self, left: list[Word], right: list[Word]) -> bool:
        """Tells whether the swap opens a sentence that begins with a capital. Refuses capitals that are in doubt."""
        before = self._text[: self._spans[left[0].id][0]].rstrip()
        keeps = self._surface.keeps_capital
        initial = not any(map(str.isalnum, before))
        if not initial and before[-1] in BEFORE_A_CAPITAL and (keeps(left[0]) or keeps(right[0])):
            raise Unsafe("unclear_capital")  # a sentence may begin here, and a name would not show it
        opens = initial or before[-1] in BEFORE_A_CAPITAL
        for word in (*left, *right):
            inner = uncapitalised(word.form, self._language) if opens and word is left[0] else word.form
            if inner != inner.lower() and not keeps(word):
                raise Unsafe("unclear_capital")  # a title, or shouting
        if opens and self._has_doubtful_case(left[0], right[0]):
            raise Unsafe("unclear_capital")
        return opens and left[0].form[0].isupper()

    def _has_doubtful_case(self, *openers: Word) -> bool:
        """Tells whether the case of either word that may open the sentence is in doubt."""
        if any(map(self._surface.has_doubtful_capital, openers)):
            return True
        if has_dotted_i(self._language) or not any(word.form[0] in "iIİı" for word in openers):
            return False
        # The text may be Turkish under another name. Each word's first letter depends on the order, so it has no say.
        return any(_TURKISH_I.search(word.form[1:]) for word in self._tree.words)

    def _cut_before(self, word: Word) -> int:
        """Returns where the context begins, which is never inside something written as one word."""
        first = max(1, word.id - WORDS_BEFORE)
        while not self._surface.unspaced and self._touches_previous(first):
            first -= 1
        return self._spans[first][0]

    def _cut_after(self, word: Word) -> int:
        last = min(len(self._spans), word.id + WORDS_AFTER)
        while not self._surface.unspaced and self._touches_previous(last + 1):
            last += 1
        return self._spans[last][1]
