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
from cedcli.model.linear import ClusterRuns, Linear, linear_map
from cedcli.model.mixture import Mixture, Response

MERGING_PAYS_BELOW = 0.9  # distinct rows as a fraction of all rows


class Observed(NamedTuple):
    """One response of a block's people."""

    family: Family
    values: Array
    trials: Array | None
    rows: slice  # of the block's predictors: one for each possible stratum, or one for them all
    extras: list[Array]  # where each extra is stored, for each of those predictors
    spans: list[list[slice]]  # the same places, which are quicker to add to

    @property
    def common(self) -> bool:
        return self.rows.stop == self.rows.start + 1


@dataclass(frozen=True)
class Block:
    people: Array  # their places in the mixture; a merged row's people are adjacent
    copies: Array | None  # how many identical people each row stands for
    strata: tuple[int, ...]
    steps: int  # how many strata steps they can reach; these predictors come first
    predictors: Array
    design: Array  # (column, row)
    responses: tuple[Observed, ...]
    cluster: Array | None  # of each row
    runs: ClusterRuns | None
    linear: Linear
    lone: bool  # whether their clusters' effects are summed out

    @property
    def row_of(self) -> Array:
        """For each of the people."""
        rows = np.arange(self.design.shape[1])
        return rows if self.copies is None else rows.repeat(self.copies.astype(int))


def distinct_rows(table: Array, *keys: Array) -> tuple[Array, Array]:
    """An order by `keys`, last key first, that puts equal rows together, and where runs start."""
    # One projection sorts far faster than every column would; the comparison after it is exact.
    projection = (table * np.sqrt(np.arange(2, table.shape[1] + 2) + np.pi)).sum(axis=1)
    order = np.lexsort((projection, *keys))
    ordered = np.column_stack([table, *keys])[order]
    return order, np.flatnonzero(np.r_[True, np.any(ordered[1:] != ordered[:-1], axis=1)])


def _left_out(response: Response, people: Array | slice) -> Array:
    """Each block costs time, so people with a missing value get their own only if they must."""
    return np.isnan(response.values[people]) & (not response.family.encodes_missing)


def _span(places: Array) -> slice:
    return slice(int(places[0]), int(places[-1]) + 1) if len(places) else slice(0)


class Grouping:
    """Who shares a pattern of possible strata and cells, and who is identical to whom."""

    def __init__(self, mixture: Mixture) -> None:
        self.mixture = mixture
        pattern = np.column_stack(
            [mixture.possible]
            + ([] if mixture.cluster is None else [mixture.cluster < 0])
            + [
                np.where(
                    mixture.possible & ~_left_out(response, slice(None))[:, None],
                    response.observed_cell,
                    -1,
                )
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
            columns.append(np.nan_to_num(response.family.coarsen(response.values[people])))
            if response.trials is not None:
                columns.append(np.nan_to_num(response.trials[people]))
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
        # The mixture may have only the first few of the layout's responses.
        for response, cell_predictors in zip(
            mixture.responses, layout.cell_predictors, strict=False
        ):
            if _left_out(response, rows[:1]).all():
                continue
            own = cell_predictors[response.observed_cell[rows[0], strata]]
            own = own[:1] if np.ptp(own) == 0 else own
            extras = [layout.places(extra.name, own) for extra in response.family.extras]
            responses.append(
                Observed(
                    response.family,
                    response.family.encode(response.values[rows]).astype(dtype),
                    None if response.trials is None else response.trials[rows].astype(dtype),
                    slice(len(predictors), len(predictors) + len(own)),
                    extras,
                    [[_span(each) for each in places] for places in extras],
                )
            )
            predictors += list(own)
        design = mixture.design.matrix[rows].T.astype(dtype, order="C")
        lone = mixture.cluster is not None and bool(mixture.cluster[rows[0]] < 0)
        cluster = None if mixture.cluster is None or lone else mixture.cluster[rows]
        runs = None if cluster is None else ClusterRuns(cluster)
        return Block(
            people=people,
            copies=copies if len(people) > len(rows) else None,
            strata=tuple(strata.tolist()),
            steps=steps,
            predictors=np.array(predictors, int),
            design=design,
            responses=tuple(responses),
            cluster=cluster,
            lone=lone,
            runs=runs,
            linear=linear_map(layout, np.array(predictors, int), design, runs),
        )
