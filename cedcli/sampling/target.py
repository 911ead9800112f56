"""All that the sampler knows of a model."""

from typing import Protocol

import numpy as np

from cedcli.arrays import Array


class Target(Protocol):
    """Positions are (chain, coordinate): the shared parameters, then `sets` x `clusters` effects.

    The effects are standard normal a priori, and those of two clusters never interact.
    """

    shared: int
    sets: int
    clusters: int
    set_sd: Array  # for each set, the shared coordinate that scales it
    chains: int  # how many chains are best moved together
    nearly_normal: bool  # whether it has neither cluster effects nor ridges

    def log_density(self, position: Array) -> Array:
        """Exact, up to a constant."""

    def gradient(self, position: Array) -> Array:
        """Exact."""

    def force(self, position: Array) -> Array:
        """A quick, deterministic approximation to the gradient, in single precision."""

    def cluster_sds(self, position: Array) -> tuple[Array, Array]:
        """Each set's SD, and its derivative by the coordinate that holds it."""

    def starts(self, count: int, generator: np.random.Generator) -> Array:
        """Positions from which to look for modes, all with the same SDs."""

    def exchanges(self) -> list[Array]:
        """Permutations of the shared parameters that may lead from one mode to another."""

    def ridges(self) -> list[Array]:
        """Disjoint pairs of shared parameters whose difference the data say little of."""


def effects_of(target: Target, position: Array) -> Array:
    """A (chain, set, cluster) view of the clusters' coordinates."""
    return position[:, target.shared :].reshape(len(position), target.sets, target.clusters)
