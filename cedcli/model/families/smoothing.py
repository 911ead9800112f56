"""Means over a normal cluster effect, and a quick way to take them for many people."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev

from cedcli.arrays import Array, capped_exp

SATURATED = 15.0  # log odds, beyond which a mean no longer moves
LOG_ACCURACY = 10.0  # of the polynomial that stands in for a mean


@cache
def _hermite(count: int) -> list[tuple[float, float]]:
    """Gauss-Hermite nodes and weights for a standard normal, less those too light to matter."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(count)
    pairs = zip(nodes.tolist(), (weights / weights.sum()).tolist(), strict=True)
    return [(node, weight) for node, weight in pairs if weight > 1e-10]


def _normal_nodes(widest: float) -> list[tuple[float, float]]:
    """Enough for an error below 0.00002 in a logistic function, at this SD."""
    return _hermite(1 if widest == 0 else min(int(4 + 4 * widest**2), 300))


def mean_probability(log_odds: Array, spread: Array) -> Array:
    against = capped_exp(-log_odds)
    result, term = np.zeros_like(against), np.empty_like(against)
    nodes, weights = zip(*_normal_nodes(float(spread.max())), strict=True)
    factors = capped_exp(np.multiply.outer(np.array(nodes, spread.dtype), spread))
    for factor, weight in zip(factors, weights, strict=True):
        np.add(against, factor, out=term)
        result += np.divide(weight * factor, term, out=term)
    return result


def mean_by_hazard(
    function: Callable[[Array], Array], log_hazard: Array, spread: Array, sharpness: float = 2
) -> Array:
    """exp(-hazard) bends twice as sharply as the logistic function."""
    nodes = _normal_nodes(sharpness * float(spread.max()))
    return np.sum(
        [weight * function(capped_exp(log_hazard + spread * node)) for node, weight in nodes],
        axis=0,
    )


def interpolated(
    function: Callable[[Array], Array], predictor: Array, spread: Array, strip: Array | float
) -> Array:
    """A function of each person's predictor, from a polynomial if that takes fewer values of it.

    It must have no pole within `strip` of the real line, which sets how fast the series converges.
    """
    low, high = predictor.min(axis=-1, keepdims=True), predictor.max(axis=-1, keepdims=True)
    middle, radius = (high + low) / 2, (high - low) / 2 + 0.01
    count = 2 + int(LOG_ACCURACY / np.arcsinh(np.min(strip / radius)))
    if count >= predictor.shape[-1] or spread.shape[-1] > 1:
        return function(predictor)
    nodes = chebyshev.chebpts1(count)
    to_series = np.linalg.inv(chebyshev.chebvander(nodes, count - 1)).T.astype(predictor.dtype)
    series = function(middle + radius * nodes.astype(predictor.dtype)) @ to_series
    terms = np.moveaxis(series, -1, 0)[..., None]
    return chebyshev.chebval((predictor - middle) / radius, terms, tensor=False)
