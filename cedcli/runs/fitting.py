"""One fit, from its settings to its finished folder."""

import platform
import time
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cedcli.designs.study import Study
from cedcli.model.posterior import Posterior
from cedcli.model.shape import ShapeCheck
from cedcli.runs import folder as run_folder
from cedcli.runs import verdict
from cedcli.runs.draws_file import write_draws
from cedcli.runs.plan import NEARLY_NORMAL, make_plan
from cedcli.runs.samplers import SAMPLERS
from cedcli.runs.schedule import Progress, sample_posterior
from cedcli.runs.statistics import describe
from cedcli.runs.tasks import Job
from cedcli.version import __version__


def _priors(posterior: Posterior) -> dict[str, str]:
    found = {}
    for each in posterior.layout.parameters:
        key = each.name if each.prior.labels else f"{each.part}.{each.role}"
        found[key] = f"{each.prior}{', in user units' * each.prior.in_user_units}"
    return found


def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "scipy", "pandas", "arviz-stats")}
    return {"cedcli": __version__, "python": platform.python_version(), **libraries}


def fit_into(
    folder: Path,
    study: Study,
    description: dict[str, Any],
    *,
    workers: int,
    progress: Progress,
    least_draws: int,
) -> None:
    started = time.perf_counter()
    config, design = study.config, study.design_table()
    posterior = Posterior(study.mixture())
    estimands = study.estimands(posterior)
    labels = {
        "effect": [effect.label for effect in estimands.effects],
        "parameter": posterior.layout.names,
        "set": [effect_set.name for effect_set in posterior.layout.sets],
        "cluster": study.cluster_names(),
    }
    names, count = labels["effect"] + labels["parameter"], len(labels["effect"])
    sampler = SAMPLERS[config.mcmc.sampler]
    lengths = NEARLY_NORMAL if posterior.nearly_normal else sampler.lengths
    plan = make_plan(config.mcmc, posterior.chains, len(names), least_draws, lengths)
    shape = ShapeCheck(posterior)
    job = Job(posterior, estimands, shape, config.mcmc.seed, sampler)
    samples = sample_posterior(job, plan, workers, progress)
    sampled = time.perf_counter()

    family, inequalities = study.trial.outcome.family.name, study.inequalities()
    groups = shape.judge(np.concatenate(samples.batch.shape)) if shape.applies else None
    anchors = dict(zip(estimands.anchors, np.moveaxis(samples.batch.anchors, 2, 0), strict=True))
    findings = verdict.verdict(
        samples.assessment.summary(names, plan, config.mcmc.sampler),
        shape=verdict.judge_shape(groups, trust=config.model.trust_shape),
        itt=verdict.judge_agreement(anchors, design, family, study.narrowest),
        exclusion=verdict.judge_exclusion(inequalities, study.exclusion_problems(inequalities)),
    )
    undefined = np.isnan(samples.batch.quantities).sum(axis=(0, 1)).tolist()
    if findings["shape"] and findings["shape"]["withheld"]:
        draws = samples.batch.quantities[..., :count]
        distorted = verdict.distorted_shares(estimands.effects, draws.mean(axis=(0, 1)), design)
        draws[..., np.logical_or(estimands.rest_on_separation, distorted)] = np.nan

    table = describe(samples.assessment, config.estimands.interval)
    tables = {
        run_folder.EFFECTS: pd.DataFrame(estimands.effects).join(table),
        run_folder.PARAMETERS: pd.DataFrame({"parameter": names}).join(table)[count:],
        run_folder.DESIGN: design,
    }
    record = description | {
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": _versions(),
        "priors": _priors(posterior),
        "undefined_draws": {name: n for name, n in zip(names, undefined, strict=True) if n},
        "sampling": {
            "chains": plan.chains,
            "groups": len(plan.groups),
            "warmup": samples.warmup,
            "draws": samples.draws,
            "modes": samples.modes,
        },
        "timings": {
            "sampling_seconds": round(sampled - started, 3),
            "total_seconds": round(time.perf_counter() - started, 3),
        },
        "verdict": findings,
    }
    with run_folder.staging(folder) as place:
        write_draws(place / run_folder.DRAWS, samples, labels)
        run_folder.write_tables(place, tables, record)
