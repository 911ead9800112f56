"""A direct effect in the outcome's units, and the push on the predictor that gives it."""

import numpy as np
from scipy.optimize import brentq

from cedcli.arrays import Array
from cedcli.model.layout import Parameters
from cedcli.model.posterior import Posterior
from cedcli.sampling.curvature import spaced

MOST_PEOPLE = 300
LARGEST_PUSH = 4.0


class DirectEffect:
    """Averaged over people who are known to be of the stratum, or failing that who could be."""

    def __init__(self, posterior: Posterior, stratum: str) -> None:
        mixture, self._layout = posterior.mixture, posterior.layout
        response, at = mixture.responses[mixture.outcome], mixture.strata.index(stratum)
        possible = mixture.possible[:, at] & ~np.isnan(response.values)
        known = possible & (mixture.possible.sum(axis=1) == 1)
        people = np.flatnonzero(known if known.any() else possible)
        # The commonest cell, of the several that a stratum has if only some are randomized again.
        cell = np.bincount(response.observed_cell[people, at]).argmax()
        people = people[response.observed_cell[people, at] == cell]
        self._design = mixture.design.matrix[spaced(people, MOST_PEOPLE)].T
        if mixture.pushed is not None:
            self._design[-1] = 0
        self._cells = self._layout.cell_predictors[mixture.outcome][[cell]]
        self._family = response.family
        # Never-takers are seen alone when encouraged, so a refit moves their other mean.
        self._seen_pushed = stratum == "never_taker"

    def sizes(self, parameters: Parameters, push: float) -> dict[str, Array]:
        """On each scale, for each draw."""
        layout, cells, family = self._layout, self._cells, self._family
        predictor = layout.predict(parameters, cells, self._design, None)
        spread = np.sqrt(layout.cluster_variances(parameters.values, cells, self._design))
        extras = layout.extras_of(parameters.values, family, cells)
        return {
            scale: family.scale
            * np.mean(
                own.mean(predictor + push, spread, extras) - own.mean(predictor, spread, extras),
                (0, 2),
            )
            for scale, own in family.scales().items()
        }

    def push_for(self, size: float, parameters: Parameters) -> float:
        """The largest push, if even that falls short: a probability can only rise so far."""

        def excess(push: float) -> float:
            sign = -1 if self._seen_pushed else 1
            return sign * float(self.sizes(parameters, sign * push)[""].mean()) - size

        end = LARGEST_PUSH * np.sign(size)
        return brentq(excess, 0, end, xtol=1e-4) if excess(end) * size > 0 else end
