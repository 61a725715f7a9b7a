"""Puts pydantic's complaints about settings and YAML files in a researcher's words."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from trainer.errors import did_you_mean

# By the type of pydantic's error, or by the first word of that type.
_WORDING = {
    "int": "must be a whole number, not {found}.",
    "float": "must be a number, not {found}.",
    "finite": "must be a number, not {found}.",
    "bool": "must be true or false, not {found}.",
    "string": "must be text, not {found}.",
    "greater_than": "must be above {gt:g}, not {input}.",
    "greater_than_equal": "must be {ge:g} or more, not {input}.",
    "less_than_equal": "must be {le:g} or less, not {input}.",
    "too_short": "is empty. Give at least one.",
    "missing": "is missing.",
    "value_error": "{error}",
    **dict.fromkeys(("list", "tuple", "frozen"), "must be a list, such as [one, two]."),
    **dict.fromkeys(("dict", "model"), "must hold keys and values, such as {{key: value}}."),
    "string_pattern_mismatch": "must be a word or phrase. Put quotes around punctuation.",
    "string_too_short": "has an empty word.",
    "pattern": "is not a regular expression.",
    "recursion_loop": "is nested too deeply.",
}


def first_fault(error: ValidationError) -> tuple[str, str]:
    """Returns the dotted key of the first value that was refused, and the end of a sentence that says why."""
    fault = error.errors()[0]
    key = ".".join(part for part in fault["loc"] if isinstance(part, str) and part != "[key]")
    kind = fault["type"]
    value = fault["input"]
    details = fault.get("ctx", {})
    if kind == "literal_error":
        choices = re.findall("'(.*?)'", details["expected"])
        return key, f"cannot be '{value}'. {did_you_mean(str(value), choices)}"
    wording = _WORDING.get(kind) or _WORDING.get(kind.partition("_")[0], "is not valid.")
    return key, wording.format(found="empty" if value is None else f"'{value}'", input=value, **details)


class FileModel(BaseModel):
    """The keys of a YAML file, or of a part of one. An unknown key is refused, with the nearest known one."""

    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, content: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in content if isinstance(content, Mapping) else ():
            if key not in known:
                raise ValueError(f"unknown key '{key}'. {did_you_mean(key, known)}")
        return content
