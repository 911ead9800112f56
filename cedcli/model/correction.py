"""Moving each cell's mean by what the model leaves unexplained in the group that shows it.

No shape fits a real outcome exactly, and in a long tail a slight misfit is a large error in a
mean. So each draw's means are corrected by the mean residual of each observed group, with that
mean's own sampling error: a one-step correction (Yiu, Fong, Holmes and Rousseau), with the
Bayesian bootstrap in its normal approximation. Whatever randomization identifies then no longer
rests on the shape.
"""

import numpy as np

from cedcli.arrays import Array
from cedcli.model.layout import Parameters
from cedcli.model.posterior import Posterior

MODEL_PEOPLE = 10  # the model's weight against a group's residuals, so that it rules a tiny group


class Correction:
    def __init__(self, posterior: Posterior, response: int) -> None:
        self._posterior = posterior
        self._response = posterior.mixture.responses[response]
        self._cells = posterior.layout.cell_predictors[response]
        self._moments = []  # of each row's values: how many, their mean, their variance
        for block in posterior.fast.blocks:
            values, row = self._response.values[block.people], block.row_of
            count, values = np.bincount(row, ~np.isnan(values)), np.nan_to_num(values)
            mean = np.bincount(row, values) / np.maximum(count, 1)
            variance = np.bincount(row, (values - mean[row]) ** 2) / np.maximum(count, 1)
            self._moments.append((count, mean, variance))

    def _sums(self, parameters: Parameters) -> Array:
        """(3, draw, group): people, and the sums of their residuals and squared residuals."""
        response, layout, fast = self._response, self._posterior.layout, self._posterior.fast
        sums = np.zeros((3, len(parameters.values), len(response.groups)))
        variances = layout.cluster_variances(parameters.values)
        rough = Parameters(*(each.astype(np.float32) for each in parameters))
        parts = zip(fast.blocks, fast.likelihoods(rough), self._moments, strict=True)
        for block, likelihood, (count, mean, variance) in parts:
            shown = block.people[0], list(block.strata)
            # Cells with one regression have one mean.
            cells, of_stratum = np.unique(
                self._cells[response.observed_cell[shown]], return_inverse=True
            )
            predictor = layout.predict(rough, cells, block.design, block.cluster)
            spread = np.sqrt(variances[cells] * block.lone).astype(np.float32)
            extras = layout.extras_of(rough.values, response.family, cells)
            means = response.family.mean(predictor, spread, extras)[of_stratum]
            groups = response.observed_group[shown]
            for group in set(groups.tolist()):
                within = groups == group
                expected = likelihood.average(means, within)
                # Without a record of uptake, a person counts in each group that they may be in.
                weight = count if within.all() else count * likelihood.membership()[within].sum(0)
                residual = mean - expected
                sums[0, :, group] += weight.sum(axis=-1)
                sums[1, :, group] += np.vecdot(residual, weight)
                sums[2, :, group] += np.vecdot(residual * residual + variance, weight)
        return sums

    def __call__(
        self, parameters: Parameters, shares: Array, generator: np.random.Generator
    ) -> Array:
        """(draw, cell): what to add to each cell's mean, on the family's working scale."""
        people, total, squares = self._sums(parameters)
        # The part of the posterior variance that the correction cancels, it has to put back.
        cancelled = 1 - (MODEL_PEOPLE / (people + MODEL_PEOPLE)) ** 2
        error = np.sqrt(cancelled * squares) / np.maximum(people, 1)
        residuals = total / (people + MODEL_PEOPLE) + error * generator.standard_normal(error.shape)

        # A cell that is seen alone takes its own group's residual; its company takes what is left.
        response = self._response
        mass = shares[:, [cell.stratum for cell in response.cells]]
        offsets, settled = np.zeros(mass.shape), set[int]()
        for group, cells in sorted(enumerate(response.groups), key=lambda each: len(each[1])):
            members, free = list(cells), [cell for cell in cells if cell not in settled]
            if not free:
                continue
            left = np.vecdot(mass[:, members], residuals[:, [group]] - offsets[:, members])
            offsets[:, free] = (left / mass[:, free].sum(axis=1))[:, None]
            settled.update(cells)
        return offsets
