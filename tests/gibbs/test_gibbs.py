"""The Gibbs sampler's steps against their known targets, and the whole against HMC."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import stats

from cedcli.gibbs import covariances, group, probits
from cedcli.model.shape import ShapeCheck
from cedcli.runs.job import Job
from cedcli.runs.plan import Plan
from cedcli.runs.samplers import SAMPLERS
from cedcli.runs.schedule import sample_posterior
from tests.helpers import config_for, posterior_of, simulate
from tests.model.test_covariance import S0, WISHART, covariance, reported, with_slopes


def prior_draws(overrides):
    """With effects drawn afresh from the prior each time, the chain must keep to the prior."""
    posterior, generator = with_slopes(overrides), np.random.default_rng(0)
    position = posterior.starts(1500, generator)
    for _ in range(120):
        position[:, posterior.shared :] = generator.normal(
            size=position[:, posterior.shared :].shape
        )
        covariances.update_covariances(posterior, position, generator)
    return reported(posterior, position)


def test_the_conjugate_covariance_step_keeps_an_inverse_wishart():
    overrides = {"priors.outcome.cluster_covariance": WISHART, "priors.standardize": False}
    ours = covariance(*prior_draws(overrides))
    for df, agrees in ((4, True), (5, False)):
        theirs = stats.invwishart(df, 4 * S0).rvs(5000, np.random.default_rng(1))
        tests = stats.ks_2samp(ours.reshape(-1, 9), theirs.reshape(-1, 9)).pvalue
        assert (tests.min() > 0.001 / 6) == agrees


def test_the_metropolis_covariance_step_keeps_an_lkj():
    overrides = {"priors.outcome.cluster_sd": "gamma(6, 6)", "priors.standardize": False}
    sds, correlations = prior_draws(overrides)
    assert stats.kstest(sds[:, 0], stats.gamma(6, scale=1 / 6).cdf).pvalue > 0.001
    for shape, agrees in ((2.5, True), (1.5, False)):
        own = correlations[:, *np.tril_indices(3, -1)]
        tests = stats.kstest(own, stats.beta(shape, shape, -1, 2).cdf).pvalue
        assert (tests.min() > 0.001 / 3) == agrees


@pytest.mark.long
def test_gibbs_agrees_with_hmc_and_a_wrong_latent_does_not(monkeypatch):
    """Both kinds of covariance prior, slopes, effects by stratum, user units and missing values."""
    overrides = {
        "model.cluster_slopes": "age",
        "model.slopes": "shared",
        "assumptions.exclusion": "always_taker",
        "priors.standardize": False,
        "priors.strata.slopes": "normal(0.02, 0.02)",
        "priors.strata.cluster_covariance": "inverse_wishart(4, [0.2, 0.001])",
    }
    frame = simulate("binomial", people=120, clusters=8, gaps=True)
    posterior = posterior_of(config_for("binomial", covariates=["age"]), frame, overrides)
    monkeypatch.setattr(group, "SWEEPS", 2)

    def moments(sampler, warmup, count):
        def record(parameters, _):
            own = np.hstack([parameters.values, parameters.effects[..., 0]])
            return np.hstack([own, own**2]), own[:, :0]

        plan = Plan((8,), warmup, count, count, 400, fixed_length=True)
        job = Job(posterior, record, ShapeCheck(posterior), plan, 1, SAMPLERS[sampler])
        draws = sample_posterior(job).quantities
        return draws.mean(axis=(0, 1)), array_stats.mcse(draws, chain_axis=0, draw_axis=1)

    def largest_gap(mean, error):
        return np.max(abs(mean - expected[0]) / np.hypot(error, expected[1]))

    expected = moments("hmc", 80, 200)
    assert largest_gap(*moments("gibbs", 40, 200)) < 4.5
    right = probits.truncated_normal
    monkeypatch.setattr(probits, "truncated_normal", lambda mean, *rest: right(0.6 * mean, *rest))
    assert largest_gap(*moments("gibbs", 10, 50)) > 4.5


def test_a_gibbs_run_is_the_same_whatever_the_workers(quick_fit):
    overrides = {"mcmc.sampler": "gibbs", "mcmc.warmup": 5, "mcmc.draws": 5, "mcmc.chains": 2}
    config, frame = config_for("flexible", clustered=False, covariates=()), simulate("flexible")
    one, two = (quick_fit(config, frame, overrides, workers=n, output=str(n)) for n in (1, 2))
    assert one.effects.equals(two.effects)
