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
from cedcli.model.populations import chunks, strata_chances
from cedcli.model.posterior import Posterior

PROFILES = 128  # of covariates, over which the bounds are averaged
DRAWS_AT_ONCE = 32


class Transfer(NamedTuple):
    cells: list[int]
    strata: list[int]
    gains: Array  # (average, draw, 2): to each cell's mean; weighted by their shares, they cancel


class Division:
    def __init__(self, posterior: Posterior, weights: Array, family: Flexible) -> None:
        self._posterior, self._family = posterior, family
        self._predictors = posterior.layout.cell_predictors[0]
        self._response = observed = posterior.mixture.responses[0]
        self._pairs = [
            list(cells)
            for cells in observed.groups
            if len(cells) == 2 and np.ptp(self._predictors[list(cells)]) == 0
        ]
        matrix = posterior.mixture.design.matrix
        order, ranks = np.lexsort(matrix.T), (np.arange(PROFILES) + 0.5) / PROFILES
        # Each subgroup is a part of the whole, and its bounds need fewer profiles of their own.
        chosen = [
            order[np.searchsorted(own[order].cumsum(), ranks[2::4] if at else ranks)]
            for at, own in enumerate(weights)
        ]
        profiles, place = np.unique(matrix[np.concatenate(chosen)], axis=0, return_inverse=True)
        places = np.split(place, np.cumsum([len(each) for each in chosen])[:-1])
        self._design = profiles.T.astype(np.float32)
        self._weights = np.array([np.bincount(p, minlength=len(profiles)) / len(p) for p in places])

    def _room(
        self, parameters: Parameters, cells: list[int], strata: list[int], recorded: Array
    ) -> Array:
        """(2, average, draw): how far the first stratum's part of the total can fall, and rise."""
        layout, predictor = self._posterior.layout, self._predictors[cells[:1]]
        chances = strata_chances(self._posterior, parameters, self._design)[strata]
        first, second = (chances * recorded[:, cells].T[..., None])[:, :, None].astype(np.float32)
        above = self._family.above_cuts(
            (parameters.coefficients[predictor] @ self._design).astype(np.float32),
            np.sqrt(layout.cluster_variances(parameters.values, predictor, self._design)),
            layout.extras_of(parameters.values, self._family, predictor),
        )[0]
        below = 1 - above
        # Outcomes trade places across each cut until one stratum has none left on one side of it.
        limits = (
            np.minimum(first * above, second * below),
            np.minimum(first * below, second * above),
        )
        widths = np.diff(self._family.bins.means)
        return np.array([self._weights @ (widths @ each).T for each in limits])

    def __call__(
        self, parameters: Parameters, shares: Array, recorded: Array, generator: np.random.Generator
    ) -> list[Transfer]:
        """`recorded` is (average, draw, cell): the part of each that has an outcome."""
        transfers = []
        for cells in self._pairs:
            strata = [self._response.cells[cell].stratum for cell in cells]
            rooms = [
                self._room(parameters.of(some), cells, strata, recorded[0, some])
                for some in chunks(len(parameters.values), DRAWS_AT_ONCE)
            ]
            down, up = np.concatenate(rooms, axis=-1)
            side, distance = generator.random((2, *up.shape))
            total = distance * np.where(side * (down + up) < down, up, -down)
            seen = shares[..., strata] * recorded[..., cells]
            transfers.append(Transfer(cells, strata, total[..., None] * [1, -1] / seen))
        return transfers
