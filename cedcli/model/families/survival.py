"""What the families for right-censored times share. A censored time is stored as a negative one."""

import copy
from abc import abstractmethod

import numpy as np
from scipy.special import ndtri_exp

from cedcli.arrays import Array
from cedcli.model.families.base import Distribution, Family, Options, PositiveFamily


class SurvivalDistribution(Distribution):
    """Densities take two rows: the log of each time, and whether it ended in the event."""

    @abstractmethod
    def log_survival(self, log_time: Array) -> Array: ...

    def normal_score(self, values: Array, generator: np.random.Generator) -> Array:
        """The rank of a censored time's event is anywhere above that time's."""
        beyond = (values < 0) * generator.standard_exponential(values.shape)
        return -ndtri_exp(np.minimum(self.log_survival(np.log(abs(values))) - beyond, -1e-300))


class Survival(PositiveFamily):
    """The predictor is of log time. A mean is that of the time, cut off at the horizon."""

    censored = True

    def __init__(self, values: Array, trials: Array | None, options: Options) -> None:
        self.typical_predictor = float(np.log(abs(values).sum() / np.sum(values > 0)))
        self._horizon, self._as_chance = options.horizon, False

    def scales(self) -> dict[str, Family]:
        chance = copy.copy(self)
        chance._as_chance = True
        return {"": self, "survival": chance}

    def encode(self, values: Array) -> Array:
        return np.array([np.log(abs(values)), values > 0])

    def summary(self, values: Array) -> Array:
        return 1.0 * (values > self._horizon) if self._as_chance else values.clip(0, self._horizon)

    @abstractmethod
    def survival(self, margin: Array, spread: Array, extras: list[Array]) -> Array:
        """`margin` is the predictor less the log of the horizon."""

    @abstractmethod
    def part_survived(self, margin: Array, spread: Array, extras: list[Array]) -> Array:
        """The mean fraction of the time up to the horizon."""

    def mean(self, predictor: Array, spread: Array, extras: list[Array]) -> Array:
        margin = predictor - float(np.log(self._horizon))
        extras = [extra.astype(margin.dtype) for extra in extras]
        if self._as_chance:
            return self.survival(margin, spread, extras)
        return self._horizon * self.part_survived(margin, spread, extras)
