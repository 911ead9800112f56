"""Array types, and arithmetic that has to work in both single and double precision."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# In the innermost loops, converting a Python number costs as much as the arithmetic.
ONE = np.ones((), np.float32)
_EXPONENT_RANGE = {
    4: (np.array(-80, np.float32), np.array(80, np.float32)),
    8: (np.array(-700.0), np.array(700.0)),
}


def capped(exponent: Array) -> Array:
    """A copy whose exponential is neither 0 nor infinite, so that a zero weight cancels it."""
    return exponent.clip(*_EXPONENT_RANGE[exponent.itemsize])


def capped_exp(exponent: Array) -> Array:
    result = capped(exponent)
    return np.exp(result, out=result)
