"""What warm-up learns from a window of draws: centring, metrics, live modes and path length."""

from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.sampling.centring import Centring
from cedcli.sampling.curvature import cluster_covariances
from cedcli.sampling.metric import Metric, from_draws
from cedcli.sampling.modes import same_mode
from cedcli.sampling.target import Target

PATH = 1.8  # in whitened units, for a normal target
FEWEST_DRAWS = 10
NEGLIGIBLE_LOG_MASS = 10.0


class Window(NamedTuple):
    """One stage of warm-up."""

    share: float  # of the warm-up's iterations
    probes: int  # positions at which to measure curvature afterwards; 0 keeps the metric
    jumps: bool  # until each mode has a metric of its own, chains stay where they were put


WINDOWS = (
    Window(0.08, probes=4, jumps=False),
    Window(0.14, probes=4, jumps=False),
    Window(0.22, probes=8, jumps=False),
    Window(0.40, probes=16, jumps=True),
    Window(0.16, probes=0, jumps=True),
)


class History(NamedTuple):
    mode: Array
    position: Array  # in the target's own coordinates


def _spaced(position: Array, count: int) -> Array:
    return position[np.unique(np.linspace(0, len(position) - 1, count).astype(int))]


def learn_centring(target: Target, history: History, probes: int) -> Centring:
    """Infer each effect's information from how much the data have narrowed its prior."""
    position = _spaced(history.position, 2 * probes)
    variance = cluster_covariances(target, target.force, position).diagonal(0, 1, 2).T
    prior_variance = np.square(target.cluster_sds(position)[0]).mean(axis=0)
    return Centring(target, np.maximum(1 / variance - 1, 0) / prior_variance[:, None])


def learn_metric(
    target: Target, density: Centring, position: Array, probes: int, previous: Metric
) -> Metric:
    return from_draws(target, density.force, position, _spaced(position, probes), previous)


def path_length(metric: Metric, position: Array) -> float:
    """Longer where the posterior is wider than the metric says, as along a bent ridge."""
    variance = position[:, : metric.shared].var(axis=0)
    return PATH * float(np.sqrt(max((variance / np.square(metric.factor).sum(axis=0)).max(), 1)))


def log_mass(density: Centring, metric: Metric, position: Array) -> tuple[float, float]:
    """A mode's log mass, up to a constant, and the standard deviation of the terms averaged."""
    terms = density.log_density(position) + 0.5 * np.square(metric.whiten(position)).sum(axis=1)
    return float(terms.mean()) + metric.log_volume, float(terms.std())


def live_modes(density: Centring, metrics: list[Metric], draws: list[Array]) -> list[int]:
    """Leave out modes that have run into a heavier one, and those with no mass to speak of."""
    masses = {
        index: log_mass(density, metric, _spaced(position, 32))
        for index, (metric, position) in enumerate(zip(metrics, draws, strict=True))
        if len(position) >= FEWEST_DRAWS
    }
    if not masses:
        return list(range(len(metrics)))
    floor = max(mass - spread for mass, spread in masses.values()) - NEGLIGIBLE_LOG_MASS
    live: list[int] = []
    unweighed = [index for index in range(len(metrics)) if index not in masses]
    for index in sorted(masses, key=lambda index: -masses[index][0]) + unweighed:
        light = index in masses and sum(masses[index]) < floor
        if not light and not any(same_mode(metrics[at], metrics[index].centre) for at in live):
            live.append(index)
    return live
