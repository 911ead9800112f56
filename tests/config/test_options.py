"""Options that cannot be used are refused before sampling, with the cause and the place."""

import numpy as np
import pytest

import cedcli
from tests.helpers import config_for, posterior_of, simulate

FRAME = simulate("weibull").assign(
    cases=lambda frame: frame.index % 2 * frame["n"] // 2,
    grade=lambda frame: np.array(["poor", "Fair", "good"])[frame.index % 3],
    region=lambda frame: frame["site"] // 4,
)
CONFIG = {"data": config_for()["data"]}
SLOPES = {"model.cluster_slopes": "age"}
SURVIVAL = {"data.event": "died"}


@pytest.mark.parametrize(
    ("overrides", "pattern"),
    [
        ({"model.link": "probit"}, "model.link: the flexible family takes logit"),
        ({"model.family": "weibull"}, "data.event: the weibull family needs"),
        (SURVIVAL | {"model.family": "lognormal"}, "weibull or lognormal_survival"),
        (SURVIVAL | {"estimands.horizon": 50}, "horizon: one arm has nobody followed beyond"),
        ({"estimands.horizon": 1}, "no effect unless data.event"),
        ({"data.outcome": "cases", "model.family": "gamma"}, "rows .* above 0"),
        ({"data.outcome": "n", "data.exposure": "cases"}, r"'cases' \(data.exposure\).*above 0"),
        ({"data.exposure": "n", "model.family": "gamma"}, "exposure has no effect"),
        ({"model.family": "ordinal"}, "ordinal family takes 30"),
        ({"data.outcome": "grade"}, "data.outcome.levels"),
        ({"data.outcome": {"column": "grade", "levels": ["poor", "good"]}}, "'Fair' in rows"),
        ({"data.covariates": ["age", "age*male"]}, "For an interaction, list a, b and a:b"),
        ({"model.cluster_slopes": "n"}, "'n' must be a column in data.covariates"),
        ({"data.covariates": "region", "model.cluster_slopes": "region"}, "same throughout each"),
        ({"priors.outcome.cluster_correlation": "lkj(1)"}, "no effect unless model.cluster_slopes"),
        ({"priors.strata.cluster_sd": "inverse_wishart(2, 1)"}, "under cluster_covariance"),
        (
            SLOPES | {"priors.strata.cluster_covariance": "inverse_wishart(1, 1)"},
            "df must be above 1",
        ),
        (SLOPES | {"priors.outcome.cluster_covariance": "inverse_wishart(3, 1, 1, 1)"}, "2 by 2"),
        (
            SLOPES | {"priors.outcome.cluster_covariance": "inverse_wishart(3, 1, 2, 2, 1)"},
            "definite",
        ),
        ({"priors.outcome.slopes.agee": "normal(0, 1)"}, "slopes.agee: no parameter.*'age'"),
        (
            {"priors.outcome.slopes": {"age": "normal(0, 1)", "complier": "normal(0, 2)"}},
            r"both .* name \[complier, age\]",
        ),
        ({"mcmc.sampler": "gibbs", "priors.strata.slopes": "cauchy(0, 1)"}, "gibbs.*not cauchy"),
        ({"assumptions.strata": ["complier", "defier"]}, "only if, monotonicity is false"),
        (
            {"assumptions.monotonicity": False, "assumptions.exclusion": "never_taker"},
            "flexible family assumes none",
        ),
        (
            {"assumptions.monotonicity": False, "assumptions.principal_ignorability": True},
            "needs monotonicity",
        ),
        ({"assumptions.principal_ignorability": "complier"}, "principal_ignorability.*never_taker"),
        ({"assumptions.homogeneity": {"4b": "NEE2"}}, "homogeneity.*Did you mean"),
        (
            {
                "assumptions.homogeneity": "sequential ignorability",
                "estimands.population": "finite",
            },
            "needs super",
        ),
        ({"estimands.subgroups": "age"}, r"say where to cut it.*\n.*column: age, cuts"),
        ({"estimands.subgroups": {"age": 500}}, "age>=500 has nobody"),
        ({"estimands.subgroups": "d"}, "already data.uptake"),
        ({"estimands.weights": "cases"}, "rows .* weight must be above 0"),
        ({"estimands.average": "cluster", "data.cluster": None}, "no effect unless data.cluster"),
    ],
)
def test_refusals(overrides, pattern):
    with pytest.raises(cedcli.InputError, match=pattern):
        cedcli.check(CONFIG, FRAME, overrides=overrides)


def test_the_most_specific_prior_wins():
    slopes = {"default": "normal(0, 3)", "Age": "normal(0, 4)", "complier, age": "normal(0, 5)"}
    overrides = {
        "priors.outcome.slopes": slopes | {"grade": "normal(0, 6)", "grade=good": "cauchy(0, 7)"}
    }
    overrides |= {"data.covariates": ["age", "male", "grade"], "model.family": "gamma"}
    parameters = posterior_of(CONFIG, FRAME, overrides).layout.parameters
    found = {each.name: each.prior.arguments[-1] for each in parameters}
    labels = "complier, male", "never_taker, age", "complier, age", "complier, grade=poor"
    labels += ("complier, grade=good",)
    assert [found[f"outcome.slopes[{each}]"] for each in labels] == [3, 4, 5, 6, 7]
    assert found["outcome.cell_slopes[complier(0), age]"] == 0.25


def test_ordered_words_are_scored_in_the_order_given():
    outcome = {"column": "grade", "levels": ["good", "fair", "poor"]}
    frame = FRAME.assign(grade=FRAME["grade"].mask(FRAME["z"] == 1, "poor"))
    found = cedcli.check(CONFIG, frame, overrides={"data.outcome": outcome})
    assert found.record["config"]["model"]["family"] == "ordinal"
    assert (found.groups.query("arm == 'encouraged'")["mean_outcome"] == 3).all()


@pytest.mark.parametrize("role", ["data.block", "data.covariates", "data.categorical"])
def test_a_subgroups_column_has_a_free_slope_in_each_cell_whatever_else_it_is(role):
    overrides = {"estimands.subgroups": "region", role: "region", "model.family": "gamma"}
    names = posterior_of(CONFIG, FRAME, overrides).layout.names
    assert "outcome.slopes[complier(0), region=2]" in names
    assert not any("cell_slopes" in name and "region" in name for name in names)


def test_new_subgroups_are_a_new_model_but_ratios_are_not(quick_fit):
    config, frame = config_for(clustered=False, covariates=["male"]), simulate()
    first = quick_fit(config, frame)
    assert quick_fit(config, frame, {"estimands.ratios": True}).parameters.equals(first.parameters)
    with pytest.raises(cedcli.InputError, match=r"estimands\.subgroups was"):
        quick_fit(config, frame, {"estimands.subgroups": "male"})
