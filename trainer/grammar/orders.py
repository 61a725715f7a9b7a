"""Word orders that need no rules: a relation between two kinds of word, and the side on which English puts one."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from trainer import resources
from trainer.corpora.tree import RELATIONS, UPOS, Word
from trainer.corpora.yaml_files import read_model, read_yaml
from trainer.errors import ClozeprobeError, did_you_mean
from trainer.grammar.language import is_file_name
from trainer.grammar.syntax import Tree, has, relation
from trainer.validation import FileModel


def _tag(tag: str) -> str:
    if tag not in UPOS:
        raise ValueError(f"'{tag}' is no part of speech of Universal Dependencies. {did_you_mean(tag, UPOS)}")
    return tag


def _relation(name: str) -> str:
    if name.partition(":")[0] not in RELATIONS:
        raise ValueError(f"'{name}' is no relation of Universal Dependencies. {did_you_mean(name, RELATIONS)}")
    return name


def _feature(feature: str) -> str:
    if feature.count("=") != 1:
        raise ValueError(f"'{feature}' is no feature. Write it as a treebank does, such as Poss=Yes.")
    return feature


def _has_feature(word: Word, feature: str) -> bool:
    # Some treebanks mark a possessor by its relation alone.
    if feature == "Poss=Yes" and word.deprel.endswith(":poss"):
        return True
    return has(word, *feature.split("="))


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


_Tags = Annotated[tuple[Annotated[str, AfterValidator(_tag)], ...], BeforeValidator(_listed), Field(min_length=1)]
_Relations = Annotated[
    tuple[Annotated[str, AfterValidator(_relation)], ...], BeforeValidator(_listed), Field(min_length=1)
]
_Features = Annotated[tuple[Annotated[str, AfterValidator(_feature)], ...], BeforeValidator(_listed)]


class Order(FileModel):
    """One entry of data/orders.yaml."""

    relation: _Relations  # one with no subtype takes any
    dependent: _Tags
    head: _Tags
    english: Literal["first", "last"]  # where English puts the dependent
    required: _Features = Field((), alias="with")  # of the dependent
    without: _Features = ()

    def sites(self, tree: Tree) -> Iterator[tuple[Word, Word]]:
        """Yields each dependent with its head, however far apart they stand."""
        for word in tree.words:
            if (
                word.upos in self.dependent
                and (relation(word) in self.relation or word.deprel in self.relation)
                and (head := tree.at(word.head))
                and head.upos in self.head
                and all(_has_feature(word, feature) for feature in self.required)
                and not any(_has_feature(word, feature) for feature in self.without)
            ):
                yield word, head

    def is_english(self, dependent: Word, head: Word) -> bool:
        return (dependent.id < head.id) == (self.english == "first")


class _OrdersFile(FileModel):
    orders: dict[str, Order] = Field(min_length=1)


def load_orders(names: Sequence[str] | None = None) -> dict[str, Order]:
    """Returns the shipped orders that are named and those in the named files, or else all that are shipped."""
    shipped = read_model(_OrdersFile, resources.ORDERS).orders
    orders: dict[str, Order] = {}
    for name in names or shipped:
        if not is_file_name(name) and name not in shipped:
            raise ClozeprobeError(
                f"There is no order '{name}'. {did_you_mean(name, shipped)} A file of your own must end in .yaml."
            )
        given = {name: shipped[name]} if name in shipped else read_model(_OrdersFile, Path(name).expanduser()).orders
        for key, order in given.items():
            if orders.setdefault(key, order) != order:
                raise ClozeprobeError(f"Two orders are called '{key}'. Give one of them another name.")
    return orders


def names_orders(name: str) -> bool:
    """Tells whether this is a shipped order or a file of orders, and not a construction."""
    return "orders" in read_yaml(Path(name).expanduser(), name)[0] if is_file_name(name) else name in load_orders()
