"""The shape check, and the comparison with the design-based ITT."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cedcli
from cedcli.designs.effects import Effect
from cedcli.model.shape import ShapeCheck, misfits
from cedcli.runs.verdict import distorted_shares, judge_agreement
from tests.designs.test_estimands import draws_of
from tests.helpers import config_for, effect, posterior_of, simulate

EVERYTHING = {"assumptions.homogeneity": "4b", "estimands.population": ["super", "finite"]}


def shape_of(values, generator, draws=100):
    """For 100 encouraged never-takers, at exact draws from a normal model's posterior."""
    frame = pd.DataFrame(
        {"z": np.repeat([1, 1, 0], [100, 5, 5]), "d": np.repeat([0, 1, 0], [100, 5, 5])}
    )
    frame["y"] = np.r_[values, [np.nan] * 5, values[:5]]
    posterior = posterior_of(config_for("gaussian", False, ()), frame)
    seen = posterior.mixture.responses[0].values[:100]
    variance = 100 * seen.var() / generator.chisquare(99, draws)
    position = np.zeros((draws, posterior.shared))
    position[:, posterior.layout.places("variance", [2])[0, 0]] = np.log(variance)
    position[:, posterior.layout.intercepts([2])[0]] = generator.normal(
        seen.mean(), np.sqrt(variance / 100)
    )
    check = ShapeCheck(posterior)
    return check.judge(check.components(posterior.exact.unpack(position)[0], generator))


def test_the_shape_checks_p_values_are_honest_and_it_sees_a_skew():
    generator = np.random.default_rng(0)
    p_values = np.array(
        [shape_of(generator.normal(size=100), generator)[0].p_value for _ in range(200)]
    )
    for level in (0.01, 0.1, 0.5):
        assert np.sum(p_values < level) <= stats.binom.ppf(0.999, 200, level)
    assert np.sum(p_values < 0.5) > 40
    assert misfits(shape_of(generator.exponential(size=100), generator))


def test_a_wrong_shape_withholds_what_rests_on_the_mixture(quick_fit):
    frame = simulate("flexible", people=600).assign(d=lambda frame: frame["d"] * frame["z"])
    run = quick_fit(config_for("gaussian"), frame, EVERYTHING)
    assert any("model.family: flexible" in problem for problem in run.problems)
    shown = run.effects.dropna(subset="mean").query("estimand != 'share'")
    assert set(zip(shown["estimand"], shown["stratum"], strict=True)) == {
        ("mean(1)", "never_taker"),
        ("mean(1)", "complier"),
        ("ITT", "all"),
        ("iTME1", "complier"),  # under 4b it compares two groups of known stratum
        ("CACE1", "complier"),
        ("iTME1", "all"),
        ("NEE0", "all"),
    }
    assert np.isnan(draws_of(run)["PCE[complier, super]"]).all()
    assert "withheld" in cedcli.summarize(run)

    trusting = quick_fit(config_for("gaussian"), frame, EVERYTHING | {"model.trust_shape": True})
    assert trusting.effects["mean"].notna().all()
    assert not any("shape" in problem for problem in trusting.problems)
    assert "trust_shape prints the effects anyway" in " ".join(cedcli.summarize(trusting).split())


def test_a_share_is_distorted_when_it_leaves_the_design_based_interval():
    design = cedcli.check(config_for(), simulate(people=2000)).design
    names = ("share", ""), ("share", "old"), ("profile(age)", ""), ("PCE", "")
    effects = [Effect(name, "complier", "", "super", subgroup) for name, subgroup in names]
    assert not any(distorted_shares(effects, np.array([0.5, 0.3, 9, 9]), design))
    assert distorted_shares(effects, np.array([0.3, 0.5, 9, 9]), design) == [True] * 3 + [False]


@pytest.mark.parametrize(
    ("family", "passed"), [("binomial", False), ("beta_binomial", True), ("flexible", None)]
)
def test_overdispersed_cases_need_a_family_that_allows_for_it(family, passed, quick_fit):
    generator = np.random.default_rng(0)
    frame = simulate().assign(n=40, y=generator.binomial(40, generator.beta(2, 3, 240)))
    run = quick_fit(config_for("binomial", False, ()), frame, {"model.family": family})
    assert (run.record["verdict"]["shape"] or {}).get("passed") is passed
    assert 0.3 < effect(run, "mean(1)", "never_taker")["mean"] < 0.5


@pytest.mark.parametrize(
    ("mean", "sd", "fault"),
    [(15.8, 1.1, None), (16.2, 2, "3.1 standard errors from"), (10, 0.9, "only 45% as uncertain")],
)
def test_agreement_is_with_the_adjusted_itt(mean, sd, fault):
    design = pd.DataFrame(
        {"estimand": "ITT", "method": ["difference", "adjusted"], "estimate": [0, 10], "se": [9, 2]}
    )
    figures, problems = judge_agreement(
        {"ITT": np.array([mean - sd, mean + sd])}, design, "poisson", 0.5
    )
    assert figures["passed"] == (fault is None) == (not problems)
    assert all(fault in problem for problem in problems)


def test_priors_that_overrule_the_data_are_caught_even_for_the_finite_population(quick_fit):
    config, frame = config_for(clustered=False, covariates=()), simulate(people=2000)
    overrides = {"estimands.population": "finite"}
    assert quick_fit(config, frame, overrides).record["verdict"]["itt"]["passed"]
    overrides |= {"priors.outcome.intercept": "normal(0, 0.01)"}
    run = quick_fit(config, frame, overrides, overwrite=True)
    assert any("design-based" in problem for problem in run.problems)
