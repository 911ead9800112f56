"""The two populations, as the people who walk the tree of histories."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from cedcli.arrays import Array
from cedcli.designs.sequential.paths import Crowd, Node
from cedcli.model.blocks import distinct_rows
from cedcli.model.layout import Parameters
from cedcli.model.populations import blend, chunks, strata_chances
from cedcli.model.posterior import Posterior

CHUNK_CELLS = 50_000  # draw-person pairs
FEWEST_POINTS = 500
NOT_SEEN = np.array(False)


class _NewPeople(Crowd):
    def __init__(
        self,
        posterior: Posterior,
        parameters: Parameters,
        baseline: Array,
        weights: Array,
        averages: Array,
        scores: Array,
    ) -> None:
        self._posterior, self._scores = posterior, scores
        self.parameters, self.baseline, self.weights = parameters, baseline, weights
        self.averages = averages
        variances = posterior.layout.cluster_variances(parameters.values, slice(None), baseline)
        self._spread = np.sqrt(variances)

    def respond(self, node: Node, *, feeds: bool) -> tuple[Array, Array, Array]:
        family = node.family
        spread = self._spread[self._posterior.layout.cell_predictors[node.response][node.cell]]
        values = mean = family.mean(node.predictor, spread, node.extras)
        if feeds:
            own, *of_cluster = self._scores[node.response]
            predictor = sum((spread * each for each in of_cluster), node.predictor)
            values = family.quantiles(predictor, None, node.extras, own)
        return values, mean, NOT_SEEN


class SuperCrowds:
    """New people with the trial's covariates, in new clusters.

    Intermediates are integrated out on a lattice of normal scores, shifted at random in each draw.
    That is unbiased, and adds far less noise than independent scores would.
    """

    def __init__(self, posterior: Posterior, complier: int, averages: Array) -> None:
        self._posterior, self._complier = posterior, complier
        mixture = posterior.mixture
        baseline = mixture.design.baseline
        order, starts = distinct_rows(baseline)
        self._shape = len(mixture.responses) - 1, 1 + bool(mixture.clusters)
        if self._shape[0]:
            order = order.repeat(-(-FEWEST_POINTS // len(order)))
            starts = np.arange(len(order))
        self._baseline = baseline[order[starts]].T.astype(np.float32, order="C")
        own = np.add.reduceat(averages[:, order], starts, axis=1)
        self._averages = (own / own.sum(axis=1, keepdims=True)).astype(np.float32)
        # Powers of this number make the most even of Kronecker sequences (Roberts, 2018).
        dimensions, root = int(np.prod(self._shape)), 2.0
        for _ in range(50):
            root = (1 + root) ** (1 / (dimensions + 1))
        points = np.arange(len(starts)) / root ** np.arange(1, dimensions + 1)[:, None] % 1
        scores = ndtri((points.argsort(axis=1).argsort(axis=1) + 0.5) / len(starts))
        self._scores = np.tile(scores, 2).astype(np.float32)

    def __call__(
        self, parameters: Parameters, generator: np.random.Generator
    ) -> Iterator[tuple[Array, Crowd]]:
        """Each crowd, after its (average, draw, stratum) part of the shares."""
        draws, points = len(parameters.values), self._baseline.shape[1]
        shifts = generator.integers(points, size=(len(self._scores), draws))
        for some in chunks(points, max(CHUNK_CELLS // draws, 1)):
            baseline, averages = self._baseline[:, some], self._averages[:, some]
            mass = strata_chances(self._posterior, parameters, baseline)
            windows = np.lib.stride_tricks.sliding_window_view(self._scores, mass.shape[-1], axis=1)
            scores = windows[np.arange(len(shifts))[:, None], (shifts + some.start) % points]
            scores = scores.reshape(*self._shape, *mass.shape[1:])
            weights = mass[self._complier].astype(np.float32)
            yield (
                (mass @ averages.T).T,
                _NewPeople(self._posterior, parameters, baseline, weights, averages, scores),
            )


class _TrialPeople(Crowd):
    def __init__(
        self,
        source: FiniteCrowds,
        parameters: Parameters,
        people: Array,
        weights: Array,
        generator: np.random.Generator,
    ) -> None:
        self._source, self._people, self._generator = source, people, generator
        design = source.posterior.mixture.design
        self.parameters, self.weights = parameters, weights
        self.baseline = design.baseline[people].T
        self.averages = source.averages[:, people]
        self._levels: dict[int, tuple[Array, Array]] = {}

    def _own_cells(self, response: int) -> Array:
        """Where their observed value came from, if they are compliers; -1 if they have none."""
        observed = self._source.posterior.mixture.responses[response]
        cells = observed.observed_cell[self._people, self._source.complier]
        return np.where(np.isnan(observed.values[self._people]), -1, cells)

    def _scores(self, response: int) -> tuple[Array, Array]:
        """Of a person's observed value; and what their values share, whatever their history."""
        source, own = self._source, self._own_cells(response)
        if response not in self._levels:
            level = self._generator.standard_normal(self.weights.shape)
            self._levels[response] = scores, _ = np.zeros(level.shape), level
            needed = source.loading or source.posterior.mixture.responses[response].family.censored
            for cell in np.unique(own[own >= 0]).tolist() if needed else ():
                some = own == cell
                scores[:, some] = source.posterior.scores(
                    self.parameters, response, cell, self._people[some], self._generator
                )
                level[:, some] = blend(scores[:, some], source.loading, self._generator)
        return self._levels[response]

    def respond(self, node: Node, *, feeds: bool) -> tuple[Array, Array, Array]:
        mixture, layout = self._source.posterior.mixture, self._source.posterior.layout
        observed, predictor = mixture.responses[node.response], node.predictor
        if mixture.cluster is not None:
            own = layout.cell_predictors[node.response][[node.cell]]
            cluster, effects = mixture.cluster[self._people], self.parameters.effects
            predictor = predictor + layout.cluster_offsets(effects, own, self.baseline, cluster)[0]
        trials = None if observed.trials is None else observed.trials[self._people]
        own_score, level = self._scores(node.response)
        score = blend(level, self._source.loading, self._generator)
        kept = seen = self._own_cells(node.response) == node.cell
        if node.family.censored:
            score = np.where(seen, own_score, score)
            kept = seen & (observed.values[self._people] > 0)
        drawn = node.family.quantiles(predictor, trials, node.extras, score)
        values = np.where(kept, observed.values[self._people], drawn)
        return values, node.family.summary(values) / (1 if trials is None else trials), seen


class FiniteCrowds:
    """The trial's own people: what was observed is kept, and the rest drawn through a copula."""

    def __init__(
        self, posterior: Posterior, complier: int, averages: Array, correlation: float
    ) -> None:
        self.posterior, self.complier, self.loading = posterior, complier, np.sqrt(correlation)
        self.averages = averages
        self._people = np.flatnonzero(posterior.mixture.possible[:, complier])

    def __call__(
        self, parameters: Parameters, strata: Array, generator: np.random.Generator
    ) -> Iterator[tuple[Array, Crowd]]:
        count = len(self.posterior.mixture.strata)
        shares = np.stack([self.averages @ (strata == at).T for at in range(count)], axis=-1)
        for some in chunks(len(self._people), max(CHUNK_CELLS // len(strata), 1)):
            people = self._people[some]
            weights = 1.0 * (strata[:, people] == self.complier)
            yield (
                shares * (not some.start),
                _TrialPeople(self, parameters, people, weights, generator),
            )
