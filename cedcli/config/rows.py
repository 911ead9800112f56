"""`data.keep` and `data.missing`: which rows are used, and which values count as absent."""

from typing import Annotated, Self

from pydantic import BeforeValidator, model_validator

from cedcli.config.fields import SCALAR, Name, Section, Several, as_list

Codes = list[str] | dict[str, list[str]]  # for every column, or for each


class Condition(Section):
    """On one column. Bare values stand for `one_of`."""

    shorthand = {"type": [*SCALAR["type"], "array"]}
    one_of: Several[Name] = []
    none_of: Several[Name] = []
    at_least: float | None = None
    below: float | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_values(cls, given: object) -> object:
        if isinstance(given, dict):
            return given
        return {"one_of": [str(e) if isinstance(e, bool) else e for e in as_list(given)]}

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not (self.one_of or self.none_of) and self.at_least is None and self.below is None:
            raise ValueError("list the values to keep, or give none_of, at_least or below.")
        return self


def _codes(given: object) -> list[str]:
    codes = [] if given in (None, "") else as_list(given)
    if any(isinstance(code, list | dict) for code in codes):
        raise ValueError(
            "write a list of codes, as in [-99], or one for each column: {age: [999]}."
        )
    return ["null" if code is None else str(code).strip() for code in codes]


def missing_codes(given: object) -> Codes:
    return {k: _codes(v) for k, v in given.items()} if isinstance(given, dict) else _codes(given)


Missing = Annotated[Codes, BeforeValidator(missing_codes)]
