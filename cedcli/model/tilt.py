"""How a group's mean residual changes when its people are weighted to look like one stratum.

A cell's mean over people with other covariates would otherwise rest on the regression's shape.
With these weights it is right if either that regression or the strata's is.
"""

import numpy as np

from cedcli.arrays import Array
from cedcli.model.residuals import MODEL_PEOPLE, TINY, Piece


class Tilts:
    """Adds up the pieces for one batch of draws. Errors are drawn by the wild bootstrap."""

    def __init__(
        self,
        shape: tuple[int, int, int],
        strata: int,
        clusters: int,
        generator: np.random.Generator,
    ) -> None:
        """`shape` is (average, draw, group). Without `clusters`, errors are independent."""
        averages, draws, groups = shape
        # The last of the strata's places is for the group as it stands.
        self._mass, self._totals, self._squares = np.zeros((3, draws, averages, strata + 1, groups))
        self._generator = generator
        self.by_cluster = generator.standard_normal((draws, 1, clusters))
        self._noise = TINY * generator.standard_normal(shape)
        self._variance = np.full(shape, TINY**2)

    def add(self, piece: Piece) -> None:
        block, group, (count, total, *squared), part, fitted, ratios = piece
        fitted, weights = fitted[:, None], np.vstack([ratios * part, part[None]]).transpose(1, 2, 0)
        residual = total - fitted * count
        if self.by_cluster.size and block.cluster is not None:
            residual *= 1 + self.by_cluster[..., block.cluster]
        else:
            squares = squared[2] - fitted * (2 * squared[1] - fitted * squared[0])
            squares = np.maximum(squares, 0)
            noise = np.sqrt(squares) * self._generator.standard_normal(fitted.shape, np.float32)
            residual += noise
            self._noise[..., group] += np.vecdot(noise, part[:, None]).T
            self._variance[..., group] += np.vecdot(squares, part[:, None] ** 2).T
        self._mass[..., group] += count @ weights
        self._totals[..., group] += residual @ weights
        self._squares[..., group] += squared[0] @ weights**2

    def apart(self) -> Array:
        """(average, draw, group): its error outside any cluster, as a standard normal.

        A group's mean and its tilts err together, so its error is drawn from this and `by_cluster`.
        """
        return self._noise / np.sqrt(self._variance)

    def result(self) -> Array:
        """(average, draw, stratum, group)"""
        means, people = self._totals / (self._mass + TINY), self._mass**2 / (self._squares + TINY)
        tilts = (means - means[:, :, -1:]) * people / (people + MODEL_PEOPLE)
        return tilts[:, :, :-1].swapaxes(0, 1)
