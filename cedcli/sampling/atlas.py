"""The space in which chains move: one set of whitened coordinates for each mode.

A chain's state is a mode and a point in that mode's coordinates. Each position's density is shared
out among the modes, by how well their metrics cover it, so ignoring the mode leaves exactly the
target (as in Pompe, Holmes and Latuszynski's jumping adaptive multimodal sampler).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.sampling.coordinates import Coordinates
from cedcli.sampling.metric import Metric

TAIL_DEGREES = 7  # heavy tails keep the sharing smooth far from every mode


class Chains(NamedTuple):
    """Every field has one row for each chain."""

    mode: Array
    whitened: Array
    position: Array
    log_density: Array  # of the target at that position
    log_shares: Array  # (chain, mode): each mode's part in it
    force: Array  # by the whitened coordinates

    def where(self, chosen: Array, other: Chains) -> Chains:
        """These chains where `chosen`, the other ones elsewhere."""
        pairs = zip(self, other, strict=True)
        return Chains(*(np.where(chosen, mine.T, theirs.T).T for mine, theirs in pairs))

    @property
    def log_share(self) -> Array:
        return self.log_shares[np.arange(len(self.mode)), self.mode]


class Atlas:
    def __init__(self, density: Coordinates, metrics: list[Metric]) -> None:
        self.density = density
        self.metrics = metrics
        self._centres = np.array([metric.centre for metric in metrics])
        self._rough_centres = self._centres.astype(np.float32)

    def _by_mode(self, method: Callable[[Metric, Array], Array], mode: Array, rows: Array) -> Array:
        if len(self.metrics) == 1:
            return method(self.metrics[0], rows)
        result = np.empty_like(rows)
        for index, metric in enumerate(self.metrics):
            chosen = np.flatnonzero(mode == index)
            if len(chosen):
                result[chosen] = method(metric, rows[chosen])
        return result

    def force(self, mode: Array, whitened: Array) -> Array:
        position = self._by_mode(Metric.offset, mode, whitened)
        position += self._rough_centres[mode]
        return self._by_mode(Metric.pull_back, mode, self.density.force(position))

    def whiten(self, mode: Array, position: Array) -> Array:
        return self._by_mode(Metric.whiten, mode, position).astype(np.float32)

    def log_shares(self, position: Array) -> Array:
        if len(self.metrics) == 1:
            return np.zeros((len(position), 1))
        cover = np.empty((len(position), len(self.metrics)))
        for index, metric in enumerate(self.metrics):
            distance = np.square(metric.whiten_shared(position)).sum(axis=1)
            cover[:, index] = (
                -0.5 * (TAIL_DEGREES + metric.shared) * np.log(TAIL_DEGREES + distance)
            )
            cover[:, index] -= metric.shared_log_volume
        return cover - np.logaddexp.reduce(cover, axis=1, keepdims=True)

    def chains_at(self, mode: Array, whitened: Array, force: Array | None = None) -> Chains:
        position = self._centres[mode] + self._by_mode(Metric.offset, mode, whitened)
        return Chains(
            mode,
            whitened,
            position,
            self.density.log_density(position),
            self.log_shares(position),
            self.force(mode, whitened) if force is None else force,
        )
