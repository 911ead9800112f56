"""The flexible family's bins, its lone people, and the two steps that follow its draws."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit

import cedcli
from cedcli.model import correction
from cedcli.model.families.base import Options
from cedcli.model.families.bins import Bins
from cedcli.model.families.flexible import Flexible
from cedcli.model.flexible_means import FlexibleMeans
from cedcli.model.means import Request
from tests.helpers import ROOT, config_for, design_row, effect, posterior_of, scattered, simulate
from tests.model.test_posterior import check_gradient

PLAIN = {"data": {"assignment": "z", "uptake": "d", "outcome": "y"}}
SHORT = {"mcmc.chains": 8, "mcmc.warmup": 60, "mcmc.draws": 100}
DRAWS = 800
pytestmark = pytest.mark.filterwarnings("ignore::cedcli.UntrustedRunWarning")  # short chains


@given(st.integers(0, 1000), st.integers(3, 3000), st.floats(0, 0.9), st.integers(0, 3))
def test_bins_hold_every_value_and_give_a_shared_one_its_own(seed, people, zeros, decimals):
    generator = np.random.default_rng(seed)
    values = generator.standard_cauchy(people).round(decimals) * (generator.random(people) > zeros)
    values[:2] = -1, 1
    bins = Bins(values, merged=True)
    assert len(bins) > 1
    np.testing.assert_array_equal(np.bincount(bins.of(values)), bins.sizes)
    np.testing.assert_array_equal(bins.value(*bins.locate(values, generator)), values)
    if people > 500 and 0.1 < zeros < 0.8:
        assert not values[bins.of(values) == bins.of(np.zeros(1))].any()


@pytest.mark.parametrize(("reach", "spread"), [(1, 0), (4, 0.7), (200, 2)])
def test_the_polynomial_mean_matches_the_sum_over_bins(reach, spread):
    generator = np.random.default_rng(0)
    family = Flexible(generator.lognormal(size=2000), None, Options())
    extras = [generator.gamma(3, 1 / 3, (1, len(family.bins) - 2)), np.array([[0.8]])]
    given = np.linspace(-reach, reach, 999, dtype=np.float32)[None], np.float32([[spread]]), extras
    chances = -np.diff(family.above_cuts(*given)[0], axis=0, prepend=1, append=0)
    np.testing.assert_allclose(family.mean(*given)[0], family.bins.means @ chances, atol=3e-4)


def test_ranks_and_quantiles_undo_each_other_and_follow_the_model():
    generator, people = np.random.default_rng(0), 20_000
    family = Flexible(generator.lognormal(size=3000).clip(0.5), None, Options())
    extras = [generator.gamma(3, 1 / 3, (2, len(family.bins) - 2)), np.array([[0.7], [1.4]])]
    ranks = family.ranks(np.full(people, 0.6), None, extras, draw=np.ones(people, int))
    values = ranks.quantile(generator.standard_normal(people))
    scores = ranks.normal_score(values, generator)
    assert stats.kstest(scores, "norm").pvalue > 0.001
    np.testing.assert_array_equal(ranks.quantile(scores), values)
    wrong, right = family.mean(np.full((2, 1), 0.6), np.zeros((2, 1)), extras)[:, 0]
    assert abs(values.mean() - right) < 4 * stats.sem(values) < abs(values.mean() - wrong)


def households():
    frame = simulate("flexible", people=600, gaps=True)
    return frame.assign(site=np.where(frame.index < 300, frame["site"], frame.index))


def test_the_gradient_is_right_with_lone_people():
    posterior = posterior_of(config_for("flexible"), households())
    assert posterior.clusters == 12
    check_gradient(posterior)


def test_a_lone_persons_likelihood_is_near_its_average_over_cluster_effects():
    frame = households()
    summed = posterior_of(config_for("flexible"), frame)
    position = scattered(summed, 1)
    position[:, summed.layout.sds] = 0.8
    flat = summed.exact.flattening.apply(parameters := summed.exact.unpack(position)[0])
    family, cell = summed.mixture.responses[0].family, summed.layout.cell_predictors[0][[1]]
    design = np.eye(3)[:, :1]
    spread = np.sqrt(summed.layout.cluster_variances(parameters.values, slice(None), design))

    def above(each, spread):
        extras = summed.layout.extras_of(each.values, family, cell)
        return family.above_cuts(each.coefficients[cell] @ design, spread[cell], extras)

    assert np.abs(above(flat, 0 * spread) - above(parameters, spread)).max() < 0.01
    assert np.abs(above(parameters, 0 * spread) - above(parameters, spread)).max() > 0.03
    noise = spread[0, 0] * stats.norm.ppf(np.linspace(0.0005, 0.9995, 1000))
    chance = stats.norm.cdf(parameters.coefficients[0, 0, 0] + noise).mean()
    assert stats.norm.cdf(flat.coefficients[0, 0, 0]) == pytest.approx(chance, abs=1e-4)


def earnings(people=2000, gain=0.0, gift=0.0):
    """Zeros and a long tail, whose spread a covariate changes. No shift-and-scale model fits it."""
    generator = np.random.default_rng(0)
    arm, owner = np.arange(people) % 2, generator.random(people) < 0.3
    complier = generator.random(people) < 0.3 + 0.1 * owner
    active = generator.random(people) < 0.1 + 0.8 * owner
    values = active * (
        generator.lognormal(0, 1.2, people) - owner * generator.exponential(1, people)
    )
    uptake = arm * complier
    return pd.DataFrame(
        {"z": arm, "d": uptake, "y": values + gain * uptake + gift * arm, "owner": owner}
    )


def fit(frame, **overrides):
    return cedcli.fit(PLAIN, frame, overrides=SHORT | overrides, quiet=True, overwrite=True)


def matches(row, design):
    """To within Monte Carlo error and the model's small weight against the residuals."""
    near = abs(row["mean"] - design["estimate"]) < 4 * row["mcse"] + 0.1 * design["se"]
    return near and abs(row["sd"] / design["se"] - 1) < 4 / np.sqrt(2 * DRAWS)


