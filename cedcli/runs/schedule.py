"""The course of a fit: find the modes, warm up, then sample until the draws are good enough.

No decision is saved. A resumed fit makes each one again from the same draws, so makes the same.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.jobs.crew import Crew
from cedcli.jobs.progress import Progress
from cedcli.jobs.workers import numerics
from cedcli.runs.assessment import Assessment
from cedcli.runs.job import Batch, Job
from cedcli.runs.plan import ATTEMPTS, SAMPLING, START, Step
from cedcli.runs.trail import Saved, Trail

WATCHED = 5  # how many of the worst quantities are checked before all the rest
HOPELESS = 5.0  # a shortfall that, in long chains, calls for more than further draws
LONG_CHAINS = 1000
SOME_POSITIONS = 1000
NOTABLE_MODE = 0.01  # its share of the draws


class Samples(NamedTuple):
    """Arrays are (chain, draw, ...)."""

    assessment: Assessment  # it holds the effects and the parameters
    anchors: Array
    statistics: dict[str, Array]
    shape: Array
    cluster_effects: Array  # (chain, thinned draw, set, cluster)
    positions: Array  # (draw, coordinate): some, spread over all the chains
    thinning: int
    warmup: int
    modes: int

    @property
    def quantities(self) -> Array:
        return self.assessment.quantities

    @property
    def draws(self) -> int:
        return self.quantities.shape[1]


def _modes_visited(labels: Array) -> int:
    return int(np.sum(np.bincount(labels.ravel()) > NOTABLE_MODE * labels.size))


class Course:
    """A shard has only some of the groups' trails, so it can `advance` but not `sample`."""

    def __init__(
        self, job: Job, trails: Mapping[int, Trail], workers: int, progress: Progress
    ) -> None:
        self._job, self._plan, self._trails, self._progress = job, job.plan, trails, progress
        self.crew = Crew(job.run, trails, workers)
        self._modes = cache(job.find_modes)
        self._past = max((trail.past for trail in trails.values()), key=len)
        self._rounds: list[Step] = []

    def _report(self, expected: int) -> None:
        working = [(step, each) for each in self._trails.values() if (step := each.next_step)]
        if working:
            step, trail = min(working, key=lambda pair: pair[0])
            stage = "Adapting again" if step.past else "Warming up"
            if step.stage == START:
                stage = "Finding modes"
            elif step.stage == SAMPLING:
                stage = "New effects" if trail.only_effects else "Sampling"
            left = sum(trail.left for _, trail in working)
            self._progress.update(stage, expected - left, expected)

    def advance(self, draws: int) -> None:
        route = self._plan.route(self._past, draws)
        self._rounds = [at for at in route if at.stage == SAMPLING and at.past == self._past]
        expected = len(self._trails) * sum(step.iterations for step in route)
        for trail in self._trails.values():
            trail.aim(route, self._modes)
        self._report(expected)
        for _ in self.crew.carry_out():
            self._report(expected)

    def everything(self) -> list[Saved]:
        return [trail.everything() for trail in self._trails.values()]

    def _joined(self, part: Callable[[Step, Batch], Array]) -> Array:
        by_round = [
            [part(step, trail.rounds[step]) for trail in self._trails.values()]
            for step in self._rounds
        ]
        first, lengths = by_round[0][0], [parts[0].shape[1] for parts in by_round]
        whole = np.empty((self._plan.chains, sum(lengths), *first.shape[2:]), first.dtype)
        for parts, place in zip(by_round, np.split(whole, np.cumsum(lengths), 1), strict=False):
            np.concatenate(parts, out=place)
        return whole

    def _statistic(self, name: str) -> Array:
        return self._joined(lambda _, batch: batch.statistics[name])

    def _attempt(self, *, last: bool) -> Assessment | None:
        """Draw until converged or at the cap. None if adapting again is the better course."""
        plan, goal, watched = self._plan, self._plan.first_draws, list[int]()
        while True:
            self.advance(goal)
            quantities = self._joined(lambda _, batch: batch.quantities)
            diverging = self._statistic("diverging")
            assessment = Assessment(quantities, diverging, plan)
            if assessment.divergences_matter and not last:
                return None
            if goal >= plan.most_draws:
                return assessment
            shortfall = assessment.shortfall(watched)
            if shortfall < 1:
                watched = assessment.laggards()[:WATCHED]
                if not watched:
                    return assessment
                shortfall = assessment.shortfall(watched[:1])
            if shortfall > HOPELESS and goal >= LONG_CHAINS:
                if not self._past and not last:
                    return None
                if goal * shortfall > 3 * plan.most_draws:  # the cap is no cure, only a wait
                    return assessment
            # The worst of many noisy figures overstates the need, and looking again is cheap.
            goal = plan.round_up(1 + goal * min(1 + 0.7 * (shortfall - 1), 3))
            del quantities, assessment  # or a third copy of the draws would be held

    def sample(self) -> Samples:
        job, plan = self._job, self._plan
        while True:
            final = len(self._past) + 1 == len(ATTEMPTS) or not job.sampler.adapts_again
            if assessment := self._attempt(last=plan.fixed_length or final):
                break
            self._past += (self._rounds[-1].stop,)
        self.crew.dismiss()
        thinning = job.thinning(self._rounds[-1].stop)

        def cluster_effects(step: Step, batch: Batch) -> Array:
            kept = np.arange(step.first, step.stop)
            kept = kept[kept % job.thinning(step.stop) == 0]
            positions = batch.positions[:, kept % thinning == 0]
            shape = *positions.shape[:2], job.posterior.sets, job.posterior.clusters
            if 0 in shape:
                return np.empty(shape, np.float32)
            effects = job.posterior.cluster_effects(np.concatenate(positions, dtype=float))
            return effects.astype(np.float32).reshape(shape)

        every = [
            trail.rounds[at].positions for at in self._rounds for trail in self._trails.values()
        ]
        stride = sum(each[..., 0].size for each in every) // SOME_POSITIONS | 1
        names = self._trails[0].rounds[self._rounds[0]].statistics
        statistics = {name: self._statistic(name) for name in names}
        return Samples(
            assessment,
            self._joined(lambda _, batch: batch.anchors),
            statistics,
            self._joined(lambda _, batch: batch.shape),
            self._joined(cluster_effects),
            np.concatenate([each.reshape(-1, each.shape[-1])[::stride] for each in every]),
            thinning,
            sum(sum(plan.windows(attempt)) for attempt in range(len(self._past) + 1)),
            max(map(_modes_visited, np.split(statistics["mode"], np.cumsum(plan.groups)[:-1]))),
        )


def sample_posterior(job: Job, workers: int = 1, progress: Progress | None = None) -> Samples:
    """In memory alone."""
    trails = {index: Trail(index) for index in range(len(job.plan.groups))}
    course = Course(job, trails, workers, progress or Progress())
    with numerics(), course.crew:
        return course.sample()
