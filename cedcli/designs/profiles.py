"""Who is in each stratum: the mean of each covariate there."""

import numpy as np

from cedcli.arrays import Array
from cedcli.data.covariates import Covariate
from cedcli.designs.effects import Key
from cedcli.model.layout import Parameters
from cedcli.model.populations import SuperPopulation
from cedcli.model.posterior import Posterior


class Profiles:
    """Each is a ratio of two sums of design columns, so that filled-in values are left out."""

    def __init__(self, posterior: Posterior, weights: Array, covariates: list[Covariate]) -> None:
        design, self._strata = posterior.mixture.design, posterior.mixture.strata
        self._super = SuperPopulation(posterior, weights[None])
        self._weighted = design.baseline * weights[:, None]
        one, *standard = np.eye(1 + design.covariates)
        raw = {
            name: column * scale + one * centre
            for name, column, scale, centre in zip(
                design.names, standard, design.scale, design.centre, strict=False
            )
        }
        ratios = {}
        for covariate in covariates:
            absent = sum(
                (raw[n] for n in covariate.columns if n not in covariate.recorded), 0 * one
            )
            if covariate.reference:
                ratios[covariate.reference] = one - sum(raw[n] for n in covariate.columns), one
            for name, values in covariate.recorded.items():
                ratios[name] = raw[name] - values.mean() * absent, one - absent
        self._tops, self._bottoms = np.array([*ratios.values()]).transpose(1, 2, 0)
        self.keys: list[Key] = [
            (f"profile({name})", stratum, "")
            for stratum in (*self._strata, "all")
            for name in ratios
        ]

    def __call__(self, parameters: Parameters, strata: Array | None) -> Array:
        """(draw, key): in the trial's people if their `strata` are given, otherwise in new ones."""
        if strata is None:
            totals = self._super.covariates(parameters)[0]
        else:
            each = [(strata == index) @ self._weighted for index in range(len(self._strata))]
            totals = np.stack(each, axis=1)
        everyone = np.tile(self._weighted.sum(axis=0), (len(totals), 1, 1))
        totals = np.hstack([totals, everyone])
        bottoms = totals @ self._bottoms
        means = totals @ self._tops / np.where(bottoms > 1e-9, bottoms, np.nan)
        return means.reshape(len(totals), -1)
