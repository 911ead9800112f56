"""How alike the arms are at baseline, and how alike the people of one cluster."""

import numpy as np
import pandas as pd

from cedcli.arrays import Array
from cedcli.designs.participants import Participants
from cedcli.designs.randomization import ARMS
from cedcli.designs.sample import Sample


def balance(trial: Participants) -> pd.DataFrame:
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


def correlations(trial: Participants) -> pd.DataFrame:
    rows = []
    if trial.cluster:
        for name, values in (("outcome", trial.outcome.rates), ("uptake", trial.uptake)):
            in_arms = (np.where(trial.arm == arm, values, np.nan) for arm in (0, 1))
            rows.append(
                (name, *(intracluster_correlation(v, trial.cluster.codes) for v in in_arms))
            )
    return pd.DataFrame(rows, columns=["variable", *ARMS])
