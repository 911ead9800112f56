"""The linked probits: at each step a person stops in that step's stratum, or goes on.

Predictors are (step, ...). `slope` is the derivative of each step's log odds of going on.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import log_ndtr, ndtr

from cedcli.arrays import ONE, Array


class Steps(ABC):
    def __init__(self, predictors: Array) -> None:
        self._predictors = predictors

    @abstractmethod
    def stop(self, step: int) -> Array: ...

    @abstractmethod
    def go(self, step: int) -> Array: ...

    @abstractmethod
    def slope(self) -> Array: ...

    def probabilities(self, strata: tuple[int, ...], first: int = 0) -> list[Array]:
        """The chance of ending in each of these strata, for people who reach step `first`."""
        count, result = len(self._predictors), []
        reached = None  # None while it is certain
        for step in range(first, strata[-1] + 1):
            if step in strata and step < count:
                result.append(self.stop(step) if reached is None else reached * self.stop(step))
            elif step in strata:
                result.append(ONE if reached is None else reached)
            if step < strata[-1]:
                reached = self.go(step) if reached is None else reached * self.go(step)
        return result


class Probit(Steps):
    """Exact, far into both tails."""

    def stop(self, step: int) -> Array:
        return ndtr(-self._predictors[step])

    def go(self, step: int) -> Array:
        return ndtr(self._predictors[step])

    def slope(self) -> Array:
        value = self._predictors
        return np.exp(-0.5 * value**2 - log_ndtr(value) - log_ndtr(-value)) / np.sqrt(2 * np.pi)


_SHIFT, _SCALE, _BEND = (np.array(each, np.float32) for each in (-1.466050, 0.614441, 16.48337))


class FastProbit(Steps):
    """A stand-in built from vectorized ufuncs, for steering the sampler only.

    Its log odds, scale * x * (shift + sqrt(bend + x^2)), are a least-squares fit to the probit's.
    They give probabilities within 0.00015 and, unlike a polynomial, have its quadratic tails.
    """

    def __init__(self, predictors: Array) -> None:
        super().__init__(predictors)
        slope = predictors * predictors
        work = slope + _BEND
        np.sqrt(work, out=work)
        slope /= work
        work += _SHIFT
        slope += work
        slope *= _SCALE
        work *= predictors
        work *= _SCALE
        np.exp(work, out=work)  # an overflow here gives the right limit
        work += ONE
        self._stop, self._slope = np.divide(ONE, work, out=work), slope

    def stop(self, step: int) -> Array:
        return self._stop[step]

    def go(self, step: int) -> Array:
        return ONE - self._stop[step]

    def slope(self) -> Array:
        return self._slope
