"""Putting a fit's draws through every check, and withholding what fails."""

from typing import Any

import numpy as np
import pandas as pd

from cedcli.designs.estimands import Estimands
from cedcli.designs.study import Study
from cedcli.runs import verdict
from cedcli.runs.job import Job
from cedcli.runs.schedule import Samples


def quantity_names(job: Job, estimands: Estimands) -> list[str]:
    return [effect.label for effect in estimands.effects] + job.posterior.layout.names


def judge(
    study: Study, design: pd.DataFrame, job: Job, estimands: Estimands, samples: Samples
) -> dict[str, Any]:
    """The verdict. The draws of any effect that it withholds become NaN."""
    config, names = study.config, quantity_names(job, estimands)
    family, inequalities = study.trial.outcome.family.name, study.inequalities()
    groups = job.shape.judge(np.concatenate(samples.shape)) if job.shape.applies else None
    anchors = dict(zip(estimands.anchors, np.moveaxis(samples.anchors, 2, 0), strict=True))
    findings = verdict.verdict(
        samples.assessment.summary(names, config.mcmc.sampler),
        shape=verdict.judge_shape(groups, trust=config.model.trust_shape),
        itt=verdict.judge_agreement(anchors, design, family, study.narrowest),
        exclusion=verdict.judge_exclusion(inequalities, study.exclusion_problems(inequalities)),
    )
    if findings["shape"] and findings["shape"]["withheld"]:
        draws = samples.quantities[..., : len(estimands.effects)]
        distorted = verdict.distorted_shares(estimands.effects, draws.mean(axis=(0, 1)), design)
        draws[..., np.logical_or(estimands.rest_on_separation, distorted)] = np.nan
    return findings
