"""An outcome cut into ordered bins: finer in the tails, and one for each much-shared value."""

import numpy as np
from scipy.special import expit

from cedcli.arrays import Array

EDGES = expit(np.linspace(-4.6, 4.6, 15))  # as ranks, from 1% to 99%
SHARED_BY = 0.05  # of the people
FEWEST_PEOPLE = 5  # in a bin


def _boundaries(counts: Array) -> list[int]:
    """How many people lie below each boundary, given how many have each distinct value."""
    total, below = counts.sum(), np.cumsum(counts)[:-1]
    shared = counts >= SHARED_BY * total
    beside_shared = below[shared[:-1] | shared[1:]]
    nearest = below[np.abs(below - EDGES[:, None] * total).argmin(axis=1)]
    kept = [0, total]
    for candidate in (*beside_shared, *(below if len(below) <= len(EDGES) else nearest)):
        if np.abs(np.array(kept) - candidate).min() >= FEWEST_PEOPLE:
            kept.append(candidate)
    return sorted(kept if len(kept) > 2 else [*kept, nearest[len(EDGES) // 2]])


class Bins:
    def __init__(self, values: Array, *, merged: bool) -> None:
        """Unless `merged`, each distinct value is a bin."""
        self.ordered, counts = np.sort(values), np.unique(values, return_counts=True)[1]
        boundaries = np.array(_boundaries(counts) if merged else [0, *counts.cumsum()])
        self.starts, self.sizes = boundaries[:-1], np.diff(boundaries)
        self.means = np.add.reduceat(self.ordered, self.starts) / self.sizes

    def __len__(self) -> int:
        return len(self.sizes)

    def of(self, values: Array) -> Array:
        return np.searchsorted(self.ordered[self.starts[1:]], values, side="right")

    def locate(self, values: Array, generator: np.random.Generator) -> tuple[Array, Array]:
        """Each value's bin, and its rank in it from 0 to 1, with ties broken at random."""
        index = self.of(values)
        first, last = (np.searchsorted(self.ordered, values, side) for side in ("left", "right"))
        place = first + generator.random(len(values)) * (last - first)
        return index, (place - self.starts[index]) / self.sizes[index]

    def value(self, index: Array, within: Array) -> Array:
        """The inverse of `locate`."""
        sizes = self.sizes[index]
        return self.ordered[self.starts[index] + (within * sizes).astype(int).clip(0, sizes - 1)]
