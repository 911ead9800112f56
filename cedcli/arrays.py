"""Array types, and arithmetic that has to work in both single and double precision."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# In the innermost loops, converting a Python number costs as much as the arithmetic.
ONE = np.ones((), np.float32)
_EXPONENT_RANGE = {
    (size, factors): tuple(np.array(sign * most / factors, f"f{size}") for sign in (-1, 1))
    for size, most in ((4, 80), (8, 700))
    for factors in (1, 2)
}


def capped(exponent: Array, factors: int = 1) -> Array:
    """A copy whose exponential is neither 0 nor infinite, so that a zero weight cancels it.

    The same then holds for a product of so many `factors`.
    """
    return exponent.clip(*_EXPONENT_RANGE[exponent.itemsize, factors])


def capped_exp(exponent: Array) -> Array:
    result = capped(exponent)
    return np.exp(result, out=result)


def standardized(values: Array, centre: float, scale: float) -> Array:
    """Rounded far below anything that matters, so that a change of units leaves the same draws."""
    return np.round((values - centre) / scale, 10)
