"""The outcome families, by the name that a config gives them."""

from cedcli.model.families.base import Family
from cedcli.model.families.beta_binomial import BetaBinomial
from cedcli.model.families.binomial import Bernoulli, Binomial
from cedcli.model.families.flexible import Flexible
from cedcli.model.families.gaussian import Gaussian
from cedcli.model.families.poisson import Poisson

_ALL: tuple[type[Family], ...] = (Flexible, Bernoulli, BetaBinomial, Binomial, Gaussian, Poisson)
FAMILIES = {family.name: family for family in _ALL}
