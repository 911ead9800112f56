"""The strata's sizes and means in each population, in the outcome's units."""

from collections.abc import Sequence

import numpy as np

from cedcli.arrays import Array
from cedcli.model.correction import Correction
from cedcli.model.division import Division, Transfer
from cedcli.model.families.flexible import Flexible
from cedcli.model.layout import Parameters
from cedcli.model.populations import FinitePopulation, StratumMeans, SuperPopulation
from cedcli.model.posterior import Posterior


def _transferred(found: StratumMeans, transfers: list[Transfer], expected: Array) -> Array:
    """The means. A stratum that is smaller than `expected` can give and take that much less."""
    means = found.means.copy()
    for cells, strata, gains in transfers:
        ratios = found.shares[:, strata] / expected[:, strata]
        fraction = ratios.min(axis=1, keepdims=True) / np.where(ratios > 0, ratios, 1)
        means[..., cells] += (gains * fraction)[:, None]
    return means


class Means:
    """The super-population's always; the finite one's if `wanted` says for which cells."""

    def __init__(
        self,
        posterior: Posterior,
        response: int,
        wanted: Sequence[Sequence[int]] | None,
        correlation: float,
    ) -> None:
        self._response = observed = posterior.mixture.responses[response]
        self._super = SuperPopulation(posterior, response)
        self._finite = (
            FinitePopulation(posterior, response, wanted, correlation) if wanted else None
        )
        self._corrections: dict[str, Correction] = {}
        self._division, self._range = None, (-np.inf, np.inf)
        if isinstance(family := observed.family, Flexible):
            self._corrections["super"] = Correction(posterior, response, new_clusters=True)
            if wanted and posterior.clusters:
                self._corrections["finite"] = Correction(posterior, response, new_clusters=False)
            self._division = Division(posterior, response, family)
            self._range = np.nanmin(observed.values), np.nanmax(observed.values)

    def __call__(
        self, parameters: Parameters, generator: np.random.Generator
    ) -> dict[str, StratumMeans]:
        family, cells = self._response.family, self._response.cells
        shares, means = self._super(parameters)
        own = means[:, [cell.stratum for cell in cells], range(len(cells))]
        offsets = {"super": np.zeros(own.shape)}
        for name, correction in self._corrections.items():
            # With few compliers, what is left for them could take their mean past every value.
            offsets[name] = (own + correction(parameters, shares, generator)).clip(
                *self._range
            ) - own
        transfers = self._division(parameters, shares, generator) if self._division else []
        found = {"super": StratumMeans(shares, means + offsets["super"][:, None])}
        if self._finite:
            found["finite"] = self._finite(
                parameters, offsets.get("finite", offsets["super"]), generator
            )
        for name, each in found.items():
            means = _transferred(each, transfers, shares).clip(*self._range)
            found[name] = each._replace(means=family.location + family.scale * means)
        return found
