"""Every key that a config may hold, with its type and its default."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from cedcli.errors import suggestion
from cedcli.model.families import FAMILIES
from cedcli.model.mixture import ClusterEffects, Slopes
from cedcli.model.priors import parse_prior

StratumName = Literal["never_taker", "complier", "always_taker"]
Homogeneity = Literal["4b", "5b"]
Population = Literal["super", "finite"]
Item = TypeVar("Item")


def _one_of(*names: str) -> BeforeValidator:
    """Accept a name in any letter case, with hyphens or spaces for underscores."""

    def check(value: object) -> str:
        name = re.sub(r"[-\s]", "_", str(value).strip().lower())
        if name not in names:
            raise ValueError(f"'{value}' is not allowed here. {suggestion(name, names)}")
        return name

    return BeforeValidator(check)


def _as_list(value: object) -> object:
    return list(value) if isinstance(value, list | tuple) else [value]


def _no_repeats(values: list[Any]) -> list[Any]:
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


def _prior(*, positive: bool) -> Callable[[str], str]:
    return lambda text: str(parse_prior(text, positive=positive))


Several = Annotated[list[Item], BeforeValidator(_as_list), AfterValidator(_no_repeats)]
Whole = Annotated[int, BeforeValidator(_whole)]
Name = Annotated[str, Field(min_length=1)]
Strata = Several[Annotated[StratumName, _one_of(*get_args(StratumName))]]
CoefficientPrior = Annotated[str, AfterValidator(_prior(positive=False))] | None
PositivePrior = Annotated[str, AfterValidator(_prior(positive=True))] | None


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
            holds_many = isinstance(cls.model_fields[key].default, list | Section)
            return value is None or (holds_many and isinstance(value, str) and not value)

        return {key: value for key, value in given.items() if not is_empty(key, value)}


class Column(Section):
    """A column, and how to make it 0 or 1. A bare name stands for `{column: name}`."""

    column: Name

    @model_validator(mode="before")
    @classmethod
    def _bare_name(cls, given: object) -> object:
        return {"column": given} if isinstance(given, str | int) else given


class Arms(Column):
    treated: Name | None = None
    control: Name | None = None

    @model_validator(mode="after")
    def _both_labels(self) -> Self:
        return _check_labels(self, "treated", "control")


class Uptake(Arms):
    at_least: float | None = None


class Outcome(Column):
    event: Name | None = None
    no_event: Name | None = None
    at_least: float | None = None

    @model_validator(mode="after")
    def _both_labels(self) -> Self:
        return _check_labels(self, "event", "no_event")


Coded = TypeVar("Coded", bound=Column)


def _check_labels(column: Coded, one: str, zero: str) -> Coded:
    first, second = getattr(column, one), getattr(column, zero)
    if (first is None) != (second is None):
        raise ValueError(f"give both '{one}' and '{zero}', or neither.")
    if first is not None and getattr(column, "at_least", None) is not None:
        raise ValueError(f"give either 'at_least', or '{one}' and '{zero}'.")
    return column


class Data(Section):
    path: Name | None = None
    cluster: Name | None = None
    assignment: Arms
    uptake: Uptake
    outcome: Outcome
    trials: Name | None = None
    block: Name | None = None
    frequency: Name | None = None
    covariates: Several[Name] = []
    categorical: Several[Name] = []
    decimal: Literal[".", ","] | None = None


class Model(Section):
    family: Annotated[str, _one_of(*FAMILIES)] | None = None
    slopes: Annotated[Slopes, _one_of(*get_args(Slopes))] = "by_cell"
    cluster_effects: Annotated[ClusterEffects, _one_of(*get_args(ClusterEffects))] = "by_stratum"
    cluster_size: bool = False
    trust_shape: bool = False


class Assumptions(Section):
    monotonicity: bool = True
    strata: Strata | None = None
    exclusion: Strata = []
    homogeneity: Several[Annotated[Homogeneity, _one_of(*get_args(Homogeneity))]] = []

    @field_validator("monotonicity")
    @classmethod
    def _no_defiers(cls, value: bool) -> bool:
        if not value:
            raise ValueError("this version of ced cannot fit defiers, so it must be true.")
        return value

    @field_validator("strata")
    @classmethod
    def _has_compliers(cls, strata: list[str]) -> list[str]:
        if "complier" not in strata:
            raise ValueError("the list must include complier.")
        return strata

    @field_validator("exclusion")
    @classmethod
    def _not_compliers(cls, strata: list[str]) -> list[str]:
        if "complier" in strata:
            raise ValueError(
                "exclusion is for never_taker and always_taker; for compliers it would assume "
                "away the effect being estimated."
            )
        return strata


class RegressionPriors(Section):
    intercept: CoefficientPrior = None
    slopes: CoefficientPrior = None
    cluster_sd: PositivePrior = None


class OutcomePriors(RegressionPriors):
    cell_slopes: CoefficientPrior = None
    stratum_cluster_sd: PositivePrior = None
    variance: PositivePrior = None
    precision: PositivePrior = None
    scale: PositivePrior = None
    width: PositivePrior = None


class Priors(Section):
    standardize: bool = True
    strata: RegressionPriors = RegressionPriors()
    outcome: OutcomePriors = OutcomePriors()


class Estimands(Section):
    population: Annotated[
        Several[Annotated[Population, _one_of(*get_args(Population))]], Field(min_length=1)
    ] = ["super"]
    outcome_correlation: float = Field(default=1.0, ge=0, le=1)
    interval: float = Field(default=0.95, ge=0.5, lt=1)


class Mcmc(Section):
    sampler: Annotated[Literal["hmc"], _one_of("hmc")] = "hmc"
    seed: Whole = Field(default=20160601, ge=0)
    target_ess: Whole | None = Field(default=None, ge=1)
    chains: Whole | None = Field(default=None, ge=2, le=1024)
    warmup: Whole | None = Field(default=None, ge=1, le=100_000)
    draws: Whole | None = Field(default=None, ge=4, le=1_000_000)
    max_draws: Whole | None = Field(default=None, ge=4, le=1_000_000)


class Config(Section):
    design: Annotated[Literal["encouragement"], _one_of("encouragement")] = "encouragement"
    data: Data
    model: Model = Model()
    assumptions: Assumptions = Assumptions()
    priors: Priors = Priors()
    estimands: Estimands = Estimands()
    mcmc: Mcmc = Mcmc()
    output: Name | None = None
