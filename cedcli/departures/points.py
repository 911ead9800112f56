"""One departure from the assumptions, and its rows of sensitivity.csv."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.designs.effects import Draws, Effect, headline
from cedcli.runs.statistics import interval_ends

FIGURES = ["mean", "sd", "lower", "median", "upper", "p_positive", "mcse"]
COLUMNS = ["analysis", "setting", "value", *Effect._fields, *FIGURES, "method", "problem"]

Rows = list[dict[str, Any]]


class Point(NamedTuple):
    analysis: str
    setting: str  # whose assumption fails: a stratum, an arm or a cluster
    value: float  # by how much


def _figures(draws: Array, weights: Array | None, interval: float, ess: float) -> list[float]:
    defined = ~np.isnan(draws)
    draws, weights = draws[defined], None if weights is None else weights[defined]
    if not len(draws):
        return [np.nan] * len(FIGURES)
    mean, positive = (np.average(each, weights=weights) for each in (draws, draws > 0))
    sd = np.sqrt(np.cov(draws, aweights=weights)) if np.ptp(draws) else 0.0
    if weights is not None:
        ess *= weights.sum() ** 2 / (weights @ weights) / len(draws)
    ends = interval_ends(draws, interval, weights)
    return [float(each) for each in (mean, sd, *ends, positive, sd / np.sqrt(ess) if sd else 0)]


def rows_of(
    point: Point,
    draws: Draws,
    ess: Mapping[Effect, float],
    interval: float,
    method: str,
    *,
    weights: Array | None = None,
    problem: str = "",
) -> Rows:
    """For those of the headline effects that have an `ess`."""
    return [
        point._asdict()
        | effect._asdict()
        | dict(zip(FIGURES, _figures(draws[effect], weights, interval, ess[effect]), strict=True))
        | {"method": method, "problem": problem}
        for effect in headline(draws)
        if effect in ess
    ]
