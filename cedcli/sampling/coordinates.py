"""The target in coordinates that make it more nearly normal: centred, and with straight ridges."""

import numpy as np

from cedcli.arrays import Array
from cedcli.sampling.bends import Bends
from cedcli.sampling.centring import Centring
from cedcli.sampling.target import Target, effects_of


class Coordinates:
    def __init__(self, target: Target, centring: Centring, bends: Bends) -> None:
        self._target, self.centring, self.bends = target, centring, bends
        self._shared = slice(target.shared)
        self._set_to_sd = np.eye(target.shared, dtype=np.float32)[target.set_sd]

    def _forward(self, position: Array, shrinkage: Array | None) -> tuple[Array, Array | None]:
        """The target's position, and the slopes of the bends."""
        result, slope = position.copy(), None
        if shrinkage is not None:
            effects_of(self._target, result)[:] *= shrinkage
        if len(self.bends.weights):
            shift, slope = self.bends.shift(position[:, self._shared])
            result[:, self._shared] += shift
        return result, slope

    def _shrinkage(self, position: Array) -> Array:
        return self.centring.shrinkage(self._target.cluster_sds(position)[0])

    def to_target(self, position: Array) -> Array:
        return self._forward(position, self._shrinkage(position))[0]

    def from_target(self, position: Array) -> Array:
        result = position.astype(float)
        effects_of(self._target, result)[:] /= self._shrinkage(result)
        result[:, self._shared] -= self.bends.shift(result[:, self._shared])[0]
        return result

    def log_density(self, position: Array) -> Array:
        shrinkage = self._shrinkage(position)
        jacobian = np.log(shrinkage).sum(axis=(1, 2))
        return self._target.log_density(self._forward(position, shrinkage)[0]) + jacobian

    def force(self, position: Array) -> Array:
        target, shrinkage = self._target, None
        position = position.astype(np.float32, copy=False)
        if target.sets:
            sds, stretch = target.cluster_sds(position)
            shrinkage = self.centring.shrinkage(sds)
        original, slope = self._forward(position, shrinkage)
        force = target.force(original)
        by_shared = force[:, self._shared]
        if slope is not None:
            by_shared += self.bends.by_difference(slope, by_shared)
        if shrinkage is not None:
            by_effect = effects_of(target, force)
            by_sd = self.centring.by_sd(sds, shrinkage, effects_of(target, original), by_effect)
            by_shared += (by_sd * stretch) @ self._set_to_sd
            by_effect *= shrinkage
        return force