def test_under_exclusion_the_complier_effect_is_walds_whatever_the_shape(monkeypatch):
    overrides = {
        "assumptions.exclusion": "never_taker",
        "estimands.population": ["super", "finite"],
    }
    run = fit(earnings(gain=0.5), **overrides)
    assert run.record["config"]["model"]["family"] == "flexible"
    wald = design_row(run, "PCE", "complier", "wald")
    assert matches(effect(run, "PCE"), wald)
    finite = effect(run, "PCE", population="finite")
    assert abs(finite["mean"] - wald["estimate"]) < wald["se"] / 2 < finite["sd"] < 1.5 * wald["se"]
    monkeypatch.setattr(correction, "MODEL_PEOPLE", 1e12)
    assert not matches(
        effect(fit(earnings(gain=0.5), **overrides, **{"mcmc.seed": 1}), "PCE"), wald
    )


def test_without_exclusion_a_misfit_is_not_read_as_a_difference_between_strata():
    overrides = {"data.covariates": "owner", "estimands.population": ["super", "finite"]}
    run = fit(earnings(gain=0.5, gift=0.25), **overrides)
    bounds = design_row(run, "PCE", "complier", "bounds")
    assert matches(effect(run, "ITT", "all"), design_row(run, "ITT", "all", "adjusted"))
    for population in ("super", "finite"):
        row = effect(run, "PCE", population=population)
        assert row["lower"] < 0.75 < row["upper"]
        assert 0.5 < (row["upper"] - row["lower"]) / (bounds["upper"] - bounds["lower"]) < 1


