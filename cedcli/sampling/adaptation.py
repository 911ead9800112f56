"""What warm-up learns from a window of draws: coordinates, live modes, metrics and path length."""

from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.sampling.atlas import Atlas
from cedcli.sampling.bends import Bends
from cedcli.sampling.centring import Centring
from cedcli.sampling.coordinates import Coordinates
from cedcli.sampling.curvature import spaced
from cedcli.sampling.metric import Metric, from_draws
from cedcli.sampling.modes import within_walking_distance
from cedcli.sampling.target import Target

PATH = 2.2  # in whitened units
NORMAL_PATH = 1.5  # a quarter turn: any longer, and a normal target's squares mix more slowly
FITTED_PATH = 1.9  # the most that a coordinate travels if the metric fits it
LONGEST_PATH, SLOWEST_PACE = 8.0, 0.5
CHANCE_EXCESS = 6.0  # three standard errors of a variance, from draws worth half their number
FEWEST_DRAWS = 10
WELL_TRODDEN = 2  # walks each way in one window
WEIGHED = 32  # draws
NEGLIGIBLE_LOG_MASS = 10.0


class Window(NamedTuple):
    """One stage of warm-up."""

    share: float  # of the warm-up's iterations
    probes: int  # positions at which to measure curvature afterwards; 0 keeps the metric
    weigh: bool  # whether the draws are settled enough to give up a mode on
    jumps: bool  # until each mode has a metric of its own, chains stay where they were put


WINDOWS = (
    Window(0.08, probes=4, weigh=False, jumps=False),
    Window(0.14, probes=4, weigh=False, jumps=False),
    Window(0.22, probes=8, weigh=True, jumps=False),
    Window(0.40, probes=16, weigh=True, jumps=True),
    Window(0.16, probes=0, weigh=False, jumps=True),
)


class Stretch(NamedTuple):
    """Some of a window's iterations. A long window is run in several, so that it can be saved."""

    window: Window
    length: int  # of the whole window
    first: int
    stop: int


class History(NamedTuple):
    mode: Array
    position: Array  # in the target's own coordinates
    walks: Array  # (from mode, to mode): how often a chain got there without a jump

    def stuck(self, chains: int) -> Array:
        """Which chains never moved, although others in their mode did.

        A chain that starts on a cliff can refuse every step, and so shrink those of all the rest.
        """
        position, mode = self.position[:, 0].reshape(-1, chains), self.mode[-chains:]
        still = (position == position[0]).all(axis=0) & (len(position) >= FEWEST_DRAWS)
        return still & np.isin(mode, mode[~still])

    def without(self, chains: Array) -> History:
        rows = np.resize(~chains, len(self.mode))
        return History(self.mode[rows], self.position[rows], self.walks)


class Lesson(NamedTuple):
    atlas: Atlas
    successor: Array  # each earlier mode's new number; -1 if it was given up
    path: float
    pace: Array


def _path(target: Target, metric: Metric, position: Array) -> tuple[float, Array]:
    """Its length, and each shared coordinate's pace along it.

    The path suits the direction in which the posterior most exceeds the metric. At full pace the
    others would swing to their mirror image, which leaves their squares where they were.
    """
    ratio = position[:, : metric.shared].var(axis=0) / metric.covariance.diagonal()
    path, widest = PATH, float(ratio.max())
    if target.nearly_normal:  # the largest of many variances is high by chance alone
        path, widest = NORMAL_PATH, widest - CHANCE_EXCESS / np.sqrt(len(position))
    widest = max(widest, 1)
    path = min(path * widest**0.75, LONGEST_PATH)
    own = metric.whiten_shared(position).var(axis=0).clip(1, widest)
    pace = np.maximum((own / widest) ** 0.6, SLOWEST_PACE)
    return path, np.minimum(pace, FITTED_PATH * own**2 / path)


def _too_few(position: Array) -> bool:
    """A chain that is stuck repeats one draw."""
    return len(np.unique(position[:, 0])) < FEWEST_DRAWS


def _log_mass(
    density: Coordinates, metric: Metric, position: Array, generator: np.random.Generator
) -> tuple[float, float]:
    """Limits for a mode's log mass, up to a constant, from the ratio of density to metric.

    Averaged over the metric's own draws, that ratio is unbiased, and so seldom much too high,
    however poor the metric. Over the chains' draws its logarithm errs on the high side.
    """

    def log_ratios(rows: Array) -> Array:
        distances = np.square(metric.whiten(rows)).sum(axis=1)
        return density.log_density(rows) + distances / 2 + metric.log_volume

    fresh = metric.centre + metric.offset(generator.standard_normal((WEIGHED, len(metric.centre))))
    low = np.logaddexp.reduce(np.nan_to_num(log_ratios(fresh), nan=-np.inf)) - np.log(WEIGHED)
    if _too_few(position):
        return low, np.inf
    ratios = log_ratios(spaced(position, WEIGHED))
    return low, max(low, ratios.mean() + ratios.std())


def _neighbourhoods(metrics: list[Metric], walks: Array) -> list[list[int]]:
    """Modes between which chains can walk are better served by one metric.

    Each is compared with a group's first mode only, so that a false mode lying between two real
    ones cannot join them.
    """

    def near(one: int, other: int) -> bool:
        trodden = min(walks[one, other], walks[other, one]) >= WELL_TRODDEN
        return trodden or within_walking_distance(metrics[one], metrics[other])

    groups: list[list[int]] = []
    for index in range(len(metrics)):
        if group := next((each for each in groups if near(each[0], index)), None):
            group.append(index)
        else:
            groups.append([index])
    return groups


def learn(
    target: Target, old: Atlas, history: History, window: Window, generator: np.random.Generator
) -> Lesson:
    centring = Centring.learn(target, history.position, 2 * window.probes)
    density = Coordinates(target, centring, Bends.learn(target, history.position))
    position = density.from_target(history.position)

    def draws(modes: list[int]) -> Array:
        return position[np.isin(history.mode, modes)]

    def fitted(modes: list[int]) -> Metric:
        previous = old.metrics[modes[0]].mapped(
            lambda rows: density.from_target(old.density.to_target(rows))
        )
        own = draws(modes)
        if _too_few(own):
            return previous
        return from_draws(target, density.force, own, window.probes, previous)

    separate = [fitted([mode]) for mode in range(len(old.metrics))]
    live = [
        (modes, fitted(modes) if len(modes) > 1 else separate[modes[0]])
        for modes in _neighbourhoods(separate, history.walks)
    ]
    if window.weigh and len(live) > 1:
        masses = [_log_mass(density, metric, draws(modes), generator) for modes, metric in live]
        # Only a mode with draws can take in the chains of one that is given up.
        lows = [low for (modes, _), (low, _) in zip(live, masses, strict=True) if len(draws(modes))]
        floor = max(lows) - NEGLIGIBLE_LOG_MASS
        live = [each for each, (_, high) in zip(live, masses, strict=True) if not high < floor]

    successor = np.full(len(old.metrics), -1)
    for index, (modes, _) in enumerate(live):
        successor[modes] = index
    modes, metric = max(live, key=lambda each: len(draws(each[0])))
    atlas = Atlas(density, [metric for _, metric in live])
    return Lesson(atlas, successor, *_path(target, metric, draws(modes)))
