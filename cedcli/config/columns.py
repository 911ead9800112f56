"""The `data` section of a config: which column is what, and how it is coded."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from cedcli.config.fields import SCALAR, Name, Section, Several, as_list, key, no_repeats, one_of
from cedcli.config.rows import Condition, Missing
from cedcli.model.families import FAMILIES

MOST_STAGES = 5  # their 32 sequences make 496 pairs
INTERMEDIATE_FAMILIES = [
    name for name, family in FAMILIES.items() if not (family.takes_trials or family.censored)
]


class Column(Section):
    """A column, and how to make it 0 or 1. A bare name stands for `{column: name}`."""

    shorthand = SCALAR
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
        return {name: getattr(self, name) for name in self.label_keys}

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
    treated: Name | None = key(None, "the value that means encouraged, or took up")
    control: Name | None = key(None, "the value that means the opposite")


class Uptake(Arms):
    at_least: float | None = key(None, "the least amount that counts as taking up")


class Outcome(Binary):
    label_keys = "event", "no_event"
    event: Name | None = None
    no_event: Name | None = None
    at_least: float | None = None
    levels: Several[Name] = key([], "ordered categories, from the lowest to the highest")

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
    shorthand = {"anyOf": [SCALAR, {"type": "object", "maxProperties": 1}]}
    cuts: Several[float] = key([], "where each range ends and the next begins")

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
    eligible: Eligible | None = key(None, "who was randomized at this stage")
    probability: Name | None = key(
        None, "a column of known chances of being assigned the treatment"
    )
    intermediates: Annotated[
        dict[Name, Intermediate],
        BeforeValidator(_by_name),
        WithJsonSchema({"type": ["string", "array", "object", "null"]}),
    ] = key({}, "columns measured after this stage, in order; each may name its family")


class Data(Section):
    path: Name | None = key(
        None, "the [data file](data.md); not needed when Python passes a DataFrame"
    )
    cluster: Name | None = key(
        None, "the unit that was randomized; leave it out if that was the person"
    )
    assignment: Arms | None = key(
        None, "a column, or `{column: arm, treated: loan, control: none}`"
    )
    uptake: Uptake | None = key(
        None,
        "a column, or `{column: took, treated: some, control: none}`, or `{column: visits, "
        "at_least: 4}`",
    )
    stages: Annotated[list[Stage], Field(max_length=MOST_STAGES)] = key(
        [], "the assignment and uptake at each stage of a [sequential trial](sequential.md#a-stage)"
    )
    outcome: Outcome = key(
        ...,
        "a column; for `bernoulli` also `{column: state, event: ill, no_event: well}` or "
        "`at_least`; for `ordinal`, `levels`",
    )
    trials: Name | None = key(
        None, "the number of trials, when the outcome counts cases out of them"
    )
    exposure: Name | None = key(None, "the time or amount at risk, when the outcome is a count")
    event: Event | None = key(
        None,
        "1 if the outcome's time ended in the event, 0 if censored; or `{column: status, "
        "event: dead, censored: alive}`",
    )
    block: Name | None = key(
        None, "the sites or strata within which people or clusters were randomized"
    )
    frequency: Name | None = key(None, "how many people each row stands for, in a table of counts")
    covariates: Several[Name] = key(
        [],
        "baseline columns, numbers or text, and their "
        "[interactions](models.md#interactions-and-cluster-slopes)",
    )
    categorical: Several[Name] = key([], "covariates or subgroups whose numbers are labels")
    keep: dict[Name, Condition] = key(
        {}, "[which rows](data.md#choosing-rows) to use, as in `{arm: [loan, none]}`", "every row"
    )
    missing: Missing = key(
        [], "[codes for missing](data.md#missing-values), as in `[-99]` or `{age: [999]}`"
    )
    decimal: Literal[".", ","] | None = key(
        None, "`.` or `,`; the other then groups thousands", "from the values"
    )
    sheet: Name | None = key(None, "a workbook's sheet", "the one with the columns")

    @property
    def event_column(self) -> str | None:
        return self.event.column if self.event else None

    @property
    def every_stage(self) -> list[Stage]:
        """An encouragement is one."""
        if self.assignment and self.uptake:
            return [Stage(assignment=self.assignment, uptake=self.uptake)]
        return self.stages

    @property
    def interactions(self) -> dict[str, list[str]]:
        """A term such as age:sex whose parts are all covariates. Any other is a column's name."""
        terms = {term: [part.strip() for part in term.split(":")] for term in self.covariates}
        return {k: parts for k, parts in terms.items() if parts[1:] and {*parts} <= {*terms}}

    @property
    def plain_covariates(self) -> list[str]:
        interactions = self.interactions
        return [name for name in self.covariates if name not in interactions]
