"""An intercept from a mean, and a cluster SD from an ICC, for any family."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri

from cedcli.arrays import Array
from cedcli.errors import InputError
from cedcli.model.families.base import Family

REACH = 40.0  # of an intercept on a link's scale
LARGEST_SD = 4.0  # likewise


def even_scores(count: int) -> Array:
    return ndtri((np.arange(count) + 0.5) / count)


class Law(NamedTuple):
    """A family with its dispersion, and the place in the config that it came from."""

    family: Family
    extras: list[Array]  # each is (1, entry)
    place: str

    def _root(self, excess: Callable[[float], float], low: float, high: float, what: str) -> float:
        if not excess(low) < 0 < excess(high):
            raise InputError(f"{self.place}: the {self.family.name} family cannot have {what}.")
        return brentq(excess, low, high, xtol=1e-10)

    def means(self, predictor: Array, sd: float) -> Array:
        return self.family.mean(predictor[None], np.full((1, 1), sd), self.extras)[0]

    def intercept(self, mean: float, sd: float, rest: Array, weights: Array) -> float:
        """To add to the `rest` of some people's predictors, for this weighted mean."""
        family = self.family
        wanted, reach = (mean - family.location) / family.scale, 1e15 if family.linear else REACH

        def excess(at: float) -> float:
            return float(np.average(self.means(at + rest, sd), weights=weights)) - wanted

        return self._root(excess, -reach, reach, f"a mean of {mean:g}")

    def cluster_sd(self, icc: float, mean: float, trials: float | None = None) -> float:
        """The ICC is on the outcome's own scale, among people of one mean."""
        if not icc:
            return 0
        nodes, weights = np.polynomial.hermite_e.hermegauss(15)
        weights, scores = weights / weights.sum(), np.tile(even_scores(2000), (len(nodes), 1))
        sizes = None if trials is None else np.full(scores.shape[1], trials)
        family, extras = self.family, [each.repeat(len(nodes), axis=0) for each in self.extras]

        def excess(sd: float) -> float:
            centre = self.intercept(mean, sd, np.zeros(1), np.ones(1))
            predictor = np.broadcast_to(centre + sd * nodes[:, None], scores.shape)
            values = family.summary(family.quantiles(predictor, sizes, extras, scores))
            between = np.cov(values.mean(axis=1), aweights=weights, ddof=0)
            return float(between / (between + weights @ values.var(axis=1) + 1e-300)) - icc

        high = 0.25
        while excess(high) < 0 and (family.linear or high < LARGEST_SD):
            high *= 2
        return self._root(excess, 0, high, f"an ICC of {icc:g} at a mean of {mean:g}")
