"""L-BFGS from many starts in lockstep, so that they share each call of the gradient."""

from collections import deque
from collections.abc import Callable

import numpy as np

from cedcli.arrays import Array

MEMORY = 10
MOST_ITERATIONS = 400
LONGEST_MOVE = 1.0  # in any one coordinate
SETTLED_GAIN = 1e-3  # in log density


def _direction(gradient: Array, history: deque[tuple[Array, Array, Array]], scale: Array) -> Array:
    """Nocedal's two-loop recursion."""
    direction, weights = gradient.copy(), []
    for move, change, inverse in reversed(history):
        weights.append(inverse * np.vecdot(move, direction))
        direction -= weights[-1][:, None] * change
    direction *= scale[:, None]
    for (move, change, inverse), weight in zip(history, reversed(weights), strict=True):
        direction += (weight - inverse * np.vecdot(change, direction))[:, None] * move
    return direction


def maximize(gradient_at: Callable[[Array], Array], starts: Array) -> Array:
    """Climb from each start, on gradients alone: a density would cost several times as much."""
    result = starts.astype(np.float32)
    active = np.arange(len(starts))
    gradient = np.nan_to_num(gradient_at(result))
    scale = 0.1 / (np.abs(gradient).max(axis=1) + 1)
    damping = np.ones(len(starts), np.float32)
    quiet = np.zeros(len(starts), int)
    history: deque[tuple[Array, Array, Array]] = deque(maxlen=MEMORY)
    for _ in range(MOST_ITERATIONS):
        move = _direction(gradient, history, scale)
        promise = np.vecdot(move, gradient)
        move *= (damping * np.minimum(1, LONGEST_MOVE / np.abs(move).max(axis=1)))[:, None]
        ahead = gradient_at(result[active] + move)
        # By the trapezoid rule, a move gains if the slopes at its two ends sum to more than zero.
        gained = np.vecdot(move, gradient + ahead) > 0
        change = np.where(gained[:, None], gradient - ahead, 0)
        move = np.where(gained[:, None], move, 0)
        curvature = np.vecdot(move, change)
        concave = curvature > 1e-12
        history.append((move, change, np.where(concave, 1 / curvature, 0)))
        scale = np.where(concave, curvature / np.vecdot(change, change), scale * (1 + gained))
        damping = np.where(gained, np.minimum(4 * damping, 1), damping / 4)
        result[active] += move
        gradient = gradient - change

        quiet = np.where(promise > SETTLED_GAIN, 0, quiet + 1)
        going = (quiet < 3) & (damping > 1e-6)
        if not going.any():
            break
        if not going.all():
            active, gradient, scale = active[going], gradient[going], scale[going]
            damping, quiet = damping[going], quiet[going]
            history = deque(((a[going], b[going], c[going]) for a, b, c in history), MEMORY)
    return result.astype(float)
