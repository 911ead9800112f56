"""What a family supplies. The likelihood and the estimands use nothing else."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.model.priors import Prior


class Extra(NamedTuple):
    """A positive parameter that each cell has besides its coefficients."""

    name: str
    prior: Prior
    unit_power: int  # 2 for a variance: it is in the outcome's units, squared


class Distribution(ABC):
    """Outcomes at given linear predictors. The last axis is people; all arrays broadcast."""

    @abstractmethod
    def log_density(self, values: Array) -> Array:
        """A new array, correct up to a term that depends on the data alone."""

    @abstractmethod
    def derivatives(self, values: Array, weight: Array | None, out: Array) -> list[Array]:
        """Of the weighted log density: by each predictor into `out`; by each extra, summed."""

    @abstractmethod
    def normal_score(self, values: Array, generator: np.random.Generator) -> Array:
        """The standard normal quantile of each value's rank, with ties broken at random."""

    @abstractmethod
    def quantile(self, score: Array) -> Array:
        """The value whose rank is that of a standard normal `score`."""


class Family(ABC):
    """A kind of outcome, prepared for one trial's observed values."""

    name: ClassVar[str]
    measure: ClassVar[str]  # what a mean of this outcome is called
    requirement: ClassVar[str]  # completes "each outcome must be ..."
    takes_trials: ClassVar[bool] = False
    extras: ClassVar[tuple[Extra, ...]] = ()

    # The model works on (value - location) / scale.
    location = 0.0
    scale = 1.0
    typical_predictor = 0.0  # the link of the overall mean

    @abstractmethod
    def __init__(self, values: Array, trials: Array | None) -> None: ...

    @staticmethod
    @abstractmethod
    def accepts(values: Array) -> Array:
        """Which values meet the requirement."""

    @abstractmethod
    def at(self, predictor: Array, trials: Array | None, extras: list[Array]) -> Distribution: ...

    @abstractmethod
    def mean(self, predictor: Array, spread: Array) -> Array:
        """The mean for one trial, over normal noise of SD `spread` in the predictor."""


def weighted(values: Array, weight: Array | None) -> Array:
    """Scale `values` in place, if there is anything to scale by."""
    if weight is not None:
        values *= weight
    return values
