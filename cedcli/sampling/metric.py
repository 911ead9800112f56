"""An arrow-shaped normal approximation, used as a change of coordinates.

The shared parameters have a dense covariance. Given them, each cluster's effects are normal with
a mean that is linear in them. Its cost is therefore linear in the number of clusters.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cedcli.arrays import Array
from cedcli.sampling.curvature import (
    Gradient,
    cluster_covariances,
    matrix_function,
    shared_rows,
    spaced,
)
from cedcli.sampling.target import Target, effects_of

FLATTEST = 0.25  # least precision that a mode is credited with, in any direction
PRIOR_DRAWS = 2  # the weight of the previous metric in an update


@dataclass(frozen=True)
class Metric:
    """position = centre + whitened shared @ `loading` + each cluster's `factors` @ its own."""

    centre: Array
    loading: Array  # (shared, coordinate); its first block is a transposed Cholesky factor
    factors: Array  # (set, set, cluster), symmetric

    @classmethod
    def build(cls, centre: Array, covariance: Array, slopes: Array, clusters: Array) -> Metric:
        factor = np.linalg.cholesky((covariance + covariance.T) / 2).T
        factors = matrix_function(clusters, np.sqrt).transpose(1, 2, 0)
        loading = np.hstack([factor, factor @ slopes])
        return cls(centre, loading.astype(np.float32), factors.astype(np.float32, order="C"))

    @property
    def shared(self) -> int:
        return len(self.loading)

    @cached_property
    def factor(self) -> Array:
        return self.loading[:, : self.shared].astype(float)

    @property
    def covariance(self) -> Array:
        """Of the shared parameters."""
        return self.factor.T @ self.factor

    @cached_property
    def inverse_factor(self) -> Array:
        return np.linalg.inv(self.factor)

    @cached_property
    def _inverse_factors(self) -> Array:
        return np.linalg.inv(self.factors.transpose(2, 0, 1)).transpose(1, 2, 0).copy()

    @cached_property
    def shared_log_volume(self) -> float:
        return float(np.log(self.factor.diagonal()).sum())

    @cached_property
    def log_volume(self) -> float:
        clusters = np.linalg.slogdet(self.factors.transpose(2, 0, 1).astype(float))[1]
        return self.shared_log_volume + float(clusters.sum())

    def _each_cluster(self, matrices: Array, vectors: Array) -> Array:
        effects = vectors[:, self.shared :].reshape(len(vectors), *matrices.shape[1:])
        return np.einsum("abj,cbj->caj", matrices, effects).reshape(len(vectors), -1)

    def offset(self, whitened: Array) -> Array:
        """The position, less the centre."""
        result = whitened[:, : self.shared] @ self.loading
        if self.factors.size:
            result[:, self.shared :] += self._each_cluster(self.factors, whitened)
        return result

    def pull_back(self, gradient: Array) -> Array:
        """A gradient by position, as a gradient by whitened coordinates."""
        shared = gradient @ self.loading.T
        if not self.factors.size:
            return shared
        return np.concatenate([shared, self._each_cluster(self.factors, gradient)], axis=1)

    def whiten_shared(self, position: Array) -> Array:
        return (position[:, : self.shared] - self.centre[: self.shared]) @ self.inverse_factor

    def whiten(self, position: Array) -> Array:
        shared = self.whiten_shared(position)
        rest = position - self.centre - shared @ self.loading
        return np.hstack([shared, self._each_cluster(self._inverse_factors, rest)])

    def mapped(self, change: Callable[[Array], Array]) -> Metric:
        """In new coordinates, in which each effect depends on no other effect."""
        shared, nudge = self.shared, 1e-4
        effects = np.arange(len(self.centre)) >= shared
        centre = change(self.centre[None])[0]
        moves = (change(self.centre + nudge * np.vstack([self.loading, effects])) - centre) / nudge
        factor, slopes, scale = moves[:-1, :shared], moves[:-1, shared:], moves[-1, shared:]
        factors = (self.factors * scale.reshape(self.factors.shape[1:])).transpose(2, 0, 1)
        slopes = np.linalg.solve(factor, slopes)
        return Metric.build(centre, factor.T @ factor, slopes, factors.mT @ factors)


def _clusters_given_shared(
    target: Target, gradient: Gradient, position: Array, rows: Array
) -> tuple[Array, Array]:
    """The slopes of all cluster effects on the shared parameters, and their covariances."""
    covariances = cluster_covariances(target, gradient, position)
    slopes = -np.einsum("jab,gbj->gaj", covariances, effects_of(target, rows))
    return slopes.reshape(target.shared, -1), covariances


def at_mode(target: Target, mode: Array) -> Metric:
    """The Laplace approximation, with the SDs, which were held fixed, given a modest spread."""
    rows = shared_rows(target, target.gradient, mode[None])
    rows[target.set_sd] = rows[:, target.set_sd] = 0
    slopes, clusters = _clusters_given_shared(target, target.gradient, mode[None], rows)
    precision = rows[:, : target.shared] + slopes @ rows[:, target.shared :].T
    precision[target.set_sd, target.set_sd] = 50 + 2 * target.clusters  # an SD's, very roughly
    covariance = matrix_function(precision, lambda values: 1 / np.maximum(abs(values), FLATTEST))
    return Metric.build(mode, covariance, slopes, clusters)


def from_draws(
    target: Target, force: Gradient, position: Array, probes: int, previous: Metric
) -> Metric:
    """Learn from warm-up draws. The clusters' part comes from the curvature at `probes` of them."""
    shared = target.shared
    rows = np.zeros((shared, shared))
    if target.sets:
        rows = shared_rows(target, force, spaced(position, probes))
    slopes, clusters = _clusters_given_shared(target, force, spaced(position, 2 * probes), rows)
    forces = force(position)
    along_slopes = forces[:, :shared] + forces[:, shared:] @ slopes.T

    def spread(values: Array) -> Array:
        values = values - values.mean(axis=0)
        return (values.T @ values + PRIOR_DRAWS * np.eye(shared)) / (len(values) + PRIOR_DRAWS)

    # The geometric mean of the draws' covariance and the inverse of the gradients'. For a normal
    # target their sampling errors cancel, so it needs few draws (Seyboldt and others, nutpie).
    of_draws = spread(previous.whiten_shared(position))
    of_forces = spread(along_slopes @ previous.factor.T)
    root = matrix_function(of_forces, np.sqrt)
    inverse_root = np.linalg.inv(root)
    middle = matrix_function(root @ of_draws @ root, lambda values: np.sqrt(abs(values)))
    covariance = previous.factor.T @ inverse_root @ middle @ inverse_root @ previous.factor

    mean = position.mean(axis=0, dtype=float)
    metric = Metric.build(mean, covariance, slopes, clusters)
    # The mean force should be zero, so a Newton step on it removes most of the mean's noise.
    step = metric.offset(metric.pull_back(forces.mean(axis=0, dtype=float)[None]))[0]
    return Metric(mean + step, metric.loading, metric.factors)
