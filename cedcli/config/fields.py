"""The kinds of value that a config's keys take, read as people write them."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from cedcli.errors import suggestion

Item = TypeVar("Item")


def chosen_name(value: object, names: Sequence[str]) -> str:
    """Accept a name in any letter case, with hyphens or spaces for underscores."""
    name = re.sub(r"[-\s]", "_", str(value).strip().lower())
    if name not in names:
        raise ValueError(f"'{value}' is not allowed here. {suggestion(name, names)}")
    return name


def one_of(*names: str) -> BeforeValidator:
    return BeforeValidator(lambda value: chosen_name(value, names))


def as_list(value: object) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def no_repeats(values: list[Any]) -> list[Any]:
    seen = set()
    for value in values:
        if value in seen:
            raise ValueError(f"'{value}' is listed twice.")
        seen.add(value)
    return values


def _whole(value: object) -> object:
    """Let `1e3` be a whole number."""
    scientific = isinstance(value, str) and re.fullmatch(r"[\d.]+[eE]\+?\d", value)
    return float(str(value)) if scientific else value


Several = Annotated[list[Item], BeforeValidator(as_list), AfterValidator(no_repeats)]
Whole = Annotated[int, BeforeValidator(_whole)]
Name = Annotated[str, Field(min_length=1)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        allow_inf_nan=False,
    )

    @model_validator(mode="before")
    @classmethod
    def _empty_is_default(cls, given: object) -> object:
        """A list or a section may be left blank. A blank `cluster:` is more likely a slip."""
        if not isinstance(given, dict):
            return given

        def is_empty(key: str, value: object) -> bool:
            if key not in cls.model_fields:
                return False
            holds_many = isinstance(cls.model_fields[key].default, list | dict | Section)
            return value is None or (holds_many and isinstance(value, str) and not value)

        return {key: value for key, value in given.items() if not is_empty(key, value)}
