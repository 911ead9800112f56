"""From draws of the parameters to draws of every effect."""

import numpy as np

from cedcli.arrays import Array
from cedcli.config.schema import Config
from cedcli.designs.effects import Effect
from cedcli.designs.encouragement.contrasts import Contrasts
from cedcli.designs.encouragement.strata import Strata
from cedcli.model.layout import Parameters
from cedcli.model.means import Means
from cedcli.model.populations import StratumMeans
from cedcli.model.posterior import Posterior

OVERALL = Effect("ITT", "all", "", "super")


class EncouragementEstimands:
    def __init__(self, config: Config, strata: Strata, posterior: Posterior) -> None:
        self._mixture = posterior.mixture
        self._contrasts = contrasts = Contrasts(strata, config.assumptions.homogeneity)
        self._names = sorted(config.estimands.population, reverse=True)
        wanted = contrasts.wanted if "finite" in self._names else None
        self._populations = Means(posterior, 0, wanted, config.estimands.outcome_correlation)
        self.effects = [Effect(*key, name) for name in self._names for key in contrasts.keys]
        self.anchors = [OVERALL.estimand]

    def __call__(
        self, parameters: Parameters, generator: np.random.Generator
    ) -> tuple[Array, Array]:
        populations = self._populations(parameters, generator)
        values = {name: self._contrasts(means) for name, means in populations.items()}
        overall = values["super"][:, [self._contrasts.keys.index(OVERALL[:3])]]
        return np.hstack([values[name] for name in self._names]), overall

    def rest_on_separation(self) -> list[bool]:
        response, strata = self._mixture.responses[0], len(self._mixture.strata)
        trades = [np.zeros(len(response.cells))]
        for first, *others in filter(None, response.groups):
            for other in others:
                trades.append(np.zeros(len(response.cells)))
                trades[-1][[first, other]] = 1, -1
        means = np.array(trades)[:, None].repeat(strata, axis=1)
        values = self._contrasts(StratumMeans(np.ones((len(trades), strata)), means))
        moved = np.ptp(values, axis=0) > 0
        # The ITT has a check of its own.
        moved[self._contrasts.keys.index(OVERALL[:3])] = False
        return moved.tolist() * len(self._names)
