"""The strata's sizes and means in each population, in the outcome's units."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.model.families.base import Family
from cedcli.model.layout import Parameters
from cedcli.model.populations import FinitePopulation, Pool, StratumMeans, SuperPopulation
from cedcli.model.posterior import Posterior


class Request(NamedTuple):
    """Which means of the first response are wanted."""

    family: Family  # the copy for one scale
    weights: Array  # (average, person)
    finite: Sequence[Sequence[int]] | None = None  # each stratum's cells, for that population
    correlation: float = 1
    pools: Sequence[Pool] = ()


class Means:
    """As the model alone has them."""

    def __init__(self, posterior: Posterior, request: Request) -> None:
        self._family, weights, wanted, correlation, self._pools = request
        self._super, self._finite = SuperPopulation(posterior, weights), None
        if wanted:
            self._finite = FinitePopulation(posterior, weights, self._family, wanted, correlation)

    def _on_working_scale(
        self, parameters: Parameters, strata: Array | None, generator: np.random.Generator
    ) -> dict[str, StratumMeans]:
        found = {"super": self._super(parameters, 0, self._family, self._pools)}
        if self._finite and strata is not None:
            offsets = np.zeros(found["super"].means.shape)
            found["finite"] = self._finite(parameters, strata, offsets, generator)
        return found

    def __call__(
        self, parameters: Parameters, strata: Array | None, generator: np.random.Generator
    ) -> dict[str, StratumMeans]:
        return {
            name: each._replace(means=self._family.location + self._family.scale * each.means)
            for name, each in self._on_working_scale(parameters, strata, generator).items()
        }
