"""Reads YAML files: configs, languages and constructions."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from trainer.corpora.decoding import read_lines
from trainer.corpora.log import ReadLog
from trainer.errors import InputError, cause_of
from trainer.validation import first_fault

M = TypeVar("M", bound=BaseModel)
_BOOL = "tag:yaml.org,2002:bool"


class ConfigLoader(yaml.SafeLoader):
    """Takes only true and false for booleans: `no` is Norwegian."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, re.compile("(?i)(true|false)$") if tag == _BOOL else pattern) for tag, pattern in resolvers]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


def read_yaml(path: Path, name: str, loader_class: type = yaml.BaseLoader) -> tuple[dict[Any, Any], dict[str, int]]:
    """Returns a file's content, and the line of each dotted key. By default every value is text."""
    try:
        loader = loader_class("\n".join(read_lines(path, name, ReadLog())))
        root = loader.get_single_node()
        if root is None:
            return {}, {}
        if not isinstance(root, yaml.MappingNode):
            raise InputError(name, root.start_mark.line + 1, "expected lines of the form `key: value` here.")
        lines = dict(_key_lines(root, "", set()))
        return loader.construct_document(root), lines
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or cause_of(error)
        if isinstance(error, yaml.composer.ComposerError) and error.context:
            problem = f"{error.context}, {problem}"
        raise InputError(name, mark and mark.line + 1, f"not valid YAML: {problem}.") from None


def read_model(model: type[M], path: Path) -> M:
    """Reads a file into a pydantic model. A fault is named by its line and its key."""
    content, lines = read_yaml(path, path.name)
    if not content:
        raise InputError(path.name, None, "is empty. Write lines of the form `key: value`.")
    try:
        return model.model_validate(content)
    except ValidationError as error:
        key, problem = first_fault(error)
        raise InputError(path.name, lines.get(key), f"{key}: {problem}" if key else problem) from None
    except RecursionError:
        raise InputError(path.name, None, "is nested too deeply.") from None


def _key_lines(node: yaml.Node, prefix: str, visited: set[yaml.Node]) -> Iterator[tuple[str, int]]:
    """Yields each dotted key with its line, and refuses one that would hide an earlier key."""
    if node in visited:  # by an alias
        return
    visited.add(node)
    if isinstance(node, yaml.SequenceNode):
        for entry in node.value:
            yield from _key_lines(entry, prefix, visited)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if (name := str(key.value)) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key '{name}' stands twice", problem_mark=key.start_mark)
            seen.add(name)
            yield prefix + name, key.start_mark.line + 1
            yield from _key_lines(value, f"{prefix}{name}.", visited)
