"""A trial before any model: who is in it, how alike its arms are, what randomization says."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cedcli.analysis.design_based import design_table
from cedcli.analysis.inequalities import Inequality, exclusion_problems, inequalities, refuted
from cedcli.analysis.sample import Sample
from cedcli.arrays import Array
from cedcli.config.load import Settings
from cedcli.designs.encouragement.record import describe_trial
from cedcli.designs.encouragement.strata import ARMS
from cedcli.designs.encouragement.trial import Trial

UPTAKES = ("no", "yes", "missing")


@dataclass(frozen=True, eq=False)
class Check:
    """What `ced check` finds."""

    record: dict[str, Any]
    groups: pd.DataFrame
    balance: pd.DataFrame
    correlations: pd.DataFrame
    inequalities: pd.DataFrame
    design: pd.DataFrame
    problems: list[str]  # assumptions that the data contradict

    def __repr__(self) -> str:
        return f"Check({self.record['name']!r}, problems={len(self.problems)})"


def _groups(trial: Trial) -> pd.DataFrame:
    uptake, outcome, rows = np.nan_to_num(trial.uptake, nan=2), trial.outcome.rates, []
    for arm, took_up in np.ndindex(len(ARMS), len(UPTAKES)):
        members = (trial.arm == arm) & (uptake == took_up)
        seen = outcome[members & ~np.isnan(outcome)]
        if members.any():
            clusters = len(np.unique(trial.cluster.codes[members])) if trial.cluster else np.nan
            counts = members.sum(), clusters, members.sum() - len(seen)
            rows.append(
                (ARMS[arm], UPTAKES[took_up], *counts, seen.mean() if len(seen) else np.nan)
            )
    columns = ["arm", "took_up", "people", "clusters", "outcomes_missing", "mean_outcome"]
    return pd.DataFrame(rows, columns=columns)


def _balance(trial: Trial) -> pd.DataFrame:
    sample, rows = Sample(trial), []
    for covariate in trial.covariates.values():
        for name, values in covariate.columns.items():
            # Filled-in values would pull the arms' means together.
            filled = covariate.missing.any() and name + " (missing)" in covariate.columns
            among = Sample(trial, np.where(covariate.missing, np.nan, 0)) if filled else sample
            found, seen = among.difference(values), values[among.people]
            weights = among.weights * (among.arm == 0)
            control = weights @ seen / weights.sum() if len(seen) else np.nan
            in_sds = found.value / (seen.std() or np.nan) if len(seen) else np.nan
            p_value = 2 * min(found.p_below, 1 - found.p_below)
            rows.append((name, control, control + found.value, in_sds, p_value))
    return pd.DataFrame(rows, columns=["covariate", *ARMS, "standardized_difference", "p_value"])


def intracluster_correlation(values: Array, cluster: Array) -> float:
    """By analysis of variance. NaN without variation, or without two people in one cluster."""
    known = ~np.isnan(values)
    values, cluster = values[known], np.unique(cluster[known], return_inverse=True)[1]
    sizes = np.bincount(cluster)
    if not 1 < len(sizes) < len(values) or np.ptp(values) == 0:
        return np.nan
    means = np.bincount(cluster, values) / sizes
    between = sizes @ (means - values.mean()) ** 2 / (len(sizes) - 1)
    within = np.sum((values - means[cluster]) ** 2) / (len(values) - len(sizes))
    typical = (len(values) - sizes @ sizes / len(values)) / (len(sizes) - 1)
    return float((between - within) / (between + (typical - 1) * within))


def _correlations(trial: Trial) -> pd.DataFrame:
    rows = []
    if trial.cluster:
        for name, values in (("outcome", trial.outcome.rates), ("uptake", trial.uptake)):
            in_arms = (np.where(trial.arm == arm, values, np.nan) for arm in (0, 1))
            rows.append(
                (name, *(intracluster_correlation(v, trial.cluster.codes) for v in in_arms))
            )
    return pd.DataFrame(rows, columns=["variable", *ARMS])


def inspect(settings: Settings, trial: Trial) -> Check:
    found = inequalities(trial)
    table = pd.DataFrame(found, columns=list(Inequality._fields))
    return Check(
        describe_trial(settings, trial),
        _groups(trial),
        _balance(trial),
        _correlations(trial),
        table.assign(refuted=[each in refuted(found) for each in found]),
        design_table(settings.config, trial),
        exclusion_problems(found),
    )
