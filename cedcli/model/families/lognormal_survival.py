"""Right-censored times whose logarithm is normal."""

import numpy as np
from scipy.special import log_ndtr, ndtr

from cedcli.arrays import Array, capped_exp
from cedcli.model.families.base import Distribution, Options, summed, weighted
from cedcli.model.families.lognormal import log_sd
from cedcli.model.families.smoothing import interpolated
from cedcli.model.families.survival import Survival, SurvivalDistribution
from cedcli.model.probit import probit_log_odds


class CensoredLognormal(SurvivalDistribution):
    def __init__(self, predictor: Array, sd: Array) -> None:
        self._predictor, self._sd = predictor, sd
        self._terms: tuple[Array, Array, Array] | None = None

    def log_survival(self, log_time: Array) -> Array:
        return log_ndtr((self._predictor - log_time) / self._sd)

    def _at(self, log_time: Array) -> tuple[Array, Array, Array]:
        """Each time's normal score; the log odds of an earlier event, and their slope by it."""
        if self._terms is None:
            score = (log_time - self._predictor) / self._sd
            self._terms = score, *probit_log_odds(score)
        return self._terms

    def log_density(self, values: Array) -> Array:
        score, log_odds, _ = self._at(values[0])
        hazard = np.maximum(log_odds, 0) + np.log(1 + np.exp(-abs(log_odds)))
        return (values[1] - 1) * hazard - values[1] * (0.5 * score * score + np.log(self._sd))

    def derivatives(self, values: Array, weight: Array | None, out: Array) -> list[Array]:
        score, log_odds, slope = self._at(values[0])
        pull = values[1] * score + (1 - values[1]) * slope / (1 + capped_exp(-log_odds))
        weighted(np.divide(pull, self._sd, out=out), weight)
        return [summed(pull * score - values[1], weight) / self._sd]

    def quantile(self, score: Array) -> Array:
        return capped_exp(self._predictor + score * self._sd)


class LognormalSurvival(Survival):
    name = "lognormal_survival"

    def __init__(self, values: Array, trials: Array | None, options: Options) -> None:
        super().__init__(values, trials, options)
        self.extras = (log_sd(np.log(abs(values))),)

    def density(self, predictor: Array, trials: Array | None, extras: list[Array]) -> Distribution:
        return CensoredLognormal(predictor, *extras)

    def survival(self, margin: Array, spread: Array, extras: list[Array]) -> Array:
        return ndtr(margin / np.hypot(spread, extras[0]))

    def part_survived(self, margin: Array, spread: Array, extras: list[Array]) -> Array:
        sd = np.hypot(spread, extras[0])

        def exact(points: Array) -> Array:
            return ndtr(points / sd) + np.exp(points + sd * sd / 2 + log_ndtr(-points / sd - sd))

        return interpolated(exact, margin, spread, 1.5 * sd)
