"""From the clusters' standard normal coordinates to their effects.

Effects are SDs times a Cholesky factor of their correlations times those coordinates. The factor is
stored as partial correlations, which are free of each other (Lewandowski and others, 2009).
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array

INSIDE = 1 - 1e-6  # keeps a factor invertible when a path runs off to a correlation of 1


@cache
def _below(size: int) -> Array:
    """The rows and the columns of the entries below a diagonal."""
    return np.array(np.tril_indices(size, -1))


class Joint(NamedTuple):
    """Sets of cluster effects with one covariance matrix, and where its parameters are stored."""

    sets: Array  # (independent copy, member)
    sds: Array
    correlations: Array  # below the diagonal, row by row
    df: float  # of its inverse-Wishart prior; 0 if it has another
    scale: Array

    def powers(self) -> tuple[float, Array]:
        """Of each SD, and each 1 - partial correlation^2, in the inverse-Wishart density."""
        return -(self.df + 1), self.jacobian_powers() - (self.df + len(self.sds) + 1) / 2

    def jacobian_powers(self) -> Array:
        """Of each 1 - partial correlation^2, in the Jacobian of the correlations."""
        return (len(self.sds) - 2 - _below(len(self.sds))[1]) / 2


def _remainders(entries: Array) -> Array:
    """How much of each row's unit length is left on reaching each column."""
    result = np.ones_like(entries)
    np.sqrt((1 - entries[..., :-1] ** 2).cumprod(axis=-1), out=result[..., 1:])
    return result


def partial_correlations(factor: Array) -> Array:
    """Of a Cholesky factor of a covariance matrix: below the diagonal, row by row."""
    left = np.square(factor[..., ::-1]).cumsum(axis=-1)[..., ::-1]
    rows, columns = _below(factor.shape[-1])
    return factor[:, rows, columns] / np.sqrt(left[:, rows, columns])


def inverse_wishart_factor(df: float, scale: Array, generator: np.random.Generator) -> Array:
    """The Cholesky factor of a draw for each chain, by Bartlett's decomposition."""
    chains, size, _ = scale.shape
    bartlett = np.triu(generator.standard_normal(scale.shape), 1)
    degrees = df - np.arange(size)[::-1]
    bartlett[:, range(size), range(size)] = np.sqrt(generator.chisquare(degrees, (chains, size)))
    return np.linalg.cholesky(scale) @ np.linalg.inv(bartlett).mT


class Independent:
    """No slopes, and a prior on each SD. `values` are (chain, global parameter)."""

    def __init__(self, set_sd: Array) -> None:
        self._set_sd = set_sd
        self._to_sd = np.eye(set_sd.max(initial=-1) + 1, dtype=np.float32)[set_sd]

    def _sds(self, values: Array) -> Array:
        return values.take(self._set_sd, axis=1)[..., None]

    def factor(self, values: Array) -> Array:
        """(chain, set, set)"""
        return self._sds(values) * np.eye(len(self._set_sd), dtype=values.dtype)

    def effects(self, values: Array, standard: Array) -> Array:
        return standard * self._sds(values)

    def with_correlations(self, values: Array) -> Array:
        """In place of the partial ones."""
        return values

    def log_prior(self, values: Array) -> Array | float:
        """The part that is not a sum over single parameters."""
        return 0.0

    def pull_back(self, values: Array, standard: Array, by_effect: Array, by_value: Array) -> Array:
        """Add to the derivatives by the values, the prior's too. Return those by `standard`."""
        by_value[:, : self._to_sd.shape[1]] += np.vecdot(by_effect, standard) @ self._to_sd
        return by_effect * self._sds(values)


class Correlated(Independent):
    """All sets share one block-diagonal factor, so the cost does not grow with the blocks."""

    def __init__(self, set_sd: Array, joints: list[Joint], parameters: int) -> None:
        super().__init__(set_sd)
        self._scale = np.zeros((len(set_sd),) * 2)
        self._sd_powers, powers = np.zeros(self._to_sd.shape[1]), np.zeros(parameters)
        below = []
        for joint in joints:
            sets = joint.sets[0]
            below.append([*sets[_below(len(sets))], joint.correlations])
            powers[joint.correlations] = joint.jacobian_powers()
            if joint.df:
                self._sd_powers[joint.sds], powers[joint.correlations] = joint.powers()
                self._scale[np.ix_(sets, sets)] = joint.scale
        self._rows, self._columns, self._places = np.hstack(below)
        self._powers, self._wishart = powers[self._places], self._scale.any()

    def _entries(self, values: Array) -> Array:
        entries = np.tile(np.eye(len(self._set_sd), dtype=values.dtype), (len(values), 1, 1))
        entries[:, self._rows, self._columns] = INSIDE * values[:, self._places]
        return entries

    def _unit_factor(self, values: Array) -> Array:
        entries = self._entries(values)
        return entries * _remainders(entries)

    def factor(self, values: Array) -> Array:
        return self._sds(values) * self._unit_factor(values)

    def effects(self, values: Array, standard: Array) -> Array:
        return self.factor(values) @ standard

    def with_correlations(self, values: Array) -> Array:
        unit, result = self._unit_factor(values), values.copy()
        result[:, self._places] = (unit @ unit.mT)[:, self._rows, self._columns]
        return result

    def _whitened_scale(self, unit: Array, sds: Array) -> tuple[Array, Array]:
        """The factor's inverse, and the prior's scale matrix in the coordinates that it gives."""
        inverse = np.linalg.inv(unit) / sds.mT
        return inverse, inverse @ self._scale.astype(unit.dtype) @ inverse.mT

    def log_prior(self, values: Array) -> Array:
        result = np.log1p(-(values[:, self._places] ** 2)) @ self._powers
        if self._wishart:
            whitened = self._whitened_scale(self._unit_factor(values), self._sds(values))[1]
            result += np.log(values[:, : len(self._sd_powers)]) @ self._sd_powers
            result -= 0.5 * np.trace(whitened, axis1=1, axis2=2)
        return result

    def pull_back(self, values: Array, standard: Array, by_effect: Array, by_value: Array) -> Array:
        entries, sds, stored = self._entries(values), self._sds(values), len(self._sd_powers)
        remainders = _remainders(entries)
        unit, by_factor = entries * remainders, by_effect @ standard.mT
        if self._wishart:
            inverse, whitened = self._whitened_scale(unit, sds)
            by_factor += inverse.mT @ whitened
            by_value[:, :stored] += self._sd_powers / values[:, :stored]
        by_log = by_factor * unit
        by_value[:, :stored] += by_log.sum(axis=-1) @ self._to_sd
        # A partial correlation sets its own entry, and shrinks all those after it in its row.
        later = (by_log.sum(axis=-1, keepdims=True) - by_log.cumsum(axis=-1)) * sds
        own, later = (each[:, self._rows, self._columns] for each in (by_factor * sds, later))
        partial = values[:, self._places]
        by_value[:, self._places] += own * remainders[:, self._rows, self._columns]
        by_value[:, self._places] -= (later + 2 * self._powers) * partial / (1 - partial**2)
        return (sds * unit).mT @ by_effect
