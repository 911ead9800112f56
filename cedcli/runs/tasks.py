"""The pieces of work that make up a fit. Each depends only on its arguments and the seed."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.model.layout import Parameters
from cedcli.model.posterior import Posterior
from cedcli.model.shape import ShapeCheck
from cedcli.runs.samplers import SAMPLERS, Group, Sampler
from cedcli.sampling.adaptation import WINDOWS
from cedcli.sampling.metric import Metric
from cedcli.sampling.modes import find_modes

MOST_HELD = 1_000_000  # numbers in the positions that wait to be turned into effects
SHAPE_THINNING = 10


class Purpose(IntEnum):
    """Each has random streams of its own, so asking for other effects leaves the chains alone."""

    MODES = 0
    START = 1
    WARM_UP = 2
    SAMPLE = 3
    EFFECTS = 4
    SHAPE = 5


class WarmUp(NamedTuple):
    window: int
    iterations: int
    acceptance: float


class Sample(NamedTuple):
    first: int  # the number of its first draw
    iterations: int
    thinning: int  # of the clusters' own effects


class Batch(NamedTuple):
    """Arrays are (chain, draw, ...), in the user's units."""

    quantities: Array  # the effects, then the parameters
    statistics: dict[str, Array]
    cluster_effects: Array  # (chain, thinned draw, set, cluster)
    anchors: Array  # the effects that randomization alone can check
    shape: Array  # (chain, thinned draw, group, degree)

    @staticmethod
    def join(parts: "list[Batch]", axis: int) -> "Batch":
        return Batch(
            np.concatenate([part.quantities for part in parts], axis),
            {
                name: np.concatenate([part.statistics[name] for part in parts], axis)
                for name in parts[0].statistics
            },
            np.concatenate([part.cluster_effects for part in parts], axis),
            np.concatenate([part.anchors for part in parts], axis),
            np.concatenate([part.shape for part in parts], axis),
        )


@dataclass(frozen=True)
class Job:
    posterior: Posterior
    estimands: Callable[[Parameters, np.random.Generator], tuple[Array, Array]]
    shape: ShapeCheck
    seed: int
    sampler: Sampler = SAMPLERS["hmc"]

    def _generator(self, purpose: Purpose, *key: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(purpose, *key)))

    def find_modes(self) -> list[Metric]:
        return find_modes(self.posterior, self._generator(Purpose.MODES))

    def start(self, index: int, chains: int, modes: list[Metric]) -> Group:
        generator = self._generator(Purpose.START, index)
        return self.sampler.start(self.posterior, modes, chains, generator)

    def run(
        self, index: int, attempt: int, group: Group, task: WarmUp | Sample
    ) -> tuple[Group, Batch | None]:
        if isinstance(task, Sample):
            return self._sample((index, attempt, task.first), group, task)
        generator = self._generator(Purpose.WARM_UP, index, attempt, task.window)
        runner = self.sampler.runner(self.posterior, group, generator)
        return runner.warm_up(WINDOWS[task.window], task.iterations, task.acceptance), None

    def _sample(self, key: tuple[int, ...], group: Group, task: Sample) -> tuple[Group, Batch]:
        runner = self.sampler.runner(self.posterior, group, self._generator(Purpose.SAMPLE, *key))
        generator = self._generator(Purpose.EFFECTS, *key)
        tie_breaker = self._generator(Purpose.SHAPE, *key)
        held, computed, statistics, kept, shapes = [], [], [], [], []
        for draw in range(task.first, task.first + task.iterations):
            position, mode, transition = runner.advance()
            chains = len(position)
            held.append(position)
            statistics.append({**transition, "mode": mode.astype(np.int8)})
            if draw % task.thinning == 0:
                kept.append(self.posterior.cluster_effects(position))
            if draw % SHAPE_THINNING == 0:
                parameters = self.posterior.exact.unpack(position)[0]
                shapes.append(self.shape.components(parameters, tie_breaker))
            last = len(statistics) == task.iterations
            if last or len(held) * position.size > MOST_HELD:
                computed += self._quantities(np.concatenate(held), generator)
                held.clear()
        shape = len(kept), chains, self.posterior.sets, self.posterior.clusters
        quantities, anchors = (
            np.concatenate(parts).reshape(task.iterations, chains, parts[0].shape[1]).swapaxes(0, 1)
            for parts in zip(*computed, strict=True)
        )
        return runner.group, Batch(
            quantities,
            {name: np.stack([each[name] for each in statistics], axis=1) for name in statistics[0]},
            np.array(kept, np.float32).reshape(shape).swapaxes(0, 1),
            anchors,
            np.stack(shapes, axis=1),
        )

    def _quantities(
        self, position: Array, generator: np.random.Generator
    ) -> list[tuple[Array, Array]]:
        exact, layout = self.posterior.exact, self.posterior.layout
        rows = []
        for batch in exact.batches(position):
            parameters = exact.unpack(batch)[0]
            effects, anchors = self.estimands(parameters, generator)
            rows.append((np.hstack([effects, layout.report(parameters.values)]), anchors))
        return rows
