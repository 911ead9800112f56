"""A group of chains with its own adaptation: the unit of work for one process."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.sampling import adaptation, hmc, jumps
from cedcli.sampling.adaptation import History, Stretch, Window
from cedcli.sampling.atlas import Atlas, Chains
from cedcli.sampling.bends import Bends
from cedcli.sampling.centring import Centring
from cedcli.sampling.coordinates import Coordinates
from cedcli.sampling.metric import Metric
from cedcli.sampling.target import Target

LARGEST_STEP = 1.0  # for each gradient; paths are seldom longer than one step of this size
FEWEST_CHAINS = 4
MOST_HISTORY = 10_000_000  # numbers kept from one warm-up window


def kept(chains: int, count: int, first: int) -> Array:
    return np.sort((first + np.arange(count)) % chains)


@dataclass(frozen=True)
class Group:
    """Plain arrays and numbers, with no reference to the model, so that it travels light."""

    centring: Centring
    bends: Bends
    metrics: list[Metric]
    mode: Array
    whitened: Array
    step_size: float
    path: float
    # What a window that is under way has seen so far.
    history: History | None = None
    log_steps: tuple[float, ...] = ()
    pace: Array | float = 1.0  # of each shared coordinate

    def keeping(self, count: int, first: int) -> Group:
        """Without the chains that were there only for warm-up."""
        chosen = kept(len(self.mode), count, first)
        return replace(self, mode=self.mode[chosen], whitened=self.whitened[chosen])


class Draws(NamedTuple):
    """One iteration of every chain."""

    position: Array
    mode: Array
    statistics: dict[str, Array]


class Runner:
    """Moves a group."""

    def __init__(self, target: Target, group: Group, generator: np.random.Generator) -> None:
        self._target, self._group, self._generator = target, group, generator
        self._atlas = Atlas(Coordinates(target, group.centring, group.bends), group.metrics)
        self._walks = np.zeros((len(group.metrics),) * 2, int)
        self._chains: Chains = self._atlas.chains_at(group.mode, group.whitened)

    @property
    def group(self) -> Group:
        return replace(self._group, mode=self._chains.mode, whitened=self._chains.whitened)

    def advance(self, *, jump: bool = True) -> Draws:
        atlas, generator, chains = self._atlas, self._generator, self._chains
        if len(atlas.metrics) > 1:
            chains = jumps.relabel(atlas, chains, generator)
            np.add.at(self._walks, (self._chains.mode, chains.mode), 1)
            if jump:
                chains = jumps.jump(atlas, chains, generator)
        tuning = self._group.step_size, self._group.path
        self._chains, transition = hmc.transition(
            atlas, chains, *tuning, generator, self._group.pace
        )
        position = atlas.density.to_target(self._chains.position)
        return Draws(position, chains.mode, transition._asdict())

    def warm_up(self, stretch: Stretch, acceptance: float) -> Group:
        """Tune the step size and, at the window's end, learn from its later draws."""
        window, iterations, first_kept = stretch.window, stretch.length, stretch.length // 4
        every = 1 + (iterations - first_kept) * self._chains.whitened.size // MOST_HISTORY
        modes, positions, log_steps = [], [], [*self._group.log_steps]
        if earlier := self._group.history:
            modes, positions, self._walks = [earlier.mode], [earlier.position], earlier.walks.copy()
        for iteration in range(stretch.first, stretch.stop):
            position, mode, statistics = self.advance(jump=window.jumps)
            # Robbins-Monro. Many chains make the mean acceptance precise enough for large gains.
            gain = 2 / np.sqrt(iteration + 2)
            change = np.exp(gain * (statistics["acceptance_rate"].mean() - acceptance))
            step_size = min(self._group.step_size * change, LARGEST_STEP)
            self._group = replace(self._group, step_size=step_size)
            if iteration >= first_kept:
                log_steps.append(float(np.log(step_size)))
                if (iterations - 1 - iteration) % every == 0:
                    modes.append(mode)
                    positions.append(position.astype(np.float32))
        history = None
        if modes and window.probes:
            history = History(np.concatenate(modes), np.concatenate(positions), self._walks)
        if stretch.stop < iterations:
            return replace(self.group, history=history, log_steps=tuple(log_steps))
        step_size = float(np.exp(np.mean(log_steps)))
        if history:
            return self._learn(step_size, history, window)
        return replace(self.group, step_size=step_size, log_steps=())

    def _learn(self, step_size: float, history: History, window: Window) -> Group:
        stuck = history.stuck(len(self._chains.mode))
        history = history.without(stuck)
        atlas, successor, path, pace = adaptation.learn(
            self._target, self._atlas, history, window, self._generator
        )
        mode = np.where(stuck, -1, successor[self._chains.mode])
        position = self._atlas.density.to_target(self._chains.position)
        # Chains that are stuck, or in a mode that is given up, start again from others' draws.
        stranded = np.flatnonzero(mode < 0)
        if len(stranded):
            usable = np.flatnonzero(successor[history.mode] >= 0)
            chosen = self._generator.choice(usable, len(stranded))
            mode[stranded] = successor[history.mode[chosen]]
            position[stranded] = history.position[chosen]
        whitened = atlas.whiten(mode, atlas.density.from_target(position))
        step_size = max(step_size, first_step_size(whitened) / 2)
        density = atlas.density
        return Group(
            density.centring,
            density.bends,
            atlas.metrics,
            mode,
            whitened,
            step_size,
            path,
            pace=pace,
        )


def first_step_size(whitened: Array) -> float:
    return float(whitened.shape[1] ** -0.25)


def start(
    target: Target, modes: list[Metric], chains: int, generator: np.random.Generator
) -> Group:
    """Chains spread evenly over the modes, so that each mode is adapted to and weighed.

    However few chains were asked for, warm-up gets enough for that.
    """
    chains = max(chains, len(modes), FEWEST_CHAINS)
    mode = np.arange(chains) % len(modes)
    whitened = generator.standard_normal((chains, len(modes[0].centre)), np.float32)
    plain = Centring.none(target), Bends.none(target)
    atlas = Atlas(Coordinates(target, *plain), modes)
    for _ in range(20):  # a wide approximation can reach where the density underflows
        state = atlas.chains_at(mode, whitened)
        lost = ~np.isfinite(state.log_density + state.force.sum(axis=1))
        if not lost.any():
            break
        whitened[lost] /= 2
    return Group(*plain, modes, mode, whitened, first_step_size(whitened), adaptation.PATH)
