"""What is learnt without a model, in the form that every design gives it."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cedcli.analysis.regression import Estimate, ratio
from cedcli.arrays import Array

KEY = ["estimand", "stratum", "assumption", "method"]
FIGURES = [
    *("estimate", "se", "df", "lower_bound", "upper_bound"),
    *("lower", "upper", "gap_lower", "gap_upper", "people"),
]
MOST_RANGES = 5
FALSE_ALARMS = 0.001


class DesignRow(NamedTuple):
    key: tuple[str, str, str]
    method: str
    people: int
    figures: dict[str, float]


def estimate_figures(found: Estimate, level: float) -> dict[str, float]:
    lower, upper = found.interval(level)
    figures = {"estimate": found.value, "se": found.error, "df": found.df}
    return figures | {"lower": lower, "upper": upper}


def ratio_figures(top: Estimate, bottom: Estimate, level: float) -> dict[str, float]:
    wald = ratio(top, bottom, level)
    figures = {"estimate": wald.value, "se": wald.error, "lower": wald.lower, "upper": wald.upper}
    gap = dict(zip(("gap_lower", "gap_upper"), wald.gap or (), strict=False))
    return figures | gap | {"df": top.df}


def design_table(rows: Iterable[DesignRow]) -> pd.DataFrame:
    """design.csv"""
    records = [
        dict(zip(KEY, (*row.key, row.method), strict=True)) | row.figures | {"people": row.people}
        for row in rows
    ]
    table = pd.DataFrame(records, columns=KEY + FIGURES)
    return table.astype(dict.fromkeys(FIGURES, float) | {"people": int})


class Inequality(NamedTuple):
    stratum: str  # whose exclusion it tests
    outcome: str
    share: float  # of everyone: compliers who have that outcome, at that stratum's uptake
    error: float
    p_value: float


def outcome_ranges(values: Array) -> dict[str, Array]:
    seen = values[~np.isnan(values)]
    tops = np.unique(seen)
    if len(tops) > MOST_RANGES:
        ranks = np.arange(1, MOST_RANGES + 1) / MOST_RANGES
        tops = np.unique(np.quantile(seen, ranks, method="inverted_cdf"))
    ranges = {}
    for low, high in pairwise([-np.inf, *tops]):
        within = (values > low) & (values <= high)
        least = values[within].min()
        ranges[f"{high:g}" if least == high else f"{least:g} to {high:g}"] = within
    return ranges


def _refuted(found: list[Inequality]) -> list[bool]:
    return [each.p_value < FALSE_ALARMS / len(found) for each in found]


def inequality_table(found: list[Inequality]) -> pd.DataFrame:
    return pd.DataFrame(found, columns=list(Inequality._fields)).assign(refuted=_refuted(found))


def contradictions(found: list[Inequality]) -> dict[str, str]:
    """For each stratum whose exclusion is refuted, the worst of the evidence in a sentence."""
    broken = [each for each, refuted in zip(found, _refuted(found), strict=True) if refuted]
    return {
        each.stratum: f"The data contradict exclusion for {each.stratum}: under it, a share of "
        f"{each.share:.3f} (SE {each.error:.3f}) of everyone would be compliers with outcome "
        f"{each.outcome}, and no share can be negative."
        for each in sorted(broken, key=lambda each: -each.share)
    }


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
    refusal: str | None  # rows that the assumptions cannot explain at all

    def __repr__(self) -> str:
        return f"Check({self.record['name']!r}, problems={len(self.problems)})"
