"""A unit for each cluster effect in which it keeps its width whatever its SD is.

Given its SD, an effect about which the data hold information I has posterior SD
sd / sqrt(1 + I sd^2). Measuring it in that unit is the non-centred form where the data are weak,
the centred form where they are strong, and has no funnel on the way from one to the other.
"""

from typing import NamedTuple

import numpy as np

from cedcli.arrays import ONE, Array
from cedcli.sampling.curvature import cluster_covariances, spaced
from cedcli.sampling.target import Target, effects_of

DISCOUNTS = np.geomspace(1, 0.1, 12)


def _discount(narrowing: Array, effects: Array) -> Array:
    """For each set, the factor under which its effects widen with their SD as the draws say.

    Curvature overstates the information where the data only bound an effect, as in a cluster in
    which nobody took up: that effect's width stays proportional to its SD.
    """
    squares = np.square(effects - effects.mean(axis=0))
    variance = squares.mean(axis=0)
    # The derivative of an effect's log width by its log SD, from Fisher's identity.
    growth = ((squares - variance) * effects**2).mean(axis=0) / (2 * variance + 1e-9)
    implied = (1 / (1 + DISCOUNTS[:, None, None] * narrowing)).sum(axis=-1)
    return DISCOUNTS[np.abs(implied - growth.sum(axis=-1)).argmin(axis=0), None]


class Centring(NamedTuple):
    information: Array  # (set, cluster)

    @classmethod
    def none(cls, target: Target) -> Centring:
        return cls(np.zeros((target.sets, target.clusters), np.float32))

    @classmethod
    def learn(cls, target: Target, position: Array, probes: int) -> Centring:
        """From how far the data have narrowed each effect's prior, at a few of the draws."""
        covariances = cluster_covariances(target, target.force, spaced(position, probes))
        variance = covariances.diagonal(0, 1, 2).T
        prior_variance = np.square(target.cluster_sds(position)[0]).mean(axis=0)
        narrowing = np.maximum(1 / variance - 1, 0)
        information = narrowing * _discount(narrowing, effects_of(target, position))
        information /= prior_variance[:, None]
        return cls(information.astype(np.float32, order="C"))

    def shrinkage(self, sds: Array) -> Array:
        """(chain, set, cluster): each effect's posterior SD, as a fraction of its prior SD."""
        result = self.information * (sds * sds)[..., None]
        result += ONE
        np.sqrt(result, out=result)
        return np.divide(ONE, result, out=result)

    def by_sd(self, sds: Array, shrinkage: Array, effects: Array, by_effect: Array) -> Array:
        """What the derivative by each set's SD gains through the shrinkage."""
        by_log_shrinkage = by_effect * effects
        by_log_shrinkage += ONE  # the Jacobian
        by_log_shrinkage *= shrinkage
        by_log_shrinkage *= shrinkage
        return -sds * np.vecdot(by_log_shrinkage, self.information)
