"""CoNLL-U files to validated sentences."""

import functools
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from typing import Any

from conllu.exceptions import ParseException
from conllu.parser import (
    DEFAULT_FIELDS,
    parse_dict_value,
    parse_id_value,
    parse_int_value,
    parse_line,
    parse_pair_value,
)

from trainer.corpora.log import ReadLog, UniqueIds
from trainer.corpora.sources import GLOBAL_COLUMNS, Source
from trainer.corpora.tree import Sentence, Token, Word
from trainer.errors import InputError

MAX_SENTENCE_LINES = 20_000
_NO_HEAD = -sys.maxsize
_NUMBERED = re.compile(r"(.*\D|)(\d{1,18})")
_RESTORE = "Restore the text as its README says, or choose another treebank."
_NO_TEXT = f"every word here is '_': this treebank is distributed without its text. {_RESTORE}"

_Block = list[tuple[int, str]]  # the numbered lines of one sentence


def require_trees(sources: Iterable[Source]) -> None:
    for source in sources:
        if source.kind != "treebank":
            raise InputError(
                source.name,
                None,
                "this needs dependency trees. Give a CoNLL-U file or a treebank's name such as UD_Spanish-GSD, "
                "or have the text parsed with --parser NAME, such as es_core_news_md.",
            )


def read_treebanks(sources: Iterable[Source], log: ReadLog) -> Iterator[tuple[Source, Sentence]]:
    """Yields every sentence, with an id that no other has."""
    sources = list(sources)
    require_trees(sources)
    ids = UniqueIds()
    sent_id = None
    for source in sources:
        for sentence in read_sentences(source, log, need_trees=True):
            sent_id = ids.claim(sentence.sent_id)
            yield source, sentence if sent_id == sentence.sent_id else replace(sentence, sent_id=sent_id)
        ids.report(source.name, log)
    if sent_id is None:
        raise log.nothing_read(source.name for source in sources)


def read_by_file(sources: Iterable[Source], log: ReadLog) -> Iterator[tuple[Source, Iterator[Sentence]]]:
    """Yields each file with its sentences, which must be read before the next file is asked for."""
    for source, group in groupby(read_treebanks(sources, log), key=lambda pair: pair[0]):
        sentences = (sentence for _, sentence in group)
        yield source, log.notice_invisible(source.name, sentences, lambda sentence: (sentence.sent_id, sentence.text))


def read_sentences(source: Source, log: ReadLog, *, need_trees: bool, skip_blanked: bool = False) -> Iterator[Sentence]:
    """Yields one file's sentences in constant memory, with their ids as the file gives them.

    With `skip_blanked`, sentences that are distributed without their text get a notice and not an error.
    """
    name = source.name
    count = 0
    blanked = 0
    previous: Sentence | None = None
    is_running_text = False  # many treebanks are shuffled, and only these two marks show that one is not
    columns: list[str] | None = None
    for block in _blocks(source.lines(log), name):
        columns = _declared_columns(block, name) or columns
        comments = dict(parse_pair_value(line[1:]) for _, line in block if line[0] == "#")
        is_running_text |= any(key.startswith(("newdoc", "newpar")) for key in comments)
        if any(key.startswith("newdoc") for key in comments):
            previous = None
        rows = [row for row in block if row[1][0] != "#"]
        if not rows and "text" not in comments:
            continue  # a licence or a heading, not a sentence
        count += 1
        try:
            if not rows:
                raise InputError(name, block[0][0], "the sentence has a '# text' line but no words.")
            words, tokens = _parse_rows(_as_standard(rows, columns, name) if columns else rows, name, need_trees)
            text = comments.get("text") or "".join(f"{t.form} " if t.space_after else t.form for t in tokens).strip()
            if (need_trees or not text.strip("_ ")) and _is_blanked(words):
                if not skip_blanked:
                    raise InputError(name, rows[0][0], _NO_TEXT)
                previous = None
                blanked += 1
                continue
        except InputError as error:
            log.reject(error)
            previous = None
            continue
        sent_id = comments.get("sent_id") or f"{source.stem}-{count}"
        before = previous.text if previous and is_running_text and _follows(previous.sent_id, sent_id) else ""
        previous = Sentence(sent_id, text, words, tokens, before)
        yield previous
    if not count:
        log.notice(name, "has no sentences.")
    if blanked:
        log.notice(
            name, f"{blanked:,} of its {count:,} sentence(s) have no text, only '_', and are left out. {_RESTORE}"
        )


def _follows(earlier_id: str, later_id: str) -> bool:
    """Tells whether two sentences may be neighbours. They are not if their ids differ in a number that skips."""
    earlier = _NUMBERED.fullmatch(earlier_id)
    later = _NUMBERED.fullmatch(later_id)
    if not earlier or not later or earlier[1] != later[1]:
        return True
    return int(later[2]) - int(earlier[2]) == 1


def _blocks(lines: Iterable[str], name: str) -> Iterator[_Block]:
    block: _Block = []
    for number, line in enumerate(lines, 1):
        if line := line.strip():
            block.append((number, line))
            if len(block) > MAX_SENTENCE_LINES:
                raise InputError(
                    name,
                    block[0][0],
                    f"the sentence has more than {MAX_SENTENCE_LINES:,} lines. Put a blank line after each sentence.",
                )
        elif block:
            yield block
            block = []
    if block:
        yield block


