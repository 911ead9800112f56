"""The `data` section of a config: which column is what, and how it is coded."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from cedcli.config.fields import Name, Section, Several, as_list, no_repeats, one_of
from cedcli.model.families import FAMILIES

MOST_STAGES = 5  # their 32 sequences make 496 pairs
INTERMEDIATE_FAMILIES = [
    name for name, family in FAMILIES.items() if not (family.takes_trials or family.censored)
]


class Column(Section):
    """A column, and how to make it 0 or 1. A bare name stands for `{column: name}`."""

    column: Name

    @model_validator(mode="before")
    @classmethod
    def _bare_name(cls, given: object) -> object:
        return {"column": given} if isinstance(given, str | int) else given


class Binary(Column):
    """Its `label_keys` name the labels for 1 and for 0."""

    label_keys: ClassVar[tuple[str, str]]

    @property
    def labels(self) -> dict[str, str | None]:
        return {key: getattr(self, key) for key in self.label_keys}

    @model_validator(mode="after")
    def _both_labels(self) -> Self:
        (one, first), (zero, second) = self.labels.items()
        if (first is None) != (second is None):
            raise ValueError(f"give both '{one}' and '{zero}', or neither.")
        if first is not None and getattr(self, "at_least", None) is not None:
            raise ValueError(f"give either 'at_least', or '{one}' and '{zero}'.")
        return self


class Arms(Binary):
    label_keys = "treated", "control"
    treated: Name | None = None
    control: Name | None = None


class Uptake(Arms):
    at_least: float | None = None


class Outcome(Binary):
    label_keys = "event", "no_event"
    event: Name | None = None
    no_event: Name | None = None
    at_least: float | None = None
    levels: Several[Name] = []  # from the lowest to the highest

    @property
    def is_binary(self) -> bool:
        return self.event is not None or self.at_least is not None

    @model_validator(mode="after")
    def _one_coding(self) -> Self:
        if self.levels and self.is_binary:
            raise ValueError("give either 'levels', or a coding as 0 and 1.")
        return self


class Event(Binary):
    label_keys = "event", "censored"
    event: Name | None = None
    censored: Name | None = None


class Eligible(Binary):
    label_keys = "eligible", "ineligible"
    eligible: Name | None = None
    ineligible: Name | None = None
    at_least: float | None = None


class Subgroup(Column):
    cuts: Several[float] = []

    @model_validator(mode="before")
    @classmethod
    def _name_with_cuts(cls, given: object) -> object:
        """`age: [40, 60]`"""
        if isinstance(given, dict) and len(given) == 1 and not given.keys() & cls.model_fields:
            ((name, cuts),) = given.items()
            return {"column": name, "cuts": cuts}
        return given


class Intermediate(Outcome):
    family: Annotated[str, one_of(*INTERMEDIATE_FAMILIES)] | None = None


def _by_name(given: object) -> object:
    """A name, a name with its family or its keys, or a list of those."""
    pairs = [
        pair
        for item in as_list(given)
        for pair in (item.items() if isinstance(item, dict) else [(str(item), None)])
    ]
    no_repeats([name for name, _ in pairs])
    return {
        name: {"column": name} | (keys if isinstance(keys, dict) else {"family": keys or None})
        for name, keys in pairs
    }


class Stage(Section):
    assignment: Arms
    uptake: Uptake
    eligible: Eligible | None = None
    probability: Name | None = None
    intermediates: Annotated[dict[Name, Intermediate], BeforeValidator(_by_name)] = {}


class Data(Section):
    path: Name | None = None
    cluster: Name | None = None
    assignment: Arms | None = None
    uptake: Uptake | None = None
    stages: Annotated[list[Stage], Field(max_length=MOST_STAGES)] = []
    outcome: Outcome
    trials: Name | None = None
    exposure: Name | None = None
    event: Event | None = None
    block: Name | None = None
    frequency: Name | None = None
    covariates: Several[Name] = []
    categorical: Several[Name] = []
    decimal: Literal[".", ","] | None = None

    @property
    def event_column(self) -> str | None:
        return self.event.column if self.event else None

    @property
    def interactions(self) -> dict[str, list[str]]:
        """A term such as age:sex whose parts are all covariates. Any other is a column's name."""
        terms = {term: [part.strip() for part in term.split(":")] for term in self.covariates}
        return {k: parts for k, parts in terms.items() if parts[1:] and {*parts} <= {*terms}}

    @property
    def plain_covariates(self) -> list[str]:
        interactions = self.interactions
        return [name for name in self.covariates if name not in interactions]
