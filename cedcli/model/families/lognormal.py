"""Positive outcomes whose logarithm is normal, with an SD for each cell."""

import numpy as np

from cedcli.arrays import Array, capped_exp
from cedcli.model.families.base import Distribution, Extra, Options, PositiveFamily
from cedcli.model.families.gaussian import GaussianDistribution
from cedcli.model.families.poisson import mean_exponential
from cedcli.model.priors import Prior


class LognormalDistribution(GaussianDistribution):
    """Densities take the logarithms of the values."""

    def __init__(self, predictor: Array, sd: Array) -> None:
        super().__init__(predictor, sd * sd)
        self._sd = sd

    def derivatives(self, values: Array, weight: Array | None, out: Array) -> list[Array]:
        return [2 * self._sd * super().derivatives(values, weight, out)[0]]

    def normal_score(self, values: Array, generator: np.random.Generator) -> Array:
        return super().normal_score(np.log(values), generator)

    def quantile(self, score: Array) -> Array:
        return capped_exp(super().quantile(score))


def log_sd(logarithms: Array) -> Extra:
    """The mean grows as exp(sd^2 / 2), so a prior with a long right tail would rule it."""
    centre = float(np.log(logarithms.std()))
    return Extra("sd", Prior("lognormal", (centre, 0.75)), log_start=(centre - 0.3, 0.3))


class Lognormal(PositiveFamily):
    name = "lognormal"
    ranks_broadcast = True

    def __init__(self, values: Array, trials: Array | None, options: Options) -> None:
        self.typical_predictor = float(np.log(values).mean())
        self.extras = (log_sd(np.log(values)),)

    def encode(self, values: Array) -> Array:
        return np.log(values)

    def density(self, predictor: Array, trials: Array | None, extras: list[Array]) -> Distribution:
        return LognormalDistribution(predictor, *extras)

    def mean(self, predictor: Array, spread: Array, extras: list[Array]) -> Array:
        return mean_exponential(predictor, spread * spread + extras[0] ** 2)
