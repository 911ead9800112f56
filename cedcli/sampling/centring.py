"""A unit for each cluster effect in which it keeps its width whatever its SD is.

Given its SD, an effect about which the data hold information I has posterior SD
sd / sqrt(1 + I sd^2). Measuring it in that unit is the non-centred form where the data are weak,
the centred form where they are strong, and has no funnel on the way from one to the other.
"""

from typing import NamedTuple

import numpy as np

from cedcli.arrays import ONE, Array
from cedcli.sampling.curvature import cluster_covariances
from cedcli.sampling.target import Target


class Centring(NamedTuple):
    information: Array  # (set, cluster)

    @classmethod
    def none(cls, target: Target) -> "Centring":
        return cls(np.zeros((target.sets, target.clusters), np.float32))

    @classmethod
    def learn(cls, target: Target, position: Array) -> "Centring":
        """From how far the data have narrowed each effect's prior, at a few draws."""
        variance = cluster_covariances(target, target.force, position).diagonal(0, 1, 2).T
        prior_variance = np.square(target.cluster_sds(position)[0]).mean(axis=0)
        information = np.maximum(1 / variance - 1, 0) / prior_variance[:, None]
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
