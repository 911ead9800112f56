"""Each family as SciPy has it."""

import numpy as np
from scipy import stats
from scipy.special import expit

INVERSE_LINKS = {
    "logit": expit,
    "probit": stats.norm.cdf,
    "cloglog": stats.gumbel_l.cdf,
    "log": np.exp,
    "identity": np.asarray,
}
EXTRA = {
    **dict.fromkeys(("negative_binomial", "gamma", "weibull"), "shape"),
    **dict.fromkeys(("lognormal", "lognormal_survival"), "sd"),
    "gaussian": "variance",
    "beta_binomial": "precision",
}
_FROZEN = {
    "bernoulli": lambda mean, size, extra: stats.binom(1, mean),
    "binomial": lambda mean, size, extra: stats.binom(np.int64(size), mean),
    "beta_binomial": lambda mean, size, extra: stats.betabinom(
        np.int64(size), extra * mean, extra * (1 - mean)
    ),
    "poisson": lambda mean, size, extra: stats.poisson(mean * size),
    "negative_binomial": lambda mean, size, k: stats.nbinom(k, k / (k + mean * size)),
    "gaussian": lambda mean, size, extra: stats.norm(mean, np.sqrt(extra)),
    "gamma": lambda mean, size, extra: stats.gamma(extra, scale=mean / extra),
    "lognormal": lambda median, size, extra: stats.lognorm(extra, scale=median),
    "lognormal_survival": lambda median, size, extra: stats.lognorm(extra, scale=median),
    "weibull": lambda scale, size, extra: stats.weibull_min(extra, scale=scale),
}


def frozen(family, link, predictor, size, extra):
    return _FROZEN[family](INVERSE_LINKS[link](predictor), size, extra)


class Ordered:
    """Each person's distribution over bins, which end at `tops` and count as `values`."""

    def __init__(self, predictor, cuts, tops, values):
        self.tops, self.values = tops, values
        self.chances = np.diff(expit(cuts - predictor[..., None]), prepend=0, append=1)

    def logpmf(self, values):
        place = (values[:, None] > self.tops).sum(axis=1)
        return np.log(self.chances[np.arange(len(values)), place])

    def mean(self):
        return self.chances @ self.values


def log_density(distribution, values, censored=False):
    if hasattr(getattr(distribution, "dist", distribution), "logpmf"):
        return distribution.logpmf(values)
    return np.where(censored, distribution.logsf(values), distribution.logpdf(values))


def restricted_mean(distribution, horizon):
    """Of one-dimensional parameters. Cubing the nodes smooths the start of the curve."""
    nodes, weights = np.polynomial.legendre.leggauss(60)
    nodes = (nodes + 1) / 2
    return horizon * (1.5 * weights * nodes**2) @ distribution.sf(horizon * nodes[:, None] ** 3)