def test_divisions_fill_the_bounds_average_to_none_and_keep_the_groups_mean(monkeypatch):
    monkeypatch.setattr(correction, "MODEL_PEOPLE", 1e12)
    frame = simulate("flexible", people=2000).assign(d=lambda frame: frame["d"] * frame["z"])
    posterior = posterior_of(config_for("flexible", False, ()), frame)
    # Every cell has the whole trial's distribution, and 30% are compliers.
    position = np.zeros((4000, posterior.shared))
    layout, family = posterior.layout, posterior.mixture.responses[0].family
    position[:, layout.intercepts([0])] = stats.norm.ppf(0.3)
    position[:, layout.intercepts([1, 2, 3])] = family.typical_predictor
    found = FlexibleMeans(posterior, Request(family, np.full((1, 2000), 1 / 2000)), None)(
        posterior.exact.unpack(position)[0], None, np.random.default_rng(0)
    )
    never_takers, compliers = found["super"].means[0, :, 0, 0], found["super"].means[0, :, 1, 2]
    values = np.sort(frame["y"])
    np.testing.assert_allclose(0.7 * never_takers + 0.3 * compliers, values.mean(), rtol=1e-3)
    assert abs(compliers.mean() - values.mean()) < 4 * stats.sem(compliers)
    ends = values[:600].mean(), values[-600:].mean()
    np.testing.assert_allclose([compliers.min(), compliers.max()], ends, atol=0.01 * np.ptp(ends))


def test_a_group_without_a_record_of_uptake_still_counts():
    """Uptake goes missing for high outcomes only, so the complete rows alone would be biased."""
    frame = simulate("gaussian", people=2000)
    hidden = np.random.default_rng(0).random(2000) < expit(frame["y"] - 26) * 0.7 * frame["z"]
    run = fit(frame.assign(d=frame["d"].mask(hidden)))
    design = design_row(run, "ITT", "all", "difference")
    complete = frame[~hidden].groupby("z")["y"].mean().diff().iloc[1]
    gap = abs(effect(run, "ITT", "all")["mean"] - design["estimate"])
    assert gap < design["se"] / 2 < abs(complete - design["estimate"]) / 4


@pytest.mark.parametrize(
    ("values", "roles", "family"),
    [
        (["0", "1.0", "1"], {}, "bernoulli"),
        (["yes", "no", "No"], {}, "bernoulli"),
        (["0", "1", "2"], {}, "flexible"),
        (["0", "1", "0"], {"trials": "n"}, "beta_binomial"),
    ],
)
def test_the_default_family(values, roles, family):
    found = cedcli.check({"data": PLAIN["data"] | roles}, simulate().assign(y=values * 80))
    assert found.record["config"]["model"]["family"] == family


def test_with_clusters_the_itt_is_as_uncertain_as_the_clusters_make_it():
    """Only the encouraged clusters differ, which the model's one cluster SD cannot express."""
    frame = simulate("gaussian", people=1200, clusters=40).assign(d=lambda frame: frame["z"])
    gains = np.random.default_rng(0).lognormal(0, 1, 40)[frame["site"]]
    run = fit(frame.assign(y=frame["y"] + 10 * frame["z"] * gains), **{"data.cluster": "site"})
    design = design_row(run, "ITT", "all", "difference")
    design["se"] *= np.sqrt(19 / 17)  # the SD of a t distribution
    assert matches(effect(run, "ITT", "all"), design)


def test_a_misfit_under_exclusion_leaves_the_shares_to_the_uptake():
    """Left to the mixture, the compliers' share here is 0.017 too low, however large the trial."""
    larger = {"simulation.people": 24_000}
    trial = cedcli.simulate(ROOT / "benchmarks/studies/wrong_shape.yaml", overrides=larger)
    short = {"mcmc.chains": 4, "mcmc.warmup": 40, "mcmc.draws": 30, "estimands.population": "super"}
    with pytest.warns(cedcli.UntrustedRunWarning):
        run = cedcli.fit(trial.config, trial.data, overrides=short, workers=1, quiet=True)
    row, wald = effect(run, "share"), design_row(run, "ITT_uptake", "all", "difference")
    assert abs(row["mean"] - wald["estimate"]) < wald["se"] < 0.017 / 2
    assert 0.7 < row["sd"] / wald["se"] < 1.3
