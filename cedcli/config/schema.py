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
    key,
    no_repeats,
    one_of,
)
from cedcli.config.homogeneity import DONORS, Homogeneity
from cedcli.config.priors import Priors
from cedcli.config.regimes import Regimes
from cedcli.config.sensitivity import Sensitivity
from cedcli.config.simulation import Simulation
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

    shorthand = {"type": ["string", "array", "null"]}
    strata: Several[Name] = []
    outcome: Several[Name] = []

    @model_validator(mode="before")
    @classmethod
    def _bare_list(cls, given: object) -> object:
        return given if isinstance(given, dict) else dict.fromkeys(cls.model_fields, given)


class Model(Section):
    family: Annotated[str, one_of(*FAMILIES)] | None = key(
        None, "the outcome's [distribution](models.md#families)", "from the outcome"
    )
    link: Annotated[str, one_of(*LINKS)] | None = key(
        None, "`probit` or `cloglog` can replace `logit`", "the family's own"
    )
    slopes: Annotated[Slopes, one_of(*get_args(Slopes))] = key(
        "by_cell", "`by_cell`, `by_stratum` or `shared`: [whose slopes](method.md) may differ"
    )
    cluster_effects: Annotated[ClusterEffects, one_of(*get_args(ClusterEffects))] | None = key(
        None,
        "whether a cluster's effect on the outcome may differ by stratum",
        "`by_stratum`; `shared` for blocks without clusters",
    )
    cluster_slopes: ClusterSlopes = key(
        ClusterSlopes(), "covariates on which each cluster has its own slope", "`[]`"
    )
    cluster_size: bool = key(False, "add the log of each cluster's number of people as a covariate")
    trust_shape: bool = key(False, "print the effects even if the family fails the shape check")


class Assumptions(Section):
    monotonicity: bool = key(True, "no [defiers](assumptions.md#defiers)")
    strata: Strata | None = key(
        None, "some of `never_taker`, `complier`, `always_taker`, `defier`", "those the data show"
    )
    exclusion: Strata = key([], "strata on which encouragement has no effect")
    principal_ignorability: list[str] | bool = key(
        [], "`true`, or the strata that [fare as compliers do](assumptions.md)", "`[]`"
    )
    homogeneity: Homogeneity = key(
        [],
        "`4b`, `5b`, `sequential_ignorability`: how to [split the "
        "effect](assumptions.md#splitting-the-effect)",
    )
    missing_outcome: Annotated[MissingOutcome, one_of(*get_args(MissingOutcome))] = key(
        "at_random", "`at_random` or [`latent_ignorability`](assumptions.md#missing-outcomes)"
    )
    compliance: Annotated[Compliance, one_of(*get_args(Compliance))] = key(
        "constant", "`constant` or `by_stage`; sequential only"
    )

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
    ] = key(["super"], "`super`, `finite` or both", "`super`")
    outcome_correlation: float = key(
        1.0, "between one person's potential outcomes, 0 to 1; `finite` only", ge=0, le=1
    )
    interval: float = key(0.95, "the probability in each central interval", ge=0.5, lt=1)
    regimes: Regimes = key({}, "[dynamic regimes](sequential.md#regimes); sequential only")
    subgroups: Annotated[
        list[Subgroup], Field(max_length=MOST_SUBGROUP_COLUMNS), BeforeValidator(as_list)
    ] = key(
        [],
        "[columns](results.md#subgroups-weights-ratios-and-profiles) within whose levels to "
        "give the effects",
    )
    average: Annotated[Average, one_of(*get_args(Average))] = key(
        "person", "`person` or `cluster`: what counts equally"
    )
    weights: Name | None = key(None, "a column of weights above 0")
    ratios: bool = key(False, "ratios of means, beside the differences")
    profiles: bool = key(False, "each covariate's mean in each stratum")
    horizon: float | None = key(
        None, "the time at which to report [survival](models.md#families)", "from the data", gt=0
    )

    @field_validator("subgroups")
    @classmethod
    def _each_once(cls, subgroups: list[Subgroup]) -> list[Subgroup]:
        no_repeats([each.column for each in subgroups])
        return subgroups


class Mcmc(Section):
    sampler: Annotated[Sampler, one_of(*get_args(Sampler))] = key(
        "hmc", "`hmc`, or the paper's [`gibbs`](method.md#the-gibbs-sampler)"
    )
    seed: Whole = key(20160601, "the same seed gives the same draws", ge=0)
    target_ess: Whole | None = key(
        None, "the bulk ESS that every row must reach; `400` if `draws` is given", "`1000`", ge=1
    )
    chains: Whole | None = key(
        None,
        "at least 2; more can use [more CPUs](hpc.md#cpus)",
        "32, 16 or 8; fewer for larger or simpler models",
        ge=2,
        le=1024,
    )
    warmup: Whole | None = key(
        None,
        "iterations for each chain",
        "150; 100 in small trials; 80 for simpler models and `gibbs`",
        ge=1,
        le=100_000,
    )
    draws: Whole | None = key(
        None, "a fixed number for each chain", "until converged", ge=4, le=1_000_000
    )
    max_draws: Whole | None = key(
        None, "the cap for each chain", "10,000, more for a high target", ge=4, le=1_000_000
    )


class Config(Section):
    design: Annotated[DesignName, one_of(*get_args(DesignName))] = key(
        "encouragement", "`encouragement` or [`sequential`](sequential.md)"
    )
    data: Data
    model: Model = Model()
    assumptions: Assumptions = Assumptions()
    priors: Priors = Priors()
    estimands: Estimands = Estimands()
    mcmc: Mcmc = Mcmc()
    sensitivity: Sensitivity = Sensitivity()
    simulation: Simulation | None = key(
        None,
        "a [stated truth](planning.md#stating-the-truth) to simulate from",
        "a fit of the data",
    )
    output: Name | None = key(None, "the run folder", "`results/<config name>`")

    @property
    def cluster_effects(self) -> ClusterEffects:
        """Both arms share a block, so its effects by stratum would add only modes to explore."""
        only_blocks = self.data.block and not self.data.cluster
        return self.model.cluster_effects or ("shared" if only_blocks else "by_stratum")
