"""The difference between arms, with CR2 errors and Satterthwaite degrees of freedom.

After Bell and McCaffrey (2002). Everything is in terms of an orthonormal basis of the regressors,
so no matrix grows with the square of the people, the clusters or the blocks.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from cedcli.arrays import Array

NEGLIGIBLE = 1e-9


class Estimate(NamedTuple):
    value: float
    scores: Array  # for each cluster; their squares sum to the variance
    df: float

    @property
    def error(self) -> float:
        return float(np.linalg.norm(self.scores))

    def critical(self, level: float) -> float:
        return float(stdtrit(self.df, (1 + level) / 2))

    def interval(self, level: float) -> tuple[float, float]:
        margin = self.critical(level) * self.error
        return self.value - margin, self.value + margin

    @property
    def p_below(self) -> float:
        """The one-sided p-value against a true value of zero or more."""
        with np.errstate(all="ignore"):
            return float(stdtr(self.df, np.divide(self.value, self.error)))


def block_weights(arm: Array, block: Array, weight: Array) -> Array:
    """They give both arms the whole trial's mix of blocks. Zero in a block with only one arm."""
    sizes = np.bincount(2 * block + arm, weight, minlength=2 * block.max() + 2).reshape(-1, 2)
    usable = sizes * sizes.all(axis=1, keepdims=True)
    expected = np.outer(usable.sum(axis=1), usable.sum(axis=0)) / (usable.sum() or 1)
    return weight * expected[block, arm] / sizes[block, arm]


def effective_number(parts: Array) -> float:
    return float(parts.sum() ** 2 / (parts @ parts))


class Comparison:
    """Weighted least squares on the arm, the covariates and an intercept for each block.

    Clusters lie within blocks. Where the arm's coefficient or its variance cannot be estimated,
    the figures are NaN.
    """

    def __init__(
        self, arm: Array, cluster: Array, block: Array, weights: Array, covariates: Array
    ) -> None:
        self._root = np.sqrt(weights)
        self._cluster = np.unique(cluster, return_inverse=True)[1]
        self._block = np.unique(block, return_inverse=True)[1]
        self._level = self._root / np.sqrt(np.bincount(self._block, weights))[self._block]
        self._basis = np.empty((len(arm), 0))
        if covariates.size:
            scaled = (covariates - covariates.mean(axis=0)) / np.maximum(
                covariates.std(axis=0), 1e-300
            )
            columns = np.column_stack([self._residual(self._root * each) for each in scaled.T])
            basis, sizes, _ = np.linalg.svd(columns, full_matrices=False)
            self._basis = basis[:, sizes > NEGLIGIBLE * np.linalg.norm(self._root)]
        own = self._residual(self._root * arm)
        length = np.linalg.norm(own)
        self._contrast = self._adjusted = np.full(len(arm), np.nan)
        self.df = np.nan
        if length > NEGLIGIBLE * np.linalg.norm(self._root):
            self._basis = np.column_stack([self._basis, own / length])
            self._contrast = own / length**2
            self._adjusted = self._adjust(np.column_stack([self._level, self._basis]))
            self.df = self._degrees_of_freedom()

    def _residual(self, values: Array) -> Array:
        values = values - self._level * np.bincount(self._block, self._level * values)[self._block]
        return values - self._basis @ (values @ self._basis)

    def _adjust(self, basis: Array) -> Array:
        """The contrast, times each cluster's block of (I - hat matrix) to the power -1/2."""
        order, sizes = np.argsort(self._cluster, kind="stable"), np.bincount(self._cluster)
        starts, result = np.cumsum(sizes) - sizes, np.empty(len(order))
        for size in np.unique(sizes):
            people = order[starts[sizes == size, None] + np.arange(size)]
            if size == 1:
                vectors, singular = (
                    np.ones((len(people), 1, 1)),
                    np.linalg.norm(basis[people], axis=2),
                )
            else:
                vectors, singular, _ = np.linalg.svd(basis[people], full_matrices=False)
            left = 1 - singular**2
            factor = np.where(left > NEGLIGIBLE, np.maximum(left, NEGLIGIBLE) ** -0.5, 0)
            along = factor[..., None] * (vectors.mT @ self._contrast[people][..., None])
            result[people] = (vectors @ along)[..., 0]
        return result

    def _degrees_of_freedom(self) -> float:
        """The squared trace of the scores' covariance, over the trace of its square."""
        level, squares, *rest = (
            np.bincount(self._cluster, self._adjusted * column)
            for column in (self._level, self._adjusted, *self._basis.T)
        )
        others = np.array(rest)
        block = self._block[np.unique(self._cluster, return_index=True)[1]]
        fitted = level**2 + np.square(others).sum(axis=0)
        trace = np.sum(squares - fitted)
        if not trace > NEGLIGIBLE * np.square(self._contrast).sum():
            return np.nan
        square = np.sum(squares * (squares - 2 * fitted)) + np.square(others @ others.T).sum()
        square += np.square(np.bincount(block, level**2)).sum()
        square += 2 * sum(np.square(np.bincount(block, level * each)).sum() for each in others)
        # So far a heavy person counts as a precise one. At equal variances, fewer clusters matter.
        equal = np.bincount(self._cluster, np.square(self._adjusted * self._root))
        fewer = effective_number(equal) / effective_number(squares)
        return float(max(trace**2 / square * min(fewer, 1), 1))

    def estimate(self, values: Array) -> Estimate:
        values = self._root * (values - values[0])  # so that a constant gives exactly zero
        scores = np.bincount(self._cluster, self._adjusted * self._residual(values))
        scores = np.full_like(scores, np.nan) if np.isnan(self.df) else scores
        return Estimate(float(self._contrast @ values), scores, self.df)


class Ratio(NamedTuple):
    """With the Anderson-Rubin set: every ratio that a t-test does not reject."""

    value: float
    error: float
    lower: float
    upper: float
    gap: tuple[float, float] | None = None  # left out of a set that is unbounded


def ratio(top: Estimate, bottom: Estimate, level: float) -> Ratio:
    value = top.value / bottom.value if abs(bottom.value) > NEGLIGIBLE else np.nan
    error = float(np.linalg.norm(top.scores - value * bottom.scores) / abs(bottom.value or np.nan))
    square = top.critical(level) ** 2
    a, b, c = (
        one.value * other.value - square * float(one.scores @ other.scores)
        for one, other in ((bottom, bottom), (top, bottom), (top, top))
    )
    if np.isnan(a):
        return Ratio(value, error, np.nan, np.nan)
    if a <= 0 and (a == 0 or b * b <= a * c):
        return Ratio(value, error, -np.inf, np.inf)
    low, high = sorted((b + sign * np.sqrt(max(b * b - a * c, 0))) / a for sign in (-1, 1))
    return (
        Ratio(value, error, low, high)
        if a > 0
        else Ratio(value, error, -np.inf, np.inf, (low, high))
    )
