"""What was randomized, and within what: clusters and blocks."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from cedcli.arrays import Array
from cedcli.data.column import Column
from cedcli.errors import listing

ARMS = ("control", "encouraged")
BEYOND_CHANCE = 10  # clusters that would show both uptakes, if people chose independently


class Groups(NamedTuple):
    codes: Array  # for each person
    names: list[str]


def read_ids(column: Column, what: str, arm: Array) -> Groups:
    # Ids are text, and any text is an id: "NA" may be Namibia.
    column.require_present((column.labels == "")[column.codes], f"Everyone needs a {what}.")
    marks = column.missing_labels
    if marks.any() and not np.isnan(column.label_numbers[~marks]).any():
        column.source.point_out(
            f"Among the numbers in {column.name}, {listing(column.labels[marks].tolist())} is "
            f"taken for the id of a {what}, in {column.source.name_rows(column.missing)}. If it "
            f"means missing, give those rows their {what}."
        )
    as_written = Groups(column.codes, column.labels.tolist())
    twin_of = pd.factorize(
        np.where(column.cells.labelled, range(len(column.labels)), column.folded)
    )[0]
    first = np.unique(twin_of, return_index=True)[1]
    if len(first) == len(twin_of):
        return as_written
    # Ids that differ only in letter case are slips of typing, unless their arms tell them apart.
    share = _share_encouraged(as_written, arm)
    if np.any(abs(share - share[first][twin_of]) == 1):
        return as_written
    pairs = [
        f"'{label}' as '{column.labels[first[twin]]}'"
        for at, (label, twin) in enumerate(zip(column.labels, twin_of, strict=True))
        if first[twin] != at
    ]
    note = f"In {column.name}, letter case is ignored, which reads {listing(pairs, 4)}."
    column.source.point_out(note)
    return Groups(twin_of[column.codes], column.labels[first].tolist())


def _share_encouraged(groups: Groups, arm: Array) -> Array:
    return np.bincount(groups.codes, arm) / np.bincount(groups.codes)


def read_clusters(column: Column, assignment: Column, arm: Array) -> Groups:
    groups = read_ids(column, "cluster", arm)
    codes, labels = groups.codes, np.array(groups.names, object)
    encouraged = _share_encouraged(groups, arm)
    mixed = (encouraged > 0) & (encouraged < 1)
    if mixed.any():
        odd = mixed[codes] & (arm != np.round(encouraged)[codes])
        raise assignment.refuse(
            f"assignment varies within {mixed.sum():,} of the {len(mixed):,} clusters in column "
            f"'{column.name}' ({listing(labels[mixed].tolist(), 5)}): see "
            f"{column.source.name_rows(odd)}. In a clustered encouragement trial a whole cluster "
            "is in one arm. If people were randomized one by one within those sites, name the "
            "column as data.block instead of data.cluster; ced then assumes that one person's "
            "encouragement does not affect another."
        )
    for index, name in enumerate(ARMS):
        if np.sum(encouraged == index) < 2:
            raise column.refuse(
                f"the {name} arm has only one cluster, '{labels[encouraged == index][0]}'. "
                "With fewer than two clusters an arm, the effect cannot be told from the "
                "difference between clusters."
            )
    order = np.argsort(encouraged, kind="stable")
    return Groups(np.argsort(order)[codes], labels[order].tolist())


def whole_cluster_uptake(column: Column, cluster: Groups, arm: Array, uptake: Array) -> str | None:
    """What to tell the user if clusters, and not people, are what takes up."""
    recorded = np.bincount(cluster.codes, ~np.isnan(uptake))
    took_up = np.bincount(cluster.codes, uptake == 1)
    if np.any((took_up > 0) & (took_up < recorded)):
        return None
    cluster_arm = arm[np.unique(cluster.codes, return_index=True)[1]]
    rates = np.bincount(cluster_arm, took_up) / np.maximum(np.bincount(cluster_arm, recorded), 1)
    alike = rates[cluster_arm] ** recorded + (1 - rates[cluster_arm]) ** recorded
    if np.sum(1 - alike[recorded > 1]) < BEYOND_CHANCE:
        return None
    problem = (
        "uptake is constant within every cluster, so whole clusters comply or not, while the "
        "model gives each person a stratum of their own. To fit it, make one row for each "
        "cluster, with its mean outcome (or its cases, and its size as data.trials), and leave "
        "out data.cluster. ced check gives the design-based estimates as the data stand."
    )
    return str(column.refuse(problem))


def read_blocks(column: Column, arm: Array, cluster: Groups | None) -> Groups:
    groups = read_ids(column, "block", arm)
    codes, labels = groups.codes, np.array(groups.names, object)
    encouraged = _share_encouraged(groups, arm)
    if len(encouraged) == 1:
        raise column.refuse("it has the same value for everyone. Remove data.block.")
    if cluster:
        first = np.unique(cluster.codes, return_index=True)[1]
        astray = codes != codes[first][cluster.codes]
        if astray.any():
            names = [cluster.names[index] for index in np.unique(cluster.codes[astray])]
            raise column.refuse(
                f"a cluster must lie in one block, but {listing(names, 5)} "
                f"{'do' if len(names) > 1 else 'does'} not: see {column.source.name_rows(astray)}. "
                "If cluster ids start again in each block, give each cluster an id of its own."
            )
    one_arm = (encouraged == 0) | (encouraged == 1)
    if one_arm.any():
        raise column.refuse(
            f"{one_arm.sum():,} of the {len(one_arm):,} blocks hold only one arm "
            f"({listing(labels[one_arm].tolist(), 5)}), so no effect can be seen in them: "
            f"see {column.source.name_rows(one_arm[codes])}. Merge each with a block that "
            "had the same chance of encouragement, or remove those rows."
        )
    return groups
