"""What the data of every design have in common, and the reading of it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cedcli.arrays import Array
from cedcli.config.columns import Arms, Uptake
from cedcli.data.coding import Coded, binary
from cedcli.data.column import Column, Source
from cedcli.data.covariates import Covariate
from cedcli.data.outcome import Outcome
from cedcli.designs.randomization import ARMS, Groups
from cedcli.designs.regressors import Regressors
from cedcli.designs.uptake import UPTAKE
from cedcli.model import shares


@dataclass(frozen=True)
class Participants:
    """Every array has one entry for each person. With stages, `arm` and `uptake` are the first."""

    arm: Array
    uptake: Array  # NaN where missing
    outcome: Outcome
    cluster: Groups | None
    block: Groups | None
    regressors: Regressors
    coding: dict[str, str]  # how each column that needed it was coded
    source: Source

    @property
    def covariates(self) -> dict[str, Covariate]:
        return self.regressors.covariates

    @property
    def covariate_columns(self) -> dict[str, Array]:
        return {k: v for each in self.covariates.values() for k, v in each.columns.items()}

    @property
    def design_columns(self) -> dict[str, Array]:
        blocks = self.regressors.blocks.values()
        return self.covariate_columns | {k: v for each in blocks for k, v in each.columns.items()}

    def first_uptake(self, types: Sequence[str]) -> shares.Uptake:
        """`types` are the strata's, at that stage."""
        unit = self.cluster.codes if self.cluster else np.arange(len(self.arm))
        return shares.Uptake(self.arm, self.uptake, np.array([UPTAKE[e] for e in types]).T, unit)

    def _later_columns(self) -> dict[str, Array]:
        """Those that a design adds, with NaN where they are missing."""
        return {}

    def roles(self) -> dict[str, Array]:
        """What no covariate may repeat."""
        outcome, later = self.outcome, self._later_columns().items()
        found = {"assignment": self.arm.astype(float), "uptake": self.uptake}
        found["outcome"] = abs(outcome.values) if outcome.pseudo else outcome.values
        if outcome.pseudo:
            found["event"] = np.sign(outcome.values)
        elif outcome.trials is not None:
            found["outcome's rate"] = outcome.rates
        return found | {name: each for name, each in later if not name.startswith("probability")}

    def fingerprint(self) -> str:
        """A hash of the coded values, so saving the file another way does not change it."""
        digest = hashlib.sha256()
        given = self.arm, self.uptake, self.outcome.values, self.outcome.trials
        groups = [self.cluster.codes if self.cluster else None]
        groups += [self.block.codes] if self.block else []
        columns = *self.design_columns.values(), *self._later_columns().values()
        for values in (*given, *groups, *columns):
            digest.update(b"|" if values is None else values.astype("<f8").tobytes())
        return digest.hexdigest()

    def tally(self, members: Array) -> dict[str, float]:
        """A row of the table of groups."""
        outcome = self.outcome.rates[members]
        seen = outcome[~np.isnan(outcome)]
        return {
            "people": len(outcome),
            "clusters": len(np.unique(self.cluster.codes[members])) if self.cluster else np.nan,
            "outcomes_missing": len(outcome) - len(seen),
            "mean_outcome": seen.mean() if len(seen) else np.nan,
        }

    def counts(self) -> dict[str, Any]:
        """Each count as a list over the arms."""

        def by_arm(chosen: Array) -> list[int]:
            return np.bincount(self.arm[chosen], minlength=2).tolist()

        columns = {"uptake": self.uptake, **self._later_columns(), "outcome": self.outcome.values}
        covariates = {name: each.missing for name, each in self.covariates.items()}
        clusters = None
        if self.cluster:
            clusters = by_arm(np.unique(2 * self.cluster.codes + self.arm, return_index=True)[1])
        return {
            "people": by_arm(np.arange(len(self.arm))),
            "clusters": clusters,
            "blocks": len(self.block.names) if self.block else None,
            "took_up": by_arm(self.uptake == 1),
            "missing": {name: by_arm(np.isnan(values)) for name, values in columns.items()},
            "missing_covariates": {k: by_arm(v) for k, v in covariates.items() if v.any()},
        }


def read_assignment(column: Column, coding: Arms) -> Coded:
    return binary(column, coding.labels, threshold_allowed=False)


def read_arms(column: Column, coding: Arms) -> Coded:
    values, description = read_assignment(column, coding)
    column.require_present(np.isnan(values), "Everyone needs the arm that they were assigned to.")
    if np.ptp(values) == 0:
        raise column.refuse(
            f"everyone is in the {ARMS[int(values[0])]} arm. A trial needs two arms."
        )
    return Coded(values.astype(int), description)


def read_uptake(column: Column, coding: Uptake) -> Coded:
    return binary(column, coding.labels, coding.at_least)


def codings(own: dict[str, str], regressors: Regressors) -> dict[str, str]:
    covariates = regressors.covariates | regressors.blocks
    every = own | {name: covariate.description for name, covariate in covariates.items()}
    return {name: description for name, description in every.items() if description}
