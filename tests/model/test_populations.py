import numpy as np
import pytest

from cedcli.model.families import FAMILIES
from cedcli.model.populations import FinitePopulation, StratumMeans, SuperPopulation, draw_strata
from tests.helpers import config_for, posterior_of, scattered, simulate
from tests.model.by_hand import ByHand

NEVER_TAKER_ENCOURAGED, COMPLIER_CONTROL, COMPLIER_ENCOURAGED = 1, 2, 3  # cells


def within_error(draws, expected):
    return abs(np.mean(draws) - expected) < 4 * np.std(draws) / np.sqrt(len(draws)) + 1e-9


def in_units(posterior, found):
    family = posterior.mixture.responses[0].family
    return StratumMeans(found.shares[0], family.location + family.scale * found.means[0])


def equal_weights(posterior):
    return np.full((1, posterior.mixture.people), 1 / posterior.mixture.people)


def finite_draws(posterior, position, correlation, count=1500):
    parameters = posterior.exact.unpack(np.tile(position, (count, 1)))[0]
    family, generator = posterior.mixture.responses[0].family, np.random.default_rng(0)
    wanted = [[0, 1], [1, 2, 3], [4, 5]]
    population = FinitePopulation(posterior, equal_weights(posterior), family, wanted, correlation)
    strata = draw_strata(posterior, parameters, generator)
    return in_units(
        posterior, population(parameters, strata, np.zeros((1, count, 3, 6)), generator)
    )


@pytest.mark.parametrize(
    ("family", "slopes"), [("binomial", []), ("flexible", []), ("bernoulli", ["age", "male"])]
)
def test_super_population_matches_simulated_new_clusters(family, slopes):
    frame, generator = simulate(family, people=80), np.random.default_rng(0)
    posterior = posterior_of(config_for(family), frame, {"model.cluster_slopes": slopes})
    position = scattered(posterior, 1)[0]
    position[posterior.layout.sds] = position[posterior.layout.correlations] = 0.6
    shares, borrowed = [], []
    for _ in range(600):
        position[posterior.shared :] = generator.standard_normal(len(position) - posterior.shared)
        model = ByHand(posterior, position, frame)
        chance = model.chances()["complier"]
        mean = model.mean("never_taker", 1)
        shares.append(chance.mean())
        borrowed.append((chance * mean).mean())
    population, family = SuperPopulation(posterior, equal_weights(posterior)), model.fitted
    result = population(posterior.exact.unpack(position[None])[0], 0, family)
    result = in_units(posterior, result)
    assert within_error(shares, result.shares[0, 1])
    assert within_error(borrowed, result.shares[0, 1] * result.means[0, 1, NEVER_TAKER_ENCOURAGED])
    assert not within_error(borrowed, result.shares[0, 1] * result.means[0, 1, COMPLIER_CONTROL])


@pytest.mark.parametrize("family", [name for name in FAMILIES if not FAMILIES[name].censored])
def test_finite_population_keeps_what_was_observed_and_draws_the_rest(family):
    frame = simulate(family, gaps=True)
    frame = frame.loc[frame.index.repeat(2)]
    posterior = posterior_of(config_for(family), frame)
    position = scattered(posterior, 1)[0]
    model = ByHand(posterior, position, frame)
    terms = model.terms()
    membership = terms["complier"] / sum(terms.values())
    seen = (frame["z"] == 0) & frame["y"].notna()
    outcome = np.where(seen, frame["y"] / model.size, model.mean("complier", 0))

    result = finite_draws(posterior, position, correlation=0, count=400)
    assert within_error(result.shares[:, 1], membership.mean())
    assert not within_error(result.shares[:, 1], model.chances()["complier"].mean())
    totals = result.shares[:, 1] * result.means[:, 1, COMPLIER_CONTROL]
    assert within_error(totals, (membership * outcome).mean())


@pytest.mark.parametrize("family", FAMILIES)
def test_with_correlation_one_equal_cells_give_everyone_no_effect(family):
    posterior = posterior_of(config_for(family, covariates=()), simulate(family, gaps=True))
    position = np.zeros(scattered(posterior, 1).shape[1])
    for correlation, varies in ((1, False), (0, True)):
        means = finite_draws(posterior, position, correlation, count=50).means[:, 1]
        effect = means[:, COMPLIER_ENCOURAGED] - means[:, COMPLIER_CONTROL]
        assert (np.abs(effect).max() > 1e-9) == varies


def test_a_partial_correlation_gives_the_normal_conditional():
    frame = simulate("gaussian")
    posterior = posterior_of(config_for("gaussian", clustered=False, covariates=()), frame)
    # Nobody is a complier, and every cell is normal with the outcome's own mean and variance.
    position = np.zeros(posterior.shared)
    position[posterior.layout.intercepts([1])] = 8
    seen = frame["y"][frame["d"] == 0]
    result = finite_draws(posterior, position, correlation=0.6, count=3000)
    centre, scale = frame["y"].mean(), frame["y"].std(ddof=0)
    drawn = frame["z"][seen.index] == 0
    expected = seen.where(~drawn, centre + 0.6 * (seen - centre)).mean()
    means = result.means[:, 0, NEVER_TAKER_ENCOURAGED]
    assert within_error(means, expected)
    spread = scale * np.sqrt((1 - 0.6**2) * drawn.sum()) / len(seen)
    assert means.std() == pytest.approx(spread, rel=4 / np.sqrt(2 * len(means)))
    assert np.isnan(result.means[:, 1]).all()
