"""What the peers share: the trial as they take it, and their draws as `ced` reports them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from bednets import COVARIATES

POSSIBLE = {(0, 0): (0, 1), (1, 0): (0,), (0, 1): (2,), (1, 1): (1, 2)}  # by (arm, uptake)
NAMES = ("sd", "step_intercept", "step_slopes", "intercept", "slopes")


class Group(NamedTuple):
    """The people with one assignment and uptake."""

    x: np.ndarray
    cluster: np.ndarray
    cases: np.ndarray
    trials: np.ndarray


class Result(NamedTuple):
    draws: np.ndarray  # (chain, draw, parameter)
    seconds: float  # of CPU time
    compiling: float  # seconds on the wall clock
    divergences: int


def _centre_and_scale(trial: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    values = trial[COVARIATES].to_numpy(float)
    two_valued = trial[COVARIATES].nunique().to_numpy() == 2
    return values.mean(axis=0), np.where(two_valued, np.ptp(values, axis=0), values.std(axis=0))


def groups(trial: pd.DataFrame) -> Iterator[tuple[tuple[int, int], Group]]:
    centre, scale = _centre_and_scale(trial)
    design = (trial[COVARIATES].to_numpy(float) - centre) / scale
    columns = design, pd.factorize(trial["village"])[0]
    columns += trial["malaria_cases"].to_numpy(), trial["household_size"].to_numpy()
    for arm, uptake in POSSIBLE:
        rows = np.flatnonzero((trial["offered"] == arm) & (trial["bought_nets"] == uptake))
        yield (arm, uptake), Group(*(each[rows] for each in columns))


def reported(posterior: Mapping[str, np.ndarray], trial: pd.DataFrame) -> np.ndarray:
    """(chain, draw, parameter), in the units and the order of parameters.csv."""
    centre, scale = _centre_and_scale(trial)
    sd, step_intercept, step_slopes, intercept, slopes = (np.array(posterior[k]) for k in NAMES)
    step_slopes, slopes = step_slopes / scale, slopes / scale
    step_intercept -= step_slopes @ centre
    intercept -= (slopes @ centre)[..., None]
    parts = []
    for step in range(2):
        parts += [step_intercept[..., step], step_slopes[..., step, :], sd[..., step]]
    parts += [intercept, slopes, sd[..., 2]]
    return np.concatenate([part.reshape(*sd.shape[:2], -1) for part in parts], axis=2)
