"""The departures that take work. Each is a task of its own."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from cedcli.arrays import Array
from cedcli.config.rows import Condition
from cedcli.config.schema import Config, Mcmc
from cedcli.departures.direct import DirectEffect
from cedcli.departures.main_fit import MainFit
from cedcli.departures.points import Point, Rows, rows_of
from cedcli.designs.choice import read_design
from cedcli.designs.effects import Draws, headline
from cedcli.designs.encouragement.departures import with_defiers
from cedcli.designs.encouragement.trial import Trial
from cedcli.designs.estimands import Estimands
from cedcli.designs.study import Study
from cedcli.errors import InputError
from cedcli.jobs.progress import Progress
from cedcli.jobs.store import Store, key_of
from cedcli.model.layout import Parameters
from cedcli.model.mixture import Mixture
from cedcli.runs.fitting import saved_chains
from cedcli.runs.identity import chains_key
from cedcli.runs.job import Job
from cedcli.runs.schedule import Course, Samples
from cedcli.runs.setup import job_for
from cedcli.runs.trail import RECORDS, Saved, Trail
from cedcli.sampling.convergence import RHAT_LIMIT
from cedcli.sampling.curvature import spaced

REFIT = "refit"
TARGET_ESS = 400
LONGEST = 4  # times the main fit's draws
LARGEST_PARETO_SHAPE = 0.7
FEWEST_WEIGHTED = 100  # draws

Extra = Callable[[Parameters], Array]  # (draw, column), to be computed beside the effects


def _changed(section: Any, **keys: object) -> Any:
    return section.model_copy(update=keys)


def _beside(job: Job, extra: Extra) -> Job:
    """As further anchors, which are kept and not judged."""

    def estimands(parameters: Parameters, generator: np.random.Generator) -> tuple[Array, Array]:
        return job.estimands(parameters, generator)[0], extra(parameters)

    return replace(job, estimands=estimands)


def _named(estimands: Estimands, samples: Samples) -> Draws:
    return dict(zip(estimands.effects, np.moveaxis(samples.quantities, 2, 0), strict=False))


class Refits:
    """A call gives a point's rows. It runs in one process, and saves its own checkpoints."""

    def __init__(self, main: MainFit, key: str) -> None:
        self._main, self._study, self._key = main, main.study, key
        self._draws: int = main.run.record["sampling"]["draws"]

    def __call__(self, point: Point) -> Rows:
        try:
            return getattr(self, f"_{point.analysis}")(point)
        except InputError as error:
            return [point._asdict() | {"method": REFIT, "problem": " ".join(str(error).split())}]

    @cached_property
    def _saved(self) -> list[Saved] | None:
        return saved_chains(self._main.run.folder, chains_key(self._study.describe()))

    def _sample(self, point: Point, job: Job, saved: list[Saved] | None = None) -> Samples:
        key = key_of([self._key, point, job.posterior.mixture.prior_power])
        store, groups = Store(self._main.run.folder, REFIT, key), range(len(job.plan.groups))
        trails = {index: Trail(index, "sensitivity", store) for index in groups}
        for index, each in (*enumerate(saved or ()), *store.read(groups, RECORDS)):
            trails[index].restore(each)
        course = Course(job, trails, 1, Progress())
        with course.crew:
            samples = course.sample()
        store.remove()
        return samples

    def _again(self, point: Point, job: Job) -> Samples:
        """The main fit's own draws. They are replayed only if it did not keep them all."""
        plan = replace(job.plan, first_draws=self._draws, most_draws=self._draws, fixed_length=True)
        return self._sample(point, replace(job, plan=plan), self._saved)

    @cached_property
    def _config(self) -> Config:
        """With the choices that the data made held as they are, and always the faster sampler."""
        config, settled = self._study.config, self._main.run.record["config"]
        mcmc = config.mcmc if config.mcmc.sampler == "hmc" else Mcmc(seed=config.mcmc.seed)
        if not mcmc.draws:
            target = min(mcmc.target_ess or TARGET_ESS, TARGET_ESS)
            mcmc = _changed(mcmc, target_ess=target, max_draws=LONGEST * self._draws)
        horizon = settled["estimands"]["horizon"]
        return _changed(
            config,
            mcmc=mcmc,
            model=_changed(config.model, family=settled["model"]["family"]),
            estimands=_changed(config.estimands, ratios=False, profiles=False, horizon=horizon),
        )

    def _rows(self, point: Point, draws: Draws, estimands: Estimands, samples: Samples) -> Rows:
        assessment, problem = samples.assessment, ""
        mixing = {
            estimands.effects[at]: each
            for at, each in assessment.mixing.items()
            if at < len(estimands.effects)
        }
        own = [mixing[effect] for effect in headline(mixing)]
        if assessment.divergences_matter or not all(each.rhat < RHAT_LIMIT for each in own):
            problem = "its chains did not converge"
        # An effect that exclusion held at 0 moves only with what was added to it.
        typical = float(np.median([each.ess_bulk for each in own] or [np.nan]))
        ess = {k: mixing[k].ess_bulk if k in mixing else typical for k in draws}
        withheld = {*self._main.run.keys} - self._main.rows.keys()
        ess = {effect: each for effect, each in ess.items() if effect not in withheld}
        return rows_of(point, draws, ess, self._main.interval, REFIT, problem=problem)

    def _refit(self, point: Point, study: Study, mixture: Mixture) -> Rows:
        job, estimands = job_for(study, mixture)
        samples = self._sample(point, job)
        return self._rows(point, _named(estimands, samples), estimands, samples)

    def _correlation(self, point: Point) -> Rows:
        config = self._study.config
        changed = _changed(config.estimands, outcome_correlation=point.value)
        study = self._study.varied(_changed(config, estimands=changed))
        job, estimands = job_for(study, study.mixture())
        draws = _named(estimands, self._again(point, job))
        finite = {effect: own for effect, own in draws.items() if effect.population == "finite"}
        return self._main.rows_of(point, finite, "same draws")

    def _priors(self, point: Point) -> Rows:
        from arviz_stats.base import array_stats

        job, estimands = job_for(self._study, self._study.mixture())
        enough = job.plan.chains * self._draws >= FEWEST_WEIGHTED
        if self._saved and job.thinning(self._draws) == 1 and (enough or point.value == 1):
            prior = job.posterior.exact.stated_priors
            samples = self._again(
                point, _beside(job, lambda at: prior(at.values)[0].sum(1)[:, None])
            )
            log_ratios = (point.value - 1) * samples.anchors.ravel()
            weights: Array = np.ones(len(log_ratios))
            shape = 0.0
            if np.ptp(log_ratios):
                log_weights, shape = array_stats.psislw(-log_ratios)  # it negates them, as for LOO
                weights = np.exp(log_weights)
            worth = weights.sum() ** 2 / (weights @ weights) / len(weights)
            effective = worth * (self._main.run.record["verdict"]["min_ess_bulk"] or 0)
            if shape < LARGEST_PARETO_SHAPE and (effective >= TARGET_ESS or worth > 0.9):
                weights = weights.reshape(samples.anchors.shape[:2])
                return self._main.rows_of(
                    point, _named(estimands, samples), "weights", weights=weights
                )
        study = self._study.varied(self._config)
        return self._refit(point, study, replace(study.mixture(), prior_power=point.value))

    @cached_property
    def _typical(self) -> tuple[Job, Parameters]:
        """Some of the main fit's draws."""
        job = job_for(self._study, self._study.mixture())[0]
        if self._saved:
            kept = [batch.positions for each in self._saved for batch in each.rounds.values()]
            positions = np.concatenate([each[:, -1:].reshape(-1, each.shape[-1]) for each in kept])
        else:
            positions = job.find_modes()[0].centre[None]
        return job, job.posterior.exact.unpack(spaced(positions, 100).astype(float))[0]

    def _direct_effect(self, point: Point) -> Rows:
        main_job, typical = self._typical
        push = DirectEffect(main_job.posterior, point.setting).push_for(point.value, typical)
        study = self._study.varied(self._config)
        job, estimands = job_for(
            study, study.mixture().pushing(point.setting, push * study.encouragements())
        )
        direct, scales = (
            DirectEffect(job.posterior, point.setting),
            self._main.run.record["measures"],
        )
        samples = self._sample(
            point, _beside(job, lambda at: np.column_stack([*direct.sizes(at, push).values()]))
        )
        sizes = dict(zip(scales, np.moveaxis(samples.anchors, 2, 0), strict=True))
        draws = study.with_direct_effect(_named(estimands, samples), point.setting, sizes)
        reached = point._replace(value=float(f"{sizes[''].mean():.4g}"))
        return self._rows(reached, draws, estimands, samples)

    def _defiers(self, point: Point) -> Rows:
        assert isinstance(self._study.trial, Trial)
        study = self._study.varied(self._config, with_defiers(self._study.trial, point.value > 0))
        return self._refit(point, study, replace(study.mixture(), first_share=point.value))

    def _missing_uptake(self, point: Point) -> Rows:
        study = self._study.varied(self._config, self._study.with_uptake(int(point.value)))
        return self._refit(point, study, study.mixture())

    def _influence(self, point: Point) -> Rows:
        data = self._config.data
        assert data.cluster
        earlier = data.keep.get(data.cluster) or Condition.model_construct()
        keep = data.keep | {
            data.cluster: _changed(earlier, none_of=[*earlier.none_of, point.setting])
        }
        config = _changed(self._config, data=_changed(data, keep=keep))
        study = read_design(replace(self._study.settings, config=config), self._main.frame)
        study.require_fittable()
        return self._refit(point, study, study.mixture())
