"""The data of an encouragement trial: read, coded, and checked against the design."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cedcli.arrays import Array
from cedcli.config.load import Settings
from cedcli.config.schema import Data
from cedcli.data import table
from cedcli.data.coding import binary
from cedcli.data.column import Column
from cedcli.data.covariates import Covariate
from cedcli.data.outcome import Outcome, read_counts, read_outcome
from cedcli.designs.encouragement.randomization import (
    Groups,
    read_blocks,
    read_clusters,
    whole_cluster_uptake,
)
from cedcli.designs.encouragement.regressors import MOST_INDICATED_BLOCKS, read_regressors
from cedcli.designs.encouragement.strata import ARMS, Strata, find_strata
from cedcli.errors import InputError


@dataclass(frozen=True)
class Trial:
    """Every array has one entry for each person."""

    arm: Array
    uptake: Array  # NaN where missing
    outcome: Outcome
    cluster: Groups | None
    block: Groups | None
    covariates: dict[str, Covariate]
    block_columns: dict[str, Array]  # what stands for the blocks in the model
    strata: Strata
    coding: dict[str, str]  # how each column that needed it was coded
    obstacle: str | None  # why the model cannot be fitted, though the arms can be compared

    @property
    def implied_uptake(self) -> Array:
        """Filled in for an arm that has no record of it, where the strata leave no doubt."""
        unrecorded = np.bincount(self.arm, ~np.isnan(self.uptake)) == 0
        return np.where(unrecorded[self.arm], self.arm, self.uptake)

    @property
    def covariate_columns(self) -> dict[str, Array]:
        return {k: v for each in self.covariates.values() for k, v in each.columns.items()}

    @property
    def design_columns(self) -> dict[str, Array]:
        return self.covariate_columns | self.block_columns

    @property
    def many_blocks(self) -> Groups | None:
        return self.block if self.block and len(self.block.names) > MOST_INDICATED_BLOCKS else None

    def fingerprint(self) -> str:
        """A hash of the coded values, so saving the file another way does not change it."""
        digest = hashlib.sha256()
        given = self.arm, self.uptake, self.outcome.values, self.outcome.trials
        groups = [self.cluster.codes if self.cluster else None]
        groups += [self.block.codes] if self.block else []
        for values in (*given, *groups, *self.design_columns.values()):
            digest.update(b"|" if values is None else values.astype("<f8").tobytes())
        return digest.hexdigest()

    def counts(self) -> dict[str, Any]:
        """Each count as a list over the arms."""

        def by_arm(chosen: Array) -> list[int]:
            return np.bincount(self.arm[chosen], minlength=2).tolist()

        gaps = {"uptake": np.isnan(self.uptake), "outcome": np.isnan(self.outcome.values)}
        covariates = {name: each.missing for name, each in self.covariates.items()}
        return {
            "people": by_arm(np.arange(len(self.arm))),
            "clusters": None
            if self.cluster is None
            else by_arm(np.unique(self.cluster.codes, return_index=True)[1]),
            "blocks": len(self.block.names) if self.block else None,
            "took_up": by_arm(self.uptake == 1),
            "missing": {name: by_arm(missing) for name, missing in gaps.items()},
            "missing_covariates": {k: by_arm(v) for k, v in covariates.items() if v.any()},
        }


def _wanted_columns(settings: Settings) -> dict[str, str]:
    data = settings.config.data
    roles = [
        ("assignment", data.assignment.column),
        ("uptake", data.uptake.column),
        ("outcome", data.outcome.column),
        ("cluster", data.cluster),
        ("block", data.block),
        ("frequency", data.frequency),
        # The number of trials is known at baseline, so it may be a covariate too.
        ("trials", None if data.trials in data.covariates else data.trials),
        *(("covariates", name) for name in data.covariates),
    ]
    wanted: dict[str, str] = {}
    for role, name in roles:
        if name in wanted:
            place = settings.origins.describe("data", role)
            raise InputError(f"{place}: column '{name}' is already {wanted[name]}.")
        if name is not None:
            wanted[name] = f"data.{role}"
    for name in data.categorical:
        if name not in data.covariates:
            place = settings.origins.describe("data", "categorical")
            raise InputError(f"{place}: '{name}' must be in data.covariates too.")
    return wanted


def _one_row_each(columns: dict[str, Column], frequency: str) -> dict[str, Column]:
    """Expand a table of counts."""
    counts = read_counts(columns[frequency], least=0)
    columns[frequency].require_present(np.isnan(counts), "Each row needs its number of people.")
    if not 0 < counts.sum() <= table.MOST_ROWS:
        problem = f"it adds up to {counts.sum():,.0f} people, not 1 to {table.MOST_ROWS:,}."
        raise columns[frequency].refuse(problem)
    rows = np.arange(len(counts)).repeat(counts.astype(int))
    return {name: column.take(rows) for name, column in columns.items()}


def _read_arms(column: Column, data: Data) -> tuple[Array, str]:
    labels = {"treated": data.assignment.treated, "control": data.assignment.control}
    values, description = binary(column, labels, threshold_allowed=False)
    column.require_present(np.isnan(values), "Everyone needs the arm that they were assigned to.")
    if np.ptp(values) == 0:
        raise column.refuse(
            f"everyone is in the {ARMS[int(values[0])]} arm. A trial needs two arms."
        )
    return values.astype(int), description


def read_trial(settings: Settings, frame: pd.DataFrame | None = None) -> Trial:
    config, data = settings.config, settings.config.data
    wanted = _wanted_columns(settings)
    if frame is None:
        columns = table.from_file(settings.data_path, wanted, data.decimal)
    else:
        columns = table.from_frame(frame, wanted, data.decimal)
    if data.frequency:
        columns = _one_row_each(columns, data.frequency)

    assignment, uptake_column = columns[data.assignment.column], columns[data.uptake.column]
    arm, arm_coding = _read_arms(assignment, data)
    cluster = read_clusters(columns[data.cluster], assignment, arm) if data.cluster else None
    block = read_blocks(columns[data.block], arm, cluster) if data.block else None
    labels = {"treated": data.uptake.treated, "control": data.uptake.control}
    uptake, uptake_coding = binary(uptake_column, labels, data.uptake.at_least)
    strata = find_strata(settings, uptake_column, arm, uptake)

    outcome_column = columns[data.outcome.column]
    trials = columns[data.trials] if data.trials else None
    outcome = read_outcome(outcome_column, data.outcome, trials, config.model.family)
    for index, name in enumerate(ARMS):
        if np.isnan(outcome.values[arm == index]).all():
            raise outcome_column.refuse(f"it is missing for the whole {name} arm.")
    if trials and outcome.trials is not None and "finite" in config.estimands.population:
        reason = "The finite population needs it to draw the missing outcomes."
        trials.require_present(trials.missing, reason)

    covariates, blocks = read_regressors(config, columns, arm, cluster, block)
    coding = {
        assignment.name: arm_coding,
        uptake_column.name: uptake_coding,
        outcome_column.name: outcome.description,
        **{name: covariate.description for name, covariate in (covariates | blocks).items()},
    }
    coding = {name: description for name, description in coding.items() if description}
    block_columns = blocks[data.block].columns if data.block else {}
    obstacle = whole_cluster_uptake(uptake_column, cluster, arm, uptake) if cluster else None
    return Trial(
        arm, uptake, outcome, cluster, block, covariates, block_columns, strata, coding, obstacle
    )
