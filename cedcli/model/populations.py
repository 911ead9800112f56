"""From draws of the parameters to the strata's sizes and means, of which all effects are made."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.model.blocks import Block, distinct_rows
from cedcli.model.families.base import Ranks
from cedcli.model.layout import Parameters
from cedcli.model.posterior import Posterior
from cedcli.model.probit import Probit

CHUNK_CELLS = 16_000  # draw-person pairs that stay in cache
CHUNK_PEOPLE = 4_000


class StratumMeans(NamedTuple):
    shares: Array  # (draw, stratum)
    means: Array  # (draw, stratum, cell): that cell's outcome over that stratum's people


def chunks(count: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]


def strata_chances(posterior: Posterior, parameters: Parameters, design: Array) -> Array:
    """(stratum, draw, person) in a new cluster, for the first rows of a (column, person) design."""
    mixture, variance = posterior.mixture, posterior.layout.cluster_variances(parameters.values)
    # A normal cluster effect only flattens a probit.
    flattened = (parameters.coefficients / np.sqrt(1 + variance))[: mixture.steps, :, : len(design)]
    result = np.empty((len(mixture.strata), len(parameters.values), design.shape[1]))
    result[:] = Probit(flattened @ design).probabilities(tuple(range(len(result))))
    return result


def draw_strata(
    posterior: Posterior, parameters: Parameters, generator: np.random.Generator
) -> Iterator[tuple[Block, Array]]:
    """From their full conditional: for each (draw, person) of a block, a place in its strata."""
    exact = posterior.exact
    for block, likelihood in zip(exact.blocks, exact.likelihoods(parameters), strict=True):
        chosen = np.zeros((len(parameters.values), len(block.people)), np.int8)
        if len(block.strata) > 1:
            limits = likelihood.membership().cumsum(axis=0)[:-1, :, block.row_of]
            (generator.random(chosen.shape) > limits).sum(axis=0, out=chosen)
        yield block, chosen


def blend(score: Array, correlation: float, generator: np.random.Generator) -> Array:
    """Standard normal scores that have this correlation with `score`."""
    if correlation == 1:
        return score
    return correlation * score + np.sqrt(1 - correlation**2) * generator.standard_normal(
        score.shape
    )


class SuperPopulation:
    """New clusters of people with the trial's covariates."""

    def __init__(self, posterior: Posterior, response: int) -> None:
        self._posterior = posterior
        self._family = posterior.mixture.responses[response].family
        predictors = posterior.layout.cell_predictors[response]
        self._cells, self._of_cell = np.unique(predictors, return_inverse=True)
        matrix = posterior.mixture.design.matrix
        order, starts = distinct_rows(matrix)
        self._design = matrix[order[starts]].T.astype(np.float32, order="C")
        self._weights = np.diff(starts, append=len(order)) / len(order)

    def __call__(self, parameters: Parameters) -> StratumMeans:
        layout, mixture = self._posterior.layout, self._posterior.mixture
        draws, strata = len(parameters.values), len(mixture.strata)
        variance = layout.cluster_variances(parameters.values)
        # Single precision errs by parts in ten million, far below any Monte Carlo error.
        cell_coefficients = parameters.coefficients[self._cells].astype(np.float32)
        spread = np.sqrt(variance[self._cells]).astype(np.float32)
        extras = layout.extras_of(parameters.values, self._family, self._cells)

        shares, totals = np.zeros((draws, strata)), np.zeros((draws, strata, len(self._cells)))
        size = min(len(self._weights), CHUNK_PEOPLE)
        for people, some in product(
            chunks(len(self._weights), size), chunks(draws, CHUNK_CELLS // size)
        ):
            design, weights = self._design[:, people], self._weights[people]
            means = self._family.mean(
                cell_coefficients[:, some] @ design, spread[:, some], [e[:, some] for e in extras]
            )
            chances = strata_chances(self._posterior, parameters.of(some), design)
            mass = (chances * weights).swapaxes(0, 1)
            shares[some] += mass.sum(axis=-1)
            totals[some] += mass @ means.astype(float).transpose(1, 2, 0)
        return StratumMeans(shares, totals[..., self._of_cell] / shares[..., None])


class FinitePopulation:
    """The people in the trial: what was observed is kept, and the rest is drawn.

    `wanted[stratum]` lists the cells whose outcome is needed for that stratum's people. One
    person's outcomes in different cells have a Gaussian copula with the given correlation.
    """

    def __init__(
        self,
        posterior: Posterior,
        response: int,
        wanted: Sequence[Sequence[int]],
        correlation: float,
    ) -> None:
        self._posterior = posterior
        self._response = posterior.mixture.responses[response]
        self._cells = posterior.layout.cell_predictors[response]
        self._index, self._wanted = response, wanted
        self._correlation = correlation

    def __call__(
        self, parameters: Parameters, offsets: Array, generator: np.random.Generator
    ) -> StratumMeans:
        """`offsets` are (draw, cell), and move each cell's whole distribution."""
        mixture = self._posterior.mixture
        counts = np.zeros((len(parameters.values), len(mixture.strata)))
        totals = np.zeros((*counts.shape, len(self._cells)))
        for block, places in draw_strata(self._posterior, parameters, generator):
            missing = np.isnan(self._response.values[block.people])
            size = max(4 * CHUNK_CELLS // len(counts), 1)
            alike = map(np.flatnonzero, (missing, ~missing))
            for some in (each[chunk] for each in alike for chunk in chunks(len(each), size)):
                people, chosen = block.people[some], places[:, some]
                for index, stratum in enumerate(block.strata):
                    members = chosen == index
                    counts[:, stratum] += members.sum(axis=1)
                    totals[:, stratum] += self._totals(
                        parameters, offsets, stratum, people, members, generator
                    )
        means = totals / np.where(counts > 0, counts, np.nan)[..., None]
        return StratumMeans(counts / mixture.people, means)

    def _totals(
        self,
        parameters: Parameters,
        offsets: Array,
        stratum: int,
        people: Array,
        members: Array,
        generator: np.random.Generator,
    ) -> Array:
        """Each wanted cell's outcomes, summed in each draw over those of a block in `stratum`."""
        response = self._response
        draw, place = np.nonzero(members)
        values = response.values[people][place]
        trials = None if response.trials is None else response.trials[people][place]

        def distribution(cell: int) -> Ranks:
            return self._posterior.ranks(parameters, self._index, cell, people, members)

        missing = np.isnan(response.values[people[0]])
        own = None if missing else response.observed_cell[people[0], stratum]
        loading = np.sqrt(self._correlation)  # of each outcome's score on the person's own level
        if own is None or loading == 0 or list(self._wanted[stratum]) == [own]:
            level = generator.standard_normal(len(draw))
        else:
            level = blend(distribution(own).normal_score(values, generator), loading, generator)
        totals = np.zeros((len(members), len(self._cells)))
        for cell in self._wanted[stratum]:
            outcomes = (
                values
                if cell == own
                else distribution(cell).quantile(blend(level, loading, generator))
            )
            rates = outcomes if trials is None else outcomes / trials
            totals[:, cell] = np.bincount(draw, rates, minlength=len(members))
        # A person's observed outcome already holds its own cell's offset, and passes it on.
        moves = offsets - (0 if own is None else self._correlation * offsets[:, [own]])
        drawn = [cell for cell in self._wanted[stratum] if cell != own]
        totals[:, drawn] += members.sum(axis=1)[:, None] * moves[:, drawn]
        return totals
