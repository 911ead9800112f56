"""Which clusters are worth a refit without them."""

import numpy as np

from cedcli.arrays import Array
from cedcli.designs.participants import Participants


def _without_each(cluster: Array, weight: Array, values: Array) -> Array:
    """The weighted mean of what is recorded, less each cluster in turn."""
    weight = weight * ~np.isnan(values)
    sizes, totals = (
        np.bincount(cluster, each) for each in (weight, weight * np.nan_to_num(values))
    )
    return (totals.sum() - totals) / (sizes.sum() - sizes)


def most_influential(trial: Participants, count: int) -> list[str]:
    """By how far each moves the ITT, the Wald ratio, or a gap between the observed groups' means.

    Each is measured in its own jackknife standard errors.
    """
    assert trial.cluster
    cluster, weight, outcome = (
        trial.cluster.codes,
        trial.regressors.averaging.weight,
        trial.outcome.rates,
    )
    with np.errstate(all="ignore"):
        (low, high), (fewer, more) = (
            [_without_each(cluster, weight * (trial.arm == arm), values) for arm in (0, 1)]
            for values in (outcome, trial.uptake)
        )
        groups = [
            _without_each(cluster, weight * (trial.arm == arm) * (trial.uptake == took_up), outcome)
            for arm, took_up in np.ndindex(2, 2)
        ]
        # Within an arm, those who took up against those who did not: what 4b rests on.
        gaps = groups[1] - groups[0], groups[3] - groups[2]
        statistics = np.array([high - low, (high - low) / (more - fewer), *gaps])
        statistics = statistics[np.isfinite(statistics).all(axis=1)]
        moves = statistics - statistics.mean(axis=1, keepdims=True)
        scores = np.nan_to_num(abs(moves) / np.linalg.norm(moves, axis=1, keepdims=True))
    order = np.argsort(-scores.max(axis=0, initial=0), kind="stable")
    return [trial.cluster.names[at] for at in order[:count]]
