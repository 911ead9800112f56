"""What the regressions adjust for: the user's covariates, cluster size, and the blocks."""

import numpy as np

from cedcli.arrays import Array
from cedcli.config.schema import Config
from cedcli.data.column import Column
from cedcli.data.covariates import Covariate, indicators, read_covariate
from cedcli.designs.randomization import Groups

MOST_DESIGN_COLUMNS = 200
MOST_INDICATED_BLOCKS = 30
CLUSTER_SIZE = "log(cluster size)"


def read_regressors(
    config: Config,
    columns: dict[str, Column],
    arm: Array,
    cluster: Groups | None,
    block: Groups | None,
) -> tuple[dict[str, Covariate], dict[str, Covariate]]:
    """The covariates, and apart from them the one that stands for the blocks, if there are any."""
    data, covariates, blocks = config.data, dict[str, Covariate](), {}
    for name in data.covariates:
        covariates[name] = read_covariate(columns[name], categorical=name in data.categorical)
        _check_covariate(columns[name], name, covariates, arm)
    if config.model.cluster_size and cluster and data.cluster:
        covariates[CLUSTER_SIZE] = _cluster_size(columns[data.cluster], cluster)
        _check_covariate(columns[data.cluster], CLUSTER_SIZE, covariates, arm)
    if data.block and block:
        blocks[data.block] = _block_covariate(data.block, block, arm, cluster)
        _check_covariate(columns[data.block], data.block, covariates | blocks, arm)
    return covariates, blocks


def _block_covariate(name: str, block: Groups, arm: Array, cluster: Groups | None) -> Covariate:
    """An indicator for each of a few blocks. For many, one column that does their job."""
    if len(block.names) <= MOST_INDICATED_BLOCKS:
        columns, description = indicators(name, block.codes, np.array(block.names))
    else:
        chance = np.bincount(block.codes, arm) / np.bincount(block.codes)
        columns = {f"{name} (share encouraged)": chance[block.codes]} if np.ptp(chance) else {}
        description = f"{len(block.names):,} blocks, adjusted for by their share encouraged"
        description += "" if cluster else " and by normal effects"
    return Covariate(columns, np.zeros(len(arm), bool), description)


def _cluster_size(column: Column, cluster: Groups) -> Covariate:
    sizes = np.bincount(cluster.codes)
    if np.ptp(sizes) == 0:
        raise column.refuse(f"every cluster has {sizes[0]:,} people. Remove model.cluster_size.")
    values = np.log(sizes)[cluster.codes]
    return Covariate({CLUSTER_SIZE: values}, np.zeros(len(values), bool), "")


def _check_covariate(column: Column, key: str, so_far: dict[str, Covariate], arm: Array) -> None:
    names = [name for covariate in so_far.values() for name in covariate.columns]
    if len(names) > MOST_DESIGN_COLUMNS:
        raise column.refuse(
            f"with it the covariates make {len(names)} columns, one for each category, and the "
            f"limit is {MOST_DESIGN_COLUMNS}."
        )
    if len(set(names)) < len(names):
        raise column.refuse("one of its categories has the name of another covariate. Rename one.")
    for name, values in so_far[key].columns.items():
        if np.ptp(values[arm == 0]) == 0 == np.ptp(values[arm == 1]):
            raise column.refuse(
                f"'{name}' is the assignment over again, so adjusting for it would remove the "
                "effect. A covariate must be measured before assignment, in both arms."
            )
