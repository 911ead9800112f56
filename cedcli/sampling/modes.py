"""The search for modes. A mixed group can swap its components, so there may be several."""

import numpy as np

from cedcli.arrays import Array
from cedcli.sampling.metric import Metric, at_mode
from cedcli.sampling.optimizer import maximize
from cedcli.sampling.target import Target

MOST_MODES = 8
MOST_PASSES = 4
SAME_MODE = 2.0  # in whitened units
WALKING_DISTANCE = 3.0  # between two equal normal modes, a dip of 1.6 in the log density
# With the SDs held fixed, masses are rough. Warm-up weighs the survivors again.
NEGLIGIBLE_LOG_MASS = 20.0


def _same_mode(metric: Metric, position: Array) -> bool:
    return bool(np.linalg.norm(metric.whiten_shared(position[None])) < SAME_MODE)


def within_walking_distance(one: Metric, other: Metric) -> bool:
    gap = (one.centre - other.centre)[: one.shared]
    return bool(gap @ np.linalg.solve(one.covariance + other.covariance, gap) < WALKING_DISTANCE**2)


def find_modes(target: Target, generator: np.random.Generator) -> list[Metric]:
    """Laplace approximations to the modes that could matter, heaviest first."""

    def force(position: Array) -> Array:
        result = target.force(position)
        result[:, target.set_sd] = 0  # free, an SD would run to a spike that holds no mass
        return result

    found: list[tuple[float, Metric]] = []
    highest = -np.inf
    starts = target.starts(max(target.chains, 8), generator)
    for _ in range(MOST_PASSES):
        peaks = maximize(force, starts)
        heights = np.nan_to_num(target.log_density(peaks), nan=-np.inf, neginf=-np.inf)
        highest = max(highest, heights.max())
        fresh = []
        for index in np.argsort(-heights):
            peak, known = peaks[index], [metric for _, metric in found]
            if not heights[index] > highest - 2 * NEGLIGIBLE_LOG_MASS:
                break
            if not any(_same_mode(metric, peak) for metric in known):
                metric = at_mode(target, peak)
                found.append((heights[index] + metric.log_volume, metric))
                fresh.append(peak)
        swapped = [
            np.r_[peak[order], peak[target.shared :]]
            for peak in fresh[:MOST_MODES]
            for order in target.exchanges()
        ]
        if not swapped:
            break
        starts = np.array(swapped)
    found.sort(key=lambda mode: -mode[0])
    return [metric for mass, metric in found if mass > found[0][0] - NEGLIGIBLE_LOG_MASS][
        :MOST_MODES
    ]
