"""How much memory a fit needs. It errs low, so that a run that would fit is never refused."""

from cedcli.data.covariates import CELL_BYTES
from cedcli.designs.study import Study
from cedcli.model.families.flexible import Flexible
from cedcli.runs.job import Job

LIBRARIES = 150 * 2**20
PERSON = 200
AVERAGE, CORRECTED_AVERAGE = 16, 48  # for each person, in the whole trial and in each subgroup
DRAWN_NUMBER = 24  # in its round, where the rounds are joined, and on its way to a file
LOADING = 24  # each shared parameter's on each coordinate, while a worker learns a metric
COORDINATE = 300  # of each chain in a worker


def data_memory(study: Study, copies: float = 1) -> float:
    """In bytes; known before the model is built."""
    trial, subgroups = study.trial, study.trial.regressors.averaging.subgroups.values()
    averages = 1 + sum(len(each.labels) for each in subgroups)
    populations = 1 + ("finite" in study.config.estimands.population and bool(trial.cluster))
    corrected = populations * (trial.outcome.family is Flexible)
    by_person = PERSON + averages * (AVERAGE + corrected * CORRECTED_AVERAGE)
    return LIBRARIES + copies * len(trial.arm) * (
        by_person + len(trial.design_columns) * CELL_BYTES
    )


def chain_memory(job: Job, quantities: int, tasks: range, workers: int) -> float:
    posterior, plan = job.posterior, job.plan
    coordinates = posterior.shared + posterior.sets * posterior.clusters
    chains = sum(plan.groups[index] for index in tasks)
    draws = chains * plan.first_draws * quantities * DRAWN_NUMBER
    each_worker = coordinates * (posterior.shared * LOADING + plan.groups[0] * COORDINATE)
    metrics = len(tasks) * coordinates * posterior.shared * 4
    return draws + metrics + min(workers, len(tasks)) * each_worker
