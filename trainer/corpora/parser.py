"""A spaCy pipeline that writes CoNLL-U."""

import functools
import hashlib
import importlib.metadata
import itertools
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from conllu.models import Metadata, Token, TokenList
from conllu.parser import DEFAULT_FIELDS

from trainer.corpora.tree import RELATIONS, Word
from trainer.errors import ClozeprobeError, cause_of

_BATCH_CHARS = 20_000
_PIPELINE_NAME = re.compile(r"[a-z]{2,3}_[a-z]+_[a-z]+_(sm|md|lg|trf)")
_OTHER_PARSER = "Choose a pipeline trained on UD, or parse with UDPipe or Stanza and give the CoNLL-U file."


# From a language's code, a word, and whether that has an object, to the words that UD has for it.
Split = Callable[[str, Word, bool], list[Word]]


class Stretch(NamedTuple):
    text: str
    name: str  # what its sentences' ids start with
    starts_document: bool
    is_sentence: bool = False  # then it is never split, and keeps its id


class Parser:
    """A spaCy pipeline. Loading takes seconds, so it waits until there is something to parse."""

    def __init__(self, name: str, split: Split = lambda code, word, has_object: [word]) -> None:
        self.name = name
        self._folder = Path(name).expanduser()
        self._split = split
        installed = {entry.name: entry.dist for entry in importlib.metadata.entry_points(group="spacy_models")}
        download = f"python -m spacy download {name if _PIPELINE_NAME.fullmatch(name) else 'es_core_news_md'}"
        try:
            spacy = importlib.metadata.version("spacy")
        except importlib.metadata.PackageNotFoundError:
            raise ClozeprobeError(
                f'--parser needs spaCy. Install it with: python -m pip install "spacy>=3.8,<4" && {download}'
            ) from None
        if distribution := installed.get(name):
            version = distribution.version
        elif (self._folder / "config.cfg").is_file():
            version = _hash_of(self._folder)
        elif _PIPELINE_NAME.fullmatch(name):
            raise ClozeprobeError(f"The parser '{name}' is not installed. Install it with: {download}")
        else:
            raise ClozeprobeError(
                f"--parser: '{name}' is no installed spaCy pipeline, and no folder with a config.cfg. "
                f"Installed: {', '.join(installed) or 'none'}. One for Spanish comes with: {download}"
            )
        self.signature = f"{name} {version}, spaCy {spacy}"

    @property
    def language(self) -> str:
        return self._pipeline.lang

    def conllu(self, stretches: Iterable[Stretch]) -> Iterator[tuple[int, str]]:
        """Yields, for each batch, the characters that it took and its sentences in CoNLL-U."""
        pipeline = self._pipeline
        count = itertools.count(1)
        name = ""
        for batch in _batches(stretches):
            written = []
            with pipeline.memory_zone():  # or else it would keep every word that it has met
                for stretch, doc in zip(batch, pipeline.pipe(map(self._tokens, batch)), strict=True):
                    if stretch.name != name:
                        count = itertools.count(1)
                        name = stretch.name
                    for place, sentence in enumerate([doc[:]] if stretch.is_sentence else doc.sents):
                        sent_id = name if stretch.is_sentence else f"{name}-{next(count)}"
                        if stretch.starts_document and not place:
                            written.append("# newdoc\n")
                        split = functools.partial(self._split, pipeline.lang)
                        written.append(_tree(sentence, " ".join(sent_id.split()), split).serialize())
            yield sum(len(stretch.text) for stretch in batch), "".join(written)

    def _tokens(self, stretch: Stretch) -> Any:
        doc = self._pipeline.make_doc(stretch.text)
        for token in doc[1:] if stretch.is_sentence else ():
            token.is_sent_start = False
        return doc

    @functools.cached_property
    def _pipeline(self) -> Any:
        try:
            with warnings.catch_warnings(action="ignore"):
                import spacy

                pipeline = spacy.load(self._folder if self._folder.is_dir() else self.name, exclude=["ner"])
        except Exception as error:  # its config, its weights and its plug-ins each raise their own kinds
            raise ClozeprobeError(
                f"The parser '{self.name}' could not be loaded ({cause_of(error)}). Install or copy it again."
            ) from None
        labels = pipeline.pipe_labels.get("parser")
        if not labels:
            raise ClozeprobeError(f"The pipeline '{self.name}' has no dependency parser. {_OTHER_PARSER}")
        if foreign := [label for label in labels if label.lower().partition(":")[0] not in RELATIONS]:
            raise ClozeprobeError(
                f"The parser '{self.name}' has labels that are not Universal Dependencies', such as "
                f"{', '.join(foreign[:3])}, and our rules would misread them. {_OTHER_PARSER}"
            )
        return pipeline


def _batches(stretches: Iterable[Stretch]) -> Iterator[list[Stretch]]:
    batch: list[Stretch] = []
    size = 0
    for stretch in stretches:
        batch.append(stretch)
        if (size := size + len(stretch.text)) >= _BATCH_CHARS:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch


def _tree(sentence: Any, sent_id: str, split: Callable[[Word, bool], list[Word]]) -> TokenList:
    root = next(token for token in sentence if token.head.i == token.i)
    parts = [
        split(_word(token, root, sentence.start), any(child.dep_ == "obj" for child in token.children))
        for token in sentence
    ]
    new_id = [0, *itertools.accumulate(map(len, parts), initial=1)]  # of each token's first word
    rows = []
    for token, words, first in zip(sentence, parts, new_id[1:], strict=False):
        misc = "SpaceAfter=No" if not token.whitespace_ and token.i + 1 < len(token.doc) else None
        if len(words) > 1:
            rows.append(
                dict.fromkeys(DEFAULT_FIELDS)
                | {"id": (first, "-", first + len(words) - 1), "form": token.text, "misc": misc}
            )
        for number, word in enumerate(words, first):
            cells = (
                number,
                word.form,
                word.lemma or None,
                word.upos,
                word.xpos or None,
                dict(sorted(word.feats.items(), key=lambda feature: feature[0].lower())) or None,
            )
            links = new_id[word.head], word.deprel, None, misc if len(words) == 1 else None
            rows.append(dict(zip(DEFAULT_FIELDS, (*cells, *links), strict=True)))
    return TokenList(list(map(Token, rows)), Metadata(sent_id=sent_id, text=sentence.text))


def _word(token: Any, root: Any, start: int) -> Word:
    head = token.head.i - start + 1
    relation = token.dep_.lower()
    if token.head.i == token.i:  # a sentence that must stay whole can come out with several roots
        head, relation = (0, "root") if token.i == root.i else (root.i - start + 1, "parataxis")
    upos = "SYM" if token.text == "_" else token.pos_ or "X"
    xpos = "" if token.tag_ == token.pos_ else token.tag_
    return Word(token.i - start + 1, token.text, token.lemma_, upos, token.morph.to_dict(), head, relation, xpos)


def _hash_of(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:12]
