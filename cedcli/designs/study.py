"""A trial with its settings: all that the commands need of a design."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cedcli.analysis.findings import Check, Inequality, inequality_table
from cedcli.arrays import Array
from cedcli.config.load import Settings
from cedcli.config.relevance import Found
from cedcli.config.schema import Config
from cedcli.designs import baseline
from cedcli.designs.effects import DesignEffects, Draws
from cedcli.designs.estimands import Estimands, subgroup_rows
from cedcli.designs.outcome import measures
from cedcli.designs.overlap import check_overlap
from cedcli.designs.participants import Participants
from cedcli.errors import InputError
from cedcli.model.families.base import Family
from cedcli.model.layout import Layout
from cedcli.model.mixture import Mixture
from cedcli.model.posterior import Posterior


class Study(ABC):
    trial: Participants
    # Of the design-based standard error, the least that a believable posterior SD may be.
    narrowest: float
    contradiction: str | None = None  # rows that the assumptions cannot explain
    obstacle: str | None = None  # why the model cannot be fitted, though the arms can be compared

    def __init__(self, settings: Settings, trial: Participants) -> None:
        self.settings, self.config, self.trial = settings, settings.config, trial
        check_overlap(trial.covariates, self.config.data.covariates, trial.roles(), trial.source)

    @abstractmethod
    def found(self) -> Found: ...

    @abstractmethod
    def mixture(self) -> Mixture: ...

    @abstractmethod
    def cluster_names(self) -> list[str]:
        """Of those that have effects in the mixture."""

    @abstractmethod
    def _effects(self, posterior: Posterior, family: Family) -> DesignEffects:
        """On the scale of this copy of the outcome's family."""

    @abstractmethod
    def design_table(self) -> pd.DataFrame: ...

    @abstractmethod
    def groups(self) -> pd.DataFrame:
        """People, by what they were assigned and what they took."""

    @abstractmethod
    def histories(self) -> tuple[Array, list[str]]:
        """Each person's group by assignment and uptake, and the groups' names."""

    @abstractmethod
    def encouragements(self) -> Array:
        """How many times each person was assigned the treatment."""

    @abstractmethod
    def with_uptake(self, value: int) -> Participants:
        """The trial with this for each missing uptake, where some stratum could show it."""

    @abstractmethod
    def missing_outcome_slopes(self, draws: Draws, arm: int) -> Draws:
        """Each effect's move, for each unit by which one arm's missing outcomes are higher."""

    def with_direct_effect(self, draws: Draws, stratum: str, sizes: dict[str, Array]) -> Draws:
        """A fit that `pushed` a stratum gives its outcome unpushed. `sizes` are on each scale."""
        return draws

    @abstractmethod
    def inequalities(self) -> list[Inequality]: ...

    @abstractmethod
    def exclusion_problems(self, found: list[Inequality]) -> list[str]: ...

    @abstractmethod
    def _complete(self, record: dict[str, Any]) -> None:
        """Add the design's own counts and notes, and the settings that the data decided."""

    def require_fittable(self) -> None:
        if refusal := self.contradiction or self.obstacle:
            raise InputError(refusal)

    def estimands(self, posterior: Posterior) -> Estimands:
        outcome = posterior.mixture.responses[posterior.mixture.outcome]
        scales = outcome.family.scales().items()
        effects = {name: self._effects(posterior, family) for name, family in scales}
        return Estimands(self.config, self.trial, posterior, effects)

    def varied(self, config: Config, trial: Participants | None = None) -> Study:
        return type(self)(replace(self.settings, config=config), trial or self.trial)

    def averaging_over(self, rows: Array) -> Study:
        """A copy that is good only for the `estimands` of a mixture of these rows."""
        study, regressors = copy.copy(self), self.trial.regressors
        regressors = regressors._replace(averaging=regressors.averaging.over(rows))
        study.trial = replace(self.trial, regressors=regressors)
        return study

    def _subgroups(self) -> Iterator[tuple[str, dict[str, Any]]]:
        averaging = self.trial.regressors.averaging
        for name, (labels, level) in averaging.subgroups.items():
            *sizes, missing = np.bincount(level, minlength=len(labels) + 1).tolist()
            rows = [label for column, label, *_ in subgroup_rows(averaging) if column == name]
            yield name, {"rows": rows, "people": sizes, "missing": missing}

    def describe(self) -> dict[str, Any]:
        """What was read and how, as plain data for run.json and the tables' descriptions."""
        config, trial = self.config.model_dump(mode="json"), self.trial
        config["model"]["family"] = trial.outcome.family.name
        config["model"]["cluster_effects"] = self.config.cluster_effects
        config["model"]["link"] = trial.outcome.options.link
        if trial.outcome.pseudo:
            config["estimands"]["horizon"] = trial.outcome.options.horizon
        config["estimands"]["population"].sort(reverse=True)
        record: dict[str, Any] = {
            "name": self.settings.name,
            "config": config,
            "data_hash": trial.fingerprint(),
            "counts": trial.counts(),
            "coding": trial.coding,
            "covariates": list(trial.covariates),
            "measures": measures(self.config, trial.outcome),
            "subgroups": dict(self._subgroups()),
            "notes": list(trial.source.notes),
        }
        self._complete(record)
        record["notes"] += [f"Cannot be fitted. {self.obstacle}"] * bool(self.obstacle)
        return record

    def inspect(self) -> Check:
        if not (self.contradiction or self.obstacle):
            Layout(self.mixture())  # it refuses priors that fit no parameter
        found = self.inequalities()
        return Check(
            self.describe(),
            self.groups(),
            baseline.balance(self.trial),
            baseline.correlations(self.trial),
            inequality_table(found),
            self.design_table(),
            self.exclusion_problems(found),
            self.contradiction,
        )
