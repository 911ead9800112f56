"""Right-censored times that survive with chance exp(-(time / exp(predictor)) ^ shape)."""

import numpy as np
from scipy.special import gammainc, gammaln, log_ndtr

from cedcli.arrays import Array, capped_exp
from cedcli.model.families.base import Distribution, Extra, summed, weighted
from cedcli.model.families.smoothing import SATURATED, interpolated, mean_by_hazard
from cedcli.model.families.survival import Survival, SurvivalDistribution
from cedcli.model.priors import Prior


class WeibullDistribution(SurvivalDistribution):
    def __init__(self, predictor: Array, shape: Array) -> None:
        self._predictor, self._shape = predictor, shape

    def _log_hazard(self, log_time: Array) -> Array:
        """Cumulative."""
        return (log_time - self._predictor) * self._shape

    def log_survival(self, log_time: Array) -> Array:
        return -capped_exp(self._log_hazard(log_time))

    def log_density(self, values: Array) -> Array:
        log_hazard = self._log_hazard(values[0])
        return (log_hazard + np.log(self._shape)) * values[1] - capped_exp(log_hazard)

    def derivatives(self, values: Array, weight: Array | None, out: Array) -> list[Array]:
        log_hazard = self._log_hazard(values[0])
        excess = weighted(capped_exp(log_hazard) - values[1], weight)
        np.multiply(excess, self._shape, out=out)
        events = summed(np.broadcast_to(values[1], out.shape), weight)
        return [(events - summed(excess, log_hazard)) / self._shape]

    def quantile(self, score: Array) -> Array:
        return capped_exp(self._predictor + np.log(-log_ndtr(-score)) / self._shape)


class Weibull(Survival):
    name = "weibull"
    extras = (Extra("shape", Prior("lognormal", (0, 0.75))),)

    def density(self, predictor: Array, trials: Array | None, extras: list[Array]) -> Distribution:
        return WeibullDistribution(predictor, *extras)

    def survival(self, margin: Array, spread: Array, extras: list[Array]) -> Array:
        shape = extras[0]
        return mean_by_hazard(lambda hazard: np.exp(-hazard), -shape * margin, shape * spread)

    def part_survived(self, margin: Array, spread: Array, extras: list[Array]) -> Array:
        shape = extras[0]
        power = 1 / shape.astype(float)

        def given(hazard: Array) -> Array:
            return np.exp(
                np.log(gammainc(power, hazard)) + gammaln(1 + power) - power * np.log(hazard)
            )

        def exact(points: Array) -> Array:
            # As an integral of survival, it is no sharper than a logistic function.
            return mean_by_hazard(given, -shape * points, shape * spread, 1).astype(margin.dtype)

        inside = margin.clip(-SATURATED - 5 * spread, SATURATED / shape + 5 * spread)
        return interpolated(exact, inside, spread, np.pi / shape)
