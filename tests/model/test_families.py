import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logit

from cedcli.model.families import FAMILIES
from cedcli.model.families.base import Options
from tests.helpers import directional_derivative
from tests.model.in_scipy import EXTRA, Ordered, frozen, log_density, restricted_mean

HORIZON, PEOPLE = 1.5, 3000
ORDERED = ("flexible", "ordinal")
LEVELS = np.repeat([1.0, 2.0, 4.0, 9.0], [20, 40, 30, 10])


class Case:
    """Our distribution and SciPy's, for one cell and one chain."""

    def __init__(self, name, link=None, size=7.0):
        kind = FAMILIES[name]
        self.name, self.link = name, link or kind.links[0]
        self.size = size if kind.takes_trials or kind.takes_exposure else None
        values = LEVELS if name in ORDERED else np.array([0.2, 0.9])
        self.family = kind(values, None, Options(self.link, HORIZON))
        self.entries = [len(each.entries or [0]) for each in self.family.extras]

    def extras(self, value):
        return [np.full((1, 1, count), value + at) for at, count in enumerate(self.entries)]

    def _trials(self, predictor):
        return None if self.size is None else np.full(len(predictor), self.size, predictor.dtype)

    def density(self, predictor, extras):
        return self.family.density(predictor[None, None], self._trials(predictor), extras)

    def ranks(self, predictor, value):
        extras, draw = [each[0] for each in self.extras(value)], np.zeros(len(predictor), int)
        return self.family.ranks(predictor, self._trials(predictor), extras, draw)

    def theirs(self, predictor, value, size=None):
        if self.name not in ORDERED:
            return frozen(self.name, self.link, predictor, size or self.size, value)
        pooled, levels = logit([0.2, 0.6, 0.9]), np.unique(self.family.bins.ordered)
        cuts = (pooled - pooled[1]) * value / (value + 1 if self.name == "flexible" else 1)
        return Ordered(predictor, cuts, levels[:-1], levels)

    def their_mean(self, predictor, scale):
        theirs = self.theirs(predictor, 1.7, size=1)
        if not self.family.censored:
            return theirs.mean()
        return theirs.sf(HORIZON) if scale else restricted_mean(theirs, HORIZON)


def check_simulator(case, predictor, generator):
    """Returns outcomes as they would be recorded."""
    ranks = case.ranks(predictor, 1.7)
    values = ranks.quantile(generator.standard_normal(PEOPLE))
    summary = case.family.summary(values) / (case.size or 1)
    right, wrong = (summary - case.their_mean(predictor + shift, "") for shift in (0, 0.5))
    assert abs(right.mean()) < 4 * stats.sem(right) < abs(wrong.mean())
    np.testing.assert_allclose(ranks.quantile(ranks.normal_score(values, generator)), values)
    if case.family.censored:
        leaves = generator.uniform(0, 3, PEOPLE)
        values = np.where(values <= leaves, values, -leaves)
        assert np.all(ranks.quantile(ranks.normal_score(values, generator)) > abs(values) - 1e-9)
    assert stats.kstest(ranks.normal_score(values, generator), "norm").pvalue > 0.001
    return values


def check_density(case, predictor, values):
    """It may differ from SciPy's by a term in the data alone."""
    gaps, censored = [], case.family.censored & (values < 0)
    for shift, value in ((0, 0.6), (0.7, 2.5)):
        ours = case.density(predictor + shift, case.extras(value))
        theirs = case.theirs(predictor + shift, value)
        exact = log_density(theirs, np.where(censored, -values, values), censored)
        gaps.append(ours.log_density(case.family.encode(values) * 1.0)[0, 0] - exact)
    np.testing.assert_allclose(*gaps, atol=1e-6)


