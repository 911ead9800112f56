"""Censored times as pseudo-observations, which the estimates that need no model can then average.

Each is its group's Kaplan-Meier estimate plus that person's influence on it (after Andersen, Klein
and Rosthoj, 2003). Without censoring it is the person's own value.
"""

import numpy as np

from cedcli.arrays import Array


def _within_group(time: Array, event: Array, horizon: float) -> Array:
    times, place = np.unique(time, return_inverse=True)
    events = np.bincount(place, event & (time <= horizon))
    at_risk = np.bincount(place)[::-1].cumsum()[::-1]
    survival, ends = np.cumprod(1 - events / at_risk), np.minimum(times, horizon)
    area_after = (survival * np.diff(ends, append=horizon))[::-1].cumsum()[::-1]
    # How much of each estimate rests on getting past each time.
    stakes = np.array([area_after, np.full(len(times), survival[-1])])
    stakes /= np.maximum(at_risk - events, 1)
    expected = (stakes * events / at_risk).cumsum(axis=1)[:, place]
    influence = expected - stakes[:, place] * (event & (time <= horizon))
    return np.array([[ends[0] + area_after[0]], [survival[-1]]]) + len(time) * influence


def pseudo_observations(values: Array, group: Array, horizon: float) -> dict[str, Array]:
    """Of the restricted mean, and of survival. A negative value is a censored time."""
    result, known = np.full((2, len(values)), np.nan), ~np.isnan(values)
    for each in np.unique(group[known]):
        own = known & (group == each)
        result[:, own] = _within_group(abs(values[own]), values[own] > 0, horizon)
    return {"": result[0], "survival": result[1]}
