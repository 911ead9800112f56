"""Every key that a config may hold, with its type and its default."""

from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field, field_validator, model_validator

from cedcli.config.columns import Data, Subgroup
from cedcli.config.fields import (
    Name,
    Section,
    Several,
    Whole,
    as_list,
    chosen_name,
    no_repeats,
    one_of,
)
from cedcli.config.homogeneity import DONORS, Homogeneity
from cedcli.config.priors import Priors
from cedcli.config.regimes import Regimes
from cedcli.model.families import FAMILIES
from cedcli.model.mixture import ClusterEffects, Slopes

MOST_SUBGROUP_COLUMNS = 5

DesignName = Literal["encouragement", "sequential"]
Compliance = Literal["constant", "by_stage"]
StratumName = Literal["never_taker", "complier", "always_taker", "defier"]
MissingOutcome = Literal["at_random", "latent_ignorability"]
Population = Literal["super", "finite"]
Average = Literal["person", "cluster"]
Sampler = Literal["hmc", "gibbs"]

Strata = Several[Annotated[StratumName, one_of(*get_args(StratumName))]]
LINKS = dict.fromkeys(link for family in FAMILIES.values() for link in family.links)


class ClusterSlopes(Section):
    """A bare list stands for the same one in both."""

    strata: Several[Name] = []
    outcome: Several[Name] = []

    @model_validator(mode="before")
    @classmethod
    def _bare_list(cls, given: object) -> object:
        return given if isinstance(given, dict) else dict.fromkeys(cls.model_fields, given)


class Model(Section):
    family: Annotated[str, one_of(*FAMILIES)] | None = None
    link: Annotated[str, one_of(*LINKS)] | None = None
    slopes: Annotated[Slopes, one_of(*get_args(Slopes))] = "by_cell"
    cluster_effects: Annotated[ClusterEffects, one_of(*get_args(ClusterEffects))] | None = None
    cluster_slopes: ClusterSlopes = ClusterSlopes()
    cluster_size: bool = False
    trust_shape: bool = False


class Assumptions(Section):
    monotonicity: bool = True
    strata: Strata | None = None
    exclusion: Strata = []
    principal_ignorability: list[str] | bool = []  # true for every stratum that there is
    homogeneity: Homogeneity = []
    missing_outcome: Annotated[MissingOutcome, one_of(*get_args(MissingOutcome))] = "at_random"
    compliance: Annotated[Compliance, one_of(*get_args(Compliance))] = "constant"

    @field_validator("strata")
    @classmethod
    def _has_compliers(cls, strata: list[str]) -> list[str]:
        if "complier" not in strata:
            raise ValueError("the list must include complier.")
        return strata

    @field_validator("exclusion")
    @classmethod
    def _not_movers(cls, strata: list[str]) -> list[str]:
        if "complier" in strata or "defier" in strata:
            raise ValueError(
                "exclusion is for never_taker and always_taker; for others it would assume "
                "away the effect being estimated."
            )
        return strata

    @field_validator("principal_ignorability", mode="before")
    @classmethod
    def _strata_or_all(cls, given: object) -> object:
        if str(given).strip().lower() in ("true", "false", "yes", "no"):
            return str(given).strip().lower() in ("true", "yes") or []
        return no_repeats([chosen_name(each, DONORS) for each in as_list(given)])


class Estimands(Section):
    population: Annotated[
        Several[Annotated[Population, one_of(*get_args(Population))]], Field(min_length=1)
    ] = ["super"]
    outcome_correlation: float = Field(default=1.0, ge=0, le=1)
    interval: float = Field(default=0.95, ge=0.5, lt=1)
    regimes: Regimes = {}
    subgroups: Annotated[
        list[Subgroup], Field(max_length=MOST_SUBGROUP_COLUMNS), BeforeValidator(as_list)
    ] = []
    average: Annotated[Average, one_of(*get_args(Average))] = "person"
    weights: Name | None = None
    ratios: bool = False
    profiles: bool = False
    horizon: float | None = Field(default=None, gt=0)

    @field_validator("subgroups")
    @classmethod
    def _each_once(cls, subgroups: list[Subgroup]) -> list[Subgroup]:
        no_repeats([each.column for each in subgroups])
        return subgroups


class Mcmc(Section):
    sampler: Annotated[Sampler, one_of(*get_args(Sampler))] = "hmc"
    seed: Whole = Field(default=20160601, ge=0)
    target_ess: Whole | None = Field(default=None, ge=1)
    chains: Whole | None = Field(default=None, ge=2, le=1024)
    warmup: Whole | None = Field(default=None, ge=1, le=100_000)
    draws: Whole | None = Field(default=None, ge=4, le=1_000_000)
    max_draws: Whole | None = Field(default=None, ge=4, le=1_000_000)


class Config(Section):
    design: Annotated[DesignName, one_of(*get_args(DesignName))] = "encouragement"
    data: Data
    model: Model = Model()
    assumptions: Assumptions = Assumptions()
    priors: Priors = Priors()
    estimands: Estimands = Estimands()
    mcmc: Mcmc = Mcmc()
    output: Name | None = None

    @property
    def cluster_effects(self) -> ClusterEffects:
        """Both arms share a block, so its effects by stratum would add only modes to explore."""
        only_blocks = self.data.block and not self.data.cluster
        return self.model.cluster_effects or ("shared" if only_blocks else "by_stratum")
