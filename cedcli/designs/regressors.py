"""What the regressions adjust for: covariates and their products, subgroups, weights and blocks."""

from itertools import product
from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.config.schema import Config
from cedcli.data.column import Column
from cedcli.data.covariates import Covariate, indicators, read_covariate, require_room
from cedcli.designs.averaging import Averaging, read_averaging
from cedcli.designs.randomization import Groups

MOST_DESIGN_COLUMNS = 200
MOST_INDICATED_BLOCKS = 30
MOST_CLUSTER_SLOPES = 5
CLUSTER_SIZE = "log(cluster size)"


class Regressors(NamedTuple):
    covariates: dict[str, Covariate]
    blocks: dict[str, Covariate]  # the one that stands for the blocks, if there are any
    averaging: Averaging
    # Effects are averaged by these columns, so the model must let them differ by these freely.
    free: list[str]
    cluster_slopes: dict[str, list[str]]  # the columns that have them in each part of the model


def _interaction(column: Column, term: str, parts: list[Covariate]) -> Covariate:
    """Of centred columns, so that each main effect is that at the others' means."""
    if np.prod([len(each.columns) for each in parts]) > MOST_DESIGN_COLUMNS:
        raise column.refuse(f"{term} makes more than {MOST_DESIGN_COLUMNS} columns.")
    columns = {}
    for chosen in product(*(each.recorded.items() for each in parts)):
        values = np.prod([each - each.mean() for _, each in chosen], axis=0)
        if np.ptp(values) > 1e-9 * abs(values).max():
            columns[":".join(name for name, _ in chosen)] = values
    if not columns:
        raise column.refuse(f"{term} is the same for everyone. Remove it from the list.")
    return Covariate(columns)


def _cluster_size(column: Column, cluster: Groups) -> Covariate:
    sizes = np.bincount(cluster.codes)
    if np.ptp(sizes) == 0:
        raise column.refuse(f"every cluster has {sizes[0]:,} people. Remove model.cluster_size.")
    return Covariate({CLUSTER_SIZE: np.log(sizes)[cluster.codes]})


def _block_covariate(name: str, block: Groups, arm: Array, cluster: Groups | None) -> Covariate:
    """An indicator for each of a few blocks. For many, one column that does their job."""
    if len(block.names) <= MOST_INDICATED_BLOCKS:
        return indicators(block.codes, np.array(block.names), prefix=f"{name}=")
    chance = np.bincount(block.codes, arm) / np.bincount(block.codes)
    columns = {f"{name} (share encouraged)": chance[block.codes]} if np.ptp(chance) else {}
    description = f"{len(block.names):,} blocks, adjusted for by their share encouraged"
    return Covariate(
        columns, description=description + ("" if cluster else " and by normal effects")
    )


def _check_covariate(column: Column, key: str, so_far: dict[str, Covariate], arm: Array) -> None:
    names = [name for covariate in so_far.values() for name in covariate.columns]
    if len(names) > MOST_DESIGN_COLUMNS:
        raise column.refuse(
            f"with it the covariates make {len(names)} columns, one for each category, and the "
            f"limit is {MOST_DESIGN_COLUMNS}."
        )
    require_room(len(arm), len(names))
    if len(set(names)) < len(names):
        raise column.refuse("one of its categories has the name of another covariate. Rename one.")
    for name, values in so_far[key].columns.items():  # also where it marks who lacks a value
        if np.ptp(values[arm == 0]) == 0 == np.ptp(values[arm == 1]):
            raise column.refuse(
                f"'{name}' is the assignment over again, so adjusting for it would remove the "
                "effect. A covariate must be measured before assignment, in both arms."
            )


def _cluster_slopes(
    names: list[str], columns: dict[str, Column], covariates: dict[str, Covariate], groups: Groups
) -> list[str]:
    first, found = np.unique(groups.codes, return_index=True)[1], list[str]()
    for name in names:
        own = covariates[name].recorded
        if all(np.array_equal(each, each[first][groups.codes]) for each in own.values()):
            raise columns[name].refuse(
                "it is the same throughout each cluster, so no cluster has a slope on it. Remove "
                "it from model.cluster_slopes."
            )
        found += own
        if len(found) > (most := min(MOST_CLUSTER_SLOPES, len(first) - 2)):
            raise columns[name].refuse(
                f"with it model.cluster_slopes makes {len(found)} slopes, one for each category, "
                f"and with {len(first):,} clusters the limit is {most}."
            )
    return found


def read_regressors(
    config: Config,
    columns: dict[str, Column],
    arm: Array,
    cluster: Groups | None,
    block: Groups | None,
) -> Regressors:
    data, covariates, blocks, free = config.data, dict[str, Covariate](), {}, list[str]()

    def add(key: str, source: str, covariate: Covariate) -> None:
        covariates[key] = covariate
        _check_covariate(columns[source], key, covariates, arm)

    for name in data.plain_covariates:
        add(name, name, read_covariate(columns[name], categorical=name in data.categorical))
    for term, names in data.interactions.items():
        add(term, names[0], _interaction(columns[names[0]], term, [covariates[n] for n in names]))
    if data.block and block:
        blocks[data.block] = _block_covariate(data.block, block, arm, cluster)
    averaging = read_averaging(config, columns, arm, cluster)
    for name, (labels, level) in averaging.subgroups.items():
        own = (covariates | blocks).get(name, Covariate({})).columns
        free += own
        if len(own) < level.max() or any(np.unique(each).size > 2 for each in own.values()):
            levels = indicators(level, np.array([*labels, f"{name}=(missing)"][: level.max() + 1]))
            add(f"subgroups of {name}", name, levels._replace(description=""))
            free += levels.columns
    uneven, weights = np.ptp(averaging.weight) > 0, config.estimands.weights
    if cluster and data.cluster and (config.model.cluster_size or (uneven and not weights)):
        add(CLUSTER_SIZE, data.cluster, _cluster_size(columns[data.cluster], cluster))
    if uneven and weights:
        add(f"log({weights})", weights, Covariate({f"log({weights})": np.log(averaging.weight)}))
    free += [f"log({weights})" if weights else CLUSTER_SIZE] * bool(uneven)
    for name in blocks:
        _check_covariate(columns[name], name, covariates | blocks, arm)
    groups = cluster or block
    slopes = {
        part: _cluster_slopes(names, columns, covariates, groups) if groups else []
        for part, names in config.model.cluster_slopes
    }
    return Regressors(covariates, blocks, averaging, free, slopes)
