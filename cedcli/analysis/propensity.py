"""The chance of an assignment, or of staying in a trial, estimated from what came before it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from cedcli.arrays import Array

# Weak normal priors keep every fit finite.
LEVEL_PRECISION, SLOPE_PRECISION = 0.01, 0.25
STEP_EVIDENCE = 6.0  # the gain in log likelihood that a threshold must bring
NEIGHBOURS = 50
BEYOND_CHANCE = 20  # how many of a run should have differed, at their neighbours' rate


class Logistic(NamedTuple):
    chance: Array  # of what happened
    scores: Array  # (unit, coefficient)
    information: Array

    @property
    def log_likelihood(self) -> float:
        return float(np.log(self.chance).sum())


def _logistic(happened: Array, columns: Array) -> Logistic:
    matrix = np.column_stack([np.ones(len(happened)), columns - columns.mean(axis=0)])
    prior = np.diag([LEVEL_PRECISION] + [SLOPE_PRECISION] * columns.shape[1])
    coefficients = np.zeros(len(prior))
    for _ in range(100):
        fitted = expit(matrix @ coefficients)
        information = matrix.T * (fitted * (1 - fitted)) @ matrix + prior
        step = np.linalg.solve(information, (happened - fitted) @ matrix - prior @ coefficients)
        if np.abs(step).max() < 1e-8:
            break
        coefficients += step / max(np.abs(step).max(), 1)
    chance = np.maximum(np.where(happened, fitted, 1 - fitted), 1e-12)
    return Logistic(chance, (happened - fitted)[:, None] * matrix, information)


def _best_step(happened: Array, values: Array) -> Array:
    """Who lies above the threshold at which the rate changes most."""
    order, count = np.argsort(values), np.arange(1, len(values))
    gaps = np.cumsum(happened[order] - happened.mean())[:-1] ** 2 / (count * count[::-1])
    return values > values[order][(gaps * (np.diff(values[order]) > 0)).argmax()]


def fit_chances(happened: Array, deciding: Array, others: Array) -> Logistic:
    """Linear in every column, with a step in a `deciding` one if the data show it."""
    columns = np.hstack([deciding, others])
    fit = _logistic(happened, columns)
    for values in deciding.T:
        wider = np.column_stack([columns, _best_step(happened, values)])
        stepped = _logistic(happened, wider)
        if stepped.log_likelihood > fit.log_likelihood + STEP_EVIDENCE:
            fit, columns = stepped, wider
    return fit


def _runs(happened: Array, values: Array) -> Iterator[Array]:
    for signed in (values, -values):
        order = np.argsort(signed, kind="stable")
        differs = happened[order] != happened[order[0]]
        within = signed < signed[order[differs.argmax()]]
        length = int(within.sum())
        if length * differs[length : length + NEIGHBOURS].mean() >= BEYOND_CHANCE:
            yield within


def left_no_choice(happened: Array, columns: Array) -> Array:
    """Who lies at one end of a column, where all fare alike for too long to be chance."""
    if happened.all() or not happened.any():
        return np.ones(len(happened), bool)
    runs = [run for values in columns.T for run in _runs(happened, values)]
    forced = np.any([np.zeros(len(happened), bool), *runs], axis=0)
    return forced | (len(np.unique(happened[~forced])) < 2)
