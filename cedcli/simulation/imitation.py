"""A world like a trial that there are data of, with truths from its posterior or its priors."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cedcli.arrays import Array
from cedcli.data.column import Column
from cedcli.data.covariates import mostly_numbers
from cedcli.designs.reading import read_columns
from cedcli.designs.sequential.trial import Trial
from cedcli.designs.study import Study
from cedcli.jobs.progress import Progress
from cedcli.model.layout import Layout
from cedcli.model.prior_draws import draw_from_priors
from cedcli.runs.judging import judge
from cedcli.runs.schedule import sample_posterior
from cedcli.runs.setup import job_for
from cedcli.simulation.cohort import Cohort
from cedcli.simulation.conduct import Imitated
from cedcli.simulation.plain import plain_config
from cedcli.simulation.world import World


def _plain(column: Column, *, labels: bool) -> Array:
    if labels or not mostly_numbers(column):
        return np.where(column.missing_labels, np.nan, column.labels)[column.codes]
    return column.label_numbers[column.codes]


def _baseline(study: Study, frame: pd.DataFrame | None) -> pd.DataFrame:
    data, estimands = study.config.data, study.config.estimands
    first = data.every_stage[0].assignment
    columns = read_columns(study.settings, frame, [(("assignment",), first.column)])
    names = [*data.plain_covariates, *(each.column for each in estimands.subgroups)]
    found = {
        name: _plain(columns[name], labels=name in data.categorical)
        for name in filter(None, [*names, estimands.weights])
    }
    if data.block and study.trial.block:
        found[data.block] = np.array(study.trial.block.names, object)[study.trial.block.codes]
    if isinstance(study.trial, Trial) and (name := data.stages[0].probability):
        found[name] = np.asarray(study.trial.stages[0].probability)
    return pd.DataFrame(found, index=range(len(study.trial.arm)))


def _conduct(study: Study) -> Imitated:
    data, trial = study.config.data, study.trial
    real: dict[str, Any] = {data.outcome.column: trial.outcome.values}
    if isinstance(trial, Trial):
        real[data.outcome.column] = trial.final.values
        for given, stage, recorded in zip(data.stages, trial.stages, trial.recorded, strict=True):
            real[given.assignment.column] = stage.assignment
            real[given.uptake.column] = recorded.uptake + 0 * stage.assignment
            for name, each in given.intermediates.items():
                real[each.column] = stage.intermediates[name].values
            if given.eligible:
                real.setdefault(given.eligible.column, stage.eligible)
            if given.probability:
                real[given.probability] = stage.probability
    elif data.assignment and data.uptake:
        real |= {data.assignment.column: 1.0 * trial.arm, data.uptake.column: trial.uptake}
    measured = [each.column for stage in data.stages for each in stage.intermediates.values()]
    measured += [stage.probability for stage in data.stages if stage.probability]
    cluster = trial.cluster.codes if trial.cluster else None
    return Imitated(real, measured, cluster, trial.outcome.values)


def _analysis(study: Study) -> dict[str, Any]:
    """With the choices that the data made held as they are."""
    trial, outcome = study.trial, study.trial.outcome
    responses = {"": outcome} | (trial.intermediates if isinstance(trial, Trial) else {})
    tree = plain_config(study.config, {name: each.family.name for name, each in responses.items()})
    if outcome.trials is None:  # the outcome is already a rate
        tree["data"] = {k: v for k, v in tree["data"].items() if k not in ("trials", "exposure")}
    if outcome.pseudo:
        tree.setdefault("estimands", {})["horizon"] = outcome.options.horizon
    if labelled := [
        name
        for name in study.config.data.plain_covariates
        if trial.covariates[name].reference and name not in study.config.data.categorical
    ]:
        tree["data"]["categorical"] = [*study.config.data.categorical, *labelled]
    return tree


def prior_world(study: Study, frame: pd.DataFrame | None) -> World:
    mixture = study.mixture()
    layout = Layout(mixture)
    parts = _baseline(study, frame), Cohort.of(study.trial), _conduct(study)
    return World(study, mixture, layout, *parts, partial(_prior_draw, layout), _analysis(study))


def _prior_draw(layout: Layout, _: int, generator: np.random.Generator) -> Array:
    return draw_from_priors(layout, generator)


def _posterior_draw(draws: Array, replicate: int, _: np.random.Generator) -> Array:
    return draws[replicate % len(draws)]


def posterior_world(
    study: Study, frame: pd.DataFrame | None, workers: int, progress: Progress
) -> World:
    world = prior_world(study, frame)
    job, estimands = job_for(study, world.mixture)
    samples = sample_posterior(job, workers, progress)
    problems = judge(study, study.design_table(), job, estimands, samples)["problems"]
    draws = world.layout.constrain(samples.positions[:, : job.posterior.shared].astype(float))[0]
    draws = np.random.default_rng(job.seed).permutation(draws)
    notes = (f"The truths come from a fit that is not to be trusted. {each}" for each in problems)
    return replace(world, values=partial(_posterior_draw, draws), doubts=tuple(notes))
