"""The `simulation` section of a config: a true state of affairs, in a planner's terms."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from cedcli.config.fields import Name, Section, Whole, as_list, one_of
from cedcli.config.homogeneity import BORROWING
from cedcli.model.families import FAMILIES

EVERY = "all"  # stands for each stratum, or each history, that is not named
MOST_PEOPLE = 1_000_000
SIMULATED_FAMILIES = [name for name in FAMILIES if name != "flexible"]


def _by_history(given: object) -> object:
    if isinstance(given, list):
        stages = (len(given) - 1).bit_length()
        if len(given) != 2**stages or not stages:
            raise ValueError("give one number, or one for each arm or for each sequence.")
        return {f"{at:0{stages}b}": value for at, value in enumerate(given)}
    return {str(k): v for k, v in given.items()} if isinstance(given, dict) else {EVERY: given}


def _by_stratum(given: object) -> object:
    own = given if isinstance(given, dict) else {EVERY: given}
    return {stratum: _by_history(each) for stratum, each in own.items()}


def _ends(given: object) -> object:
    ends = as_list(given)
    if len(ends) not in (1, 2) or float(ends[0]) > float(ends[-1]):
        raise ValueError("give one number, or the least and the greatest.")
    return ends[0], ends[-1]


ByCell = Annotated[
    dict[Name, dict[Name, float]],
    BeforeValidator(_by_stratum),
    WithJsonSchema({"type": ["number", "array", "object"]}),
]
_RANGE = BeforeValidator(_ends), WithJsonSchema({"type": ["number", "array"]})
Positive = Annotated[float, Field(gt=0)]
Count = Annotated[Whole, Field(ge=1, le=MOST_PEOPLE)]
Fraction = Annotated[float, Field(ge=0, le=0.9)]
Chance = Annotated[float, Field(gt=0, lt=1)]


class Covariate(Section):
    mean: float = 0
    sd: Positive = 1
    share: Chance | None = None
    between: Annotated[tuple[Whole, Whole], *_RANGE] | None = None
    by_cluster: bool = False

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        kinds = (self.mean, self.sd) != (0, 1), self.share is not None, self.between is not None
        if sum(kinds) > 1:
            raise ValueError("give a mean and an sd, or a share, or between; not several.")
        return self


class Uptake(Section):
    icc: Fraction = 0
    slopes: dict[Name, float] = {}
    missing: Fraction = 0


class Response(Section):
    means: ByCell
    family: Annotated[str, one_of(*SIMULATED_FAMILIES)] | None = None
    icc: Fraction = 0
    slopes: dict[Name, ByCell] = {}
    missing: Fraction = 0
    # Each is the parameter of that name, in the families that have one.
    sd: Positive = 1
    shape: Positive = 2
    precision: Positive = 20
    levels: Annotated[Whole, Field(ge=3, le=30)] = 5


class Outcome(Response):
    trials: Annotated[tuple[Count, Count], *_RANGE] = (5, 5)
    exposure: Annotated[tuple[Positive, Positive], *_RANGE] = (1, 1)
    follow_up: Annotated[tuple[Positive, Positive], *_RANGE] | None = None


class Intermediate(Response):
    """With what it decides about the next stage."""

    assignment_slope: float = 0
    eligible_below: float | None = None


class Simulation(Section):
    people: Annotated[Count, Field(ge=20)] | None = None
    clusters: Annotated[Count, Field(ge=4)] | None = None
    cluster_size: Annotated[tuple[Count, Count], *_RANGE] | None = None
    blocks: Annotated[Count, Field(ge=2)] | None = None
    encouraged: Chance = 0.5
    shares: dict[Name, Annotated[float, Field(gt=0, le=1)]]
    covariates: dict[Name, Covariate] = {}
    uptake: Uptake = Uptake()
    intermediates: dict[Name, Intermediate] = {}
    outcome: Outcome
    departure: Annotated[dict[Annotated[str, one_of(*BORROWING)], float], Field(max_length=1)] = {}

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if abs((total := sum(self.shares.values())) - 1) > 1e-6:
            raise ValueError(f"the shares must add up to 1, and these make {total:g}.")
        if "complier" not in self.shares:
            raise ValueError("the shares must include complier.")
        return self