def check_gradient(case, predictor, values, generator):
    encoded, extras = case.family.encode(values) * 1.0, case.extras(1.3)
    weight = generator.random((1, 1, PEOPLE))
    directions = [generator.normal(size=each.shape) for each in (predictor, *extras)]

    def total(step):
        own, *others = (a + step * b for a, b in zip((predictor, *extras), directions, strict=True))
        return np.sum(weight * case.density(own, others).log_density(encoded))

    differenced = directional_derivative(total, 0, 1)
    for dtype, tolerance in ((float, 1e-4), (np.float32, 0.5)):
        out = np.empty(weight.shape, dtype)
        density = case.density(predictor.astype(dtype), [each.astype(dtype) for each in extras])
        by_extras = density.derivatives(encoded.astype(dtype), weight.astype(dtype), out)
        along = sum(np.sum(a * b) for a, b in zip((out, *by_extras), directions, strict=True))
        assert along == pytest.approx(differenced, abs=tolerance, rel=tolerance / 30)


def check_mean(case):
    """Over cluster effects, whose SD may be everyone's or each person's own."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(50)
    predictor = np.linspace(-3, 1.5, 60)
    for scale, family in case.family.scales().items():
        for spread in (np.zeros(1), np.full(1, 0.4), np.full(1, 1.6), np.linspace(0, 1, 60)):
            points = (predictor + spread * nodes[:, None]).ravel()
            means = np.nan_to_num(case.their_mean(points, scale), nan=1)  # at a probability of 1
            ours = family.mean(predictor[None, None], spread[None, None], case.extras(1.7))
            exact = weights @ means.reshape(len(nodes), -1) / weights.sum()
            np.testing.assert_allclose(ours[0, 0], exact, rtol=1e-6, atol=3e-4)


@pytest.mark.parametrize(
    ("name", "link"), [(name, link) for name, family in FAMILIES.items() for link in family.links]
)
def test_a_family_has_the_right_density_gradient_mean_and_simulator(name, link):
    case, generator = Case(name, link), np.random.default_rng(0)
    predictor = generator.normal(-0.4, 0.5, PEOPLE)
    values = check_simulator(case, predictor, generator)
    check_density(case, predictor, values)
    check_gradient(case, predictor, values, generator)
    check_mean(case)


@given(predictor=st.floats(-8, 8), precision=st.floats(0.2, 3000), cases=st.integers(0, 50))
def test_the_beta_binomial_steers_nearly_as_its_exact_form_would(predictor, precision, cases):
    slopes, family = [], Case("beta_binomial").family
    for dtype in (np.float32, np.float64):
        given = [np.array([each], dtype) for each in (predictor, 50, precision, cases, 0)]
        family.density(*given[:2], given[2:3]).derivatives(given[3], None, given[4])
        slopes.append(given[4])
    np.testing.assert_allclose(*slopes, rtol=0.005, atol=0.005)


@pytest.mark.parametrize("name", ["bernoulli", "binomial", "poisson", *EXTRA])
@given(
    predictor=st.floats(-6, 7),
    size=st.sampled_from([1.0, 5.0, 60.0, 5000.0]),
    score=st.floats(-5.5, 5.5).filter(lambda score: abs(score) > 1e-3),
)
def test_quantile_matches_scipy(name, predictor, size, score):
    case, predictor = Case(name, size=size), np.array([predictor])
    theirs = case.theirs(predictor, 1.7).ppf(stats.norm.cdf(score))
    assert case.ranks(predictor, 1.7).quantile(np.array([score])) == pytest.approx(theirs)


@pytest.mark.parametrize("name", ["poisson", "negative_binomial", "gamma", "weibull"])
def test_a_value_far_in_the_tail_keeps_its_rank(name):
    ranks = Case(name, size=1.0).ranks(np.log([2.0, 2.0, 300.0]), 1.2)
    values = np.array([30.0, 120.0, 5.0])
    scores = ranks.normal_score(values, np.random.default_rng(0))
    np.testing.assert_allclose(ranks.quantile(scores), values)


@pytest.mark.parametrize("name", ["bernoulli", "poisson", "negative_binomial"])
def test_a_far_score_of_a_count_that_is_all_but_surely_zero_is_zero(name):
    family, extras = FAMILIES[name](np.arange(2.0), None, Options()), [np.ones((1, 1))]
    predictor, score = np.array([[-60.0, -10.0]]), np.full((1, 2), 7.0)
    found = family.quantiles(predictor, None, extras[: len(family.extras)], score)
    assert found[0, 0] == 0 < found[0, 1]
