"""From the parameters to one block's predictors, and from derivatives by those back again."""

import numpy as np

from cedcli.arrays import Array
from cedcli.model.layout import Layout, Parameters

# With few clusters, columns that mark them cost less than the calls that they replace.
MOST_MARKED = 60
MOST_MARKED_CELLS = 30_000
# Each run has a fixed cost, so many short ones are summed faster by a sparse product.
MANY_RUNS, SHORT_RUN = 200, 8


class ClusterRuns:
    """The clusters of people who are in cluster order."""

    def __init__(self, cluster: Array) -> None:
        self.clusters = slice(int(cluster[0]), int(cluster[-1]) + 1)
        self.sizes = np.bincount(cluster - cluster[0])
        self._starts = np.cumsum(self.sizes) - self.sizes
        self._absent = np.flatnonzero(self.sizes == 0)
        self._marks = None
        if len(self.sizes) > max(MANY_RUNS, len(cluster) / SHORT_RUN):
            from scipy.sparse import csr_array

            places = cluster - cluster[0], np.arange(len(cluster))
            self._marks = csr_array((np.ones(len(cluster), np.float32), places))

    def totals(self, values: Array) -> Array:
        """Sums over the last of three axes, for the clusters that this block spans."""
        if self._marks is not None:
            sums = self._marks @ values.reshape(-1, values.shape[2]).T
            return np.ascontiguousarray(sums.T).reshape(*values.shape[:2], len(self.sizes))
        sums = np.add.reduceat(values, self._starts, axis=2)
        if len(self._absent):  # reduceat gives an empty run its neighbour's first element
            sums[..., self._absent] = 0
        return sums


class Linear:
    """Without cluster effects. Predictors are (predictor, chain, row)."""

    def __init__(self, layout: Layout, predictors: Array, design: Array) -> None:
        self._predictors, self._design = predictors, design
        # Two strata may have the same predictor, so an indexed sum would not do.
        self._scatter = np.eye(layout.predictors, dtype=design.dtype)[:, predictors]

    def _product(self, coefficients: Array) -> Array:
        count, chains, columns = coefficients.shape
        product = coefficients.reshape(-1, columns) @ self._design
        return product.reshape(count, chains, self._design.shape[1])

    def _by_column(self, derivative: Array) -> Array:
        count, chains, rows = derivative.shape
        product = derivative.reshape(-1, rows) @ self._design.T
        return product.reshape(count, chains, len(self._design))

    def _add_to_coefficients(self, by_column: Array, into: Parameters) -> None:
        flat = into.coefficients.reshape(len(self._scatter), -1)
        flat += self._scatter @ by_column.reshape(len(by_column), flat.shape[1])

    def predict(self, parameters: Parameters) -> Array:
        return self._product(parameters.coefficients.take(self._predictors, axis=0))

    def add_derivatives(self, derivative: Array, into: Parameters) -> None:
        self._add_to_coefficients(self._by_column(derivative), into)


class Clustered(Linear):
    def __init__(self, layout: Layout, predictors: Array, design: Array, runs: ClusterRuns) -> None:
        super().__init__(layout, predictors, design)
        self._runs = runs
        self._loading, *others = layout.set_loading[:, predictors].astype(design.dtype)
        # For each column with slopes: its values, the predictors that have them, and their sets.
        self._slopes = [
            (design[column], np.flatnonzero(own.any(axis=1)), own[own.any(axis=1)])
            for column, own in zip(layout.varying[1:], others, strict=True)
            if own.any()
        ]

    def _offsets(self, loading: Array, parameters: Parameters) -> Array:
        """(predictor, chain, cluster)"""
        return (loading @ parameters.effects[..., self._runs.clusters]).transpose(1, 0, 2)

    def _add_to_effects(self, loading: Array, by_cluster: Array, into: Parameters) -> None:
        into.effects[..., self._runs.clusters] += loading.T @ by_cluster.transpose(1, 0, 2)

    def predict(self, parameters: Parameters) -> Array:
        result, sizes = super().predict(parameters), self._runs.sizes
        result += self._offsets(self._loading, parameters).repeat(sizes, axis=2)
        for column, own, loading in self._slopes:
            result[own] += self._offsets(loading, parameters).repeat(sizes, axis=2) * column
        return result

    def add_derivatives(self, derivative: Array, into: Parameters) -> None:
        super().add_derivatives(derivative, into)
        self._add_to_effects(self._loading, self._runs.totals(derivative), into)
        for column, own, loading in self._slopes:
            self._add_to_effects(loading, self._runs.totals(derivative[own] * column), into)


class Marked(Clustered):
    """Each cluster is one more column of the design."""

    def __init__(self, layout: Layout, predictors: Array, design: Array, runs: ClusterRuns) -> None:
        marks = np.eye(len(runs.sizes), dtype=design.dtype).repeat(runs.sizes, axis=1)
        super().__init__(layout, predictors, np.vstack([design, marks]), runs)
        self._columns = len(design)

    def predict(self, parameters: Parameters) -> Array:
        coefficients = parameters.coefficients.take(self._predictors, axis=0)
        offsets = self._offsets(self._loading, parameters)
        return self._product(np.concatenate([coefficients, offsets], axis=2))

    def add_derivatives(self, derivative: Array, into: Parameters) -> None:
        by_column = self._by_column(derivative)
        self._add_to_coefficients(by_column[..., : self._columns], into)
        self._add_to_effects(self._loading, by_column[..., self._columns :], into)


def linear_map(
    layout: Layout, predictors: Array, design: Array, runs: ClusterRuns | None
) -> Linear:
    if runs is None:
        return Linear(layout, predictors, design)
    few = len(runs.sizes) <= MOST_MARKED and len(runs.sizes) * design.shape[1] <= MOST_MARKED_CELLS
    kind = Marked if few and len(layout.varying) == 1 else Clustered
    return kind(layout, predictors, design, runs)
