"""How a mixed group's outcomes divide between its two strata, when no assumption says.

Only the shape of the outcome could tell, and a mixture takes any misfit of shape for an answer.
So a nonparametric family fits one regression to the whole group, and each draw picks a division:
anywhere between the sharp bounds given the covariates, and on average the one under which the
two strata differ by their covariates alone.
"""

from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.model.families.flexible import Flexible
from cedcli.model.layout import Parameters
from cedcli.model.populations import strata_chances
from cedcli.model.posterior import Posterior

PROFILES = 128  # of covariates, over which the bounds are averaged
DRAWS_AT_ONCE = 32


class Transfer(NamedTuple):
    cells: list[int]
    strata: list[int]
    gains: Array  # (draw, 2): to each cell's mean; weighted by the strata's shares, they cancel


class Division:
    def __init__(self, posterior: Posterior, response: int, family: Flexible) -> None:
        self._posterior, self._family = posterior, family
        self._predictors = posterior.layout.cell_predictors[response]
        self._response = observed = posterior.mixture.responses[response]
        self._pairs = [
            list(cells)
            for cells in observed.groups
            if len(cells) == 2 and np.ptp(self._predictors[list(cells)]) == 0
        ]
        matrix = posterior.mixture.design.matrix
        spaced = ((np.arange(PROFILES) + 0.5) * len(matrix) / PROFILES).astype(int)
        profiles, counts = np.unique(
            matrix[np.lexsort(matrix.T)[spaced]], axis=0, return_counts=True
        )
        self._design, self._weights = profiles.T, counts / PROFILES

    def _room(self, parameters: Parameters, predictor: int, strata: list[int]) -> Array:
        """(2, draw): how far the first stratum's share of the group's total can fall, and rise."""
        layout = self._posterior.layout
        variance = layout.cluster_variances(parameters.values)
        chances = strata_chances(self._posterior, parameters, self._design)
        first, second = chances[strata, :, None].astype(np.float32)
        above = self._family.above_cuts(
            (parameters.coefficients[predictor] @ self._design).astype(np.float32),
            np.sqrt(variance[predictor]).astype(np.float32),
            [each[0] for each in layout.extras_of(parameters.values, self._family, [predictor])],
        )
        below = 1 - above
        # Outcomes trade places across each cut until one stratum has none left on one side of it.
        limits = (
            np.minimum(first * above, second * below),
            np.minimum(first * below, second * above),
        )
        return np.array(
            [each @ self._weights @ np.diff(self._family.bins.means) for each in limits]
        )

    def __call__(
        self, parameters: Parameters, shares: Array, generator: np.random.Generator
    ) -> list[Transfer]:
        transfers = []
        for cells in self._pairs:
            strata = [self._response.cells[cell].stratum for cell in cells]
            rooms = [
                self._room(
                    parameters.of(slice(at, at + DRAWS_AT_ONCE)), self._predictors[cells[0]], strata
                )
                for at in range(0, len(shares), DRAWS_AT_ONCE)
            ]
            down, up = np.hstack(rooms)
            side, distance = generator.random((2, len(shares)))
            total = distance * np.where(side * (down + up) < down, up, -down)
            transfers.append(Transfer(cells, strata, total[:, None] * [1, -1] / shares[:, strata]))
        return transfers
