"""The columns that effects.csv and parameters.csv give for each quantity."""

from typing import Any

import numpy as np
import pandas as pd

from cedcli.arrays import Array
from cedcli.runs.assessment import Assessment
from cedcli.sampling.convergence import Mixing, precision

COLUMNS = [
    *("mean", "sd", "lower", "median", "upper", "p_positive"),
    *("mcse", "ess_bulk", "ess_tail", "rhat"),
]


def interval_ends(draws: Array, interval: float, weights: Array | None = None) -> Array:
    """With the median between them."""
    defined, ranks = ~np.isnan(draws), [(1 - interval) / 2, 0.5, (1 + interval) / 2]
    if not defined.any():
        return np.full(3, np.nan)
    if weights is None and np.isfinite(draws[defined]).all():
        return np.quantile(draws[defined], ranks)
    weights = None if weights is None else weights[defined]
    return np.quantile(draws[defined], ranks, method="inverted_cdf", weights=weights)


def _row(draws: Array, mixing: Mixing | None, interval: float) -> list[Any]:
    defined = draws[~np.isnan(draws)]  # an empty stratum has no finite-population effect
    if not len(defined):
        return [np.nan] * len(COLUMNS)
    if mixing is None:
        value = defined[0] + 0.0  # never minus zero
        return [value, 0, value, value, value, float(value > 0), *[np.nan] * 4]
    finite = np.isfinite(defined).all()  # a ratio is infinite where it is of no events
    error, ess_tail = precision(draws)
    sd = defined.std(ddof=1) if finite else np.inf
    location = [defined.mean(), sd, *interval_ends(defined, interval), np.mean(defined > 0)]
    error = error if finite else np.nan
    return [*location, error, mixing.ess_bulk, ess_tail, mixing.rhat]


def describe(assessment: Assessment, interval: float) -> pd.DataFrame:
    """One row for each quantity. A constant one has no diagnostics."""
    quantities = enumerate(np.moveaxis(assessment.quantities, 2, 0))
    rows = [_row(draws, assessment.mixing.get(index), interval) for index, draws in quantities]
    return pd.DataFrame(rows, columns=COLUMNS, dtype=float)
