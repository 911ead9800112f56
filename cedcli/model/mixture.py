"""A model as plain data: what a design hands to the core."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from cedcli.arrays import Array, standardized
from cedcli.model.families.base import Family
from cedcli.model.written import Written

Slopes = Literal["by_cell", "by_stratum", "shared"]
ClusterEffects = Literal["by_stratum", "shared"]


@dataclass(frozen=True)
class Design:
    """The regressors: a column of ones, then each column less `centre` over `scale`.

    The baseline `covariates` come first. Any others are responses, and are zero where missing.
    """

    matrix: Array
    names: tuple[str, ...]
    centre: Array
    scale: Array
    covariates: int
    free: tuple[int, ...]  # columns whose slope is each cell's own, and is not shrunk

    @classmethod
    def standardize(
        cls,
        covariates: Mapping[str, Array],
        people: int,
        free: Collection[str] = (),
        later: Mapping[str, Array] = {},
    ) -> Design:
        columns = {**covariates, **later}
        matrix = np.ones((people, len(columns) + 1))
        centre, scale = np.empty(len(columns)), np.empty(len(columns))
        for index, column in enumerate(columns.values()):
            seen = column[~np.isnan(column)]
            low, high = seen.min(), seen.max()
            two_valued = np.all((seen == low) | (seen == high))
            centre[index], scale[index] = seen.mean(), high - low if two_valued else seen.std()
            matrix[:, index + 1] = np.nan_to_num(standardized(column, centre[index], scale[index]))
        unshrunk = tuple(at for at, name in enumerate(covariates, 1) if name in free)
        return cls(matrix, tuple(columns), centre, scale, len(covariates), unshrunk)

    @property
    def baseline(self) -> Array:
        """The ones and the covariates."""
        return self.matrix[:, : 1 + self.covariates]

    def columns(self, names: Collection[str]) -> tuple[int, ...]:
        return tuple(1 + self.names.index(name) for name in names)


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
    sure_cell: Array  # for each person, if what was seen before their value settles it; else -1
    slopes: Slopes
    cluster_effects: ClusterEffects
    priors: Written  # those that replace a default
    cluster_slopes: tuple[int, ...] = ()  # design columns
    inputs: tuple[int, ...] = ()  # design columns of earlier responses: a slope in every cell
    groups: tuple[tuple[int, ...], ...] = ()  # the cells that each observed group of people mixes
    observed_group: Array = field(default_factory=lambda: np.empty(0))  # (person, stratum)
    recorded_by: int | None = None  # the response, with the same cells, for whether it was observed


@dataclass(frozen=True)
class Mixture:
    strata: tuple[str, ...]
    possible: Array  # (person, stratum)
    design: Design
    # Numbered from 0, and quickest when like clusters have near numbers. See `lone` for -1.
    cluster: Array | None
    responses: tuple[Response, ...]
    strata_priors: Written
    cluster_slopes: tuple[int, ...] = ()  # design columns, in the strata steps
    well_specified: bool = False  # the data were drawn from this model, so no misfit is corrected
    # Departures, for sensitivity analyses.
    prior_power: float = 1.0
    first_share: float | None = None  # the first stratum's, the same for everyone
    pushed: int | None = None  # the stratum to whose outcome the last design column is added

    def pushing(self, stratum: str, amounts: Array) -> Mixture:
        """With each person's amount added to their outcome's predictor, if of that stratum."""
        old = self.design
        design = replace(
            old,
            matrix=np.column_stack([old.matrix, amounts]),
            names=(*old.names, ""),
            centre=np.r_[old.centre, 0],
            scale=np.r_[old.scale, 1],
        )
        return replace(self, design=design, pushed=self.strata.index(stratum))

    @property
    def outcome(self) -> int:
        """Its place among the responses."""
        return [response.name for response in self.responses].index("outcome")

    @property
    def people(self) -> int:
        return len(self.possible)

    @property
    def clusters(self) -> int:
        return 0 if self.cluster is None else int(self.cluster.max()) + 1

    @property
    def steps(self) -> int:
        return len(self.strata) - 1
