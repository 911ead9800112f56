"""The outcome families, by the name that a config gives them."""

from cedcli.model.families.base import Family
from cedcli.model.families.beta_binomial import BetaBinomial
from cedcli.model.families.binomial import Bernoulli, Binomial
from cedcli.model.families.flexible import Flexible
from cedcli.model.families.gamma import Gamma
from cedcli.model.families.gaussian import Gaussian
from cedcli.model.families.lognormal import Lognormal
from cedcli.model.families.lognormal_survival import LognormalSurvival
from cedcli.model.families.negative_binomial import NegativeBinomial
from cedcli.model.families.ordinal import Ordinal
from cedcli.model.families.poisson import Poisson
from cedcli.model.families.weibull import Weibull

_ALL: tuple[type[Family], ...] = (
    *(Flexible, Bernoulli, BetaBinomial, Binomial, Gaussian, Poisson),
    *(NegativeBinomial, Gamma, Lognormal, Ordinal, Weibull, LognormalSurvival),
)
FAMILIES = {family.name: family for family in _ALL}
