"""One simulated trial and its fit, as a task."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cedcli.arrays import Array
from cedcli.config.load import Settings
from cedcli.config.schema import Mcmc
from cedcli.designs.effects import Effect, is_ratio
from cedcli.errors import InputError
from cedcli.model.layout import Parameters
from cedcli.model.posterior import Posterior
from cedcli.runs.job import Job
from cedcli.runs.judging import judge
from cedcli.runs.plan import ROUND
from cedcli.runs.schedule import Samples, sample_posterior
from cedcli.runs.setup import job_for
from cedcli.runs.statistics import interval_ends
from cedcli.sampling.curvature import spaced
from cedcli.simulation.source import read_simulated, stream
from cedcli.simulation.world import World

TARGET_ESS, RHAT_LIMIT, MOST_DRAWS = 300, 1.1, 1000
RANKED_DRAWS = 99
UNCONVERGED = "The chains have not converged."
LIKELIHOOD = Effect("log_likelihood", "", "", "")


class Order(NamedTuple):
    world: int
    size: int | None
    replicate: int


class Replicate(NamedTuple):
    effects: list[Effect]
    figures: Array  # (effect, figure)
    failure: str = ""  # why it gave no result
    flag: str = ""  # what else its verdict found


def _brief(job: Job, mcmc: Mcmc, judged: int | None, seed: int) -> Job:
    """An interval that is one of hundreds needs far fewer draws than one for a paper."""
    plan = replace(
        job.plan,
        groups=job.plan.groups if mcmc.chains else job.plan.groups[:1],
        target_ess=mcmc.target_ess or TARGET_ESS,
        rhat_limit=RHAT_LIMIT,
        judged=judged,
    )
    if not plan.fixed_length:
        most = mcmc.max_draws or max(MOST_DRAWS, 20 * plan.target_ess // plan.chains)
        plan = replace(plan, first_draws=min(ROUND, most), most_draws=most)
    return replace(job, plan=plan, seed=seed)


def _log_likelihood(posterior: Posterior, parameters: Parameters) -> Array:
    return np.sum([each.total() for each in posterior.exact.likelihoods(parameters)], axis=0)


def _rank(truth: float, draws: Array, generator: np.random.Generator) -> float:
    """From 0 to 1, and exactly uniform if the truth is one more draw. Ties break at random."""
    draws = spaced(draws[~np.isnan(draws)], RANKED_DRAWS) if not np.isnan(draws).all() else draws
    if np.isnan(truth + draws[0]):
        return np.nan
    tied = np.isclose(draws, truth, rtol=1e-5, atol=1e-9)
    below = np.sum((draws < truth) & ~tied) + generator.random() * (1 + tied.sum())
    return float(below / (len(draws) + 1))


def _converged(samples: Samples) -> bool:
    return not (samples.assessment.laggards() or samples.assessment.divergences_matter)


class Replicates:
    def __init__(self, settings: Settings, worlds: list[World]) -> None:
        self._settings, self._config, self._worlds = settings, settings.config, worlds

    def intervals(self, order: Order) -> Replicate:
        """Each effect's truth, estimate and interval, from the trial as `ced fit` would read it."""
        world, generator = self._worlds[order.world], stream(self._settings, *order[1:])
        try:
            trial = world.simulate(order.replicate, generator)
            study = read_simulated(world, trial, seed := int(generator.integers(2**62)))
            job, estimands = job_for(study, study.mixture())
        except InputError as error:
            return Replicate([], np.empty((0, 4)), f"Refused. {' '.join(str(error).split())}")
        job = _brief(job, self._config.mcmc, len(estimands.effects), seed)
        samples, rows = sample_posterior(job), {}
        problems = judge(study, study.design_table(), job, estimands, samples)["problems"]
        for effect, draws in zip(estimands.effects, samples.quantities.T, strict=False):
            if effect in trial.truth:
                lower, median, upper = interval_ends(draws, self._config.estimands.interval)
                centre = median if is_ratio(effect.estimand) else np.nanmean(draws)
                rows[effect] = trial.truth[effect], centre, lower, upper
        figures = np.array([*rows.values()])
        if not _converged(samples):
            return Replicate([*rows], figures, UNCONVERGED)
        return Replicate([*rows], figures, flag=" ".join(problems))

    def ranks(self, order: Order) -> Replicate:
        """Of each truth among its draws, under the very model and priors that it came from."""
        (world,), generator = self._worlds, stream(self._settings, *order[1:])
        try:
            trial = world.simulate(order.replicate, generator)
        except InputError as error:
            return Replicate([], np.empty((0, 1)), f"Refused. {error}")
        job, estimands = job_for(world.people, trial.mixture)
        job = _brief(job, self._config.mcmc, None, int(generator.integers(2**62)))
        samples, posterior = sample_posterior(job), job.posterior
        names = [Effect(name, "", "", "") for name in posterior.layout.names]
        draws = samples.quantities.reshape(-1, samples.quantities.shape[-1]).T
        columns = dict(zip([*estimands.effects, *names], draws, strict=True))
        truth = trial.truth | dict(
            zip(names, posterior.layout.report(trial.parameters.values)[0], strict=True)
        )
        # A sampler that ignored the data would rank all else uniformly (Modrak and others, 2025).
        some = spaced(samples.positions, RANKED_DRAWS).astype(float)
        columns[LIKELIHOOD] = _log_likelihood(posterior, posterior.exact.unpack(some)[0])
        truth[LIKELIHOOD] = _log_likelihood(posterior, trial.parameters)[0]
        ranks = [[_rank(value, columns[name], generator)] for name, value in truth.items()]
        return Replicate([*truth], np.array(ranks), flag=UNCONVERGED * (not _converged(samples)))
