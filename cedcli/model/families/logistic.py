"""The mean of a logistic function over normal noise."""

from functools import cache

import numpy as np

from cedcli.arrays import Array, capped_exp


@cache
def _normal_nodes(count: int) -> list[tuple[float, float]]:
    """Gauss-Hermite nodes and weights for a standard normal, less those too light to matter."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(count)
    pairs = zip(nodes.tolist(), (weights / weights.sum()).tolist(), strict=True)
    return [(node, weight) for node, weight in pairs if weight > 1e-10]


def mean_probability(log_odds: Array, spread: Array) -> Array:
    widest = float(spread.max())
    count = 1 if widest == 0 else min(int(4 + 4 * widest**2), 300)  # error below 0.00002
    against = capped_exp(-log_odds)
    result, term = np.zeros_like(against), np.empty_like(against)
    for node, weight in _normal_nodes(count):
        factor = capped_exp(spread * node)
        np.add(against, factor, out=term)
        result += np.divide(weight * factor, term, out=term)
    return result
