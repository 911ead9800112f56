"""A model as plain data: what a design hands to the core."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from cedcli.arrays import Array, standardized
from cedcli.model.families.base import Family
from cedcli.model.priors import Prior

Slopes = Literal["by_cell", "by_stratum", "shared"]
ClusterEffects = Literal["by_stratum", "shared"]


@dataclass(frozen=True)
class Design:
    """The regressors: a column of ones, then each covariate column less `centre` over `scale`."""

    matrix: Array
    names: tuple[str, ...]
    centre: Array
    scale: Array

    @classmethod
    def standardize(cls, columns: Mapping[str, Array], people: int) -> "Design":
        matrix = np.ones((people, len(columns) + 1))
        centre, scale = np.empty(len(columns)), np.empty(len(columns))
        for index, column in enumerate(columns.values()):
            low, high = column.min(), column.max()
            two_valued = np.all((column == low) | (column == high))
            centre[index], scale[index] = column.mean(), high - low if two_valued else column.std()
            matrix[:, index + 1] = standardized(column, centre[index], scale[index])
        return cls(matrix, tuple(columns), centre, scale)


class Regression(NamedTuple):
    name: str
    stratum: int  # whose slopes and cluster effects it has
    shape: str  # those with the same one share what a family learns of the outcome's shape


class Cell(NamedTuple):
    """A stratum under one condition. Cells tied by an assumption are one cell."""

    name: str
    stratum: int
    regression: Regression


@dataclass(frozen=True)
class Response:
    name: str
    family: Family
    values: Array  # on the family's working scale; NaN where missing
    trials: Array | None
    cells: tuple[Cell, ...]
    observed_cell: Array  # (person, stratum): the cell that their value would have come from
    groups: tuple[tuple[int, ...], ...]  # the cells that each observed group of people mixes
    observed_group: Array  # (person, stratum)
    slopes: Slopes
    cluster_effects: ClusterEffects
    priors: Mapping[str, Prior]  # those that replace a default


@dataclass(frozen=True)
class Mixture:
    strata: tuple[str, ...]
    possible: Array  # (person, stratum)
    design: Design
    # Numbered from 0, and quickest when like clusters have near numbers. See `lone` for -1.
    cluster: Array | None
    responses: tuple[Response, ...]
    strata_priors: Mapping[str, Prior]

    @property
    def people(self) -> int:
        return len(self.possible)

    @property
    def clusters(self) -> int:
        return 0 if self.cluster is None else int(self.cluster.max()) + 1

    @property
    def steps(self) -> int:
        return len(self.strata) - 1
