"""Ordered categories with proportional odds: P(bin k or lower) = expit(cut[k] - predictor).

One cut is zero and the bins' widths place the others, so a cell's intercept is free.
"""

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from cedcli.arrays import ONE, Array, capped
from cedcli.model.families.base import Density, Extra, Family, Options, Ranks, summed
from cedcli.model.families.bins import Bins
from cedcli.model.families.smoothing import SATURATED, interpolated, mean_probability
from cedcli.model.priors import Prior

MOST_LEVELS = 30
SMALLEST_TAIL = 1e-15


class OrdinalDensity(Density):
    """A bin's probability is P(not above) * P(not below) * (1 - exp(-width)).

    Values are (bin, person) indicators, so matrix products move tables to people and back.
    """

    def __init__(self, predictor: Array, extras: list[Array], gaps: Array, to_cuts: Array) -> None:
        self._predictor, self._extras = predictor, extras
        self._gaps, self._to_cuts = gaps, to_cuts
        self._sides: Array | None = None

    def _odds_plus_one(self, values: Array) -> Array:
        """Of lying above the person's bin, and of lying below it."""
        if self._sides is None:
            cuts = np.exp(capped(self._gaps @ self._to_cuts, factors=2))
            table = np.zeros((2, *cuts.shape[:-1], len(values)), cuts.dtype)
            np.divide(ONE, cuts, out=table[0, ..., :-1])
            table[1, ..., 1:] = cuts
            odds = capped(self._predictor, factors=2)
            np.exp(odds, out=odds)
            sides = (table.reshape(-1, len(values)) @ values).reshape(2, *odds.shape)
            sides[0] *= odds
            sides[1] /= odds
            sides += ONE
            self._sides = sides
        return self._sides

    def log_density(self, values: Array) -> Array:
        above, below = self._odds_plus_one(values)
        result = above * below
        np.log(result, out=result)
        return np.subtract(np.log(-np.expm1(-self._gaps)) @ values[1:-1], result, out=result)

    def derivatives(self, values: Array, weight: Array | None, out: Array) -> list[Array]:
        chances = np.divide(ONE if weight is None else weight, self._odds_plus_one(values))
        np.subtract(chances[0], chances[1], out=out)
        totals = chances.reshape(-1, out.shape[-1]) @ values.T
        not_above, not_below = totals.reshape(2, *out.shape[:-1], -1)
        people = values.sum(axis=1) if weight is None else weight @ values.T
        by_cut = (people - not_above)[..., :-1] - (people - not_below)[..., 1:]
        by_log_gap = by_cut @ self._to_cuts.T
        by_log_gap += people[..., 1:-1] / np.expm1(self._gaps)
        by_log_gap *= self._gaps
        widths, *scales = self._extras
        return [by_log_gap / widths, *(-summed(by_log_gap, None) / each for each in scales)]


class OrdinalRanks(Ranks):
    """Within a bin, values follow those that the whole trial has there."""

    def __init__(self, bins: Bins, predictor: Array, cuts: Array, draw: Array) -> None:
        self._bins, self._predictor, self._cuts, self._draw = bins, predictor, cuts, draw

    def _ends(self, index: Array) -> tuple[Array, Array]:
        edges = np.pad(self._cuts, ((0, 0), (1, 1)), constant_values=(0, 0))
        edges[:, 0], edges[:, -1] = -np.inf, np.inf
        place = self._draw * edges.shape[1] + index
        low, high = (expit(edges.take(at) - self._predictor) for at in (place, place + 1))
        return low, np.maximum(high - low, SMALLEST_TAIL)

    def normal_score(self, values: Array, generator: np.random.Generator) -> Array:
        index, within = self._bins.locate(values, generator)
        low, mass = self._ends(index)
        return ndtri((low + within * mass).clip(SMALLEST_TAIL, 1 - SMALLEST_TAIL))

    def quantile(self, score: Array) -> Array:
        rank = ndtr(score)
        latent = logit(rank) + self._predictor
        index = np.zeros(rank.shape, np.int8)
        for cut in self._cuts.T:
            index += latent > cut[self._draw]
        low, mass = self._ends(index)
        return self._bins.value(index, (rank - low) / mass)


class Ordinal(Family):
    """A mean is that of the categories' scores."""

    name = "ordinal"
    measure = "mean score"
    requirement = "a number"
    encodes_missing = True
    ranks_broadcast = True

    def __init__(self, values: Array, trials: Array | None, options: Options) -> None:
        self._cut_at(Bins(values, merged=False))

    def _cut_at(self, bins: Bins) -> None:
        self.bins = bins
        pooled = logit(bins.starts[1:] / len(bins.ordered))
        anchor = int(np.abs(pooled).argmin())
        self.typical_predictor = -float(pooled[anchor])
        gap, cut = np.ogrid[: len(pooled) - 1, : len(pooled)]
        self._to_cuts = (gap < cut).astype(np.float32) - (gap < anchor)
        self._pooled_gaps = np.diff(pooled).astype(np.float32)
        inner_bins = tuple(f"bin {number}" for number in range(2, len(bins)))
        # As multiples of the widths that fit the whole trial.
        self.extras = (Extra("width", Prior("exponential", (1,)), entries=inner_bins),)

    @staticmethod
    def accepts(values: Array) -> Array:
        return np.isfinite(values)

    def coarsen(self, values: Array) -> Array:
        return np.where(np.isnan(values), -1, self.bins.of(values))

    def encode(self, values: Array) -> Array:
        return self.coarsen(values) == np.arange(len(self.bins))[:, None]

    def _gaps(self, extras: list[Array]) -> Array:
        return extras[0] * self._pooled_gaps

    def density(self, predictor: Array, trials: Array | None, extras: list[Array]) -> Density:
        return OrdinalDensity(predictor, extras, self._gaps(extras), self._to_cuts)

    def ranks(
        self, predictor: Array, trials: Array | None, extras: list[Array], draw: Array
    ) -> Ranks:
        return OrdinalRanks(self.bins, predictor, self._gaps(extras) @ self._to_cuts, draw)

    def above_cuts(self, predictor: Array, spread: Array, extras: list[Array]) -> Array:
        """(..., cut, person): the chance of lying above each cut."""
        cuts = (self._gaps(extras) @ self._to_cuts).astype(predictor.dtype)
        return mean_probability(predictor[..., None, :] - cuts[..., None], spread[..., None, :])

    def mean(self, predictor: Array, spread: Array, extras: list[Array]) -> Array:
        cuts = (self._gaps(extras) @ self._to_cuts).astype(predictor.dtype)
        means = self.bins.means.astype(predictor.dtype)

        def exact(points: Array) -> Array:
            return means[0] + np.diff(means) @ self.above_cuts(points, spread, extras)

        margin = SATURATED + 5 * spread
        inside = predictor.clip(cuts[..., :1] - margin, cuts[..., -1:] + margin)
        return interpolated(exact, inside, spread, strip=np.pi)