def _declared_columns(block: _Block, name: str) -> list[str] | None:
    """Returns the columns that a CoNLL-U Plus file names, if it does so in this block."""
    for number, line in block:
        if line[0] == "#" and (declared := GLOBAL_COLUMNS.match(line)):
            if not {"id", "form"} <= set(columns := declared[1].lower().split()):
                raise InputError(name, number, "global.columns lacks ID or FORM, so there is no text. Add them.")
            return columns
    return None


def _as_standard(rows: _Block, columns: list[str], name: str) -> _Block:
    """Returns the lines of CoNLL-U Plus with the usual ten columns. One that the file lacks is '_'."""
    standard = []
    for number, line in rows:
        if len(cells := line.split("\t")) != len(columns):
            raise InputError(
                name, number, f"global.columns names {len(columns)} columns with tabs between them, not {len(cells)}."
            )
        by_name = dict(zip(columns, cells, strict=True))
        standard.append((number, "\t".join(by_name.get(column, "_") for column in DEFAULT_FIELDS)))
    return standard


def _is_blanked(words: tuple[Word, ...]) -> bool:
    return all(word.form == "_" for word in words) and any(word.upos not in ("PUNCT", "SYM") for word in words)


def _features(value: str) -> Mapping[str, str]:
    return {key: item for key, item in (parse_dict_value(value) or {}).items() if item}


def _cached(parse: Callable[[str], Any]) -> Callable[[list[str], int], Any]:
    """Caches a parser of one field, since a treebank repeats a few thousand values millions of times."""
    parse = functools.lru_cache(maxsize=16384)(parse)
    return lambda columns, place: parse(columns[place])


_PARSERS = {"id": _cached(parse_id_value), "feats": _cached(_features), "head": _cached(parse_int_value)}


def _parse_line(line: str, name: str, number: int) -> Mapping[str, Any]:
    """Parses one word's line. conllu alone would accept a short line, and take two spaces inside a form for a tab."""
    if (width := line.count("\t") + 1) != 10:
        raise InputError(name, number, f"a CoNLL-U line needs 10 columns with tabs between them, not {width}.")
    try:
        if " " not in line:
            return parse_line(line, DEFAULT_FIELDS, _PARSERS)
        hidden = "\t".join(column.strip().replace(" ", "\0") for column in line.split("\t"))
        fields = parse_line(hidden, DEFAULT_FIELDS, _PARSERS)
        return fields | {key: fields[key].replace("\0", " ") for key in ("form", "lemma")}
    except (ParseException, ValueError) as error:
        columns = line.split("\t")
        if "'head'" in str(error):
            raise InputError(name, number, f"HEAD should be a word's id or 0, not '{columns[6][:20]}'.") from None
        raise InputError(name, number, f"the id should be a word's number, not '{columns[0][:20]}'.") from None


def _parse_rows(rows: _Block, name: str, need_trees: bool) -> tuple[tuple[Word, ...], tuple[Token, ...]]:
    words: list[Word] = []
    tokens: list[Token] = []
    word_lines: list[int] = []
    covered = 0  # the last word that belongs to a token
    for number, line in rows:
        word_id, form, lemma, upos, xpos, feats, head, deprel, _, misc = _parse_line(line, name, number).values()
        expected = len(words) + 1
        if isinstance(word_id, tuple) and word_id[1] == ".":
            continue  # an empty node is not written
        first, last = (word_id[0], word_id[2]) if isinstance(word_id, tuple) else (word_id, word_id)
        if first != expected or (isinstance(word_id, tuple) and first <= covered):
            hint = " Is a blank line missing before it?" if first == 1 else ""
            raise InputError(name, number, f"the id should be {expected}, not '{line.split()[0][:20]}'.{hint}")
        if not form:
            raise InputError(name, number, "the FORM column is empty.")
        if expected > covered:
            tokens.append(Token(expected, last, form, "SpaceAfter=No" not in misc.split("|")))
            covered = last
        if isinstance(word_id, int):
            lemma = "" if lemma == "_" else lemma
            head = _NO_HEAD if head is None else head
            words.append(Word(word_id, form, lemma, upos, feats, head, deprel, "" if xpos == "_" else xpos))
            word_lines.append(number)
    if covered > len(words) or not words:
        raise InputError(name, rows[-1][0], f"the sentence ends before word {len(words) + 1}.")
    if any(word.head != _NO_HEAD for word in words):
        _check_tree(words, word_lines, name)
    elif need_trees:
        raise InputError(name, rows[0][0], "HEAD is '_', and this needs trees. Have it parsed with --parser NAME.")
    return tuple(words), tuple(tokens)


def _check_tree(words: list[Word], lines: list[int], name: str) -> None:
    heads = [0, *(word.head for word in words)]
    for head, line in zip(heads[1:], lines, strict=True):
        if not 0 <= head <= len(words):
            shown = "_" if head == _NO_HEAD else head
            raise InputError(name, line, f"HEAD should be from 0 to {len(words)}, not '{shown}'.")
    if (roots := heads.count(0) - 1) != 1:
        raise InputError(name, lines[0], f"a sentence needs one root (HEAD 0), and this one has {roots}.")
    # Each climb stops where an earlier one passed, which keeps the check linear.
    climbed_from = [-1] + [0] * len(words)
    for start in range(1, len(heads)):
        node = start
        while not climbed_from[node]:
            climbed_from[node] = start
            node = heads[node]
        if climbed_from[node] == start:
            raise InputError(name, lines[node - 1], f"the heads form a cycle through word {node}.")
