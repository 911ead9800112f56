"""The data of an encouragement trial: read, coded, and checked against the design."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cedcli.arrays import Array
from cedcli.config.load import Settings
from cedcli.designs import participants
from cedcli.designs.encouragement.strata import Strata, find_strata
from cedcli.designs.outcome import read_final_outcome
from cedcli.designs.randomization import Groups, read_blocks, read_clusters, whole_cluster_uptake
from cedcli.designs.reading import read_columns
from cedcli.designs.regressors import MOST_INDICATED_BLOCKS, read_regressors
from cedcli.designs.uptake import implied
from cedcli.errors import InputError
from cedcli.model.families.flexible import Flexible


@dataclass(frozen=True)
class Trial(participants.Participants):
    strata: Strata
    obstacle: str | None

    @property
    def implied_uptake(self) -> Array:
        return implied(self.arm, self.uptake)

    @property
    def many_blocks(self) -> Groups | None:
        return self.block if self.block and len(self.block.names) > MOST_INDICATED_BLOCKS else None


def read_trial(settings: Settings, frame: pd.DataFrame | None = None) -> Trial:
    config, data = settings.config, settings.config.data
    assert data.assignment and data.uptake
    own = [(("assignment",), data.assignment.column), (("uptake",), data.uptake.column)]
    columns = read_columns(settings, frame, own)

    assignment, uptake_column = columns[data.assignment.column], columns[data.uptake.column]
    arm, arm_coding = participants.read_arms(assignment, data.assignment)
    cluster = read_clusters(columns[data.cluster], assignment, arm) if data.cluster else None
    block = read_blocks(columns[data.block], arm, cluster) if data.block else None
    uptake, uptake_coding = participants.read_uptake(uptake_column, data.uptake)
    strata = find_strata(settings, uptake_column, arm, uptake)
    outcome = read_final_outcome(settings, columns, arm, 3 * arm + np.nan_to_num(uptake, nan=2))
    if "defier" in strata.names and strata.excluded and outcome.family is Flexible:
        raise InputError(
            f"{settings.origins.describe('assumptions', 'exclusion')}: with defiers no stratum is "
            "ever seen alone, so only the outcome's shape could put exclusion to use, and the "
            "flexible family assumes none. Remove exclusion, or name another model.family."
        )

    regressors = read_regressors(config, columns, arm, cluster, block)
    coding = {
        assignment.name: arm_coding,
        uptake_column.name: uptake_coding,
        data.outcome.column: outcome.description,
    }
    coding = participants.codings(coding, regressors)
    obstacle = whole_cluster_uptake(uptake_column, cluster, arm, uptake) if cluster else None
    source = assignment.source
    return Trial(arm, uptake, outcome, cluster, block, regressors, coding, source, strata, obstacle)
