"""From a fit's draws to its verdict, its tables and its files."""

import platform
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cedcli.designs.estimands import Estimands
from cedcli.designs.study import Study
from cedcli.model.posterior import Posterior
from cedcli.runs import folder as run_folder
from cedcli.runs.aggregates import aggregates
from cedcli.runs.draws_file import write_draws
from cedcli.runs.job import Job
from cedcli.runs.judging import judge
from cedcli.runs.schedule import Samples
from cedcli.runs.statistics import describe
from cedcli.version import __version__


def _priors(posterior: Posterior) -> dict[str, str]:
    found = {}
    for each in posterior.layout.parameters:
        key = each.name if each.prior.labels else f"{each.part}.{each.role}"
        found[key] = f"{each.prior}{', in user units' * each.prior.in_user_units}"
    return found


def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "scipy", "pandas")}
    return {"cedcli": __version__, "python": platform.python_version(), **libraries}


def write_results(
    place: Path,
    study: Study,
    design: pd.DataFrame,
    job: Job,
    estimands: Estimands,
    samples: Samples,
) -> dict[str, Any]:
    """The draws and the tables. Returns what the run's record should say of them."""
    config, posterior, plan = study.config, job.posterior, job.plan
    labels = {
        "effect": [effect.label for effect in estimands.effects],
        "parameter": posterior.layout.names,
        "set": [effect_set.name for effect_set in posterior.layout.sets],
        "cluster": study.cluster_names(),
    }
    names, count = labels["effect"] + labels["parameter"], len(labels["effect"])
    undefined = np.isnan(samples.quantities).sum(axis=(0, 1)).tolist()
    findings = judge(study, design, job, estimands, samples)
    table = describe(samples.assessment, config.estimands.interval)
    tables = {
        run_folder.EFFECTS: pd.DataFrame(estimands.effects).join(table),
        run_folder.PARAMETERS: pd.DataFrame({"parameter": names}).join(table)[count:],
        run_folder.DESIGN: design,
    }
    for name, each in tables.items():
        each.to_csv(place / name, index=False)
    write_draws(place / run_folder.DRAWS, samples, labels)
    return {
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
        "verdict": findings,
        "aggregates": aggregates(study, posterior, samples.positions),
    }
