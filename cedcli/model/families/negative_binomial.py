"""Counts whose rate varies from person to person, as a gamma distribution of some shape."""

from typing import Any

import numpy as np

from cedcli.arrays import ONE, Array, capped
from cedcli.model.families.base import Distribution, Extra, summed, weighted
from cedcli.model.families.counts import CountDistribution, log_rising
from cedcli.model.families.poisson import Poisson, exposed
from cedcli.model.priors import Prior


class NegativeBinomialDistribution(CountDistribution):
    def __init__(self, predictor: Array, shape: Array) -> None:
        self._shape = shape
        self._log_odds = capped(predictor - np.log(shape))  # of one more event
        self._odds = np.exp(self._log_odds)
        self._total = self._odds + ONE
        self._log_total = np.log(self._total) if predictor.itemsize == 4 else np.log1p(self._odds)
        self._rising: tuple[Array, Array] | None = None

    def _terms(self, values: Array) -> tuple[Array, Array]:
        """They depend on the count alone, and counts are mostly small and few."""
        if self._rising is None:
            largest = int(values.max())
            if largest < len(values):
                value, slope = log_rising(self._shape, np.arange(largest + 1, dtype=values.dtype))
                places = values.astype(int)
                self._rising = value.take(places, axis=-1), slope.take(places, axis=-1)
            else:
                self._rising = log_rising(self._shape, values)
        return self._rising

    def log_density(self, values: Array) -> Array:
        result = self._log_odds * values + self._terms(values)[0]
        result -= (values + self._shape) * self._log_total
        return result

    def derivatives(self, values: Array, weight: Array | None, out: Array) -> list[Array]:
        np.divide(values - self._shape * self._odds, self._total, out=out)
        by_shape = self._terms(values)[1] - self._log_total - out / self._shape
        weighted(out, weight)
        return [summed(by_shape, weight)]

    def recursion(self) -> tuple[Array, Array, Array]:
        chance = self._odds / self._total
        return np.exp(-self._shape * self._log_total), chance, (self._shape - 1) * chance

    def in_scipy(self, people: Array) -> Any:
        from scipy.stats import nbinom

        shape = np.broadcast_to(self._shape, self._odds.shape)[people]
        return nbinom(shape, 1 / (1 + self._odds[people]))


class NegativeBinomial(Poisson):
    name = "negative_binomial"
    extras = (Extra("shape", Prior("lognormal", (1, 1.5)), log_start=(1, 0.5)),)

    def density(self, predictor: Array, trials: Array | None, extras: list[Array]) -> Distribution:
        return NegativeBinomialDistribution(exposed(predictor, trials), *extras)
