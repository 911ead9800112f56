import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from cedcli.model import evaluator
from cedcli.model.blocks import Grouping
from cedcli.model.evaluator import Evaluator
from cedcli.model.families import FAMILIES
from cedcli.model.posterior import Posterior
from cedcli.model.probit import FastProbit, FinerProbit, Probit
from tests.helpers import config_for, directional_derivative, posterior_of, scattered, simulate
from tests.model.by_hand import ByHand

VARIANTS = {
    "default": {},
    "simplest": {"model.slopes": "shared", "model.cluster_effects": "shared"},
    "exclusion": {"model.slopes": "by_stratum", "assumptions.exclusion": ["never_taker"]},
    "unclustered": {"data.cluster": None, "assumptions.exclusion": ["always_taker"]},
    "one-sided": {},
    "all comply": {},
    "repeated rows": {},
    "user units": {"priors.standardize": False, "priors.outcome.intercept": "cauchy(1, 30)"},
    "defiers": {"assumptions.monotonicity": False},
    "principal ignorability": {"assumptions.principal_ignorability": True},
    "latent ignorability": {"assumptions.missing_outcome": "latent_ignorability"},
    "products and subgroups": {
        "data.covariates": ["age", "male", "age:male"],
        "estimands.subgroups": ["male", {"age": 40}],
    },
    "cluster slopes": {
        "model.cluster_slopes": {"strata": "male", "outcome": ["age", "male"]},
        "priors.outcome.cluster_covariance": "inverse_wishart(3, [0.1, 0.2, 0.05])",
    },
}
CASES = [(family, "default") for family in FAMILIES]
CASES += itertools.product(("flexible", "gaussian", "binomial", "weibull"), list(VARIANTS)[1:])


@pytest.fixture(params=CASES, ids="-".join)
def case(request):
    family, variant = request.param
    frame = simulate(family, gaps=True)
    if variant == "one-sided":
        frame["d"] *= frame["z"]
    if variant == "all comply":
        frame["d"] = frame["z"]
    if variant == "repeated rows":
        frame = frame.loc[frame.index.repeat(1 + frame.index % 3)]
    return posterior_of(config_for(family), frame, VARIANTS[variant]), frame


def log_likelihood(posterior, position):
    parameters = posterior.exact.unpack(position)[0]
    return sum(each.total() for each in posterior.exact.likelihoods(parameters))


def check_gradient(posterior):
    position = scattered(posterior, 3)
    direction = np.random.default_rng(1).normal(size=position.shape)
    gradient = posterior.gradient(position)
    differenced = directional_derivative(posterior.log_density, position, direction)
    np.testing.assert_allclose(np.vecdot(gradient, direction), differenced, rtol=1e-5, atol=1e-5)
    error = np.linalg.norm(posterior.force(position) - gradient, axis=1)
    assert np.all(error < 0.003 * np.linalg.norm(gradient, axis=1))


def test_likelihood_matches_one_written_with_scipy(case):
    posterior, frame = case
    position = scattered(posterior, 3)
    by_hand = [ByHand(posterior, each, frame).log_likelihood() for each in position]
    ours = log_likelihood(posterior, position)
    np.testing.assert_allclose(np.diff(ours), np.diff(by_hand), atol=1e-5)


def test_gradient_matches_finite_differences_and_the_force_is_near_it(case):
    check_gradient(case[0])


@pytest.mark.parametrize("cells", [16 * 7, 16 * 450])
def test_how_people_are_cut_into_blocks_changes_nothing(cells, monkeypatch):
    frame = simulate("gaussian", people=3000, clusters=500, gaps=True)
    whole = posterior_of(config_for("gaussian"), frame)
    position = scattered(whole, 2)
    expected = whole.log_density(position), whole.gradient(position)
    monkeypatch.setattr(evaluator, "BLOCK_CELLS", cells)
    cut = posterior_of(config_for("gaussian"), frame)
    np.testing.assert_allclose(cut.log_density(position), expected[0])
    np.testing.assert_allclose(cut.gradient(position), expected[1], atol=1e-8)


def test_the_core_takes_a_second_response():
    first = posterior_of(config_for("gaussian"), simulate("gaussian", gaps=True)).mixture
    other = posterior_of(config_for("poisson"), simulate("poisson")).mixture.responses[0]
    check_gradient(
        Posterior(replace(first, responses=(*first.responses, replace(other, name="b"))))
    )


def test_priors_in_user_units_apply_to_the_reported_parameters():
    priors = {
        "intercept": ("normal(15, 8)", stats.norm(15, 8)),
        "slopes": ("normal(0.1, 0.3)", stats.norm(0.1, 0.3)),
        "variance": ("inverse_gamma(3, 40)", stats.invgamma(3, 0, 40)),
    }
    overrides = {f"priors.outcome.{role}": text for role, (text, _) in priors.items()}
    overrides |= {"priors.standardize": False, "model.slopes": "by_stratum"}
    frame = simulate("gaussian").assign(d=lambda frame: frame["z"])
    posterior = posterior_of(config_for("gaussian", clustered=False), frame, overrides)
    position, expected = scattered(posterior, 4), []
    for each in position:
        total = 0
        for name, value in ByHand(posterior, each, frame).value.items():
            role = name.removeprefix("outcome.").partition("[")[0]
            total += priors[role][1].logpdf(value) + (np.log(value) if role == "variance" else 0)
        expected.append(total)
    log_prior = posterior.log_density(position) - log_likelihood(posterior, position)
    np.testing.assert_allclose(np.diff(log_prior), np.diff(expected))


@pytest.mark.parametrize("family", FAMILIES)
def test_a_far_covariate_leaves_the_force_finite(family):
    frame = simulate(family, people=20_000)
    frame.loc[(frame["z"] == frame["d"]).idxmax(), ["age", "y"]] = 1e7, 1
    posterior = posterior_of(config_for(family), frame)
    position = posterior.starts(1, np.random.default_rng(0))
    names = [parameter.name for parameter in posterior.layout.parameters]
    position[0, names.index("outcome.slopes[complier, age]")] = 1  # a predictor of 141
    assert np.isfinite(posterior.force(position)).all()
    assert np.isfinite(posterior.log_density(position)).all()


def test_the_stand_in_probit_is_as_close_as_it_says():
    predictors = np.linspace(-30, 30, 6001, dtype=np.float32)[None]
    assert np.abs(FastProbit(predictors).stop(0) - stats.norm.sf(predictors[0])).max() < 1.5e-4


def test_the_steering_error_stays_small_beside_an_sd_in_a_very_large_trial():
    """With the rough probit it would be about 0.3 at a million people, and stall the warm-up."""
    predictors = np.linspace(-6, 6, 2001, dtype=np.float32)[None]
    exact, finer = Probit(predictors.astype(float)), FinerProbit(predictors)
    assert np.abs(finer.stop(0) - exact.stop(0)).max() < 1.3e-5
    np.testing.assert_allclose(finer.slope()[0, 500:1500], exact.slope()[0, 500:1500], rtol=2e-3)
    frame = simulate(people=60_000, clusters=30)
    posterior = posterior_of(config_for(covariates=["male"]), frame)
    position, rough = scattered(posterior, 2), FastProbit
    errors = [
        abs(each.gradient(position) - posterior.gradient(position)).max()
        for each in (
            posterior.fast,
            Evaluator(posterior.layout, Grouping(posterior.mixture), 2, np.float32, rough),
        )
    ]
    assert errors[0] < errors[1] / 4 and posterior.layout.softplus.knee < 0.02
