"""One fit, from its settings to its finished folder."""

import platform
import time
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cedcli.config.load import Settings
from cedcli.designs.encouragement.estimands import Estimands
from cedcli.designs.encouragement.model import build_mixture
from cedcli.designs.encouragement.trial import Trial
from cedcli.model.posterior import Posterior
from cedcli.runs import folder as run_folder
from cedcli.runs.draws_file import write_draws
from cedcli.runs.plan import make_plan
from cedcli.runs.schedule import Progress, sample_posterior
from cedcli.runs.statistics import describe
from cedcli.runs.tasks import Job
from cedcli.version import __version__


def resolved_config(settings: Settings, trial: Trial) -> dict[str, Any]:
    """Every setting, with what the data decided filled in and unordered lists put in order."""
    config = settings.config.model_dump(mode="json")
    config["model"]["family"] = trial.outcome.family.name
    config["assumptions"]["strata"] = list(trial.strata.names)
    config["assumptions"]["exclusion"] = list(trial.strata.excluded)
    config["assumptions"]["homogeneity"].sort()
    config["estimands"]["population"].sort(reverse=True)
    return config


def _priors(posterior: Posterior) -> dict[str, str]:
    return {
        f"{each.part}.{each.role}": f"{each.prior}{', in user units' * each.prior.in_user_units}"
        for each in posterior.layout.parameters
    }


def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "scipy", "pandas", "arviz-stats")}
    return {"cedcli": __version__, "python": platform.python_version(), **libraries}


def fit_into(
    folder: Path,
    settings: Settings,
    trial: Trial,
    *,
    workers: int,
    progress: Progress,
    least_draws: int,
) -> None:
    started, config = time.perf_counter(), settings.config
    posterior = Posterior(build_mixture(config, trial))
    estimands = Estimands(config, trial.strata, posterior)
    labels = {
        "effect": [effect.label for effect in estimands.effects],
        "parameter": posterior.layout.names,
        "set": [effect_set.name for effect_set in posterior.layout.sets],
        "cluster": trial.cluster_names,
    }
    names, count = labels["effect"] + labels["parameter"], len(labels["effect"])
    plan = make_plan(config.mcmc, posterior.chains, len(names), least_draws)
    samples = sample_posterior(Job(posterior, estimands, config.mcmc.seed), plan, workers, progress)
    sampled = time.perf_counter()

    table = describe(samples.assessment, config.estimands.interval)
    effects = pd.DataFrame(estimands.effects).join(table)
    parameters = pd.DataFrame({"parameter": names}).join(table)[count:]
    undefined = np.isnan(samples.batch.quantities).sum(axis=(0, 1)).tolist()
    record = {
        "name": settings.name,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": _versions(),
        "config": resolved_config(settings, trial),
        "priors": _priors(posterior),
        "data_hash": trial.fingerprint(),
        "counts": trial.counts(),
        "coding": trial.coding,
        "measure": trial.outcome.family.measure,
        "notes": trial.strata.notes,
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
        "verdict": samples.assessment.verdict(names, plan),
    }
    with run_folder.staging(folder) as place:
        write_draws(place / run_folder.DRAWS, samples, labels)
        run_folder.write_tables(place, effects, parameters, record)
