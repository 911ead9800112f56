"""The work of a fit's steps. Each depends only on what it is given, and on the seed."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.model.layout import Parameters
from cedcli.model.posterior import Posterior
from cedcli.model.shape import ShapeCheck
from cedcli.runs.plan import ATTEMPTS, SAMPLING, START, Plan, Step
from cedcli.runs.samplers import SAMPLERS, Group, Sampler
from cedcli.sampling.adaptation import WINDOWS, Stretch
from cedcli.sampling.metric import Metric
from cedcli.sampling.modes import find_modes

MOST_HELD = 1_000_000  # numbers in the positions that wait to be turned into effects
MOST_CLUSTER_EFFECTS = 4_000_000  # numbers stored
SHAPE_THINNING = 10


class Purpose(IntEnum):
    """Each has random streams of its own, so asking for other effects leaves the chains alone."""

    MODES = 0
    START = 1
    WARM_UP = 2
    SAMPLE = 3
    EFFECTS = 4
    SHAPE = 5


class Batch(NamedTuple):
    """One round of a group's draws. Arrays are (chain, draw, ...)."""

    quantities: Array  # the effects, then the parameters, in the user's units
    anchors: Array  # the effects that randomization alone can check
    statistics: dict[str, Array]
    positions: Array  # of every draw, unless there are very many clusters
    shape: Array  # (chain, thinned draw, group, degree)

    @property
    def has_every_position(self) -> bool:
        return self.positions.shape[1] == self.quantities.shape[1]


class Order(NamedTuple):
    group: int
    step: Step
    # The modes, to start; the chains, to take the step; or its draws, for their effects alone.
    given: Any


class Result(NamedTuple):
    state: Group | None
    batch: Batch | None = None


@dataclass(frozen=True)
class Job:
    posterior: Posterior
    estimands: Callable[[Parameters, np.random.Generator], tuple[Array, Array]]
    shape: ShapeCheck
    plan: Plan
    seed: int
    sampler: Sampler = SAMPLERS["hmc"]

    def _generator(self, purpose: Purpose, *key: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(purpose, *key)))

    def find_modes(self) -> list[Metric]:
        return find_modes(self.posterior, self._generator(Purpose.MODES))

    def thinning(self, draws: int) -> int:
        """A power of two, so that the draws kept in a longer run were kept in a shorter one."""
        stored = self.plan.chains * draws * self.posterior.sets * self.posterior.clusters
        return 1 << (max(stored - 1, 0) // MOST_CLUSTER_EFFECTS).bit_length()

    def run(self, order: Order) -> Result:
        (index, step, given), chains = order, self.plan.groups[order.group]
        if step.stage == START:
            generator = self._generator(Purpose.START, index)
            return Result(self.sampler.start(self.posterior, given, chains, generator))
        if step.stage != SAMPLING:
            return Result(self._warm_up(index, step, given))
        key = index, step.attempt, step.first
        if isinstance(given, Batch):
            quantities, anchors = self._quantities(key, step, given.positions.swapaxes(0, 1))
            return Result(None, given._replace(quantities=quantities, anchors=anchors))
        if not step.first:
            # Each group keeps different ones, so that together they start in every mode.
            given = given.keeping(chains, first=index * chains)
        return self._sample(key, step, given)

    def _warm_up(self, index: int, step: Step, group: Group) -> Group:
        key = index, step.attempt, step.stage, *[step.first] * (step.first > 0)
        runner = self.sampler.runner(self.posterior, group, self._generator(Purpose.WARM_UP, *key))
        length = self.plan.windows(step.attempt)[step.stage]
        stretch = Stretch(WINDOWS[step.stage], length, step.first, step.stop)
        return runner.warm_up(stretch, ATTEMPTS[step.attempt].acceptance)

    def _sample(self, key: tuple[int, ...], step: Step, group: Group) -> Result:
        runner = self.sampler.runner(self.posterior, group, self._generator(Purpose.SAMPLE, *key))
        tie_breaker, thinning = self._generator(Purpose.SHAPE, *key), self.thinning(step.stop)
        statistics, kept, shapes = [], [], []

        def positions() -> Iterator[Array]:
            for draw in range(step.first, step.stop):
                position, mode, transition = runner.advance()
                statistics.append({**transition, "mode": mode.astype(np.int8)})
                if draw % SHAPE_THINNING == 0:
                    parameters = self.posterior.exact.unpack(position)[0]
                    shapes.append(self.shape.components(parameters, tie_breaker))
                # As it is stored, so that effects computed from it later are the same.
                position = position.astype(np.float32)
                kept.append(position[:, None][:, : int(draw % thinning == 0)].copy())
                yield position

        batch = Batch(
            *self._quantities(key, step, positions()),
            {name: np.stack([each[name] for each in statistics], axis=1) for name in statistics[0]},
            np.concatenate(kept, axis=1),
            np.stack(shapes, axis=1),
        )
        return Result(runner.group, batch)

    def _quantities(
        self, key: tuple[int, ...], step: Step, positions: Iterable[Array]
    ) -> tuple[Array, Array]:
        """With the anchors."""
        exact, layout = self.posterior.exact, self.posterior.layout
        generator, held, rows = self._generator(Purpose.EFFECTS, *key), [], []
        for count, position in enumerate(positions, 1):
            held.append(position)
            if count == step.iterations or len(held) * position.size > MOST_HELD:
                for batch in exact.batches(np.concatenate(held)):
                    parameters = exact.unpack(batch)[0]
                    effects, anchors = self.estimands(parameters, generator)
                    rows.append((np.hstack([effects, layout.report(parameters.values)]), anchors))
                held.clear()
        shape = step.iterations, self.plan.groups[key[0]]
        quantities, anchors = (
            np.concatenate(parts).reshape(*shape, parts[0].shape[1]).swapaxes(0, 1).copy()
            for parts in zip(*rows, strict=True)
        )
        return quantities, anchors
