"""The data of a sequential trial: read, coded, and checked against the design."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cedcli.arrays import Array
from cedcli.config.load import Settings
from cedcli.data.column import Column
from cedcli.data.outcome import Outcome
from cedcli.designs import participants
from cedcli.designs.outcome import read_final_outcome
from cedcli.designs.randomization import (
    Groups,
    read_blocks,
    read_clusters,
    read_ids,
    whole_cluster_uptake,
)
from cedcli.designs.reading import read_columns
from cedcli.designs.regressors import MOST_INDICATED_BLOCKS, read_regressors
from cedcli.designs.sequential.stages import (
    Stage,
    extended,
    read_stage,
    require_assignments,
    roles,
    up_to_first_gap,
)
from cedcli.designs.sequential.strata import Strata, contradiction, find_strata
from cedcli.model.mixture import Design

FEWEST_SITES = 4


@dataclass(frozen=True)
class Trial(participants.Participants):
    recorded: list[Stage]  # as in the file
    stages: list[Stage]  # up to each person's first gap
    final: Outcome  # likewise
    strata: Strata
    contradiction: str | None
    obstacle: str | None

    @property
    def intermediates(self) -> dict[str, Outcome]:
        return {k: v for stage in self.stages for k, v in stage.intermediates.items()}

    @cached_property
    def design(self) -> Design:
        later = {name: each.values for name, each in self.intermediates.items()}
        return Design.standardize(self.design_columns, len(self.arm), self.regressors.free, later)

    def column_of(self, name: str) -> int:
        return self.design.columns([name])[0]

    def known_before(self, stage: int) -> list[int]:
        """The design columns of the intermediates that come before a stage."""
        return [self.column_of(name) for each in self.stages[:stage] for name in each.intermediates]

    def _later_columns(self) -> dict[str, Array]:
        """Someone who is not randomized at a stage has nothing missing there."""
        columns = {}
        for number, stage in enumerate(self.recorded, 1):
            if number > 1:
                columns[f"assignment at stage {number}"] = np.where(
                    stage.eligible == 0, 2, stage.assignment
                )
                columns[f"uptake at stage {number}"] = np.where(
                    np.isnan(stage.assignment), 2, stage.uptake
                )
            if stage.probability is not None:
                columns[f"probability at stage {number}"] = np.nan_to_num(stage.probability)
            columns |= {f"intermediate {k}": v.values for k, v in stage.intermediates.items()}
        return columns


def _read_clusters(column: Column, assignment: Column, arm: Array) -> Groups:
    """Either whole clusters were randomized at the first stage, or people within them."""
    groups = read_ids(column, "cluster", arm)
    if len(np.unique(2 * groups.codes + arm)) == len(groups.names):
        return read_clusters(column, assignment, arm)
    if len(groups.names) < FEWEST_SITES:
        raise column.refuse(
            f"it has only {len(groups.names)} clusters, too few to say how clusters vary. People "
            "were randomized within them, so name the column as data.block instead."
        )
    return groups


def _read_blocks(column: Column, arm: Array, cluster: Groups | None) -> Groups:
    block = read_blocks(column, arm, cluster)
    if len(block.names) > MOST_INDICATED_BLOCKS:
        raise column.refuse(
            f"it has {len(block.names):,} blocks, and a sequential trial may have "
            f"{MOST_INDICATED_BLOCKS}. Merge those that had the same chances of assignment."
        )
    return block


def _require_variation(name: str, response: Outcome, column: Column) -> None:
    seen = response.rates[~np.isnan(response.values)]
    if not len(seen) or np.ptp(seen) == 0:
        raise column.refuse(
            f"among those who have every earlier intermediate, {name} is missing or the same for "
            "everyone. Remove the intermediate that most of them lack."
        )


def read_trial(settings: Settings, frame: pd.DataFrame | None = None) -> Trial:
    config, data = settings.config, settings.config.data
    columns = read_columns(settings, frame, roles(data.stages))
    assigned = [columns[stage.assignment.column] for stage in data.stages]
    taken = [columns[stage.uptake.column] for stage in data.stages]
    read = [read_stage(stage, columns, first=not at) for at, stage in enumerate(data.stages)]
    recorded = [stage for stage, _ in read]
    arm, uptake = recorded[0].assignment.astype(int), recorded[0].uptake
    history = np.ones(len(arm), int)
    for stage in recorded:
        history = extended(extended(history, stage.symbols), np.nan_to_num(stage.uptake, nan=2))
    outcome = read_final_outcome(settings, columns, arm, history)
    require_assignments(recorded, assigned, outcome)

    strata = find_strata(config.assumptions, recorded, taken)
    filled = [strata.filled(*each) for each in enumerate(recorded)]
    stages, final = up_to_first_gap(filled, outcome)
    for stage, given in zip(stages, data.stages, strict=True):
        for name, each in stage.intermediates.items():
            _require_variation(name, each, columns[given.intermediates[name].column])
    _require_variation("the outcome", final, columns[data.outcome.column])

    cluster = _read_clusters(columns[data.cluster], assigned[0], arm) if data.cluster else None
    block = _read_blocks(columns[data.block], arm, cluster) if data.block else None
    regressors = read_regressors(config, columns, arm, cluster, block)
    coding = {k: v for _, own in read for k, v in own.items()}
    coding[data.outcome.column] = outcome.description
    return Trial(
        arm=arm,
        uptake=uptake,
        outcome=outcome,
        cluster=cluster,
        block=block,
        regressors=regressors,
        coding=participants.codings(coding, regressors),
        source=assigned[0].source,
        recorded=recorded,
        stages=stages,
        final=final,
        strata=strata,
        contradiction=contradiction(strata, recorded, taken[0]),
        obstacle=whole_cluster_uptake(taken[0], cluster, arm, uptake) if cluster else None,
    )
