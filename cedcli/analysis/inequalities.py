"""The instrumental inequalities (Pearl 1995), which exclusion and monotonicity together imply.

With the encouragement, compliers leave those who do not take up and join those who do. If it
changes nobody else's outcome, their share with each outcome is a difference between the arms, and
cannot be negative.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cedcli.analysis.sample import Sample
from cedcli.arrays import Array
from cedcli.designs.encouragement.trial import Trial

MOST_RANGES = 5
FALSE_ALARMS = 0.001


class Inequality(NamedTuple):
    stratum: str  # whose exclusion it tests
    outcome: str
    share: float  # of everyone: compliers who have that outcome, at that stratum's uptake
    error: float
    p_value: float


def _ranges(values: Array) -> dict[str, Array]:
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


def inequalities(trial: Trial) -> list[Inequality]:
    if not trial.strata.excluded:
        return []
    uptake, outcome = trial.implied_uptake, trial.outcome.rates
    sample, found = Sample(trial, uptake), []
    # Outcomes that were seen stand for the missing ones of the same arm and uptake.
    group = np.where(np.isnan(uptake), 4, 2 * trial.arm + uptake).astype(int)
    seen = np.bincount(group, ~np.isnan(outcome))[group]
    weight = np.bincount(group)[group] / np.maximum(seen, 1)
    for stratum in trial.strata.excluded:
        took_up = stratum == "always_taker"
        if not seen[uptake == took_up].all():
            continue
        for label, within in _ranges(outcome).items():
            share = sample.difference(
                (1 if took_up else -1) * weight * (within & (uptake == took_up))
            )
            found.append(Inequality(stratum, label, share.value, share.error, share.p_below))
    return found


def refuted(found: list[Inequality]) -> list[Inequality]:
    return [each for each in found if each.p_value < FALSE_ALARMS / len(found)]


def exclusion_problems(found: list[Inequality]) -> list[str]:
    worst_last = sorted(refuted(found), key=lambda each: -each.share)
    return [
        f"The data contradict exclusion for {stratum}: under it, a share of {each.share:.3f} "
        f"(SE {each.error:.3f}) of everyone would be compliers with outcome {each.outcome}, and no "
        f"share can be negative. Remove {stratum} from assumptions.exclusion, unless there may be "
        "defiers, whom ced cannot fit."
        for stratum, each in {each.stratum: each for each in worst_last}.items()
    ]
