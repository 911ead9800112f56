"""Bias, coverage and power, with Monte Carlo errors (Morris, White and Crowther, 2019)."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cedcli.arrays import Array
from cedcli.designs.effects import Effect, is_ratio

FIGURES = ["truth", "estimate", "lower", "upper"]
LEVELS = ("share", "mean", "profile")  # no value of these means "no effect"


def _mean(name: str, values: Array) -> Iterator[tuple[str, float]]:
    yield name, values.mean() if len(values) else np.nan
    yield f"{name}_mcse", values.std(ddof=1) / np.sqrt(len(values)) if values[1:].size else np.nan


def _row(effect: Effect, own: pd.DataFrame, replicates: int) -> dict[str, float]:
    """A fit that failed detected nothing. It has no error and no interval to average."""
    own = own[(own["failure"] == "") & own[FIGURES].notna().all(axis=1)]
    truth, estimate, lower, upper = own[FIGURES].to_numpy().T
    slack = 1e-5 * np.nan_to_num(abs(truth), posinf=0)  # for a row that is constant
    null = float(is_ratio(effect.estimand))
    detected = np.arange(replicates) < np.sum((lower > null) | (upper < null))
    row = dict(_mean("truth", truth)) | dict(_mean("bias", estimate - truth))
    square, error = dict(_mean("", (estimate - truth) ** 2)).values()
    row |= {"rmse": np.sqrt(square), "rmse_mcse": error / (2 * np.sqrt(square) or 1)}
    row |= _mean("coverage", (lower - slack <= truth) & (truth <= upper + slack))
    row |= _mean("width", upper - lower)
    row |= _mean("power", detected[: 0 if effect.estimand.startswith(LEVELS) else None])
    del row["truth_mcse"]
    flagged = int((own["flag"] != "").sum())
    return row | {"replicates": replicates, "failed": replicates - len(own), "flagged": flagged}


def performance(table: pd.DataFrame, unit: str, replicates: int) -> pd.DataFrame:
    """calibration.csv, from replicates.csv."""
    groups = table[table["estimand"] != ""].groupby([unit, *Effect._fields], sort=False)
    with np.errstate(all="ignore"):
        rows = [
            Effect(*key)._asdict() | {unit: size} | _row(Effect(*key), own, replicates)  # type: ignore[arg-type]
            for (size, *key), own in groups
        ]
    return pd.DataFrame(rows).sort_values(unit, kind="stable", ignore_index=True)
