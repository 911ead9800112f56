"""The linked probits: at each step a person stops in that step's stratum, or goes on.

Predictors are (step, ...). `slope` is the derivative of each step's log odds of going on.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import log_ndtr, ndtr

from cedcli.arrays import ONE, Array

_SHIFT, _SCALE, _BEND = (np.array(each, np.float32) for each in (-1.466050, 0.614441, 16.48337))
_FINE_SHIFT, _FINE_SCALE, _FINE_INVERSE, _FINE_BEND = (
    np.array(each, np.float32) for each in (-0.0789281, 0.5301871, 1.0541277, 5.25)
)


def _rough_log_odds(predictor: Array) -> tuple[Array, Array]:
    """A stand-in built from vectorized ufuncs, and its slope.

    It is scale * x * (shift + sqrt(bend + x^2)), a least-squares fit to the probit's log odds. That
    gives probabilities within 0.00015 and, unlike a polynomial, has the right quadratic tails.
    """
    slope = predictor * predictor
    work = slope + _BEND
    np.sqrt(work, out=work)
    slope /= work
    work += _SHIFT
    slope += work
    slope *= _SCALE
    work *= predictor
    work *= _SCALE
    return work, slope


def _finer_log_odds(predictor: Array) -> tuple[Array, Array]:
    """With a term in 1 / root as well: a few more ufuncs, for probabilities within 0.000012."""
    slope = predictor * predictor
    root = slope + _FINE_BEND
    np.sqrt(root, out=root)
    slope /= root
    work = _FINE_INVERSE / root
    slope *= _FINE_SCALE - work / root
    root *= _FINE_SCALE
    work += root
    work += _FINE_SHIFT
    slope += work
    work *= predictor
    return work, slope


def probit_log_odds(predictor: Array) -> tuple[Array, Array]:
    """With their slope. Single precision only steers, so it gets the stand-in."""
    if predictor.itemsize == 4:
        return _rough_log_odds(predictor)
    far = log_ndtr(-abs(predictor))
    near = np.log1p(-np.exp(far))
    slope = np.exp(-0.5 * predictor**2 - far - near) / np.sqrt(2 * np.pi)
    return np.copysign(near - far, predictor), slope


def _times(reached: Array | None, chance: Array) -> Array:
    return chance if reached is None else reached * chance


class Steps(ABC):
    def __init__(self, predictors: Array) -> None:
        self._predictors = predictors

    @abstractmethod
    def stop(self, step: int) -> Array: ...

    @abstractmethod
    def go(self, step: int) -> Array: ...

    @abstractmethod
    def slope(self) -> Array: ...

    def both(self, step: int) -> tuple[Array, Array]:
        return self.stop(step), self.go(step)

    def probabilities(self, strata: tuple[int, ...], first: int = 0) -> list[Array]:
        """The chance of ending in each of these strata, for people who reach step `first`."""
        count, result = len(self._predictors), []
        reached = None  # None while it is certain
        for step in range(first, strata[-1] + 1):
            if step == count:
                result.append(ONE if reached is None else reached)
            elif step == strata[-1]:
                result.append(_times(reached, self.stop(step)))
            elif step in strata:
                stop, go = self.both(step)
                result.append(_times(reached, stop))
                reached = _times(reached, go)
            else:
                reached = _times(reached, self.go(step))
        return result

    def of_every_stratum(self) -> Array:
        steps, *shape = self._predictors.shape
        result = np.empty((steps + 1, *shape), self._predictors.dtype)
        result[:] = self.probabilities(tuple(range(steps + 1)))
        return result


class Probit(Steps):
    """Exact, far into both tails."""

    def stop(self, step: int) -> Array:
        return ndtr(-self._predictors[step])

    def go(self, step: int) -> Array:
        return ndtr(self._predictors[step])

    def both(self, step: int) -> tuple[Array, Array]:
        """From one call, which is most of an exact density's cost. The smaller keeps its digits."""
        predictor = self._predictors[step]
        signed, stops = np.copysign(ndtr(-abs(predictor)), predictor), np.signbit(predictor)
        return stops + signed, ~stops - signed

    def slope(self) -> Array:
        return probit_log_odds(self._predictors)[1]


class FastProbit(Steps):
    """For steering the sampler only."""

    _log_odds = staticmethod(_rough_log_odds)

    def __init__(self, predictors: Array) -> None:
        super().__init__(predictors)
        work, self._slope = self._log_odds(predictors)
        np.exp(work, out=work)  # an overflow here gives the right limit
        work += ONE
        self._stop = np.divide(ONE, work, out=work)

    def stop(self, step: int) -> Array:
        return self._stop[step]

    def go(self, step: int) -> Array:
        return ONE - self._stop[step]

    def slope(self) -> Array:
        return self._slope


class FinerProbit(FastProbit):
    """For very large trials, in which the rough one's error is no longer small beside an SD.

    No step size can make up for such an error, so warm-up would shrink the steps without end.
    """

    _log_odds = staticmethod(_finer_log_odds)
