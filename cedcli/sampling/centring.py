"""Coordinates for the cluster effects that keep their width whatever their SD is.

Given its SD, an effect about which the data hold information I has posterior SD
sd / sqrt(1 + I sd^2). Measuring it in that unit is the non-centred form where the data are weak,
the centred form where they are strong, and free of a funnel on the way from one to the other.
"""

import numpy as np

from cedcli.arrays import Array
from cedcli.sampling.target import Target, effects_of


class Centring:
    """The target in those coordinates. `information` is (set, cluster)."""

    def __init__(self, target: Target, information: Array) -> None:
        self._target = target
        self.information = information.astype(np.float32)
        self._set_to_sd = np.eye(target.shared, dtype=np.float32)[target.set_sd]

    def _shrinkage(self, sds: Array) -> Array:
        """The posterior SD of each effect, as a fraction of its prior SD."""
        result = self.information * (sds * sds)[..., None]
        result += 1
        np.sqrt(result, out=result)
        return np.divide(1, result, out=result)

    def _scaled(self, position: Array, factor: Array) -> Array:
        result = position.copy()
        effects_of(self._target, result)[:] *= factor
        return result

    def to_target(self, position: Array) -> Array:
        return self._scaled(position, self._shrinkage(self._target.cluster_sds(position)[0]))

    def from_target(self, position: Array) -> Array:
        return self._scaled(position, 1 / self._shrinkage(self._target.cluster_sds(position)[0]))

    def log_density(self, position: Array) -> Array:
        shrinkage = self._shrinkage(self._target.cluster_sds(position)[0])
        jacobian = np.log(shrinkage).sum(axis=(1, 2))
        return self._target.log_density(self._scaled(position, shrinkage)) + jacobian

    def force(self, position: Array) -> Array:
        target = self._target
        if not target.sets:
            return target.force(position)
        position = position.astype(np.float32, copy=False)
        sds, stretch = target.cluster_sds(position)
        shrinkage = self._shrinkage(sds)
        original = self._scaled(position, shrinkage)
        force = target.force(original)
        by_effect = effects_of(target, force)
        by_log_shrinkage = by_effect * effects_of(target, original)
        by_log_shrinkage += 1  # the Jacobian
        by_effect *= shrinkage
        shrinkage *= shrinkage
        shrinkage *= self.information
        by_sd = np.vecdot(by_log_shrinkage, shrinkage) * (sds * stretch)
        force[:, : target.shared] -= by_sd @ self._set_to_sd
        return force
