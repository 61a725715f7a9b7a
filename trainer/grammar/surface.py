"""The one routine that turns an edited tree into text. Outside the edit, the text stays as it was written."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from trainer.corpora.items import Span
from trainer.corpora.tree import Sentence, Word
from trainer.grammar.capitals import capitalised, uncapitalised
from trainer.grammar.language import Language
from trainer.grammar.syntax import VERBAL

# An edit is the sentence's words in their new order: some moved, left out, given a new form, or new.
Edit = Sequence[Word]

NEW = -1  # the id of an inserted word
_APOSTROPHES = ("'", "’")
_MAY_HAVE_A_CAPITAL = ("NOUN", "ADJ", "PRON", "DET", "NUM", "X")  # of their own: English, Sie
BEFORE_A_CAPITAL = frozenset(":\"'«“‘¿¡.?!…—–-(")


class Unsafe(Exception):
    """An edit that might come out wrong. Its message is the reason under which it is counted."""


@dataclass(frozen=True, slots=True)
class Written:
    text: str
    spans: Mapping[int, Span]  # by word id; the words of a fused token share its span
    initial: bool = False  # the edit changed which word comes first


@dataclass(slots=True)
class _Piece:
    """A written token and the words in it."""

    form: str
    words: list[Word]


def new_word(form: str, upos: str = "X") -> Word:
    return Word(NEW, form, form, upos, {}, 0, "dep")


def inserting(words: Edit, form: str, before: Word) -> Edit:
    at = words.index(before)
    return [*words[:at], new_word(form), *words[at:]]


def respelling(words: Edit, word: Word, form: str) -> Edit:
    return [replace(other, form=form) if other.id == word.id else other for other in words]


def swapping(words: Edit, left: Sequence[Word], right: Sequence[Word]) -> Edit:
    """Exchanges two runs of words, the first of which ends where the second begins."""
    return [*words[: left[0].id - 1], *right, *left, *words[right[-1].id :]]


class Surface:
    """A sentence's tokens, found in its text. Raises Unsafe if they are not there."""

    def __init__(self, sentence: Sentence, language: Language) -> None:
        self._sentence = sentence
        self._language = language
        self._tokens = {i: token for token in sentence.tokens for i in range(token.first, token.last + 1)}
        self._gaps: dict[int, str] = {}  # the white space before a word that begins a token
        text = sentence.text
        spans = {}
        end = 0
        for token in sentence.tokens:
            start = text.find(token.form, end)
            if start < 0 or text[end:start].strip():
                raise Unsafe("text_differs_from_tokens")
            self._gaps[token.first] = text[end:start] if end else " "
            end = start + len(token.form)
            spans.update(dict.fromkeys(range(token.first, token.last + 1), (start, end)))
        if text[end:].strip():
            raise Unsafe("text_differs_from_tokens")
        self.original = Written(text, spans)
        # Chinese, Japanese and Thai have no capitals, and are mostly written with no spaces.
        self.unspaced = any(
            _is_caseless(left.form[-1]) and _is_caseless(right.form[0]) and not self._gaps[right.first]
            for left, right in pairwise(sentence.tokens)
        )

    def write(self, edit: Edit) -> Written:
        """Returns the text of an edit. Raises Unsafe where its spelling is in doubt."""
        for left, right in pairwise(edit):
            if self._is_seam(left, right):
                self._check_sounds(left, right)
        pieces = self._contract(self._pieces(edit))
        initial = self._move_capital(edit, pieces)
        text = ""
        spans = {}
        for position, piece in enumerate(pieces):
            text += self._gap(pieces[position - 1], piece) if position else ""
            spans.update({word.id: (len(text), len(text) + len(piece.form)) for word in piece.words})
            text += piece.form
        return Written(text, spans, initial)

    def keeps_capital(self, word: Word) -> bool:
        """Tells whether a capital on this word is its own, and not the sentence's."""
        return self._is_always_capital(word) or self.has_doubtful_capital(word)

    def has_doubtful_capital(self, word: Word) -> bool:
        """Tells whether its lemma alone gives a word a capital. At the start of a sentence, that may be a slip."""
        return word.upos in _MAY_HAVE_A_CAPITAL and word.lemma[:1].isupper() and not self._is_always_capital(word)

    def _is_always_capital(self, word: Word) -> bool:
        is_pronoun_i = (word.upos, word.lemma) == ("PRON", "I")
        return is_pronoun_i or word.upos == "PROPN" or word.upos.lower() in self._language.capitalised

    def _is_untouched(self, word: Word) -> bool:
        return word.id != NEW and word.form == self._sentence.word(word.id).form

    def _is_seam(self, left: Word, right: Word) -> bool:
        return not (left.id + 1 == right.id and self._is_untouched(left) and self._is_untouched(right))

    def _check_sounds(self, left: Word, right: Word) -> None:
        """Refuses a seam where the left word's form depends on its neighbour: *y/e*, *el agua*, *l'*."""
        neighbours = [right, *(self._sentence.words[left.id : left.id + 1] if left.id != NEW else ())]
        starts = self._language.onsets.get(left.form.lower(), ())
        elided = left.upos != "PUNCT" and left.form.endswith(_APOSTROPHES)
        if elided or any(word.form.lower().startswith(starts) for word in neighbours):
            raise Unsafe("sound_change")

    def _pieces(self, edit: Edit) -> list[_Piece]:
        """Returns the edit's tokens: as written where they are whole, and word by word where they are not."""
        pieces = []
        position = 0
        while position < len(edit):
            word = edit[position]
            piece = _Piece(word.form, [word])
            if token := self._tokens.get(word.id):
                words = list(self._sentence.words[token.first - 1 : token.last])
                if list(edit[position : position + len(words)]) == words:
                    piece = _Piece(token.form, words)
                elif len(words) > 1 and token.form.lower() not in self._language.contractions:
                    raise Unsafe("fused_word")
                elif self._shouts(token.form):
                    raise Unsafe("unclear_capital")
                elif word.id == token.first and token.form[0].isupper():
                    piece.form = capitalised(word.form, self._language.code)
            pieces.append(piece)
            position += len(piece.words)
        return pieces

    def _contract(self, pieces: list[_Piece]) -> list[_Piece]:
        done = pieces[:1]
        for piece in pieces[1:]:
            last = done[-1]
            fused = self._language.fused.get((last.form.lower(), piece.form))
            if fused and last.words[-1].upos == "ADP" and self._is_seam(last.words[-1], piece.words[0]):
                form = capitalised(fused, self._language.code) if last.form[0].isupper() else fused
                done[-1] = _Piece(form, last.words + piece.words)
            else:
                done.append(piece)
        return done

    def _move_capital(self, edit: Edit, pieces: list[_Piece]) -> bool:
        """Hands an opening capital to the word that now stands there, and tells whether it is the sentence's."""
        words = self._sentence.words
        old, new = next(((a, b) for a, b in zip(words, edit, strict=False) if a.id != b.id), (None, None))
        if old is None or new is None:
            return False
        initial = not any(character.isalnum() for word in words[: old.id - 1] for character in word.form)
        form = self._tokens[old.id].form
        if form[0].islower() or self.unspaced:
            return initial
        keeps_its_form = self.keeps_capital(old) or not form[0].isupper()
        if not initial and words[old.id - 2].form[-1] not in BEFORE_A_CAPITAL:
            if old.upos in (*VERBAL, "ADV", "PRON") and not keeps_its_form:
                raise Unsafe("unclear_capital")  # a sentence begins here, with no full stop before it
            return False
        if (keeps_its_form and not initial) or (self._shouts(form) and not keeps_its_form):
            raise Unsafe("unclear_capital")
        if self.has_doubtful_capital(old):
            raise Unsafe("unclear_capital")
        for piece in pieces:
            if piece.words[0].id == new.id:
                piece.form = capitalised(piece.form, self._language.code)
            elif piece.words[0].id == old.id and not keeps_its_form:
                piece.form = uncapitalised(piece.form, self._language.code)
        return initial

    def _shouts(self, form: str) -> bool:
        return any(character.isupper() for character in uncapitalised(form, self._language.code))

    def _gap(self, left: _Piece, right: _Piece) -> str:
        before = left.words[-1]
        after = right.words[0]
        if before.id + 1 == after.id:
            return self._gaps.get(after.id, " ")
        if self.unspaced:
            if is_spaced_script(left.form[-1]) and is_spaced_script(right.form[0]):
                raise Unsafe("joined_words")
            return ""
        if after.id == NEW and after.upos == "PUNCT":
            return ""
        leans_right = self._clings(before, before.id + 1)
        leans_left = self._clings(after, after.id)
        return "" if leans_right or leans_left else " "

    def _clings(self, word: Word, gap_id: int) -> bool:
        """Tells whether this is punctuation written with no space on the side of the gap before word `gap_id`."""
        if word.id == NEW or self._gaps.get(gap_id, " "):
            return False
        neighbour = self._sentence.word(gap_id if gap_id > word.id else gap_id - 1)
        mark = word if word.upos == "PUNCT" else neighbour
        joins_two_words = mark.form in ("-", "/") and self._gaps.get(mark.id) == self._gaps.get(mark.id + 1) == ""
        if mark.upos != "PUNCT" or joins_two_words:
            raise Unsafe("joined_words")
        return mark is word


def _is_caseless(character: str) -> bool:
    return unicodedata.category(character) == "Lo"


def is_spaced_script(character: str) -> bool:
    return character.isalnum() and not _is_caseless(character)
