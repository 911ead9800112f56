"""Whom the effects are averaged over, and with what weights."""

from itertools import product
from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.config.schema import Config
from cedcli.data.column import Column
from cedcli.data.subgroups import Subgroups, read_subgroups
from cedcli.designs.randomization import ARMS, Groups


class Averaging(NamedTuple):
    weight: Array  # for each person, with a mean of 1
    subgroups: dict[str, Subgroups]  # by column

    def over(self, rows: Array) -> Averaging:
        own = {name: each._replace(level=each.level[rows]) for name, each in self.subgroups.items()}
        return Averaging(self.weight[rows], own)

    def table(self) -> Array:
        """(average, person): the whole trial, then each subgroup. Each row sums to 1."""
        rows = [self.weight] + [
            self.weight * (level == index)
            for labels, level in self.subgroups.values()
            for index in range(len(labels))
        ]
        return np.array([row / row.sum() for row in rows])


def _weights(config: Config, columns: dict[str, Column], cluster: Groups | None) -> Array | None:
    if config.estimands.weights:
        column = columns[config.estimands.weights]
        weight = column.numbers()
        column.require_present(np.isnan(weight), "Everyone needs a weight.")
        if np.any(weight <= 0):
            raise column.refuse_rows(weight <= 0, "Each weight must be above 0.")
        return weight
    if config.estimands.average == "cluster" and cluster:
        return 1 / np.bincount(cluster.codes)[cluster.codes]
    return None


def read_averaging(
    config: Config, columns: dict[str, Column], arm: Array, cluster: Groups | None
) -> Averaging:
    subgroups = {}
    for each in config.estimands.subgroups:
        column, categorical = columns[each.column], each.column in config.data.categorical
        subgroups[each.column] = own = read_subgroups(column, each.cuts, categorical=categorical)
        for (index, label), side in product(enumerate(own.labels), (0, 1)):
            if not np.any((own.level == index) & (arm == side)):
                raise column.refuse(
                    f"the subgroup {label} has nobody in the {ARMS[side]} arm, so no effect can be "
                    "seen in it. Merge it with another, or move the cuts."
                )
    weight = _weights(config, columns, cluster)
    return Averaging(np.ones(len(arm)) if weight is None else weight / weight.mean(), subgroups)
