"""The clustered encouragement design, as the commands see it."""

from typing import Any

import numpy as np
import pandas as pd

from cedcli.analysis.findings import Inequality, contradictions, design_table
from cedcli.arrays import Array
from cedcli.config.load import Settings
from cedcli.config.relevance import Found
from cedcli.designs.effects import DesignEffects, Draws
from cedcli.designs.encouragement import departures
from cedcli.designs.encouragement.contrasts import splits
from cedcli.designs.encouragement.design_based import design_rows
from cedcli.designs.encouragement.estimands import EncouragementEffects
from cedcli.designs.encouragement.inequalities import inequalities
from cedcli.designs.encouragement.model import build_mixture, effect_groups, models_recording
from cedcli.designs.encouragement.trial import Trial, read_trial
from cedcli.designs.randomization import ARMS
from cedcli.designs.study import Study
from cedcli.model.families.base import Family
from cedcli.model.mixture import Mixture
from cedcli.model.posterior import Posterior

UPTAKES = ("no", "yes", "missing")


class EncouragementStudy(Study):
    trial: Trial

    def __init__(self, settings: Settings, data: pd.DataFrame | Trial | None) -> None:
        trial = data if isinstance(data, Trial) else read_trial(settings, data)
        super().__init__(settings, trial)
        self.obstacle = trial.obstacle
        # A stratum under exclusion is a control in each cluster, so a right model can be narrower.
        self.narrowest = 0.4 if trial.cluster and trial.strata.excluded else 0.5

    def found(self) -> Found:
        trial = self.trial
        clustered = effect_groups(self.config, trial)[0] is not None
        return Found(trial.outcome.family, clustered, bool(trial.design_columns))

    def mixture(self) -> Mixture:
        return build_mixture(self.settings, self.trial)

    def cluster_names(self) -> list[str]:
        return effect_groups(self.config, self.trial)[1]

    def _effects(self, posterior: Posterior, family: Family) -> DesignEffects:
        return EncouragementEffects(self.config, self.trial, posterior, family)

    def design_table(self) -> pd.DataFrame:
        return design_table(design_rows(self.config, self.trial))

    def groups(self) -> pd.DataFrame:
        trial, rows = self.trial, []
        uptake = np.nan_to_num(trial.uptake, nan=2)
        for arm, took_up in np.ndindex(len(ARMS), len(UPTAKES)):
            members = (trial.arm == arm) & (uptake == took_up)
            if members.any():
                rows.append({"arm": ARMS[arm], "took_up": UPTAKES[took_up]} | trial.tally(members))
        return pd.DataFrame(rows)

    def histories(self) -> tuple[Array, list[str]]:
        uptakes = "did not take up", "took up", "uptake missing"
        names = [f"{arm}, {uptake}" for arm in ARMS for uptake in uptakes]
        return 3 * self.trial.arm + np.nan_to_num(self.trial.uptake, nan=2).astype(int), names

    def encouragements(self) -> Array:
        return self.trial.arm

    def with_uptake(self, value: int) -> Trial:
        return departures.with_uptake(self.trial, value)

    def missing_outcome_slopes(self, draws: Draws, arm: int) -> Draws:
        return departures.missing_outcome_slopes(self.config, self.trial, draws, arm)

    def with_direct_effect(self, draws: Draws, stratum: str, sizes: dict[str, Array]) -> Draws:
        return departures.with_direct_effect(self.config, self.trial, draws, stratum, sizes)

    def inequalities(self) -> list[Inequality]:
        return inequalities(self.trial, latent=models_recording(self.config, self.trial))

    def exclusion_problems(self, found: list[Inequality]) -> list[str]:
        return [
            f"{evidence} Remove {stratum} from assumptions.exclusion or, if there may be "
            "defiers, set assumptions.monotonicity: false."
            for stratum, evidence in contradictions(found).items()
        ]

    def _complete(self, record: dict[str, Any]) -> None:
        strata, assumptions = self.trial.strata, record["config"]["assumptions"]
        assumptions |= {"strata": list(strata.names), "exclusion": list(strata.excluded)}
        assumptions["principal_ignorability"] = list(strata.ignorable)
        assumptions["homogeneity"].sort()
        record["notes"] += strata.notes
        for entry in assumptions["homogeneity"]:
            if " " in entry and not any(splits(strata.names, [entry])):
                record["notes"].append(f"No stratum here could borrow under '{entry}'.")
        if assumptions["missing_outcome"] != "at_random" and not any(
            record["counts"]["missing"]["outcome"]
        ):
            record["notes"].append("No outcome is missing, so latent ignorability changes nothing.")
