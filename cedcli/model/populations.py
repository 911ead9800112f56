"""From draws of the parameters to the strata's sizes and means, of which all effects are made.

`weights` are (average, person): how much each person counts in the whole trial, then in each
subgroup. Each row sums to 1.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.model.blocks import distinct_rows
from cedcli.model.families.base import Family, Ranks
from cedcli.model.layout import Parameters
from cedcli.model.posterior import Posterior
from cedcli.model.probit import FinerProbit, Probit, Steps

CHUNK_CELLS = 16_000  # draw-person pairs that stay in cache
CHUNK_PEOPLE = 4_000
MANY_PROFILES = 400  # of covariates; over so many, the quick probit's errors of 0.00001 cancel

Pool = Array  # a row for each stratum that is seen in one group: it, and its cell


class StratumMeans(NamedTuple):
    shares: Array  # (..., draw, stratum)
    # (..., draw, stratum, cell): that cell's outcome over that stratum's people. Pools follow.
    means: Array


def chunks(count: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]


def strata_chances(posterior: Posterior, parameters: Parameters, design: Array) -> Array:
    """(stratum, draw, person) in a new cluster, for the first rows of a (column, person) design."""
    steps = slice(posterior.mixture.steps)
    probit: type[Steps]
    coefficients, probit = parameters.coefficients[steps, :, : len(design)], Probit
    if design.shape[1] >= MANY_PROFILES:
        coefficients, probit = coefficients.astype(np.float32), FinerProbit
    predictors = coefficients @ design
    # A normal cluster effect only flattens a probit.
    predictors /= np.sqrt(1 + posterior.layout.cluster_variances(parameters.values, steps, design))
    with np.errstate(over="ignore"):
        return probit(predictors).of_every_stratum()


def draw_strata(
    posterior: Posterior, parameters: Parameters, generator: np.random.Generator
) -> Array:
    """(draw, person), from their full conditional."""
    exact = posterior.exact
    strata = np.empty((len(parameters.values), posterior.mixture.people), np.int8)
    for block, likelihood in zip(exact.blocks, exact.likelihoods(parameters), strict=True):
        chosen = np.zeros((len(strata), len(block.people)), np.int8)
        if len(block.strata) > 1:
            limits = likelihood.membership().cumsum(axis=0)[:-1, :, block.row_of]
            (generator.random(chosen.shape) > limits).sum(axis=0, out=chosen)
        strata[:, block.people] = np.array(block.strata, np.int8)[chosen]
    return strata


def blend(score: Array, correlation: float, generator: np.random.Generator) -> Array:
    """Standard normal scores that have this correlation with `score`."""
    if correlation == 1:
        return score
    return correlation * score + np.sqrt(1 - correlation**2) * generator.standard_normal(
        score.shape
    )


class SuperPopulation:
    """New clusters of people with the trial's covariates."""

    def __init__(self, posterior: Posterior, weights: Array) -> None:
        self._posterior, baseline = posterior, posterior.mixture.design.baseline
        order, starts = distinct_rows(baseline)
        self._design = baseline[order[starts]].T.astype(np.float32, order="C")
        self._weights = np.add.reduceat(weights[:, order], starts, axis=1).astype(np.float32)

    def _pieces(self, parameters: Parameters) -> Iterator[tuple[slice, Array, Array, Array]]:
        """Some draws and some people's design; their chances, and those times their weights."""
        people = self._design.shape[1]
        size = min(people, CHUNK_PEOPLE)
        for own, some in product(
            chunks(people, size), chunks(len(parameters.values), CHUNK_CELLS // size)
        ):
            design = self._design[:, own]
            chances = strata_chances(self._posterior, parameters.of(some), design)
            yield some, design, chances, chances.swapaxes(0, 1) * self._weights[:, None, None, own]

    def _zeros(self, parameters: Parameters, columns: int) -> Array:
        strata = len(self._posterior.mixture.strata)
        return np.zeros((len(self._weights), len(parameters.values), strata, columns))

    def shares(self, parameters: Parameters) -> Array:
        """(average, draw, stratum)"""
        totals = self._zeros(parameters, 1)[..., 0]
        for some, _, _, mass in self._pieces(parameters):
            totals[:, some] += mass.sum(axis=-1)
        return totals

    def covariates(self, parameters: Parameters) -> Array:
        """(average, draw, stratum, design column): each one's total over each stratum."""
        totals = self._zeros(parameters, len(self._design))
        for some, design, _, mass in self._pieces(parameters):
            totals[:, some] += mass @ design.T
        return totals

    def __call__(
        self, parameters: Parameters, response: int, family: Family, pools: Sequence[Pool] = ()
    ) -> StratumMeans:
        """A pool's mean is that of its cells, by their strata's chances given the covariates."""
        layout = self._posterior.layout
        cells, of_cell = np.unique(layout.cell_predictors[response], return_inverse=True)
        # Single precision errs by parts in ten million, far below any Monte Carlo error.
        coefficients = parameters.coefficients[cells, :, : len(self._design)].astype(np.float32)
        extras = layout.extras_of(parameters.values, family, cells)
        totals = self._zeros(parameters, len(cells) + len(pools))
        shares = np.zeros(totals.shape[:-1])
        for some, design, chances, mass in self._pieces(parameters):
            spread = np.sqrt(layout.cluster_variances(parameters.values[some], cells, design))
            means = family.mean(
                coefficients[:, some] @ design, spread, [each[:, some] for each in extras]
            )
            pooled = [
                np.average(means[of_cell[own]], axis=0, weights=chances[strata] + 1e-30)[None]
                for strata, own in (pool.T for pool in pools)
            ]
            shares[:, some] += mass.sum(axis=-1)
            totals[:, some] += mass @ (np.vstack([means, *pooled]) if pools else means).transpose(
                1, 2, 0
            )
        columns = np.r_[of_cell, len(cells) + np.arange(len(pools))]
        return StratumMeans(shares, totals[..., columns] / shares[..., None])


class FinitePopulation:
    """The people in the trial: what was observed is kept, and the rest is drawn.

    `wanted[stratum]` lists the cells whose outcome is needed for that stratum's people. One
    person's outcomes in different cells have a Gaussian copula with the given correlation.
    """

    def __init__(
        self,
        posterior: Posterior,
        weights: Array,
        family: Family,
        wanted: Sequence[Sequence[int]],
        correlation: float,
    ) -> None:
        self._posterior, self._weights, self._family = posterior, weights, family
        self._response = posterior.mixture.responses[0]
        self._wanted, self._correlation = wanted, correlation

    def __call__(
        self, parameters: Parameters, strata: Array, offsets: Array, generator: np.random.Generator
    ) -> StratumMeans:
        """`offsets` are (average, draw, stratum, cell), and move each cell's whole distribution."""
        shares, totals = np.zeros(offsets.shape[:-1]), np.zeros(offsets.shape)
        size = max(4 * CHUNK_CELLS // len(strata), 1)
        for block in self._posterior.exact.blocks:
            missing = np.isnan(self._response.values[block.people])
            alike = block.people[missing], block.people[~missing]
            for people in (each[chunk] for each in alike for chunk in chunks(len(each), size)):
                weights, chosen = self._weights[:, people], strata[:, people]
                for stratum in block.strata:
                    members = chosen == stratum
                    share, dense = weights @ members.T, np.zeros(members.shape)
                    shares[..., stratum] += share
                    own, moves = self._own_cell(people[0], stratum), offsets[..., stratum, :]
                    for cell, outcomes in self._outcomes(
                        parameters, stratum, people, members, generator
                    ):
                        dense[members] = outcomes
                        total = weights @ dense.T
                        if cell != own:
                            # An observed outcome holds its own cell's offset, and passes it on.
                            held = 0 if own is None else self._correlation * moves[..., own]
                            total += share * (moves[..., cell] - held)
                        totals[..., stratum, cell] += total
        return StratumMeans(shares, totals / np.where(shares > 0, shares, np.nan)[..., None])

    def _own_cell(self, person: int, stratum: int) -> int | None:
        response = self._response
        return (
            None if np.isnan(response.values[person]) else response.observed_cell[person, stratum]
        )

    def _outcomes(
        self,
        parameters: Parameters,
        stratum: int,
        people: Array,
        members: Array,
        generator: np.random.Generator,
    ) -> Iterator[tuple[int, Array]]:
        """In each wanted cell, for the `members` of one stratum among (draw, `people`)."""
        response, family, own = self._response, self._family, self._own_cell(people[0], stratum)
        place = np.nonzero(members)[1]
        values = response.values[people][place]
        trials = 1 if response.trials is None else response.trials[people][place]

        def distribution(cell: int) -> Ranks:
            return self._posterior.ranks(parameters, 0, cell, people, members)

        loading = np.sqrt(self._correlation)  # of each outcome's score on the person's own level
        alone = loading == 0 or list(self._wanted[stratum]) == [own]
        if own is None or (alone and not family.censored):
            level = generator.standard_normal(len(place))
        else:
            seen = distribution(own)
            score = seen.normal_score(values, generator)
            level = blend(score, loading, generator)
            if family.censored:
                values = np.where(values < 0, seen.quantile(score), values)
        for cell in self._wanted[stratum]:
            outcomes = values
            if cell != own:
                outcomes = distribution(cell).quantile(blend(level, loading, generator))
            yield cell, family.summary(outcomes) / trials
