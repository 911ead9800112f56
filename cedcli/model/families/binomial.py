"""Cases out of a number of trials, and the one-trial case."""

from typing import Any

import numpy as np

from cedcli.arrays import ONE, Array, capped
from cedcli.model.families.base import Distribution, Options, ParametricFamily, weighted
from cedcli.model.families.counts import CountDistribution, is_count
from cedcli.model.families.links import LINKS, Linked


class BinomialDistribution(CountDistribution):
    def __init__(self, predictor: Array, trials: Array | None) -> None:
        self._predictor = capped(predictor)
        self._trials = trials
        self._odds = np.exp(self._predictor)
        self._total = self._odds + ONE

    def log_density(self, values: Array) -> Array:
        result = self._predictor * values
        result -= weighted(np.log(self._total), self._trials)
        return result

    def derivatives(self, values: Array, weight: Array | None, out: Array) -> list[Array]:
        expected = weighted(np.divide(self._odds, self._total, out=out), self._trials)
        weighted(np.subtract(values, expected, out=out), weight)
        return []

    def recursion(self) -> tuple[Array, Array, Array]:
        if self._trials is None:
            return 1 / self._total, -self._odds, 2 * self._odds
        return self._total**-self._trials, -self._odds, (self._trials + 1) * self._odds

    def in_scipy(self, people: Array) -> Any:
        from scipy.stats import binom

        trials = 1 if self._trials is None else self._trials[people]
        return binom(trials, self._odds[people] / self._total[people])


class Binomial(ParametricFamily):
    name = "binomial"
    measure = "proportion"
    requirement = "a whole number of cases, 0 or more"
    takes_trials = True
    links = tuple(LINKS)
    cluster_sd = 2  # on the log odds, 1 makes intervals too short when clusters are few
    accepts = staticmethod(is_count)

    def __init__(self, values: Array, trials: Array | None, options: Options) -> None:
        overall = values.sum() / (len(values) if trials is None else trials.sum())
        self._link = LINKS[options.link]
        self.typical_predictor = float(self._link.of(overall))

    def _given(self, log_odds: Array, trials: Array | None, extras: list[Array]) -> Distribution:
        return BinomialDistribution(log_odds, trials)

    def density(self, predictor: Array, trials: Array | None, extras: list[Array]) -> Distribution:
        if self._link.log_odds is None:
            return self._given(predictor, trials, extras)
        log_odds, slope = self._link.log_odds(predictor)
        return Linked(self._given(log_odds, trials, extras), slope)

    def mean(self, predictor: Array, spread: Array, extras: list[Array]) -> Array:
        return self._link.mean(predictor, spread)


class Bernoulli(Binomial):
    name = "bernoulli"
    measure = "probability"
    requirement = "0 or 1"
    takes_trials = False
    assumes_shape = False

    @staticmethod
    def accepts(values: Array) -> Array:
        return (values == 0) | (values == 1)
