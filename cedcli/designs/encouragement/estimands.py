"""From draws of the parameters to draws of an encouragement's effects."""

import numpy as np

from cedcli.arrays import Array
from cedcli.config.homogeneity import borrowing
from cedcli.config.schema import Config
from cedcli.designs.effects import Key
from cedcli.designs.encouragement.contrasts import Contrasts
from cedcli.designs.encouragement.trial import Trial
from cedcli.model.families.base import Family
from cedcli.model.families.flexible import Flexible
from cedcli.model.flexible_means import FlexibleMeans
from cedcli.model.layout import Parameters
from cedcli.model.means import Means, Request
from cedcli.model.populations import StratumMeans
from cedcli.model.posterior import Posterior

OVERALL = ("ITT", "all", "")


class EncouragementEffects:
    def __init__(self, config: Config, trial: Trial, posterior: Posterior, family: Family) -> None:
        self._mixture, estimands = posterior.mixture, config.estimands
        declared = config.assumptions.homogeneity
        # Sequential ignorability is a statement about the super-population.
        usable = {"super": declared, "finite": borrowing(declared)}
        self._contrasts = {
            name: Contrasts(trial.strata, own, ratios=estimands.ratios)
            for name, own in usable.items()
        }
        request = Request(
            family,
            trial.regressors.averaging.table(),
            self._contrasts["finite"].wanted if "finite" in estimands.population else None,
            estimands.outcome_correlation,
            self._contrasts["super"].pools,
        )
        self._means = (
            FlexibleMeans(posterior, request, trial.first_uptake(trial.strata.names))
            if isinstance(family, Flexible)
            else Means(posterior, request)
        )
        self.keys = {name: each.keys for name, each in self._contrasts.items()}
        # If being recorded depends on the stratum, the recorded outcomes' ITT is another quantity.
        self.anchors = [OVERALL] * (self._mixture.responses[0].recorded_by is None)

    def __call__(
        self, parameters: Parameters, strata: Array | None, generator: np.random.Generator
    ) -> dict[str, Array]:
        populations = self._means(parameters, strata, generator)
        return {name: self._contrasts[name](means) for name, means in populations.items()}

    def rest_on_separation(self) -> set[Key]:
        contrasts, strata = self._contrasts["super"], len(self._mixture.strata)
        trades = [np.full(contrasts.columns, 2.0)]
        for first, *others in filter(None, self._mixture.responses[0].groups):
            for other in others:
                trades.append(trades[0].copy())
                trades[-1][[first, other]] = 3, 1
        means = np.array(trades)[:, None].repeat(strata, axis=1)
        moved = np.ptp(contrasts(StratumMeans(np.ones((len(trades), strata)), means)), axis=0) > 0
        # The ITT has a check of its own.
        return {
            key
            for key, moves in zip(contrasts.keys, moved, strict=True)
            if moves and not key[0].startswith("ITT")
        }
