"""Posteriors whose answers are known, and broken kernels that the same checks must catch."""

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from scipy import stats
from scipy.special import logsumexp

from cedcli.model.shape import ShapeCheck
from cedcli.runs.job import Job
from cedcli.runs.plan import Plan
from cedcli.runs.schedule import sample_posterior
from cedcli.sampling import hmc, jumps
from cedcli.sampling.centring import Centring
from tests.helpers import config_for, posterior_of, simulate


def sample(posterior, record, groups=(16, 16)):
    plan = Plan(groups, 150, 400, 400, 400, fixed_length=True)

    def estimands(parameters, _):
        return record(parameters), parameters.values[:, :0]

    job = Job(posterior, estimands, ShapeCheck(posterior), plan, seed=1)
    return sample_posterior(job).quantities


def errors(draws, expected):
    """In Monte Carlo standard errors."""
    return abs(draws.mean() - expected) / array_stats.mcse(draws)


def beta_errors():
    """With full compliance and uniform priors, each arm's probability has a beta posterior."""
    frame = pd.DataFrame({"z": [0] * 9 + [1] * 5, "y": [1] + [0] * 8 + [1] * 5})
    overrides = {"priors.outcome.intercept": "logistic(0, 1)"}
    config = config_for(clustered=False, covariates=())
    posterior = posterior_of(config, frame.assign(d=frame["z"]), overrides)
    draws = sample(posterior, lambda parameters: stats.logistic.cdf(parameters.values))
    return [
        errors(draws[..., arm] ** power, exact.moment(power))
        for arm, exact in enumerate((stats.beta(2, 9), stats.beta(6, 1)))
        for power in (1, 2)
    ]


def test_a_beta_posterior_is_recovered():
    assert max(beta_errors()) < 4


def test_a_kernel_that_accepts_the_wrong_moves_is_caught(monkeypatch):
    accepted = hmc.accepted
    monkeypatch.setattr(hmc, "accepted", lambda ratio, generator: accepted(-ratio, generator))
    assert max(beta_errors()) > 4


def cluster_sd_error():
    """Normal outcomes in clusters: the effects and intercepts integrate out, leaving a grid."""
    frame = simulate("gaussian", people=80, clusters=10).assign(d=lambda frame: frame["z"])
    overrides = {"model.cluster_effects": "shared", "priors.outcome.variance": "gamma(1e4, 1e4)"}
    posterior = posterior_of(config_for("gaussian", covariates=()), frame, overrides)
    values = stats.zscore(frame["y"].to_numpy())
    same_cluster, same_arm = (np.equal.outer(*[frame[k].to_numpy()] * 2) for k in ("site", "z"))
    grid = np.linspace(0.0025, 2.4975, 500)
    covariances = (np.eye(80) + 4 * same_arm + sd**2 * same_cluster for sd in grid)
    log_weights = np.array([stats.multivariate_normal.logpdf(values, cov=c) for c in covariances])
    expected = np.average(grid, weights=np.exp(log_weights - log_weights.max() - grid**2 / 2))
    return errors(sample(posterior, lambda parameters: parameters.values[:, :1])[..., 0], expected)


def test_a_cluster_sd_that_may_be_zero_is_recovered():
    assert cluster_sd_error() < 4


def test_a_wrong_centring_costs_time_but_not_correctness(monkeypatch):
    learn = Centring.learn
    monkeypatch.setattr(Centring, "learn", lambda *given: Centring(5 * learn(*given).information))
    assert cluster_sd_error() < 4


def mode_weight_error(groups=(16, 16)):
    """Controls come in two heaps of unequal width, and either could be the compliers."""
    generator = np.random.default_rng(0)
    heaps = generator.normal(0, 0.5, 52), generator.normal(6, 1.2, 48)
    encouraged = generator.normal(3, 1, 100)
    frame = pd.DataFrame({"z": np.repeat([0, 1], 100), "y": np.concatenate([*heaps, encouraged])})
    frame["d"] = np.repeat([0, 1], [156, 44])
    posterior = posterior_of(config_for("gaussian", clustered=False, covariates=()), frame)
    # The two labellings differ only in how they weigh the compliers' share, which is uniform.
    share = np.linspace(0.001, 0.999, 999)
    log_masses = [
        logsumexp((44 + count) * np.log(share) + (156 - count) * np.log1p(-share))
        for count in (48, 52)
    ]
    expected = np.exp(log_masses[0] - logsumexp(log_masses))
    never_taker, complier = posterior.layout.intercepts([1, 3])
    draws = sample(posterior, lambda each: each.values[:, [complier, never_taker]], groups)
    upper = draws[..., 0] > draws[..., 1]
    return abs(upper.mean() - expected) / np.sqrt(expected * (1 - expected) / upper.size)


@pytest.mark.parametrize("groups", [(16, 16), (1, 1)])
def test_two_modes_get_their_exact_weights(groups):
    assert mode_weight_error(groups) < 4


@pytest.mark.parametrize("broken", ["no jumps", "every jump"])
def test_wrong_jumps_are_caught(broken, monkeypatch):
    verdict = broken == "every jump"
    monkeypatch.setattr(jumps, "accepted", lambda ratio, _: np.full(len(ratio), verdict))
    assert mode_weight_error() > 4


@pytest.mark.long
def test_mirror_modes_get_equal_weight_when_there_are_cluster_effects():
    """Each encouraged cluster has a twin with uptake reversed, so the labels are exchangeable."""
    generator = np.random.default_rng(0)
    site = np.arange(120) % 12
    frame = pd.DataFrame({"site": site, "z": site % 2, "d": generator.integers(0, 2, 120)})
    frame["y"] = 6 * frame["d"] + generator.normal(0, 0.5, 12)[site] + generator.normal(0, 1, 120)
    frame["y"] -= 6 * frame["d"] * frame["z"]
    frame["d"] *= frame["z"]
    twins = frame[frame["z"] == 1].assign(site=lambda f: f["site"] + 12, d=lambda f: 1 - f["d"])
    posterior = posterior_of(config_for("gaussian", covariates=()), pd.concat([frame, twins]))
    places = posterior.layout.intercepts([1, 3])
    draws = sample(posterior, lambda each: each.values[:, places], groups=(11, 11))
    upper = (draws[..., 0] > draws[..., 1]).astype(float)
    assert array_stats.mcse(upper) < 0.02
    assert errors(upper, 0.5) < 4
