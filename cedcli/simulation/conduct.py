"""What the model says nothing of: who is assigned later, what goes missing, when follow-up ends."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np
from scipy.special import expit, logit

from cedcli.arrays import Array
from cedcli.config.schema import Config
from cedcli.simulation.cohort import Cohort, is_by_cluster

Columns = Mapping[str, Array]  # by name, in the order of time; NaN where missing
NEIGHBOURS = 10  # on each side


class Conduct(Protocol):
    def next(
        self, name: str, so_far: Columns, cohort: Cohort, generator: np.random.Generator
    ) -> Array:
        """The next column. Of one that the model draws, it only matters where this is NaN."""

    def follow_up(self, people: int, generator: np.random.Generator) -> Array:
        """The times at which they would be censored."""


class Stated:
    def __init__(self, config: Config) -> None:
        stated, data = config.simulation, config.data
        assert stated
        self._encouraged, horizon = stated.encouraged, config.estimands.horizon or 0
        self._follow_up = stated.outcome.follow_up or (horizon, horizon)
        self._missing = {data.outcome.column: stated.outcome.missing}
        self._missing |= {each.uptake.column: stated.uptake.missing for each in data.every_stage}
        self._slopes: dict[str, dict[str, float]] = {}  # for each assignment
        self._limits: dict[str, dict[str, float]] = {}  # for each eligibility
        for stage, following in zip(data.stages, data.stages[1:], strict=False):
            own = {each.column: stated.intermediates[k] for k, each in stage.intermediates.items()}
            self._slopes[following.assignment.column] = {
                name: each.assignment_slope for name, each in own.items()
            }
            if following.eligible:
                self._limits[following.eligible.column] = {
                    k: v.eligible_below for k, v in own.items() if v.eligible_below is not None
                }
        for stage in data.stages:
            for name, each in stage.intermediates.items():
                self._missing[each.column] = stated.intermediates[name].missing

    def next(
        self, name: str, so_far: Columns, cohort: Cohort, generator: np.random.Generator
    ) -> Array:
        luck = generator.random(len(cohort.rows))
        if name in self._limits:
            below = [so_far[column] < limit for column, limit in self._limits[name].items()]
            return 1.0 * np.all(below, axis=0)
        if name in self._slopes:
            pulls = (v * (so_far[k] - np.nanmean(so_far[k])) for k, v in self._slopes[name].items())
            return 1.0 * (luck < expit(logit(self._encouraged) + sum(pulls)))
        return np.where(luck < self._missing[name], np.nan, 0)

    def follow_up(self, people: int, generator: np.random.Generator) -> Array:
        return generator.uniform(*self._follow_up, people)


class Imitated:
    """Each person fares as a real one did, who had the same history and a near intermediate."""

    def __init__(
        self, real: Columns, measured: list[str], cluster: Array | None, times: Array
    ) -> None:
        """`measured` are the columns that are not 0 or 1. A negative time was censored."""
        self._real, self._measured, self._cluster = real, measured, cluster
        self._times = times[~np.isnan(times)]

    def _places(self, so_far: Columns) -> tuple[Array, Array]:
        """Of the real people and of the simulated ones, on one line."""
        both = {name: np.r_[self._real[name], values] for name, values in so_far.items()}
        history: Array = np.zeros(len(next(iter(both.values()))))
        latest = history
        for name, values in both.items():
            marks = np.isnan(values) if name in self._measured else np.nan_to_num(values, nan=2)
            history = np.unique(3 * history + marks, return_inverse=True)[1]
            latest = np.nan_to_num(values) if name in self._measured else latest
        return np.unique(latest, return_inverse=True)[1] / len(latest) + history, history

    def next(
        self, name: str, so_far: Columns, cohort: Cohort, generator: np.random.Generator
    ) -> Array:
        values, people = self._real[name], len(cohort.rows)
        places, history = self._places(so_far)
        order = np.lexsort((generator.random(len(values)), places[: len(values)]))
        line, own, history = places[order], places[len(values) :], history[len(values) :]
        low = np.maximum(line.searchsorted(own) - NEIGHBOURS, line.searchsorted(history))
        high = line.searchsorted(own, "right") + NEIGHBOURS
        high = np.minimum(high, line.searchsorted(history + 1))
        donors = (low + (high - low) * generator.random(people)).astype(int)
        found = values[order[donors.clip(0, len(values) - 1)]]
        if self._cluster is not None and is_by_cluster(values, self._cluster):
            whole = np.bincount(self._cluster, np.nan_to_num(values)) > 0
            found = 0 * found + whole[self._cluster[cohort.rows]]
        return found

    def follow_up(self, people: int, generator: np.random.Generator) -> Array:
        """From the Kaplan-Meier curve of censoring."""
        order = np.lexsort((self._times < 0, abs(self._times)))
        staying = np.cumprod(1 - (self._times[order] < 0) / np.arange(len(order), 0, -1))
        ends = np.r_[abs(self._times[order]), np.inf]
        return ends[np.searchsorted(-staying, -generator.random(people))]
