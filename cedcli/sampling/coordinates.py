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

    def _bent(self, position: Array) -> tuple[Array, Array | None]:
        """A copy with the target's shared parameters, and the slopes of the bends."""
        result, slope = position.copy(), None
        if len(self.bends.weights):
            shift, slope = self.bends.shift(position[:, self._shared])
            result[:, self._shared] += shift
        return result, slope

    def _shrinkage(self, position: Array) -> Array:
        return self.centring.shrinkage(self._target.cluster_sds(position)[0])

    def _forward(self, position: Array) -> tuple[Array, Array]:
        """The target's position, and each effect's shrinkage."""
        result = self._bent(position)[0]
        effects_of(self._target, result)[:] *= (shrinkage := self._shrinkage(result))
        return result, shrinkage

    def to_target(self, position: Array) -> Array:
        return self._forward(position)[0]

    def from_target(self, position: Array) -> Array:
        result = position.astype(float)
        effects_of(self._target, result)[:] /= self._shrinkage(result)
        result[:, self._shared] -= self.bends.shift(result[:, self._shared])[0]
        return result

    def log_density(self, position: Array) -> Array:
        original, shrinkage = self._forward(position)
        return self._target.log_density(original) + np.log(shrinkage).sum(axis=(1, 2))

    def _force_with_effects(self, original: Array) -> Array:
        target = self._target
        (sds, stretch), effects = target.cluster_sds(original), effects_of(target, original)
        effects *= (shrinkage := self.centring.shrinkage(sds))
        force = target.force(original)
        by_effect = effects_of(target, force)
        by_sd = self.centring.by_sd(sds, shrinkage, effects, by_effect)
        force[:, self._shared] += (by_sd * stretch) @ self._set_to_sd
        by_effect *= shrinkage
        return force

    def force(self, position: Array) -> Array:
        original, slope = self._bent(position.astype(np.float32, copy=False))
        force = (self._force_with_effects if self._target.sets else self._target.force)(original)
        if slope is not None:
            force[:, self._shared] += self.bends.by_difference(slope, force[:, self._shared])
        return force
