"""Counts, with a log link. With an exposure, a mean is a rate."""

from typing import Any

import numpy as np

from cedcli.arrays import Array, capped_exp
from cedcli.model.families.base import Distribution, Options, ParametricFamily, weighted
from cedcli.model.families.counts import CountDistribution, is_count


def exposed(predictor: Array, exposure: Array | None) -> Array:
    return predictor if exposure is None else predictor + np.log(exposure)


def mean_exponential(predictor: Array, variance: Array) -> Array:
    # Double precision: a far covariate can take a rate past what single precision holds.
    return capped_exp((predictor + 0.5 * variance).astype(float))


class PoissonDistribution(CountDistribution):
    def __init__(self, predictor: Array) -> None:
        self._predictor = predictor
        self._rate = capped_exp(predictor)

    def log_density(self, values: Array) -> Array:
        result = self._predictor * values
        result -= self._rate
        return result

    def derivatives(self, values: Array, weight: Array | None, out: Array) -> list[Array]:
        weighted(np.subtract(values, self._rate, out=out), weight)
        return []

    def recursion(self) -> tuple[Array, Array, Array]:
        return np.exp(-self._rate), np.zeros_like(self._rate), self._rate

    def in_scipy(self, people: Array) -> Any:
        from scipy.stats import poisson

        return poisson(self._rate[people])


class Poisson(ParametricFamily):
    name = "poisson"
    measure = "mean count"
    requirement = "a whole number, 0 or more"
    takes_exposure = True
    links = ("log",)
    accepts = staticmethod(is_count)

    def __init__(self, values: Array, trials: Array | None, options: Options) -> None:
        exposure = len(values) if trials is None else trials.sum()
        self.typical_predictor = float(np.log(values.sum() / exposure))

    def density(self, predictor: Array, trials: Array | None, extras: list[Array]) -> Distribution:
        return PoissonDistribution(exposed(predictor, trials))

    def mean(self, predictor: Array, spread: Array, extras: list[Array]) -> Array:
        return mean_exponential(predictor, spread * spread)
