"""What the model leaves unexplained of the first response, in each group that the data show."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.model.blocks import Block
from cedcli.model.layout import Parameters, Predictors
from cedcli.model.posterior import Posterior
from cedcli.model.probit import FastProbit

MODEL_PEOPLE = 10  # the model's weight against a group's residuals, so that it rules a tiny group
TINY = 1e-12
SMALLEST_CHANCE = np.float32(1e-12)


class Piece(NamedTuple):
    """One group's people in one block."""

    block: Block
    group: int
    moments: Array  # (5, average, row): each row's sums of w, w y, w^2, w^2 y and w^2 y^2
    part: Array  # (draw, row): how much of each is in the group
    fitted: Array  # (draw, row)
    ratios: Array  # (stratum, draw, row): its chance, over that of a recorded outcome in the group


class Residuals:
    """For new clusters they hold the clusters' effects. For the trial's own, they do not."""

    def __init__(self, posterior: Posterior, weights: Array, *, new_clusters: bool) -> None:
        self._posterior, self._new_clusters = posterior, new_clusters
        self._response = response = posterior.mixture.responses[0]
        self.weights = weights / weights.max(axis=1, keepdims=True) * ~np.isnan(response.values)
        self._moments = []
        for block in posterior.fast.blocks:
            own = self.weights[:, block.people]
            values = np.nan_to_num(response.values[block.people])
            terms = np.array([own, own * values, own**2, own**2 * values, (own * values) ** 2])
            starts = np.flatnonzero(np.diff(block.row_of, prepend=-1))
            self._moments.append(np.add.reduceat(terms, starts, axis=2))

    def _predict(
        self, block: Block, parameters: Parameters, predictors: Predictors
    ) -> tuple[Array, Array]:
        """With the variance of any cluster effects that are left out."""
        layout, summed_out = self._posterior.layout, self._new_clusters or block.lone
        cluster = None if summed_out else block.cluster
        variance = layout.cluster_variances(parameters.values, predictors, block.design)
        variance = variance if summed_out else 0 * variance[..., :1]
        return layout.predict(parameters, predictors, block.design, cluster), variance

    def _means(self, block: Block, parameters: Parameters, response: int) -> Array:
        """Under each of the block's strata. Cells with one regression have one mean."""
        layout, own = self._posterior.layout, self._posterior.mixture.responses[response]
        shown = own.observed_cell[block.people[0], list(block.strata)]
        cells, of_stratum = np.unique(layout.cell_predictors[response][shown], return_inverse=True)
        predictor, variance = self._predict(block, parameters, cells)
        extras = layout.extras_of(parameters.values, own.family, cells)
        return own.family.mean(predictor, np.sqrt(variance), extras)[of_stratum]

    def _chances(self, block: Block, parameters: Parameters) -> Array:
        """Of every stratum, before any response is seen."""
        steps = self._posterior.mixture.steps
        predictor, variance = self._predict(block, parameters, slice(steps))
        return FastProbit(predictor / np.sqrt(1 + variance)).of_every_stratum() + SMALLEST_CHANCE

    def __call__(self, parameters: Parameters) -> Iterator[Piece]:
        fast, rough = self._posterior.fast, Parameters(*(e.astype(np.float32) for e in parameters))
        for block, moments in zip(fast.blocks, self._moments, strict=True):
            if not moments[0].any():
                continue
            means, chances = self._means(block, rough, 0), self._chances(block, rough)
            seen = chances[list(block.strata)]
            if self._response.recorded_by is not None:
                seen *= self._means(block, rough, self._response.recorded_by) + SMALLEST_CHANCE
            groups = self._response.observed_group[block.people[0], list(block.strata)]
            for group in np.unique(groups).tolist():
                within, part = groups == group, np.ones(means.shape[1:])
                if not within.all():
                    # Without a record of uptake, a person counts in each group they may be in.
                    (likelihood,) = fast.likelihoods(rough, [block])
                    part *= likelihood.membership()[within].sum(axis=0)
                total = seen[within].sum(axis=0)
                fitted = (seen[within] * means[within]).sum(axis=0) / total
                yield Piece(block, group, moments, part, fitted, chances / total)
