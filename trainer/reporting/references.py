"""The works that a methods paragraph cites: in its text, as a list, and as BibTeX."""

import re
from functools import cache
from typing import Any

import yaml

from trainer import resources

_MOST_AUTHORS = 6
_NOT_FIELDS = ("cited", "type", "models")


def cite(key: str) -> str:
    """Returns a work as it is cited in a sentence, in brackets."""
    return f"({_works()[key]['cited']})"


def cite_model(name: str) -> str:
    """Returns the work that describes a model on the Hub, as `cite` does; or '' if we know of none."""
    repository, _, _ = name.partition("@")
    keys = [key for key, work in _works().items() if repository in work.get("models", ())]
    return cite(keys[0]) if keys else ""


def reference_list(text: str) -> list[str]:
    """Returns a line for each work that the text cites."""
    lines = []
    for work in _cited_in(text).values():
        names = work["author"].split(" and ")
        authors = "; ".join(names) if len(names) <= _MOST_AUTHORS else f"{names[0]}, et al."
        year = work.get("year", "n.d.")
        title = work["title"] if work["title"].endswith("?") else f"{work['title']}."
        place = work.get("booktitle") or work.get("journal") or work["howpublished"]
        lines.append(re.sub("[{}]", "", f"{authors} ({year}). {title} {place}."))
    return lines


def bibtex(text: str) -> str:
    """Returns an entry for each work that the text cites."""
    entries = []
    for key, work in _cited_in(text).items():
        fields = [f"  {name} = {{{value}}},\n" for name, value in work.items() if name not in _NOT_FIELDS]
        entries.append(f"@{work['type']}{{{key},\n{''.join(fields)}}}\n")
    return "\n".join(entries)


def _cited_in(text: str) -> dict[str, dict[str, Any]]:
    return {key: work for key, work in _works().items() if cite(key) in text}


@cache
def _works() -> dict[str, dict[str, Any]]:
    return yaml.safe_load(resources.REFERENCES.read_bytes())
