"""From a study to the job that samples it."""

from threadpoolctl import threadpool_limits

from cedcli.designs.estimands import Estimands
from cedcli.designs.study import Study
from cedcli.model.mixture import Mixture
from cedcli.model.posterior import Posterior
from cedcli.model.shape import ShapeCheck
from cedcli.runs.job import Job
from cedcli.runs.plan import NEARLY_NORMAL, make_plan
from cedcli.runs.samplers import SAMPLERS


def job_for(study: Study, mixture: Mixture, least_draws: int = 0) -> tuple[Job, Estimands]:
    mcmc = study.config.mcmc
    with threadpool_limits(1):
        posterior = Posterior(mixture)
        estimands = study.estimands(posterior)
        _ = posterior.exact, posterior.fast  # built before the workers are, so they share them
    sampler, quantities = SAMPLERS[mcmc.sampler], len(estimands.effects) + posterior.shared
    lengths = NEARLY_NORMAL if posterior.nearly_normal else sampler.lengths
    plan = make_plan(mcmc, posterior.chains, quantities, least_draws, lengths)
    return Job(posterior, estimands, ShapeCheck(posterior), plan, mcmc.seed, sampler), estimands
