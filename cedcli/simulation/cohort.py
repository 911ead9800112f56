"""Who takes part in a simulated trial, and which arm they are in."""

from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.designs.participants import Participants


class Cohort(NamedTuple):
    """Each array has one entry for each person."""

    rows: Array  # of the trial that is the template
    cluster: Array | None
    block: Array
    arm: Array

    @classmethod
    def of(cls, trial: Participants) -> Cohort:
        rows = np.arange(len(trial.arm))
        block = trial.block.codes if trial.block else 0 * rows
        return cls(rows, trial.cluster.codes if trial.cluster else None, block, trial.arm)

    @property
    def _units(self) -> Array:
        return np.arange(len(self.rows)) if self.cluster is None else self.cluster

    def resized(self, count: int, generator: np.random.Generator) -> Cohort:
        """With so many clusters, or else people, and the same mix of blocks and arms."""
        units = self._units
        first, sizes = np.unique(units, return_index=True, return_counts=True)[1:]
        order = np.lexsort((generator.random(len(first)), self.arm[first], self.block[first]))
        chosen = order[((np.arange(count) + 0.5) * len(first) / count).astype(int)]
        cluster = np.arange(count).repeat(sizes[chosen])
        within = np.arange(len(cluster)) - np.searchsorted(cluster, cluster)
        people = np.argsort(units, kind="stable")[
            (sizes.cumsum() - sizes)[chosen][cluster] + within
        ]
        own = None if self.cluster is None else cluster
        return Cohort(self.rows[people], own, self.block[people], self.arm[people])

    def randomized(self, generator: np.random.Generator) -> Cohort:
        """Afresh, with as many units in each arm of each block."""
        units, within = self._units, self.block
        if not is_by_cluster(self.arm, units):
            units, within = np.arange(len(units)), units
        first = np.unique(units, return_index=True)[1]
        arm = np.empty(len(first), int)
        shuffled = np.lexsort((generator.random(len(first)), within[first]))
        arm[shuffled] = self.arm[first][np.argsort(within[first], kind="stable")]
        return self._replace(arm=arm[units])


def is_by_cluster(assignment: Array, cluster: Array) -> bool:
    known = ~np.isnan(assignment)
    return len(np.unique((2 * cluster + assignment)[known])) == len(np.unique(cluster[known]))
