"""Cases out of a number of trials, when each person's own risk varies about the regression."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from cedcli.arrays import ONE, Array, capped
from cedcli.model.families.base import Distribution, Extra, summed, weighted
from cedcli.model.families.binomial import Binomial
from cedcli.model.families.counts import log_rising
from cedcli.model.priors import Prior

MOST_TRIALS = 10_000  # a rank takes one term for each trial
TABLE_CELLS = 200_000
SMALLEST_TAIL = 1e-15


class BetaBinomialDistribution(Distribution):
    def __init__(self, predictor: Array, trials: Array, precision: Array) -> None:
        odds = np.exp(capped(predictor, factors=2))
        self._trials, self._precision = trials, precision
        self._against = precision / (odds + ONE)
        self._for = self._against * odds
        self._terms: list[tuple[Array, Array]] = []

    def _rising(self, values: Array) -> list[tuple[Array, Array]]:
        if not self._terms:
            starts = self._for, self._against, self._precision
            counts = values, self._trials - values, self._trials
            self._terms = [*map(log_rising, starts, counts, strict=True)]
        return self._terms

    def log_density(self, values: Array) -> Array:
        (cases, _), (others, _), (both, _) = self._rising(values)
        return cases + others - both

    def derivatives(self, values: Array, weight: Array | None, out: Array) -> list[Array]:
        (_, cases), (_, others), (_, both) = self._rising(values)
        spread = self._for * self._against / self._precision
        weighted(np.multiply(cases - others, spread, out=out), weight)
        by_precision = (cases * self._for + others * self._against) / self._precision - both
        return [summed(by_precision, weight)]

    def _tables(self) -> Iterator[tuple[Array, Array]]:
        """Some people with one number of trials, and their (count, person) P(count or fewer)."""
        for trials, same in self._by_trials:
            count = np.arange(trials)[:, None]
            for people in np.array_split(same, 1 + int(len(same) * trials) // TABLE_CELLS):
                ratios = (count + self._for[people]) / (trials - 1 - count + self._against[people])
                log_mass = np.zeros((len(count) + 1, len(people)))
                np.cumsum(np.log(ratios * (trials - count) / (count + 1)), axis=0, out=log_mass[1:])
                total = np.exp(log_mass - log_mass.max(axis=0)).cumsum(axis=0)
                yield people, total / total[-1]

    @cached_property
    def _by_trials(self) -> list[tuple[float, Array]]:
        order = np.argsort(self._trials.astype(np.int16), kind="stable")
        sizes, starts = np.unique(self._trials[order], return_index=True)
        return list(zip(sizes, np.split(order, starts[1:]), strict=False))

    def normal_score(self, values: Array, generator: np.random.Generator) -> Array:
        rank = generator.random(len(values))
        for people, total in self._tables():
            count, place = values[people].astype(int), np.arange(len(people))
            below = np.where(count > 0, total[count - 1, place], 0)
            rank[people] = below + rank[people] * (total[count, place] - below)
        return ndtri(rank.clip(SMALLEST_TAIL, 1 - SMALLEST_TAIL))

    def quantile(self, score: Array) -> Array:
        rank, count = ndtr(score), np.empty(len(score))
        for people, total in self._tables():
            count[people] = (total < rank[people]).sum(axis=0)
        return count


class BetaBinomial(Binomial):
    name = "beta_binomial"
    extras = (Extra("precision", Prior("lognormal", (3, 1.5)), log_start=(2.5, 0.5)),)

    def _given(self, log_odds: Array, trials: Array | None, extras: list[Array]) -> Distribution:
        assert trials is not None
        return BetaBinomialDistribution(log_odds, trials, *extras)
