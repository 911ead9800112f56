import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from scipy.special import expit

from cedcli.model.families import FAMILIES

IN_SCIPY = {
    "bernoulli": lambda predictor, trials, variance: stats.binom(1, expit(predictor)),
    "binomial": lambda predictor, trials, variance: stats.binom(np.int64(trials), expit(predictor)),
    "poisson": lambda predictor, trials, variance: stats.poisson(np.exp(predictor)),
    "gaussian": lambda predictor, trials, variance: stats.norm(predictor, np.sqrt(variance)),
    "beta_binomial": lambda predictor, trials, precision: stats.betabinom(
        np.int64(trials), precision * expit(predictor), precision * expit(-predictor)
    ),
}
each_family = pytest.mark.parametrize("name", [name for name in FAMILIES if name != "flexible"])


def family_of(name):
    return FAMILIES[name](np.array([0.0, 1.0]), None)


def both(name, predictor, trials=7.0, variance=1.7):
    """Our distribution, and SciPy's."""
    family, trials = family_of(name), np.full(predictor.shape[-1], trials)
    extras = [np.array([variance])] * len(family.extras)
    ours = family.density(predictor, trials if family.takes_trials else None, extras)
    return ours, IN_SCIPY[name](predictor, trials, variance)


@each_family
def test_density_differs_from_scipy_by_a_term_in_the_data_alone(name):
    generator = np.random.default_rng(0)
    values = both(name, np.zeros(50))[1].rvs(random_state=generator).astype(float)
    gaps = []
    for variance in (0.3, 2.5):
        ours, theirs = both(name, generator.normal(0, 2, 50), variance=variance)
        exact = theirs.logpdf(values) if name == "gaussian" else theirs.logpmf(values)
        gaps.append(ours.log_density(values) - exact)
    np.testing.assert_allclose(*gaps, atol=1e-10)


@given(predictor=st.floats(-8, 8), precision=st.floats(0.2, 3000), cases=st.integers(0, 50))
def test_the_beta_binomial_steers_nearly_as_its_exact_form_would(predictor, precision, cases):
    slopes = []
    for dtype in (np.float32, np.float64):
        given = [np.array([each], dtype) for each in (predictor, 50, precision, cases, 0)]
        family_of("beta_binomial").density(*given[:2], given[2:3]).derivatives(
            given[3], None, given[4]
        )
        slopes.append(given[4])
    np.testing.assert_allclose(*slopes, rtol=0.005, atol=0.005)


@each_family
@given(
    predictor=st.floats(-6, 7),
    trials=st.sampled_from([1.0, 5.0, 60.0, 5000.0]),
    score=st.floats(-5.5, 5.5).filter(lambda score: abs(score) > 1e-3),
)
def test_quantile_matches_scipy(name, predictor, trials, score):
    ours, theirs = both(name, np.array([predictor]), trials)
    assert ours.quantile(np.array([score])) == pytest.approx(theirs.ppf(stats.norm.cdf(score)))


@each_family
@pytest.mark.parametrize("level", [-1.0, 5.0])
def test_scores_are_standard_normal_and_lead_back_to_the_values(name, level):
    generator = np.random.default_rng(1)
    ours, theirs = both(name, generator.normal(level, 1, 4000), trials=200.0)
    values = theirs.rvs(random_state=generator).astype(float)
    scores = ours.normal_score(values, generator)
    assert stats.kstest(scores, "norm").pvalue > 0.001
    np.testing.assert_allclose(ours.quantile(scores), values)


def test_a_count_far_in_the_tail_keeps_its_rank():
    ours, _ = both("poisson", np.log([2.0, 2.0, 300.0]))
    values = np.array([30.0, 120.0, 5.0])
    scores = ours.normal_score(values, np.random.default_rng(0))
    np.testing.assert_array_equal(ours.quantile(scores), values)


@each_family
@pytest.mark.parametrize("spread", [0, 0.2, 0.49, 0.9, 1.6, 3.0])
def test_mean_over_cluster_effects_matches_quadrature(name, spread):
    def exact(predictor):
        def integrand(z):
            return IN_SCIPY[name](predictor + spread * z, 1, 1).mean() * stats.norm.pdf(z)

        return integrate.fixed_quad(integrand, -10, 12, n=300)[0]

    predictors = np.linspace(-5, 4, 10)
    ours = family_of(name).mean(predictors, np.array([spread], float), [])
    np.testing.assert_allclose(ours, [*map(exact, predictors)], rtol=1e-6, atol=1e-5)
