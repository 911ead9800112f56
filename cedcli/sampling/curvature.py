"""Second derivatives, by differencing the gradient.

Clusters do not interact, so one nudge to a whole set of effects measures that column of every
cluster's block at once. The cost is one gradient for each shared parameter and each set.
"""

from collections.abc import Callable, Iterator

import numpy as np

from cedcli.arrays import Array
from cedcli.sampling.target import Target, effects_of

Gradient = Callable[[Array], Array]

FLATTEST_CLUSTER = 0.1  # a mixture can curve the wrong way; the prior alone gives 1


def spaced(position: Array, count: int) -> Array:
    """At most `count` of the positions, evenly spread."""
    return position[np.unique(np.linspace(0, len(position) - 1, count).astype(int))]


def _columns(
    target: Target, gradient: Gradient, position: Array, places: list[slice]
) -> Iterator[Array]:
    """Minus the mean change in the gradient per unit nudge, for each of the places in turn."""
    base = gradient(position)
    nudge = 2e-3 if base.itemsize == 4 else 1e-6
    together = max(target.chains // len(position), 1)
    for start in range(0, len(places), together):
        batch = places[start : start + together]
        nudged = np.repeat(position[None], len(batch), axis=0)
        for copy, place in zip(nudged, batch, strict=True):
            copy[:, place] += nudge
        moved = gradient(nudged.reshape(-1, position.shape[1])).reshape(nudged.shape)
        yield from np.nan_to_num((base - moved).mean(axis=1, dtype=float) / nudge)


def shared_rows(target: Target, gradient: Gradient, position: Array) -> Array:
    """The shared parameters' rows of the negative Hessian, averaged over positions."""
    places = [slice(index, index + 1) for index in range(target.shared)]
    return np.array(list(_columns(target, gradient, position, places)))


def cluster_covariances(target: Target, gradient: Gradient, position: Array) -> Array:
    """Each cluster's (set, set) covariance, given the shared parameters."""
    if not target.sets:
        return np.empty((0, 0, 0))
    starts = target.shared + target.clusters * np.arange(target.sets)
    places = [slice(start, start + target.clusters) for start in starts]
    rows = np.array(list(_columns(target, gradient, position, places)))
    blocks = effects_of(target, rows).transpose(2, 0, 1)
    return matrix_function(blocks, lambda values: 1 / np.maximum(values, FLATTEST_CLUSTER))


def matrix_function(matrix: Array, function: Callable[[Array], Array]) -> Array:
    """Apply a function to the eigenvalues of (the symmetric part of) one or many matrices."""
    values, vectors = np.linalg.eigh((matrix + matrix.mT) / 2)
    return (vectors * function(values)[..., None, :]) @ vectors.mT
