"""The strata's sizes and means in each population, in the outcome's units."""

from collections.abc import Sequence

import numpy as np

from cedcli.arrays import Array
from cedcli.model.correction import Correction
from cedcli.model.division import Division, Transfer
from cedcli.model.families.base import Family
from cedcli.model.families.flexible import Flexible
from cedcli.model.layout import Parameters
from cedcli.model.populations import FinitePopulation, Pool, StratumMeans, SuperPopulation
from cedcli.model.posterior import Posterior


def _transferred(found: StratumMeans, transfers: list[Transfer], expected: Array) -> Array:
    """The means. A stratum that is smaller than `expected` can give and take that much less."""
    means = found.means.copy()
    for cells, strata, gains in transfers:
        ratios = found.shares[..., strata] / expected[..., strata]
        fraction = ratios.min(axis=-1, keepdims=True) / np.where(ratios > 0, ratios, 1)
        means[..., cells] += (gains * fraction)[..., None, :]
    return means


def _tilted(posterior: Posterior, *, pooled: bool) -> Array:
    """(group, column): whose tilt each takes. A cell needs a group that is all one regression."""
    groups, predictors = posterior.mixture.responses[0].groups, posterior.layout.cell_predictors[0]
    cells = np.zeros((len(groups), len(predictors)))
    for group, own in enumerate(groups):
        cells[group, list(own)] = len({*predictors[list(own)]}) == 1
    pools = np.eye(len(groups))[:, [bool(own) and pooled for own in groups]]
    return np.hstack([cells / np.maximum(cells.sum(axis=0), 1), pools])


class Means:
    """Of the first response. The finite population's too, if `wanted` says for which cells."""

    def __init__(
        self,
        posterior: Posterior,
        weights: Array,
        family: Family,
        wanted: Sequence[Sequence[int]] | None,
        correlation: float,
        pools: Sequence[Pool] = (),
    ) -> None:
        self._responses, self._family, self._pools = posterior.mixture.responses, family, pools
        self._strata = [cell.stratum for cell in self._responses[0].cells]
        self._super, self._finite = SuperPopulation(posterior, weights), None
        if wanted:
            self._finite = FinitePopulation(posterior, weights, family, wanted, correlation)
        self._corrections: dict[str, Correction] = {}
        self._division, self._range = None, (-np.inf, np.inf)
        if isinstance(family, Flexible) and not posterior.mixture.well_specified:
            self._corrections["super"] = Correction(posterior, weights, new_clusters=True)
            if wanted and posterior.clusters:
                self._corrections["finite"] = Correction(posterior, weights, new_clusters=False)
        if isinstance(family, Flexible):
            self._division = Division(posterior, weights, family)
            self._tilted = _tilted(posterior, pooled=bool(pools))
            self._range = family.bins.ordered[0], family.bins.ordered[-1]

    def _own(self, means: Array) -> Array:
        """Each cell's, over its own stratum."""
        return means[..., self._strata, range(len(self._strata))]

    def _recorded(self, parameters: Parameters, own: Array) -> Array:
        index = self._responses[0].recorded_by
        if index is None or not self._division:
            return np.ones(own.shape)
        return self._own(self._super(parameters, index, self._responses[index].family).means)

    def _for_each_stratum(self, offsets: Array, tilts: Array, shares: Array) -> Array:
        """(average, draw, stratum, column), with the pools after the cells."""
        pooled = [
            np.average(offsets[..., cells], axis=-1, weights=shares[..., strata], keepdims=True)
            for strata, cells in (pool.T for pool in self._pools)
        ]
        return np.concatenate([offsets, *pooled], axis=-1)[..., None, :] + tilts @ self._tilted

    def __call__(
        self, parameters: Parameters, strata: Array | None, generator: np.random.Generator
    ) -> dict[str, StratumMeans]:
        family = self._family
        shares, means = self._super(parameters, 0, family, self._pools)
        own = self._own(means)
        recorded, offsets = self._recorded(parameters, own), {"super": np.zeros(means.shape)}
        for name, correction in self._corrections.items():
            moves, tilts = correction(parameters, shares[..., self._strata] * recorded, generator)
            # With few compliers, what is left for them could take their mean past every value.
            moves = (own + moves).clip(*self._range) - own
            offsets[name] = self._for_each_stratum(moves, tilts, shares)
        transfers = []
        if self._division:
            transfers = self._division(parameters, shares, recorded, generator)
        found = {"super": StratumMeans(shares, means + offsets["super"])}
        if self._finite and strata is not None:
            found["finite"] = self._finite(
                parameters, strata, offsets.get("finite", offsets["super"]), generator
            )
        for name, each in found.items():
            means = _transferred(each, transfers, shares).clip(*self._range)
            found[name] = each._replace(means=family.location + family.scale * means)
        return found
