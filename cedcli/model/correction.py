"""Moving each cell's mean by what the model leaves unexplained in the group that shows it.

No shape fits a real outcome exactly, and in a long tail a slight misfit is a large error in a
mean. So each draw's means move by the mean residual of each observed group, plus a draw of that
mean's sampling error. Whatever randomization identifies then no longer rests on the shape.
"""

import numpy as np

from cedcli.arrays import Array
from cedcli.model.layout import Parameters
from cedcli.model.posterior import Posterior
from cedcli.model.residuals import MODEL_PEOPLE, TINY, Residuals
from cedcli.model.tilt import Tilts

FEWEST_DEGREES = 2


def model_weight(people: Array, units: Array) -> Array:
    """Against the residuals of so many effective people, in so many effective clusters."""
    return np.maximum(MODEL_PEOPLE / (people + MODEL_PEOPLE), 1 / np.maximum(units, 1) ** 2)


class Correction:
    """For new clusters, a cluster's errors go together. For the trial's own, they do not."""

    def __init__(self, posterior: Posterior, weights: Array, *, new_clusters: bool) -> None:
        self._posterior, self._response = posterior, posterior.mixture.responses[0]
        self._residuals = Residuals(posterior, weights, new_clusters=new_clusters)
        self._clusters = posterior.clusters * new_clusters
        self._arm, self._degrees = self._arms(self._residuals.weights)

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

    def _by_group(
        self, parameters: Parameters, generator: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        """(average, draw, group): the mean residual with a draw of its error; its weight. Tilts."""
        mixture, clusters = self._posterior.mixture, self._clusters
        shape = len(self._residuals.weights), len(parameters.values), len(self._response.groups)
        tilts = Tilts(shape, len(mixture.strata), clusters, generator)
        # Sums of w, w r, w^2, w^2 r and w^2 r^2 over those whose errors are independent.
        apart, (sizes, totals) = np.zeros((5, *shape)), np.zeros((2, *shape, clusters))
        every_square = np.zeros(shape)
        for piece in self._residuals(parameters):
            block, group, moments, part, fitted, _ = piece
            if mixture.design.covariates:
                tilts.add(piece)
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
        error *= tilts.apart()
        if clusters:
            left = np.maximum(1 - sizes / mass[..., None], 1e-6)
            scores = (totals - sizes * mean[..., None]) / np.sqrt(left)
            error += np.vecdot(scores, tilts.by_cluster)
            doubt = self._degrees / generator.chisquare(self._degrees, shape)
            error *= np.sqrt(doubt[..., self._arm])
        units = mass**2 / (apart[2] + np.vecdot(sizes, sizes) + TINY)
        model = model_weight(people, units)
        # The part of the posterior's variance that the correction cancels, it has to put back.
        return (1 - model) * mean + np.sqrt(1 - model**2) * error / mass, mass, tilts.result()

    def __call__(
        self, parameters: Parameters, seen: Array, gaps: Array, generator: np.random.Generator
    ) -> tuple[Array, Array]:
        """What to add to each cell's mean, on the family's working scale; and each group's tilts.

        The first, and `seen`, each cell's share of recorded outcomes, are (average, draw, cell).
        `gaps` are (average, draw, group), and count as further residuals.
        """
        residuals, mass, tilts = self._by_group(parameters, generator)
        return cell_offsets(self._response.groups, residuals + gaps, mass, seen), tilts


def cell_offsets(
    groups: tuple[tuple[int, ...], ...], residuals: Array, mass: Array, seen: Array
) -> Array:
    """(..., cell): how far each cell's mean moves, if each group's moves by its residual."""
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
