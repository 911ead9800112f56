"""The sequential design, as the commands see it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from cedcli.analysis.findings import Inequality, contradictions, design_table
from cedcli.arrays import Array
from cedcli.config.load import Settings
from cedcli.config.relevance import Found
from cedcli.designs.effects import DesignEffects, Draws
from cedcli.designs.sequential import departures
from cedcli.designs.sequential.design_based import Weighted
from cedcli.designs.sequential.eligibility import eligibilities
from cedcli.designs.sequential.estimands import SequentialEffects
from cedcli.designs.sequential.histories import history_keys, history_table
from cedcli.designs.sequential.model import build_mixture
from cedcli.designs.sequential.regimes import Menu
from cedcli.designs.sequential.strata import SHOWN_BY
from cedcli.designs.sequential.trial import Trial, read_trial
from cedcli.designs.sequential.weights import Weights
from cedcli.designs.study import Study
from cedcli.model.families.base import Family
from cedcli.model.mixture import Mixture
from cedcli.model.posterior import Posterior


class SequentialStudy(Study):
    trial: Trial
    # The weighted estimate is blurred by non-compliers and uneven weights, which a model is not.
    narrowest = 0.0

    def __init__(self, settings: Settings, data: pd.DataFrame | Trial | None) -> None:
        trial = data if isinstance(data, Trial) else read_trial(settings, data)
        super().__init__(settings, trial)
        by_stage = self.config.assumptions.compliance == "by_stage"
        self.eligibility = eligibilities(trial)
        self._weights = Weights(trial, self.eligibility, by_stage=by_stage)
        self._menu = Menu(settings, trial, self.eligibility, self._weights)
        self._weighted = Weighted(trial, self._weights, self._menu, by_stage=by_stage)
        self.contradiction, self.obstacle = trial.contradiction, trial.obstacle
        if not self._menu.needed(""):
            name, reason = next(iter(self._menu.unsupported.items()))
            self.obstacle = (
                f"{settings.origins.describe('data', 'stages')}: the trial supports no sequence. "
                f"For {name}, {reason}. If only some were randomized again, give that stage an "
                "'eligible' column."
            )

    def found(self) -> Found:
        trial = self.trial
        families = tuple(each.family for each in trial.intermediates.values())
        clustered, slopes = bool(trial.cluster), bool(trial.design_columns)
        return Found(trial.outcome.family, clustered, slopes, families, len(families) > 1)

    def mixture(self) -> Mixture:
        return build_mixture(self.settings, self.trial, self.eligibility)

    def cluster_names(self) -> list[str]:
        return self.trial.cluster.names if self.trial.cluster else []

    def _effects(self, posterior: Posterior, family: Family) -> DesignEffects:
        return SequentialEffects(
            self.config, self.trial, self.eligibility, self._weights, self._menu, posterior, family
        )

    def design_table(self) -> pd.DataFrame:
        return design_table(self._weighted.rows(self.config.estimands.interval))

    def groups(self) -> pd.DataFrame:
        return history_table(self.trial)

    def histories(self) -> tuple[Array, list[str]]:
        table = self.groups()
        names = "assigned " + table["assigned"] + ", took " + table["took"]
        return np.unique(history_keys(self.trial)[1], return_inverse=True)[1], names.tolist()

    def encouragements(self) -> Array:
        return np.sum([stage.assignment == 1 for stage in self.trial.stages], axis=0)

    def with_uptake(self, value: int) -> Trial:
        return departures.with_uptake(self.trial, value)

    def missing_outcome_slopes(self, draws: Draws, arm: int) -> Draws:
        return departures.missing_outcome_slopes(self.trial, self._weights, self._menu, draws, arm)

    def inequalities(self) -> list[Inequality]:
        return list(self._weighted.inequalities())

    def exclusion_problems(self, found: list[Inequality]) -> list[str]:
        return [
            f"{evidence} This design assumes that assignment acts only through uptake, and that "
            "there are no defiers."
            for evidence in contradictions(found).values()
        ]

    def _eligibility_notes(self) -> Iterator[str]:
        stages = zip(self.trial.recorded, self.eligibility, strict=True)
        for number, (stage, own) in enumerate(stages, 1):
            if not np.any(stage.eligible == 0):
                continue
            words = {
                history: "by a regression on what came before"
                if rule is None
                else f"exactly if {rule.describe(self.trial.design)}"
                if rule.column
                else ("never", "always")[rule.below]
                for history, rule in own.rules.items()
            }
            yield (
                f"{np.sum(stage.eligible == 0):,} people were not randomized at stage {number}; "
                "any assignment or uptake that they have there is not used. Compliers are eligible "
                + "; ".join(f"after {history}, {text}" for history, text in words.items())
                + "."
            )

    def _notes(self) -> Iterator[str]:
        trial = self.trial
        for name in SHOWN_BY if self.config.assumptions.strata is None else ():
            absent = [at + 1 for at in range(len(trial.stages)) if name not in trial.strata.at(at)]
            if absent:
                where = f" at stage {absent[0]}" * (len(absent) < len(trial.stages))
                yield f"No uptake{where} shows {name.replace('_', '-')}s, so the model has none."
        yield from self._eligibility_notes()
        if unused := np.sum(np.isnan(trial.final.values) & ~np.isnan(trial.outcome.values)):
            yield (
                f"{unused:,} people lack an intermediate but have an outcome. The missing value "
                "may have decided their next assignment, so their record is used only up to there."
            )

    def _complete(self, record: dict[str, Any]) -> None:
        trial, config = self.trial, record["config"]
        for stage in config["data"]["stages"]:
            for name, keys in stage["intermediates"].items():
                keys["family"] = trial.intermediates[name].family.name
        types = [name for each in trial.strata.types for name in each]
        config["assumptions"]["strata"] = list(dict.fromkeys(types))
        config["assumptions"]["exclusion"] = [name for name in SHOWN_BY if name in types]
        record["notes"] += self._notes()
        record["strata"] = list(trial.strata.names)
        record["comparisons"] = [each._asdict() for each in self._menu.comparisons]
        record["unsupported"] = self._menu.unsupported
