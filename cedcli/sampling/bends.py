"""Coordinates that straighten the ridges of a mixture.

Where two cells are seen only mixed, the data fix their average outcome and say little of their
difference. Through a link function, that is a thin, bent ridge, which no linear metric can follow.
Adding a learnt function of the difference to both intercepts straightens it, and preserves volume.
Two SDs whose squares the data see only added up lie on an arc, which the same cure serves.
"""

from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.sampling.curvature import spaced
from cedcli.sampling.target import Target

# The function is a sum of hyperbolas, so that beyond the draws it runs on in a straight line.
KNOTS = np.linspace(-4.5, 4.5, 7, dtype=np.float32)
WIDTH_SQUARED = np.array(2.25, np.float32)
MOST_MAGNIFIED = 10
TYPICAL_WEIGHT = 0.2
DRAWS_PER_EFFECTIVE_DRAW = 5


def _hyperbolas(difference: Array) -> tuple[Array, Array]:
    """Their heights, and their slopes."""
    distance = difference[..., None] - KNOTS
    height = np.sqrt(distance * distance + WIDTH_SQUARED)
    return height, distance / height


class Bends(NamedTuple):
    contrasts: Array  # (ridge, shared): they take a difference, and spread it over the knots
    moves: Array  # (ridge, shared): what both members gain from a unit of the function
    weights: Array  # (ridge, knot)

    @classmethod
    def none(cls, target: Target) -> Bends:
        nothing = np.zeros((0, target.shared), np.float32)
        return cls(nothing, nothing, np.zeros((0, len(KNOTS)), np.float32))

    @classmethod
    def learn(cls, target: Target, position: Array) -> Bends:
        """Regress the thinnest direction across each ridge on the difference along it."""
        pairs = target.ridges()
        contrasts, moves = np.zeros((2, len(pairs), target.shared), np.float32)
        weights = np.zeros((len(pairs), len(KNOTS)), np.float32)
        probes = spaced(position, 16)
        for contrast, move, weight, pair in zip(contrasts, moves, weights, pairs, strict=True):
            difference = position[:, pair[0]] - position[:, pair[1]]
            scale = np.clip(1 / (difference.std() + 1e-9), 1, MOST_MAGNIFIED)
            contrast[pair], move[pair], difference = (scale, -scale), 1 / scale, scale * difference
            nudged = probes.copy()
            nudged[:, pair] += 0.01
            stiffness = np.nan_to_num(target.force(probes) - target.force(nudged)).mean(axis=0)
            across = position.astype(float) @ stiffness / stiffness[pair].sum()
            weight[:] = _shrunk_fit(_hyperbolas(difference)[0], scale * across, difference)
        return cls(contrasts, moves, np.nan_to_num(weights))

    def shift(self, shared: Array) -> tuple[Array, Array]:
        """What to add to the shared parameters, and each ridge's slope there."""
        height, slope = _hyperbolas(shared @ self.contrasts.T)
        return np.vecdot(height, self.weights) @ self.moves, np.vecdot(slope, self.weights)

    def by_difference(self, slope: Array, gradient: Array) -> Array:
        """What a gradient by the shared parameters gains through the shift."""
        return (gradient @ self.moves.T * slope) @ self.contrasts


def _shrunk_fit(basis: Array, values: Array, linear: Array) -> Array:
    """Ridge regression on `basis`, beside a free straight line, which the metric will take up."""
    line = np.linalg.qr(np.column_stack([np.ones(len(linear)), linear]))[0]
    basis, values = (each - line @ (line.T @ each) for each in (basis, values))
    weights = np.zeros(basis.shape[1])
    for _ in range(3):  # the penalty depends on the residual variance, and that on the fit
        noise = DRAWS_PER_EFFECTIVE_DRAW * np.mean((values - basis @ weights) ** 2) + 1e-9
        penalty = noise / TYPICAL_WEIGHT**2 * np.eye(len(weights))
        weights = np.linalg.solve(basis.T @ basis + penalty, basis.T @ values)
    return weights
