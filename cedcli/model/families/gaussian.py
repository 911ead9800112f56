"""Normal outcomes, with an identity link and a variance for each cell."""

import numpy as np

from cedcli.arrays import ONE, Array
from cedcli.model.families.base import Distribution, Extra, Options, ParametricFamily
from cedcli.model.priors import Prior


class GaussianDistribution(Distribution):
    def __init__(self, mean: Array, variance: Array) -> None:
        self._mean = mean
        self._variance = variance

    def log_density(self, values: Array) -> Array:
        result = values - self._mean
        result *= result
        result *= -0.5 / self._variance
        result -= 0.5 * np.log(self._variance)
        return result

    def derivatives(self, values: Array, weight: Array | None, out: Array) -> list[Array]:
        pull = values - self._mean
        pull /= self._variance
        np.multiply(pull, ONE if weight is None else weight, out=out)
        people = len(values) if weight is None else weight.sum(axis=-1, keepdims=True)
        return [0.5 * (np.vecdot(out, pull)[..., None] - people / self._variance)]

    def normal_score(self, values: Array, generator: np.random.Generator) -> Array:
        return (values - self._mean) / np.sqrt(self._variance)

    def quantile(self, score: Array) -> Array:
        return self._mean + score * np.sqrt(self._variance)


class Gaussian(ParametricFamily):
    name = "gaussian"
    measure = "mean"
    requirement = "a number"
    links = ("identity",)
    linear = True
    ranks_broadcast = True
    extras = (
        Extra("variance", Prior("inverse_gamma", (1, 0.5)), unit_power=2, log_start=(-1, 0.5)),
    )

    def __init__(self, values: Array, trials: Array | None, options: Options) -> None:
        self.location = float(values.mean())
        self.scale = float(values.std())

    @staticmethod
    def accepts(values: Array) -> Array:
        return np.isfinite(values)

    def density(self, predictor: Array, trials: Array | None, extras: list[Array]) -> Distribution:
        return GaussianDistribution(predictor, *extras)

    def mean(self, predictor: Array, spread: Array, extras: list[Array]) -> Array:
        return predictor
