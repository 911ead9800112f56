"""Cases out of a number of trials, and the one-trial case, with a logit link."""

from functools import cache
from typing import Any

import numpy as np

from cedcli.arrays import ONE, Array, capped, capped_exp
from cedcli.model.families.base import Family, weighted
from cedcli.model.families.counts import CountDistribution, is_count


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


@cache
def _normal_nodes(count: int) -> list[tuple[float, float]]:
    """Gauss-Hermite nodes and weights for a standard normal, less those too light to matter."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(count)
    pairs = zip(nodes.tolist(), (weights / weights.sum()).tolist(), strict=True)
    return [(node, weight) for node, weight in pairs if weight > 1e-10]


class Binomial(Family):
    name = "binomial"
    measure = "proportion"
    requirement = "a whole number of cases, 0 or more"
    takes_trials = True
    accepts = staticmethod(is_count)

    def __init__(self, values: Array, trials: Array | None) -> None:
        overall = values.sum() / (len(values) if trials is None else trials.sum())
        self.typical_predictor = float(np.log(overall / (1 - overall)))

    def at(
        self, predictor: Array, trials: Array | None, extras: list[Array]
    ) -> BinomialDistribution:
        return BinomialDistribution(predictor, trials)

    def mean(self, predictor: Array, spread: Array) -> Array:
        widest = float(spread.max())
        count = 1 if widest == 0 else min(int(4 + 4 * widest**2), 300)  # error below 0.00002
        against = capped_exp(-predictor)
        result, term = np.zeros_like(against), np.empty_like(against)
        for node, weight in _normal_nodes(count):
            factor = capped_exp(spread * node)
            np.add(against, factor, out=term)
            result += np.divide(weight * factor, term, out=term)
        return result


class Bernoulli(Binomial):
    name = "bernoulli"
    measure = "probability"
    requirement = "0 or 1"
    takes_trials = False

    @staticmethod
    def accepts(values: Array) -> Array:
        return (values == 0) | (values == 1)
