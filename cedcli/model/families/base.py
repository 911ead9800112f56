"""What a family supplies. The likelihood and the estimands use nothing else."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.model.priors import Prior


class Extra(NamedTuple):
    """A positive parameter besides the coefficients. Its arrays are (..., chain, entry).

    Without `entries`, each regression has its own. With them, it is a vector that all those of
    one `Regression.shape` share.
    """

    name: str
    prior: Prior
    unit_power: int = 0  # 2 for a variance: it is in the outcome's units, squared
    log_start: tuple[float, float] = (0, 0.1)  # mean and SD, for the search for modes
    entries: tuple[str, ...] | None = None


class Options(NamedTuple):
    """What a config may say of a family."""

    link: str = "logit"
    horizon: float = np.inf


class Density(ABC):
    """Outcomes at predictors that are (cell, chain, person). Values are as `encode` gives them."""

    @abstractmethod
    def log_density(self, values: Array) -> Array:
        """A new array, correct up to a term that depends on the data alone."""

    @abstractmethod
    def derivatives(self, values: Array, weight: Array | None, out: Array) -> list[Array]:
        """Of the weighted log density: by each predictor into `out`; by each extra, summed."""


class Ranks(ABC):
    """Outcomes at a flat list of predictors."""

    @abstractmethod
    def normal_score(self, values: Array, generator: np.random.Generator) -> Array:
        """The standard normal quantile of each value's rank, with ties broken at random."""

    @abstractmethod
    def quantile(self, score: Array) -> Array:
        """The value whose rank is that of a standard normal `score`."""


class Distribution(Density, Ranks):
    """Both, as one class can be when each extra is a single number."""


class Family(ABC):
    """A kind of outcome, prepared for one trial's observed values."""

    name: ClassVar[str]
    measure: ClassVar[str]  # what a mean of this outcome is called
    requirement: ClassVar[str]  # completes "each outcome must be ..."
    takes_trials: ClassVar[bool] = False
    takes_exposure: ClassVar[bool] = False  # it is passed in the place of the trials
    censored: ClassVar[bool] = False  # whether a negative value is a censored time
    links: ClassVar[tuple[str, ...]] = ("logit",)
    assumes_shape: ClassVar[bool] = True
    encodes_missing: ClassVar[bool] = False  # whether NaN, encoded, has a density of 1
    linear: ClassVar[bool] = False  # whether the predictor is in the outcome's units
    ranks_broadcast: ClassVar[bool] = False  # whether its ranks take more than flat arrays
    cluster_sd: ClassVar[float] = 1  # the scale of its default prior
    extras: tuple[Extra, ...] = ()

    # The model works on (value - location) / scale.
    location = 0.0
    scale = 1.0
    typical_predictor = 0.0  # the link of the overall mean

    @abstractmethod
    def __init__(self, values: Array, trials: Array | None, options: Options) -> None: ...

    @staticmethod
    @abstractmethod
    def accepts(values: Array) -> Array:
        """Which values meet the requirement."""

    def scales(self) -> dict[str, Family]:
        """Itself, and any copy that takes another `summary` of an outcome, with that one's name."""
        return {"": self}

    def summary(self, values: Array) -> Array:
        """Of complete outcomes: what a `mean` is the mean of."""
        return values

    def coarsen(self, values: Array) -> Array:
        """Equal where the likelihood cannot tell two values apart."""
        return values

    def encode(self, values: Array) -> Array:
        """The values as a `Density` takes them."""
        return values

    @abstractmethod
    def density(self, predictor: Array, trials: Array | None, extras: list[Array]) -> Density: ...

    @abstractmethod
    def ranks(
        self, predictor: Array, trials: Array | None, extras: list[Array], draw: Array
    ) -> Ranks:
        """`draw` says which row of the extras goes with each predictor."""

    def quantiles(
        self, predictor: Array, trials: Array | None, extras: list[Array], score: Array
    ) -> Array:
        """As `Ranks.quantile`, for (draw, person) arrays."""
        draw = np.arange(len(predictor))[:, None]
        if self.ranks_broadcast:
            return self.ranks(predictor, trials, extras, draw).quantile(score)
        trials = None if trials is None else np.tile(trials, len(predictor))
        ranks = self.ranks(
            predictor.astype(float).ravel(), trials, extras, draw.repeat(score.shape[1])
        )
        return ranks.quantile(score.astype(float).ravel()).reshape(score.shape)

    @abstractmethod
    def mean(self, predictor: Array, spread: Array, extras: list[Array]) -> Array:
        """The mean for one trial, over normal noise of SD `spread` in the predictor."""


class ParametricFamily(Family):
    @abstractmethod
    def density(
        self, predictor: Array, trials: Array | None, extras: list[Array]
    ) -> Distribution: ...

    def ranks(
        self, predictor: Array, trials: Array | None, extras: list[Array], draw: Array
    ) -> Ranks:
        return self.density(predictor, trials, [extra[:, 0][draw] for extra in extras])


class PositiveFamily(ParametricFamily):
    measure = "mean"
    requirement = "above 0"
    links = ("log",)

    @staticmethod
    def accepts(values: Array) -> Array:
        return values > 0


def summed(values: Array, weight: Array | None) -> Array:
    """Over the people, as a derivative by an extra is."""
    return (values.sum(axis=-1) if weight is None else np.vecdot(values, weight))[..., None]


def weighted(values: Array, weight: Array | None) -> Array:
    """Scale `values` in place, if there is anything to scale by."""
    if weight is not None:
        values *= weight
    return values
