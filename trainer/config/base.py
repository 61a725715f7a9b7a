"""What a class of settings is: a pydantic model whose fields are config keys and, with dashes, flags."""

import os
from collections.abc import Iterator
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator
from pydantic.fields import FieldInfo

Count = Annotated[int, Field(ge=1)]
Whole = Annotated[int, Field(ge=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]


def setting(default: Any, help: str, **limits: Any) -> Any:
    return Field(default, description=help, **limits)


class Settings(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, protected_namespaces=())

    @field_validator("*", mode="before")
    @classmethod
    def _as_people_write_it(cls, value: Any, info: ValidationInfo) -> Any:
        """Takes one value for a list, and a path or a column's number for text. It refuses true for a number."""
        hint = cls.model_fields[str(info.field_name)].annotation
        wanted = element_type(hint)

        def entry(given: Any) -> Any:
            if isinstance(given, bool) and wanted in (int, float):
                raise ValueError(f"must be a number, not '{given}'.")
            return str(given) if wanted is str and (type(given) is int or isinstance(given, os.PathLike)) else given

        if value is None or not is_list(hint):
            return entry(value)
        return [entry(given) for given in (value if isinstance(value, list | tuple | range) else [value])]

    @field_validator("*")
    @classmethod
    def _refuse_repeats(cls, value: Any, info: ValidationInfo) -> Any:
        for given in value if isinstance(value, list) and info.field_name not in ("data", "series") else ():
            if value.count(given) > 1:
                raise ValueError(f"has '{given}' twice. Give it once.")
        return value

    @classmethod
    def dotted_fields(cls, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
        """Yields the dotted key and the field of every setting, but for `trainer`, which takes any key."""
        for name, field in cls.model_fields.items():
            if isinstance(field.default, Settings):
                yield from field.default.dotted_fields(f"{name}.")
            elif name != "trainer":
                yield prefix + name, field

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        return {key: field.default for key, field in cls.dotted_fields()}


def is_list(hint: Any) -> bool:
    return any(get_origin(option) is list for option in (hint, *get_args(hint)))


def element_type(hint: Any) -> Any:
    """Returns the type of one value of a setting: int for `list[Count] | None`, and a Literal as it is."""
    return element_type(get_args(hint)[0]) if get_args(hint) and get_origin(hint) is not Literal else hint


def flag(key: str) -> str:
    return "--" + (key if key.startswith("trainer.") else key.replace("_", "-"))
