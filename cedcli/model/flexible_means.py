"""The flexible family's means: the model's, corrected by residuals, with mixed groups divided."""

import numpy as np

from cedcli.arrays import Array
from cedcli.model.correction import Correction
from cedcli.model.division import Division, Transfer
from cedcli.model.families.flexible import Flexible
from cedcli.model.layout import Parameters
from cedcli.model.means import Means, Request
from cedcli.model.populations import StratumMeans
from cedcli.model.posterior import Posterior
from cedcli.model.shares import ShareCorrection, Uptake, in_place_of


def _transferred(found: StratumMeans, transfers: list[Transfer], expected: Array) -> StratumMeans:
    """A stratum that is smaller than `expected` can give and take that much less."""
    means = found.means.copy()
    for cells, strata, gains in transfers:
        ratios = found.shares[..., strata] / expected[..., strata]
        fraction = ratios.min(axis=-1, keepdims=True) / np.where(ratios > 0, ratios, 1)
        means[..., cells] += (gains * fraction)[..., None, :]
    return found._replace(means=means)


def _tilted(posterior: Posterior, *, pooled: bool) -> Array:
    """(group, column): whose tilt each takes. A cell needs a group that is all one regression."""
    groups, predictors = posterior.mixture.responses[0].groups, posterior.layout.cell_predictors[0]
    cells = np.zeros((len(groups), len(predictors)))
    for group, own in enumerate(groups):
        cells[group, list(own)] = len({*predictors[list(own)]}) == 1
    pools = np.eye(len(groups))[:, [bool(own) and pooled for own in groups]]
    return np.hstack([cells / np.maximum(cells.sum(axis=0), 1), pools])


class FlexibleMeans(Means):
    def __init__(self, posterior: Posterior, request: Request, uptake: Uptake) -> None:
        super().__init__(posterior, request)
        family, weights = request.family, request.weights
        assert isinstance(family, Flexible)
        self._responses = outcome, *_ = posterior.mixture.responses
        self._strata = [cell.stratum for cell in outcome.cells]
        cells, columns = range(len(self._strata)), len(self._strata) + len(self._pools)
        self._in_group = np.array([[cell in group for group in outcome.groups] for cell in cells])
        shown = np.array(
            [np.bincount(own, minlength=columns) > 0 for own in outcome.observed_cell.T]
        )
        self._level = shown / shown.sum(axis=1, keepdims=True)  # (stratum, column)
        self._division = Division(posterior, weights, family)
        self._tilted = _tilted(posterior, pooled=bool(self._pools))
        self._range = family.bins.ordered[0], family.bins.ordered[-1]
        self._corrections: dict[str, Correction] = {}
        self._shares: ShareCorrection | None = None
        if posterior.mixture.well_specified:
            return
        self._corrections["super"] = Correction(posterior, weights, new_clusters=True)
        if self._finite and posterior.clusters:
            self._corrections["finite"] = Correction(posterior, weights, new_clusters=False)
        predictors = posterior.layout.cell_predictors[0]
        if any(len({*predictors[list(group)]}) > 1 for group in outcome.groups):
            self._shares = ShareCorrection(posterior, weights, uptake)

    def _own(self, means: Array) -> Array:
        """Each cell's, over its own stratum."""
        return means[..., self._strata, range(len(self._strata))]

    def _recorded(self, parameters: Parameters, own: Array) -> Array:
        if (index := self._responses[0].recorded_by) is None:
            return np.ones(own.shape)
        return self._own(self._super(parameters, index, self._responses[index].family).means)

    def _group_means(self, own: Array, seen: Array) -> Array:
        return (own * seen) @ self._in_group / (seen @ self._in_group + 1e-300)

    def _for_each_stratum(self, offsets: Array, tilts: Array, shares: Array) -> Array:
        """(average, draw, stratum, column), with the pools after the cells."""
        pooled = [
            np.average(offsets[..., cells], axis=-1, weights=shares[..., strata], keepdims=True)
            for strata, cells in (pool.T for pool in self._pools)
        ]
        return np.concatenate([offsets, *pooled], axis=-1)[..., None, :] + tilts @ self._tilted

    def _levelled(self, finite: StratumMeans, corrected: StratumMeans) -> StratumMeans:
        """A misfit sorts people into the wrong strata, which moves a stratum's means all alike."""
        gaps = np.vecdot(corrected.means - finite.means, self._level)[..., None]
        return StratumMeans(in_place_of(finite.shares, corrected.shares), finite.means + gaps)

    def _on_working_scale(
        self, parameters: Parameters, strata: Array | None, generator: np.random.Generator
    ) -> dict[str, StratumMeans]:
        modelled, means = self._super(parameters, 0, self._family, self._pools)
        shares = self._shares(parameters, modelled, generator) if self._shares else modelled
        own = self._own(means)
        recorded, offsets = self._recorded(parameters, own), {"super": np.zeros(means.shape)}
        before, seen = (each[..., self._strata] * recorded for each in (modelled, shares))
        # New shares must leave each observed group's mean where it was.
        gaps = self._group_means(own, before) - self._group_means(own, seen)
        for name, correction in self._corrections.items():
            moves, tilts = correction(parameters, seen, gaps, generator)
            # With few compliers, what is left for them could take their mean past every value.
            moves = (own + moves).clip(*self._range) - own
            offsets[name] = self._for_each_stratum(moves, tilts, shares)
        transfers = self._division(parameters, shares, recorded, generator)
        corrected = _transferred(StratumMeans(shares, means + offsets["super"]), transfers, shares)
        found = {"super": corrected}
        if self._finite and strata is not None:
            drawn = self._finite(
                parameters, strata, offsets.get("finite", offsets["super"]), generator
            )
            drawn = _transferred(drawn, transfers, shares)
            found["finite"] = self._levelled(drawn, corrected) if self._shares else drawn
        return {k: v._replace(means=v.means.clip(*self._range)) for k, v in found.items()}
