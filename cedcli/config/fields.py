"""The kinds of value that a config's keys take, read as people write them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import core_schema

from cedcli.errors import suggestion

Item = TypeVar("Item")
DEFAULT_IN_WORDS = "defaultDescription"


def key(default: object, meaning: str, shown: str | None = None, **limits: Any) -> Any:
    """A key, with its row of the reference. `shown` says in words what the default is."""
    limits |= {"json_schema_extra": {DEFAULT_IN_WORDS: shown}} if shown else {}
    return Field(default, description=meaning, **limits)


def chosen_name(value: object, names: Sequence[str]) -> str:
    """Accept a name in any letter case, with hyphens or spaces for underscores."""
    name = re.sub(r"[-\s]", "_", str(value).strip().lower())
    if name not in names:
        advice = f"For several, write [{value}]." if "," in name else suggestion(name, names)
        raise ValueError(f"'{value!s:.60}' is not allowed here. {advice}")
    return name


@dataclass(frozen=True)
class Choice:
    names: tuple[str, ...]

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return core_schema.no_info_before_validator_function(
            lambda value: chosen_name(value, self.names), handler(source)
        )

    def __get_pydantic_json_schema__(self, *_: object) -> dict[str, Any]:
        """Editors offer the names, and allow their other spellings."""
        spellings = (
            "".join("[-_ ]" if each == "_" else f"[{each}{each.upper()}]" for each in name)
            for name in self.names
        )
        pattern = {"type": "string", "pattern": f"^({'|'.join(spellings)})$"}
        return {"anyOf": [{"enum": list(self.names)}, pattern]}


def one_of(*names: str) -> Choice:
    return Choice(names)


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
SCALAR: dict[str, Any] = {
    "type": ["string", "number", "boolean"]
}  # whatever an editor takes it for, it is text


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
        allow_inf_nan=False,
    )

    # As a JSON Schema, what may be written in place of its keys.
    shorthand: ClassVar[dict[str, Any]] = {"type": "null"}

    @model_validator(mode="before")
    @classmethod
    def _empty_is_default(cls, given: object) -> object:
        """A list or a section may be left blank. A blank `cluster:` is more likely a slip."""
        if not isinstance(given, dict):
            return given

        def is_empty(name: str, value: object) -> bool:
            if name not in cls.model_fields:
                return False
            holds_many = isinstance(cls.model_fields[name].default, list | dict | Section)
            return value is None or (holds_many and isinstance(value, str) and not value)

        return {name: value for name, value in given.items() if not is_empty(name, value)}
