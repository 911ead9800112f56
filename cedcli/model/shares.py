"""Moving the strata's shares to the uptake that each arm shows.

Under exclusion the outcomes inform the shares, so a misfit of their shape would bias them, and
every mean that is found by subtraction. As in `correction`, each draw moves by its mean residual,
plus a draw of that mean's sampling error.
"""

from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.model.correction import FEWEST_DEGREES, model_weight
from cedcli.model.layout import Parameters
from cedcli.model.populations import SuperPopulation
from cedcli.model.posterior import Posterior
from cedcli.model.residuals import TINY

UNITS_PER_COLUMN = 20  # with fewer, a regression's residuals would understate the error


class Uptake(NamedTuple):
    """At the first stage."""

    arm: Array
    values: Array  # NaN where missing
    shown: Array  # (arm, stratum): the uptake that each would show
    unit: Array  # each person's cluster, or else their own number


def _error(values: Array, weights: Array, design: Array, unit: Array) -> tuple[float, float, float]:
    """Of a weighted mean: its CR2 error, its degrees of freedom, and the model's weight."""
    sizes = np.bincount(unit, weights)
    people, units = (1 / (each @ each + TINY) for each in (weights, sizes))
    root = np.sqrt(weights)
    design = design[:, : None if units > UNITS_PER_COLUMN * design.shape[1] else 1] * root[:, None]
    residuals = root * values - design @ np.linalg.lstsq(design, root * values)[0]
    scores = np.bincount(unit, root * residuals) / np.sqrt(np.maximum(1 - sizes, 1e-6))
    model = model_weight(np.array(people), np.array(units)) if weights.any() else 1
    return float(np.linalg.norm(scores)), max(float(units) - 1, FEWEST_DEGREES), float(model)


class ShareCorrection:
    def __init__(self, posterior: Posterior, weights: Array, uptake: Uptake) -> None:
        known, values = ~np.isnan(uptake.values), np.nan_to_num(uptake.values)
        by_arm = np.array([weights * (known & (uptake.arm == arm)) for arm in (0, 1)])
        by_arm /= by_arm.sum(axis=-1, keepdims=True) + TINY
        flat, design = by_arm.reshape(-1, len(known)), posterior.mixture.design.baseline
        self._expected, self._shown = SuperPopulation(posterior, flat), uptake.shown
        self._observed = (by_arm @ values)[..., None]
        figures = np.array([_error(values, own, design, uptake.unit) for own in flat])
        self._error, self._degrees, self._model = figures.T.reshape(3, 2, len(weights), 1)
        self._to_shares = np.linalg.pinv(np.vstack([uptake.shown, np.ones(len(uptake.shown[0]))]))

    def __call__(
        self, parameters: Parameters, shares: Array, generator: np.random.Generator
    ) -> Array:
        """Shares are (average, draw, stratum). One that would fall below zero is reflected."""
        shape = 2, *shares.shape[:2]
        chances = self._expected.shares(parameters).reshape(*shape, shares.shape[2])
        residual = self._observed - np.vecdot(chances, self._shown[:, None, None])
        error = generator.standard_t(self._degrees, shape) * self._error
        moves = (1 - self._model) * residual + np.sqrt(1 - self._model**2) * error
        result = abs(shares + np.moveaxis(moves, 0, 2) @ self._to_shares[:, :2].T)
        return result / result.sum(axis=-1, keepdims=True)


def in_place_of(finite: Array, corrected: Array) -> Array:
    """Drawn strata carry the same bias, so the trial's own shares take the wider figures too."""
    result = corrected * (finite > 0)  # an empty stratum has no mean
    return result / result.sum(axis=-1, keepdims=True)
