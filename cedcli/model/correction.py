"""Moving each cell's mean by what the model leaves unexplained in the group that shows it.

No shape fits a real outcome exactly, and in a long tail a slight misfit is a large error in a
mean. So each draw's means move by the mean residual of each observed group, plus a draw of that
mean's sampling error. Whatever randomization identifies then no longer rests on the shape.
"""

from collections.abc import Iterator

import numpy as np

from cedcli.arrays import Array
from cedcli.model.blocks import Block
from cedcli.model.layout import Parameters, Predictors
from cedcli.model.posterior import Posterior
from cedcli.model.probit import FastProbit

MODEL_PEOPLE = 10  # the model's weight against a group's residuals, so that it rules a tiny group
FEWEST_DEGREES = 2
TINY = 1e-12


class Correction:
    """For new clusters, residuals hold the clusters' effects, and a cluster's errors go together.

    For the trial's own clusters they are taken given those effects, and are independent.
    """

    def __init__(self, posterior: Posterior, weights: Array, *, new_clusters: bool) -> None:
        self._posterior, self._new_clusters = posterior, new_clusters
        self._response = response = posterior.mixture.responses[0]
        weights = weights / weights.max(axis=1, keepdims=True) * ~np.isnan(response.values)
        # (5, average, row): each row's sums of w, w y, w^2, w^2 y and w^2 y^2.
        self._moments = []
        for block in posterior.fast.blocks:
            own, values = weights[:, block.people], np.nan_to_num(response.values[block.people])
            terms = np.array([own, own * values, own**2, own**2 * values, (own * values) ** 2])
            starts = np.flatnonzero(np.diff(block.row_of, prepend=-1))
            self._moments.append(np.add.reduceat(terms, starts, axis=2))
        self._arm, self._degrees = self._arms(weights)

    def _arms(self, weights: Array) -> tuple[Array, Array]:
        """Which groups share clusters, and so a variance; and its degrees of freedom."""
        mixture, response = self._posterior.mixture, self._response
        groups = len(response.groups)
        if mixture.cluster is None:
            return np.zeros(groups, int), np.ones(1)
        group = response.observed_group[np.arange(mixture.people), mixture.possible.argmax(axis=1)]
        lone = mixture.cluster < 0
        cluster = np.where(lone, mixture.clusters + np.cumsum(lone), mixture.cluster)
        place, count = group + groups * cluster, groups * (cluster.max() + 1)
        sizes = np.array([np.bincount(place, own, count).reshape(-1, groups).T for own in weights])
        linked = np.linalg.matrix_power((sizes[0] @ sizes[0].T + np.eye(groups)) > 0, groups)
        sizes = linked @ sizes
        effective = sizes.sum(axis=-1) ** 2 / (np.square(sizes).sum(axis=-1) + TINY)
        return linked.argmax(axis=1), np.maximum(effective - 1, FEWEST_DEGREES)[:, None]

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
        """Of each of the block's strata and a recorded outcome, up to a common factor."""
        predictor, variance = self._predict(block, parameters, slice(block.steps))
        steps = FastProbit(predictor / np.sqrt(1 + variance))
        chances = np.array(steps.probabilities(block.strata, block.strata[0]))
        if self._response.recorded_by is not None:
            chances *= self._means(block, parameters, self._response.recorded_by)
        return chances + np.float32(1e-30)

    def _fitted(self, parameters: Parameters) -> Iterator[tuple[Block, int, Array, Array, Array]]:
        """A block and a group; each row's part in it and fitted mean; and the rows' moments."""
        fast, rough = self._posterior.fast, Parameters(*(e.astype(np.float32) for e in parameters))
        for index, (block, moments) in enumerate(zip(fast.blocks, self._moments, strict=True)):
            if not moments[0].any():
                continue
            means = self._means(block, rough, 0)
            chances = self._chances(block, rough) if np.any(means[1:] != means[0]) else None
            groups = self._response.observed_group[block.people[0], list(block.strata)]
            for group in np.unique(groups).tolist():
                within = groups == group
                fitted, part = means[within][0], np.ones(means.shape[1:])
                if chances is not None:
                    fitted = np.average(means[within], axis=0, weights=chances[within])
                if not within.all():
                    # Without a record of uptake, a person counts in each group they may be in.
                    part *= fast.likelihood(index, rough).membership()[within].sum(axis=0)
                yield block, group, part, fitted, moments

    def _by_group(
        self, parameters: Parameters, generator: np.random.Generator
    ) -> tuple[Array, Array]:
        """(average, draw, group): the mean residual with a draw of its error; its weight."""
        shape = self._moments[0].shape[1], len(parameters.values), len(self._response.groups)
        clusters = self._posterior.mixture.clusters * self._new_clusters
        # Sums of w, w r, w^2, w^2 r and w^2 r^2 over those whose errors are independent.
        apart, (sizes, totals) = np.zeros((5, *shape)), np.zeros((2, *shape, clusters))
        every_square = np.zeros(shape)
        for block, group, part, fitted, moments in self._fitted(parameters):
            plain, weighted = moments @ part.T, part * fitted
            every_square[..., group] += plain[2]
            if clusters and block.runs:
                count, total = moments[:2, :, None]
                own = np.s_[:, :, group, block.runs.clusters]
                sizes[own] += block.runs.totals(count * part)
                totals[own] += block.runs.totals(total * part - count * weighted)
            else:
                once = moments @ weighted.T
                plain[[1, 3]] -= once[[0, 2]]
                plain[4] += moments[2] @ (weighted * fitted).T - 2 * once[3]
                apart[..., group] += plain
        mass = apart[0] + sizes.sum(axis=-1) + TINY
        mean = (apart[1] + totals.sum(axis=-1)) / mass
        people = mass**2 / (every_square + TINY)

        # A unit's own pull on the mean shrinks its residual; CR2 undoes that.
        squares = apart[4] - 2 * mean * apart[3] + apart[2] * mean**2
        error = np.sqrt(np.maximum(squares, 0) * people / np.maximum(people - 1, 1))
        error *= generator.standard_normal(shape)
        if clusters:
            left = np.maximum(1 - sizes / mass[..., None], 1e-6)
            scores = (totals - sizes * mean[..., None]) / np.sqrt(left)
            error += np.vecdot(scores, generator.standard_normal((shape[1], 1, clusters)))
            doubt = self._degrees / generator.chisquare(self._degrees, shape)
            error *= np.sqrt(doubt[..., self._arm])
        units = mass**2 / (apart[2] + np.vecdot(sizes, sizes) + TINY)
        model = np.maximum(MODEL_PEOPLE / (people + MODEL_PEOPLE), 1 / np.maximum(units, 1) ** 2)
        # The part of the posterior's variance that the correction cancels, it has to put back.
        return (1 - model) * mean + np.sqrt(1 - model**2) * error / mass, mass

    def __call__(
        self, parameters: Parameters, seen: Array, generator: np.random.Generator
    ) -> Array:
        """What to add to each cell's mean, on the family's working scale.

        It and `seen`, each cell's share of the recorded outcomes, are (average, draw, cell).
        """
        groups, (residuals, mass) = self._response.groups, self._by_group(parameters, generator)
        offsets, settled = np.zeros(seen.shape), set[int]()
        # A cell that is seen alone takes its own groups' residual; its company takes what is left.
        for cells in sorted(dict.fromkeys(groups), key=len):
            own = [group for group, each in enumerate(groups) if each == cells]
            residual = np.average(residuals[..., own], axis=-1, weights=mass[..., own])[..., None]
            members, free = list(cells), [cell for cell in cells if cell not in settled]
            if free:
                left = np.vecdot(seen[..., members], residual - offsets[..., members])
                offsets[..., free] = (left / seen[..., free].sum(axis=-1))[..., None]
            settled.update(cells)
        return offsets
