"""People sorted into blocks, within which the same arithmetic applies to everyone.

A block's people have the same possible strata and cells, so the likelihood needs no masks. They
are in cluster order, and few enough for a block's arrays to stay in the processor's cache.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.model.families.base import Family
from cedcli.model.layout import Layout
from cedcli.model.mixture import Mixture

MERGING_PAYS_BELOW = 0.9  # distinct rows as a fraction of all rows
PRODUCT_PAYS_BELOW = 400  # rows; with few, a matrix product sums runs faster than reduceat


class Observed(NamedTuple):
    """One response of a block's people."""

    family: Family
    values: Array
    trials: Array | None
    rows: slice  # of the block's predictors: one for each possible stratum
    extras: list[Array]  # where each extra is stored, for each possible stratum


class ClusterRuns:
    """Moves cluster effects to people in cluster order, and derivatives back."""

    def __init__(self, cluster: Array, loading: Array) -> None:
        self.clusters = slice(int(cluster[0]), int(cluster[-1]) + 1)
        self._sizes = np.bincount(cluster - cluster[0])
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._present = (self._sizes > 0).astype(loading.dtype)
        self._loading = loading
        self._indicator = None
        if len(cluster) < PRODUCT_PAYS_BELOW and len(self._sizes) < PRODUCT_PAYS_BELOW:
            self._indicator = np.eye(len(self._sizes), dtype=loading.dtype)[cluster - cluster[0]]

    def spread(self, effects: Array) -> Array:
        """(chain, set, cluster) -> (predictor, chain, person)"""
        by_predictor = self._loading @ effects[..., self.clusters]
        return by_predictor.transpose(1, 0, 2).repeat(self._sizes, axis=2)

    def collect(self, derivative: Array) -> Array:
        """The transpose of `spread`, for the clusters that this block spans."""
        if self._indicator is None:
            sums = np.add.reduceat(derivative, self._starts, axis=2)
            sums *= self._present  # reduceat gives an empty run its neighbour's first element
        else:
            count, chains, rows = derivative.shape
            sums = (derivative.reshape(-1, rows) @ self._indicator).reshape(
                count, chains, len(self._sizes)
            )
        return self._loading.T @ sums.transpose(1, 0, 2)


@dataclass(frozen=True)
class Block:
    people: Array  # their places in the mixture; a merged row's people are adjacent
    copies: Array | None  # how many identical people each row stands for
    strata: tuple[int, ...]
    steps: int  # how many strata steps they can reach; these predictors come first
    predictors: Array
    design: Array  # (column, row)
    responses: tuple[Observed, ...]
    runs: ClusterRuns | None


def distinct_rows(table: Array, *keys: Array) -> tuple[Array, Array]:
    """An order by `keys`, last key first, that puts equal rows together, and where runs start."""
    # One projection sorts far faster than every column would; the comparison after it is exact.
    projection = (table * np.sqrt(np.arange(2, table.shape[1] + 2) + np.pi)).sum(axis=1)
    order = np.lexsort((projection, *keys))
    ordered = np.column_stack([table, *keys])[order]
    return order, np.flatnonzero(np.r_[True, np.any(ordered[1:] != ordered[:-1], axis=1)])


class Grouping:
    """Who shares a pattern of possible strata and cells, and who is identical to whom."""

    def __init__(self, mixture: Mixture) -> None:
        self.mixture = mixture
        pattern = np.column_stack(
            [mixture.possible]
            + [
                np.where(np.isnan(response.values)[:, None], -1, response.observed_cell)
                for response in mixture.responses
            ]
        )
        order, starts = distinct_rows(pattern)
        self._groups = [self._merge(people) for people in np.split(order, starts[1:])]
        self.rows = sum(len(starts) for _, starts in self._groups)

    def _merge(self, people: Array) -> tuple[Array, Array]:
        mixture = self.mixture
        columns = [mixture.design.matrix[people]]
        for response in mixture.responses:
            given = (response.values, response.trials)
            columns += [np.nan_to_num(column[people]) for column in given if column is not None]
        keys = [] if mixture.cluster is None else [mixture.cluster[people]]
        order, starts = distinct_rows(np.column_stack(columns), *keys)
        merge = len(starts) < MERGING_PAYS_BELOW * len(people)
        return people[order], starts if merge else np.arange(len(people))

    def blocks(self, layout: Layout, most_rows: int, dtype: type) -> Iterator[Block]:
        for people, starts in self._groups:
            ends = np.r_[starts[1:], len(people)]
            for rows in np.array_split(np.arange(len(starts)), -(-len(starts) // most_rows)):
                members = people[starts[rows[0]] : ends[rows[-1]]]
                copies = (ends - starts)[rows].astype(dtype)
                yield self._block(layout, members, people[starts[rows]], copies)

    def _block(self, layout: Layout, people: Array, rows: Array, copies: Array) -> Block:
        mixture, dtype = self.mixture, copies.dtype
        strata = np.flatnonzero(mixture.possible[rows[0]])
        steps = min(int(strata[-1]) + 1, mixture.steps)
        predictors, responses = list(range(steps)), []
        for response, cell_predictors in zip(
            mixture.responses, layout.cell_predictors, strict=True
        ):
            if np.isnan(response.values[rows[0]]):
                continue
            own = cell_predictors[response.observed_cell[rows[0], strata]]
            responses.append(
                Observed(
                    response.family,
                    response.values[rows].astype(dtype),
                    None if response.trials is None else response.trials[rows].astype(dtype),
                    slice(len(predictors), len(predictors) + len(own)),
                    [layout.owned_by(extra.name, own) for extra in response.family.extras],
                )
            )
            predictors += list(own)
        loading = layout.set_loading[predictors].astype(dtype)
        return Block(
            people=people,
            copies=copies if len(people) > len(rows) else None,
            strata=tuple(strata.tolist()),
            steps=steps,
            predictors=np.array(predictors, int),
            design=mixture.design.matrix[rows].T.astype(dtype, order="C"),
            responses=tuple(responses),
            runs=None if mixture.cluster is None else ClusterRuns(mixture.cluster[rows], loading),
        )
