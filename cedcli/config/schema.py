"""Every key that a config may hold, with its type and its default."""

from collections.abc import Callable
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, Field, field_validator

from cedcli.config.columns import Data
from cedcli.config.fields import Name, Section, Several, Whole, one_of
from cedcli.config.regimes import Regimes
from cedcli.model.families import FAMILIES
from cedcli.model.mixture import ClusterEffects, Slopes
from cedcli.model.priors import parse_prior

DesignName = Literal["encouragement", "sequential"]
Compliance = Literal["constant", "by_stage"]
StratumName = Literal["never_taker", "complier", "always_taker"]
Homogeneity = Literal["4b", "5b"]
Population = Literal["super", "finite"]


def _prior(*, positive: bool) -> Callable[[str], str]:
    return lambda text: str(parse_prior(text, positive=positive))


Strata = Several[Annotated[StratumName, one_of(*get_args(StratumName))]]
CoefficientPrior = Annotated[str, AfterValidator(_prior(positive=False))] | None
PositivePrior = Annotated[str, AfterValidator(_prior(positive=True))] | None


class Model(Section):
    family: Annotated[str, one_of(*FAMILIES)] | None = None
    slopes: Annotated[Slopes, one_of(*get_args(Slopes))] = "by_cell"
    cluster_effects: Annotated[ClusterEffects, one_of(*get_args(ClusterEffects))] | None = None
    cluster_size: bool = False
    trust_shape: bool = False


class Assumptions(Section):
    monotonicity: bool = True
    strata: Strata | None = None
    exclusion: Strata = []
    homogeneity: Several[Annotated[Homogeneity, one_of(*get_args(Homogeneity))]] = []
    compliance: Annotated[Compliance, one_of(*get_args(Compliance))] = "constant"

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
    intermediate: OutcomePriors = OutcomePriors()
    outcome: OutcomePriors = OutcomePriors()


class Estimands(Section):
    population: Annotated[
        Several[Annotated[Population, one_of(*get_args(Population))]], Field(min_length=1)
    ] = ["super"]
    outcome_correlation: float = Field(default=1.0, ge=0, le=1)
    interval: float = Field(default=0.95, ge=0.5, lt=1)
    regimes: Regimes = {}


class Mcmc(Section):
    sampler: Annotated[Literal["hmc"], one_of("hmc")] = "hmc"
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
