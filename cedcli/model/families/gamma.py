"""Positive outcomes whose SD is proportional to their mean, with a log link."""

import numpy as np
from scipy.special import (
    digamma,
    gammainc,
    gammaincc,
    gammainccinv,
    gammaincinv,
    gammaln,
    ndtr,
    ndtri,
)

from cedcli.arrays import Array, capped_exp
from cedcli.model.families.base import (
    Distribution,
    Extra,
    Options,
    PositiveFamily,
    summed,
    weighted,
)
from cedcli.model.families.counts import LARGEST_SCORE, SMALLEST_TAIL
from cedcli.model.families.poisson import mean_exponential
from cedcli.model.priors import Prior


class GammaDistribution(Distribution):
    """Densities take the logarithms of the values."""

    def __init__(self, predictor: Array, shape: Array) -> None:
        self._predictor, self._shape = predictor, shape

    def log_density(self, values: Array) -> Array:
        result, shape = values - self._predictor, self._shape
        result -= capped_exp(result)
        result *= shape
        result += shape * np.log(shape) - gammaln(shape)
        return result

    def derivatives(self, values: Array, weight: Array | None, out: Array) -> list[Array]:
        log_ratio, shape = values - self._predictor, self._shape
        excess = capped_exp(log_ratio) - 1
        np.multiply(weighted(excess.copy(), weight), shape, out=out)
        return [summed(log_ratio - excess + (np.log(shape) - digamma(shape)), weight)]

    def normal_score(self, values: Array, generator: np.random.Generator) -> Array:
        standard: Array = values * self._shape * capped_exp(-self._predictor)
        shape, standard = np.broadcast_arrays(self._shape, standard)
        rank = gammainc(shape, standard)
        score, far = ndtri(rank), rank > 1 - SMALLEST_TAIL
        score[far] = -ndtri(gammaincc(shape[far], standard[far]))
        return score.clip(-LARGEST_SCORE, LARGEST_SCORE)

    def quantile(self, score: Array) -> Array:
        shape, rank = np.broadcast_arrays(self._shape, ndtr(score))
        standard, far = gammaincinv(shape, rank), rank > 1 - SMALLEST_TAIL
        standard[far] = gammainccinv(shape[far], ndtr(-score[far]))
        return standard * capped_exp(self._predictor) / shape


class Gamma(PositiveFamily):
    name = "gamma"

    def __init__(self, values: Array, trials: Array | None, options: Options) -> None:
        self.typical_predictor = float(np.log(values.mean()))
        log_shape = float(np.log(values.mean() ** 2 / values.var()))
        self.extras = (
            Extra("shape", Prior("lognormal", (log_shape, 1.5)), log_start=(log_shape, 0.3)),
        )

    def encode(self, values: Array) -> Array:
        return np.log(values)

    def density(self, predictor: Array, trials: Array | None, extras: list[Array]) -> Distribution:
        return GammaDistribution(predictor, *extras)

    def mean(self, predictor: Array, spread: Array, extras: list[Array]) -> Array:
        return mean_exponential(predictor, spread * spread)
