"""The course of a fit: find the modes, warm up, then sample until the draws are good enough."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.runs.assessment import Assessment
from cedcli.runs.plan import ATTEMPTS, ROUND, Plan
from cedcli.runs.tasks import Batch, Job, Sample, WarmUp
from cedcli.runs.workers import Task, Workers, numerics
from cedcli.sampling.adaptation import WINDOWS

MOST_CLUSTER_EFFECTS = 4_000_000  # numbers stored
WATCHED = 5  # how many of the worst quantities are checked before all the rest
HOPELESS = 5.0  # a shortfall that, in long chains, calls for more than further draws
LONG_CHAINS = 1000
NOTABLE_MODE = 0.01  # its share of the draws

# (stage, iterations done, iterations now expected), counted over all groups
Progress = Callable[[str, int, int], None]


class Samples(NamedTuple):
    batch: Batch
    assessment: Assessment
    thinning: int  # of the clusters' own effects
    warmup: int
    modes: int

    @property
    def draws(self) -> int:
        return self.batch.quantities.shape[1]


def _modes_visited(labels: Array) -> int:
    return int(np.sum(np.bincount(labels.ravel()) > NOTABLE_MODE * labels.size))


class _Course:
    def __init__(self, job: Job, plan: Plan, workers: Workers, progress: Progress) -> None:
        self._job, self._plan, self._workers, self._progress = job, plan, workers, progress
        self._done = self._warmup = 0
        progress("Finding modes", 0, len(plan.groups) * (plan.warmup + plan.first_draws))
        modes = job.find_modes()
        self._groups = [job.start(index, size, modes) for index, size in enumerate(plan.groups)]

    def _advance(
        self, stage: str, attempt: int, tasks: Sequence[Task], to_follow: int = 0
    ) -> list[list[Batch]]:
        iterations = sum(task.iterations for task in tasks) + to_follow
        expected = self._done + len(self._groups) * iterations
        self._progress(stage, self._done, expected)
        batches: list[list[Batch]] = [[] for _ in self._groups]
        for index, task, batch in self._workers.advance(self._groups, attempt, tasks):
            if batch:
                batches[index].append(batch)
            self._done += task.iterations
            self._progress(stage, self._done, expected)
        return batches

    def warm_up(self, attempt: int) -> None:
        acceptance, multiple = ATTEMPTS[attempt]
        shares = np.cumsum([0] + [window.share for window in WINDOWS])
        lengths = np.diff(np.round(shares * multiple * self._plan.warmup)).astype(int).tolist()
        tasks = [WarmUp(at, length, acceptance) for at, length in enumerate(lengths) if length]
        stage = "Adapting again" if attempt else "Warming up"
        self._advance(stage, attempt, tasks, to_follow=self._plan.first_draws)
        self._warmup += sum(lengths)
        # Each group keeps different ones, so that together they start in as many modes as can be.
        self._groups = [
            group.keeping(size, first=index * size)
            for index, (group, size) in enumerate(zip(self._groups, self._plan.groups, strict=True))
        ]

    def _thinning(self, draws: int) -> int:
        """A power of two, so that the draws kept in a longer run were kept in a shorter one."""
        posterior = self._job.posterior
        stored = self._plan.chains * draws * posterior.sets * posterior.clusters
        return 1 << (max(stored - 1, 0) // MOST_CLUSTER_EFFECTS).bit_length()

    def _extend(self, attempt: int, so_far: Samples | None, goal: int) -> Samples:
        have, thinning = so_far.draws if so_far else 0, self._thinning(goal)
        tasks = [Sample(at, min(ROUND, goal - at), thinning) for at in range(have, goal, ROUND)]
        by_group = self._advance("Sampling", attempt, tasks)
        batch = Batch.join([Batch.join(rounds, axis=1) for rounds in by_group], axis=0)
        if so_far:
            kept = so_far.batch.cluster_effects[:, :: thinning // so_far.thinning]
            batch = Batch.join([so_far.batch._replace(cluster_effects=kept), batch], axis=1)
        by_group_modes = np.split(batch.statistics["mode"], np.cumsum(self._plan.groups)[:-1])
        diverging = batch.statistics["diverging"]
        return Samples(
            batch,
            Assessment(batch.quantities, diverging, self._plan.target_ess, self._workers.count),
            thinning,
            self._warmup,
            max(_modes_visited(labels) for labels in by_group_modes),
        )

    def sample(self, attempt: int, last: bool) -> Samples | None:
        """Draw until converged or at the cap. None if adapting again is the better course."""
        plan, samples, goal = self._plan, None, self._plan.first_draws
        watched: list[int] = []
        while True:
            samples = self._extend(attempt, samples, goal)
            assessment = samples.assessment
            if assessment.divergences_matter and not last:
                return None
            self._progress("Checking", self._done, self._done)
            if goal >= plan.most_draws:
                return samples
            shortfall = assessment.shortfall(watched)
            if shortfall < 1:
                watched = assessment.laggards()[:WATCHED]
                if not watched:
                    return samples
                shortfall = assessment.shortfall(watched[:1])
            if shortfall > HOPELESS and goal >= LONG_CHAINS:
                if attempt == 0 and not last:
                    return None
                if goal * shortfall > 3 * plan.most_draws:  # the cap is no cure, only a wait
                    return samples
            # The worst of many noisy figures overstates the need, and looking again is cheap.
            goal = plan.round_up(1 + goal * min(1 + 0.7 * (shortfall - 1), 3))


def sample_posterior(job: Job, plan: Plan, workers: int, progress: Progress) -> Samples:
    with numerics(), closing(Workers(job, min(workers, len(plan.groups)))) as pool:
        course = _Course(job, plan, pool, progress)
        attempt, samples = 0, None
        while samples is None:
            course.warm_up(attempt)
            final = attempt + 1 == len(ATTEMPTS) or not job.sampler.adapts_again
            samples = course.sample(attempt, plan.fixed_length or final)
            attempt += 1
        return samples
