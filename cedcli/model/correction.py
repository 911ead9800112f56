"""Moving each cell's mean by what the model leaves unexplained in the group that shows it.

No shape fits a real outcome exactly, and in a long tail a slight misfit is a large error in a
mean. So each draw's means move by the mean residual of each observed group, plus a draw of that
mean's sampling error. Whatever randomization identifies then no longer rests on the shape.
"""

from collections.abc import Iterator

import numpy as np

from cedcli.arrays import Array
from cedcli.model.blocks import Block
from cedcli.model.layout import Parameters
from cedcli.model.likelihood import BlockLikelihood
from cedcli.model.posterior import Posterior
from cedcli.model.probit import FastProbit

MODEL_PEOPLE = 10  # the model's weight against a group's residuals, so that it rules a tiny group
FEWEST_DEGREES = 2
TINY = 1e-12


class Correction:
    """For new clusters, residuals hold the clusters' effects, and a cluster's errors go together.

    For the trial's own clusters they are taken given those effects, and are independent.
    """

    def __init__(self, posterior: Posterior, response: int, *, new_clusters: bool) -> None:
        self._posterior, self._new_clusters = posterior, new_clusters
        self._response = posterior.mixture.responses[response]
        self._cells = posterior.layout.cell_predictors[response]
        self._moments = []  # of each row's values: how many, their mean, their variance
        for block in posterior.fast.blocks:
            values, row = self._response.values[block.people], block.row_of
            count, values = np.bincount(row, ~np.isnan(values)), np.nan_to_num(values)
            mean = np.bincount(row, values) / np.maximum(count, 1)
            variance = np.bincount(row, (values - mean[row]) ** 2) / np.maximum(count, 1)
            self._moments.append((count, mean, variance))
        self._arm, self._degrees = self._arms()

    def _arms(self) -> tuple[Array, Array]:
        """Which groups share clusters, and so a variance; and its degrees of freedom."""
        mixture, response = self._posterior.mixture, self._response
        groups = len(response.groups)
        if mixture.cluster is None:
            return np.zeros(groups, int), np.ones(1)
        people = np.flatnonzero(~np.isnan(response.values))
        group = response.observed_group[people, mixture.possible[people].argmax(axis=1)]
        cluster = mixture.cluster[people]
        cluster = np.where(cluster < 0, mixture.clusters + np.cumsum(cluster < 0), cluster)
        sizes = np.zeros((groups, cluster.max() + 1))
        np.add.at(sizes, (group, cluster), 1)
        linked = np.linalg.matrix_power((sizes @ sizes.T + np.eye(groups)) > 0, groups)
        sizes = linked @ sizes
        effective = sizes.sum(axis=1) ** 2 / (np.square(sizes).sum(axis=1) + TINY)
        return linked.argmax(axis=1), np.maximum(effective - 1, FEWEST_DEGREES)

    def _residuals(
        self, parameters: Parameters
    ) -> Iterator[tuple[Block, int, Array, Array, Array]]:
        """A block and a group; then each row's people in it, mean residual, and variance."""
        response, layout, fast = self._response, self._posterior.layout, self._posterior.fast
        variances = layout.cluster_variances(parameters.values).astype(np.float32)
        rough = Parameters(*(each.astype(np.float32) for each in parameters))
        # Normal cluster effects flatten a probit. Only the strata's chances are taken from this.
        flat = rough.zeros()._replace(
            values=rough.values, coefficients=rough.coefficients / np.sqrt(1 + variances)
        )
        parts = zip(fast.blocks, fast.likelihoods(rough), self._moments, strict=True)
        for block, likelihood, (count, mean, variance) in parts:
            shown, summed_out = (
                (block.people[0], list(block.strata)),
                self._new_clusters or block.lone,
            )
            # Cells with one regression have one mean.
            cells, own = np.unique(self._cells[response.observed_cell[shown]], return_inverse=True)
            means = response.family.mean(
                layout.predict(rough, cells, block.design, None if summed_out else block.cluster),
                np.sqrt(variances[cells] * summed_out),
                layout.extras_of(rough.values, response.family, cells),
            )
            before = BlockLikelihood(block, flat, FastProbit) if summed_out else likelihood
            groups = response.observed_group[shown]
            for group in np.unique(groups).tolist():
                within = groups == group
                residual = mean - before.average(means[own], within)
                # Without a record of uptake, a person counts in each group that they may be in.
                weight = count if within.all() else count * likelihood.membership()[within].sum(0)
                yield block, group, np.broadcast_to(weight, residual.shape), residual, variance

    def _by_group(self, parameters: Parameters, generator: np.random.Generator) -> Array:
        """(draw, group): the mean residual with a draw of its error, less the model's part."""
        shape = len(parameters.values), len(self._response.groups)
        clusters = self._posterior.mixture.clusters * self._new_clusters
        apart, apart_total, apart_squares = np.zeros((3, *shape))
        sizes, totals = np.zeros((2, *shape, clusters))
        for block, group, weight, residual, variance in self._residuals(parameters):
            if clusters and block.runs:
                sums = block.runs.totals(np.array([weight, weight * residual]))
                sizes[:, group, block.runs.clusters] += sums[0]
                totals[:, group, block.runs.clusters] += sums[1]
            else:
                apart[:, group] += weight.sum(axis=-1)
                apart_total[:, group] += np.vecdot(residual, weight)
                apart_squares[:, group] += np.vecdot(residual * residual + variance, weight)
        people = apart + sizes.sum(axis=-1) + TINY
        mean = (apart_total + totals.sum(axis=-1)) / people

        # A unit's own pull on the mean shrinks its residual; CR2 undoes that.
        squares = apart_squares - 2 * mean * apart_total + apart * mean**2
        error = np.sqrt(np.maximum(squares, 0) * people / np.maximum(people - 1, 1))
        error *= generator.standard_normal(shape)
        if clusters:
            left = np.maximum(1 - sizes / people[..., None], 1e-6)
            scores = (totals - sizes * mean[..., None]) / np.sqrt(left)
            error += np.vecdot(scores, generator.standard_normal((shape[0], 1, clusters)))
            doubt = self._degrees / generator.chisquare(self._degrees, shape)
            error *= np.sqrt(doubt[:, self._arm])
        units = people**2 / (apart + np.vecdot(sizes, sizes) + TINY)
        model = np.maximum(MODEL_PEOPLE / (people + MODEL_PEOPLE), 1 / np.maximum(units, 1) ** 2)
        # The part of the posterior's variance that the correction cancels, it has to put back.
        return (1 - model) * mean + np.sqrt(1 - model**2) * error / people

    def __call__(
        self, parameters: Parameters, shares: Array, generator: np.random.Generator
    ) -> Array:
        """(draw, cell): what to add to each cell's mean, on the family's working scale."""
        response, residuals = self._response, self._by_group(parameters, generator)
        mass = shares[:, [cell.stratum for cell in response.cells]]
        offsets, settled = np.zeros(mass.shape), set[int]()
        # A cell that is seen alone takes its own group's residual; its company takes what is left.
        for group, cells in sorted(enumerate(response.groups), key=lambda each: len(each[1])):
            members, free = list(cells), [cell for cell in cells if cell not in settled]
            if free:
                left = np.vecdot(mass[:, members], residuals[:, [group]] - offsets[:, members])
                offsets[:, free] = (left / mass[:, free].sum(axis=1))[:, None]
            settled.update(cells)
        return offsets
