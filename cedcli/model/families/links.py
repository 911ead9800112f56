"""The links between a predictor and a probability, each as a route to the log odds."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import logit, ndtr, ndtri

from cedcli.arrays import Array, capped_exp
from cedcli.model.families.base import Distribution
from cedcli.model.families.smoothing import mean_by_hazard, mean_probability
from cedcli.model.probit import probit_log_odds

LogOdds = Callable[[Array], tuple[Array, Array]]  # and their slope


class Link(NamedTuple):
    of: Callable[[float], float]  # a probability's predictor
    mean: Callable[[Array, Array], Array]  # the probability, over normal noise of some SD
    log_odds: LogOdds | None  # None if the predictor is that already


def _probit_mean(predictor: Array, spread: Array) -> Array:
    return ndtr(predictor / np.sqrt(1 + spread * spread))


def _cloglog(probability: float) -> float:
    return float(np.log(-np.log1p(-probability)))


def _cloglog_mean(predictor: Array, spread: Array) -> Array:
    return mean_by_hazard(lambda hazard: -np.expm1(-hazard), predictor, spread)


def _cloglog_log_odds(predictor: Array) -> tuple[Array, Array]:
    hazard = capped_exp(predictor)
    probability = -np.expm1(-hazard)
    return hazard + np.log(probability), hazard / probability


LINKS = {
    "logit": Link(logit, mean_probability, None),
    "probit": Link(ndtri, _probit_mean, probit_log_odds),
    "cloglog": Link(_cloglog, _cloglog_mean, _cloglog_log_odds),
}


class Linked(Distribution):
    """A distribution that is written in log odds, under another link."""

    def __init__(self, by_log_odds: Distribution, slope: Array) -> None:
        self._inner, self._slope = by_log_odds, slope

    def log_density(self, values: Array) -> Array:
        return self._inner.log_density(values)

    def derivatives(self, values: Array, weight: Array | None, out: Array) -> list[Array]:
        by_extras = self._inner.derivatives(values, weight, out)
        out *= self._slope
        return by_extras

    def normal_score(self, values: Array, generator: np.random.Generator) -> Array:
        return self._inner.normal_score(values, generator)

    def quantile(self, score: Array) -> Array:
        return self._inner.quantile(score)
