"""A model as plain data: what a design hands to the core."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.model.families.base import Family
from cedcli.model.priors import Prior

Slopes = Literal["by_cell", "by_stratum", "shared"]
ClusterEffects = Literal["by_stratum", "shared"]


def standardized(values: Array, centre: float, scale: float) -> Array:
    """Rounded far below anything that matters, so that a change of units leaves the same draws."""
    return np.round((values - centre) / scale, 10)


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


class Cell(NamedTuple):
    """One regression of a response. Cells tied by an assumption are one cell."""

    name: str
    stratum: int


@dataclass(frozen=True)
class Response:
    name: str
    family: Family
    values: Array  # on the family's working scale; NaN where missing
    trials: Array | None
    cells: tuple[Cell, ...]
    observed_cell: Array  # (person, stratum): the cell that their value would have come from
    slopes: Slopes
    cluster_effects: ClusterEffects
    priors: Mapping[str, Prior]  # those that replace a default


@dataclass(frozen=True)
class Mixture:
    strata: tuple[str, ...]
    possible: Array  # (person, stratum)
    design: Design
    cluster: Array | None  # numbered from 0; quickest when like clusters have near numbers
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
