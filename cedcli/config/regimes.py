"""Dynamic regimes, as a config declares them: one decision for each stage, and never code."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema, model_validator

from cedcli.config.fields import SCALAR, Name, Section, Several

MOST_REGIMES = 20
MOST_THRESHOLDS = 25
ALWAYS = {"1": True, "treat": True, "0": False, "none": False}


def _scan_is_empty(given: object) -> object:
    return [] if isinstance(given, str) and given.strip().lower() == "scan" else given


# With none, the data choose them.
Thresholds = Annotated[
    Several[float],
    Field(max_length=MOST_THRESHOLDS),
    BeforeValidator(_scan_is_empty),
    WithJsonSchema({"type": ["number", "string", "array"]}),
]


class Decision(Section):
    shorthand = SCALAR
    treat: bool | None = None
    treat_if: Name | None = None
    below: Thresholds | None = None
    at_least: Thresholds | None = None

    @property
    def thresholds(self) -> list[float] | None:
        return self.at_least if self.below is None else self.below

    @model_validator(mode="before")
    @classmethod
    def _bare_word(cls, given: object) -> object:
        word = str(given).strip().lower()
        if not isinstance(given, dict) and word not in ALWAYS:
            raise ValueError(
                f"'{given!s:.60}' is not a decision. Write treat, none, or a rule such as "
                "{treat_if: mid, below: 0.5}."
            )
        return given if isinstance(given, dict) else {"treat": ALWAYS[word]}

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        given = {key for key, value in self if value is not None}
        if given not in ({"treat"}, {"treat_if", "below"}, {"treat_if", "at_least"}):
            raise ValueError("a rule needs treat_if, and either below or at_least.")
        return self


def _plain_names(regimes: dict[str, list[Decision]]) -> dict[str, list[Decision]]:
    for name, decisions in regimes.items():
        if not re.fullmatch(r"[^\W\d_][\w-]{0,23}", name):
            raise ValueError(
                f"'{name:.40}' cannot name a regime. Start with a letter, and use up to 24 "
                "letters, digits, hyphens and underscores."
            )
        if sum(each.thresholds is not None and len(each.thresholds) != 1 for each in decisions) > 1:
            raise ValueError(f"'{name}' scans more than one threshold. Scan one at a time.")
    return regimes


Regimes = Annotated[
    dict[Name, list[Decision]], Field(max_length=MOST_REGIMES), AfterValidator(_plain_names)
]
