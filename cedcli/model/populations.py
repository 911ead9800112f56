"""From draws of the parameters to the strata's sizes and means, of which all effects are made."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.model.blocks import distinct_rows
from cedcli.model.families.base import Distribution
from cedcli.model.likelihood import Parameters
from cedcli.model.posterior import Posterior
from cedcli.model.probit import Probit

CHUNK_CELLS = 16_000  # draw-person pairs that stay in cache


class StratumMeans(NamedTuple):
    shares: Array  # (draw, stratum)
    means: Array  # (draw, stratum, cell): that cell's outcome over that stratum's people


class SuperPopulation:
    """New clusters of people with the trial's covariates."""

    def __init__(self, posterior: Posterior, response: int) -> None:
        self._posterior = posterior
        self._family = posterior.mixture.responses[response].family
        self._cells = posterior.layout.cell_predictors[response]
        matrix = posterior.mixture.design.matrix
        order, starts = distinct_rows(matrix)
        self._design = matrix[order[starts]].T.astype(np.float32, order="C")
        self._weights = np.diff(starts, append=len(order)) / len(order)

    def __call__(self, parameters: Parameters, generator: np.random.Generator) -> StratumMeans:
        layout, mixture = self._posterior.layout, self._posterior.mixture
        draws, strata = len(parameters.values), len(mixture.strata)
        variance = (layout.set_loading @ parameters.values.T[layout.set_sd] ** 2)[..., None]
        # A normal cluster effect only flattens a probit.
        step_coefficients = (parameters.coefficients / np.sqrt(1 + variance))[: mixture.steps]
        # Single precision errs by parts in ten million, far below any Monte Carlo error.
        cell_coefficients = parameters.coefficients[self._cells].astype(np.float32)
        spread = np.sqrt(variance[self._cells]).astype(np.float32)

        shares, totals = np.zeros((draws, strata)), np.zeros((draws, strata, len(self._cells)))
        size = max(CHUNK_CELLS // draws, 1)
        for start in range(0, len(self._weights), size):
            design = self._design[:, start : start + size]
            weights = self._weights[start : start + size]
            chances = Probit(step_coefficients @ design).probabilities(tuple(range(strata)))
            mass = np.empty((draws, strata, len(weights)))
            for stratum, chance in enumerate(chances):
                mass[:, stratum] = weights * chance
            shares += mass.sum(axis=-1)
            means = self._family.mean(cell_coefficients @ design, spread).astype(float)
            totals += mass @ means.transpose(1, 2, 0)
        means = totals / shares[..., None]
        return StratumMeans(shares, self._family.location + self._family.scale * means)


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
        self._wanted = wanted
        self._correlation = correlation
        self._extras = [
            posterior.layout.owned_by(extra.name, self._cells)
            for extra in self._response.family.extras
        ]

    def __call__(self, parameters: Parameters, generator: np.random.Generator) -> StratumMeans:
        mixture, exact = self._posterior.mixture, self._posterior.exact
        counts = np.zeros((len(parameters.values), len(mixture.strata)))
        totals = np.zeros((*counts.shape, len(self._cells)))
        for block, likelihood in zip(exact.blocks, exact.likelihoods(parameters), strict=True):
            limits = likelihood.membership().cumsum(axis=0)[:-1]
            row_of = np.arange(len(block.people))
            if block.copies is not None:
                row_of = np.arange(len(block.copies)).repeat(block.copies.astype(int))
            size = max(4 * CHUNK_CELLS // len(counts), 1)
            for start in range(0, len(row_of), size):
                people, rows = block.people[start : start + size], row_of[start : start + size]
                chosen = (generator.random((len(counts), len(rows))) > limits[..., rows]).sum(0)
                for index, stratum in enumerate(block.strata):
                    members = chosen == index
                    counts[:, stratum] += members.sum(axis=1)
                    totals[:, stratum] += self._totals(
                        parameters, stratum, people, members, generator
                    )
        means = totals / np.where(counts > 0, counts, np.nan)[..., None]
        family = self._response.family
        return StratumMeans(counts / mixture.people, family.location + family.scale * means)

    def _totals(
        self,
        parameters: Parameters,
        stratum: int,
        people: Array,
        members: Array,
        generator: np.random.Generator,
    ) -> Array:
        """Each wanted cell's outcomes, summed in each draw over those of a block in `stratum`."""
        mixture, response = self._posterior.mixture, self._response
        draw, place = np.nonzero(members)
        values = response.values[people][place]
        trials = None if response.trials is None else response.trials[people][place]
        design = mixture.design.matrix[people].T

        def distribution(cell: int) -> Distribution:
            predictor = parameters.coefficients[self._cells[cell]] @ design
            if mixture.cluster is not None:
                loading = self._posterior.layout.set_loading[self._cells[cell]]
                predictor += loading @ parameters.effects[..., mixture.cluster[people]]
            extras = [parameters.values[:, places[cell]][draw] for places in self._extras]
            return response.family.at(predictor[members], trials, extras)

        def blend(score: Array | float, correlation: float) -> Array:
            """Standard normal scores that have this correlation with `score`."""
            if correlation == 1:
                return np.asarray(score)
            noise = generator.standard_normal(len(draw))
            return correlation * score + np.sqrt(1 - correlation**2) * noise

        missing = np.isnan(response.values[people[0]])
        own = None if missing else response.observed_cell[people[0], stratum]
        loading = np.sqrt(self._correlation)  # of each outcome's score on the person's own level
        if own is None or loading == 0 or list(self._wanted[stratum]) == [own]:
            level = blend(0.0, 0)
        else:
            level = blend(distribution(own).normal_score(values, generator), loading)
        totals = np.zeros((len(members), len(self._cells)))
        for cell in self._wanted[stratum]:
            outcomes = values if cell == own else distribution(cell).quantile(blend(level, loading))
            rates = outcomes if trials is None else outcomes / trials
            totals[:, cell] = np.bincount(draw, rates, minlength=len(members))
        return totals
