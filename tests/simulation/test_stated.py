"""A stated truth is what a large simulated trial shows, by statistics that use no model."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import linregress

import cedcli
from cedcli.designs.baseline import intracluster_correlation
from tests.helpers import ROOT, ced

SHARES = {"never_taker": 0.3, "complier": 0.5, "always_taker": 0.2}
MEANS = {"never_taker": [0.5, 0.4], "complier": [0.6, 0.3], "always_taker": [0.2, 0.25]}
ROLES = {"cluster": "site", "assignment": "z", "uptake": "d", "outcome": "y", "covariates": ["x"]}


def planned(family="gaussian", scale=1, **changes):
    means = {name: [scale * each for each in own] for name, own in MEANS.items()}
    stated = {
        "clusters": 3000,
        "cluster_size": [5, 15],
        "shares": SHARES,
        "uptake": {"slopes": {"x": 0.4}},
        "outcome": {"means": means, "family": family, "slopes": {"x": 0.3}},
    }
    return {"data": ROLES, "simulation": stated | changes}


def truth_of(trial):
    key = ["estimand", "stratum", "assumption", "population"]
    return trial.truth[trial.truth["subgroup"] == ""].set_index(key)["truth"].sort_index()


def errors(values, expected):
    return abs(values.mean() - expected) / values.sem()


@pytest.mark.parametrize(
    ("family", "scale", "beside"),
    [
        *[(name, 1, {}) for name in ("bernoulli", "gaussian")],
        *[(name, 1, {"trials": "n"}) for name in ("binomial", "beta_binomial")],
        *[(name, 5, {"exposure": "n"}) for name in ("poisson", "negative_binomial")],
        *[(name, 7, {}) for name in ("gamma", "lognormal", "ordinal")],
        *[(name, 1, {"event": "died"}) for name in ("weibull", "lognormal_survival")],
    ],
)
def test_every_family_has_the_stated_shares_and_means(family, scale, beside):
    config = planned(family, scale) | {"data": ROLES | beside}
    overrides = {"estimands.horizon": 3} if "event" in beside else {}
    trial = cedcli.simulate(config, overrides=overrides)
    data, truth, suffix = trial.data, truth_of(trial), "_survival" * ("event" in beside)
    data["value"] = 1 - data["died"] if "event" in beside else data["y"] / data.get("n", 1)
    groups = data.groupby(["z", "d"])["value"]
    expected = {(1, 0): 0.4, (0, 1): 0.2, (0, 0): 0.45 / 0.8, (1, 1): 0.2 / 0.7}
    assert max(errors(groups.get_group(k), scale * v) for k, v in expected.items()) < 4
    assert errors(groups.get_group((1, 0)), scale * 0.5) > 6  # the other arm's would be noticed
    assert errors(data.query("z == 1")["d"], 0.7) < 4 > errors(data.query("z == 0")["d"], 0.2)
    assert truth[f"PCE{suffix}", "complier", "", "super"] == pytest.approx(-0.3 * scale, 1e-3)


@pytest.mark.parametrize("family", ["bernoulli", "gaussian", "poisson"])
def test_iccs_and_missing_rates_are_as_stated(family):
    outcome = {"means": 0.4, "family": family, "icc": 0.15, "missing": 0.2}
    config = planned(outcome=outcome, uptake={"icc": 0.1, "missing": 0.1}, clusters=8000)
    data = cedcli.simulate(config).data
    offered = data.query("z == 1")
    found = [
        intracluster_correlation(*each.to_numpy().T)
        for each in (data[["y", "site"]], offered[["d", "site"]])
    ]
    assert found == pytest.approx([0.15, 0.1], abs=0.02)  # about four standard errors
    assert errors(data["y"].isna(), 0.2) < 4 > errors(data["d"].isna(), 0.1)


@pytest.mark.parametrize("assumption", ["4b", "5b"])
def test_a_departure_moves_the_routes_and_not_the_data(assumption):
    config = planned(clusters=20) | {"assumptions": {"homogeneity": ["4b", "5b"]}}
    plain = cedcli.simulate(config)
    moved = cedcli.simulate(config, overrides={"simulation.departure": {assumption: 0.1}})
    before, after = truth_of(plain), truth_of(moved)
    assert moved.data.equals(plain.data)
    for row in ("4b", "5b"):
        for name, stratum, change in [
            ("NEE0", "complier", 0.1),
            ("CACE1", "complier", -0.1),
            ("iTME1", "all", -0.05),
            ("NEE1", "complier", 0.1 if assumption == "5b" else -0.1),
        ]:
            found = after[name, stratum, row, "super"] - before[name, stratum, assumption, "super"]
            assert found == pytest.approx(change, abs=1e-6)


def test_the_finite_truth_is_that_of_the_trials_own_people():
    """Among compliers alone, with one SD and a correlation of 1, everyone's effect is the same."""
    config = planned(clusters=20) | {"estimands": {"population": ["super", "finite"]}}
    trial = cedcli.simulate(config)
    truth, data = truth_of(trial), trial.data
    assert truth["PCE", "complier", "", "finite"] == pytest.approx(-0.3, abs=1e-4)
    only = {"simulation.shares": {"complier": 1}, "simulation.outcome.means": {"complier": [0, 2]}}
    trial = cedcli.simulate(config, overrides=only | {"simulation.uptake": {}})
    own = (trial.data["y"] - 2 * trial.data["z"]).mean()
    assert truth_of(trial)["mean(0)", "complier", "", "finite"] == pytest.approx(own, abs=1e-4)
    assert truth["share", "complier", "", "finite"] * len(data) % 1 == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("variant", ["plain", "eligible", "by_stage", "dropout"])
def test_weighting_a_large_sequential_trial_finds_its_truth(variant):
    overrides = {"simulation.people": 60_000}
    if variant == "eligible":
        second = {"assignment": "offered_2", "uptake": "attended_2", "eligible": "again"}
        first = {"assignment": "offered_1", "uptake": "attended_1", "intermediates": ["week_6"]}
        overrides |= {"data.stages": [first, second]}
        overrides |= {"simulation.intermediates.week_6.eligible_below": 0.8}
    if variant == "by_stage":
        shares = {"never_taker": 0.2, "complier": 0.6, "complier_then_never_taker": 0.2}
        overrides |= {"simulation.shares": shares, "assumptions.compliance": "by_stage"}
        overrides |= {"simulation.intermediates.week_6.means": {"all": -1, "complier": [0, 1]}}
        overrides |= {"simulation.outcome.means": {"all": -1, "complier": [0, 1, 1, 3]}}
    if variant == "dropout":
        overrides |= {f"simulation.{k}.missing": 0.1 for k in ("outcome", "intermediates.week_6")}
    trial = cedcli.simulate(ROOT / "configs/therapy_simulated.yaml", overrides=overrides)
    both = cedcli.check(trial.config, trial.data).design.merge(trial.truth)
    assert len(both) >= 10 and (abs(both["estimate"] - both["truth"]) < 4 * both["se"]).all()
    assert (abs(both["estimate"] - both["truth"].to_numpy()[::-1]) > 4 * both["se"]).any()


@given(
    clusters=st.integers(8, 40),
    share=st.floats(0.3, 0.8),
    means=st.lists(st.floats(0.05, 0.95), min_size=3, max_size=3),
    blocks=st.integers(2, 4),
)
@settings(max_examples=10)
def test_any_plan_gives_a_trial_that_ced_reads(clusters, share, means, blocks):
    outcome = {"means": {"never_taker": means[0], "complier": means[1:]}, "icc": 0.03}
    shares = {"complier": share, "never_taker": 1 - share}
    config = planned(clusters=clusters, shares=shares, outcome=outcome, blocks=blocks)
    trial = cedcli.simulate(config, overrides={"data.block": "region"})
    counts, truth = cedcli.check(trial.config, trial.data).record["counts"], truth_of(trial)
    assert (sum(counts["clusters"]), counts["blocks"]) == (clusters, blocks)
    assert truth["PCE", "never_taker", "", "super"] == 0
    assert truth["ITT", "all", "", "super"] == pytest.approx(
        share * (means[2] - means[1]), abs=1e-4
    )


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("shares", {"complier": 0.5}, "add up to 1"),
        ("shares", {"complier": 0.5, "never_takr": 0.5}, "Did you mean 'never_taker'"),
        ("people", 100, "simulation.people: remove it"),
        ("clusters", 200_000, "over the limit"),
        ("outcome.means", {"complier": [1, 2]}, "give one for never_taker(0)"),
        ("outcome.means", {"all": {"00": 1}}, "'00' is not a history"),
        ("outcome.means", [1, 2, 3], "one for each arm"),
        ("outcome.shape", 2, "the gaussian family has none"),
        ("outcome", {"means": 1.2, "family": "bernoulli"}, "cannot have a mean of 1.2"),
        ("outcome.slopes", {"age": 1}, "not an earlier column"),
        ("outcome.trials", 4, "unless data.trials"),
        ("covariates", {"x": {"share": 0.5, "sd": 2}}, "not several"),
        ("departure", {"4b": 0, "5b": 0}, "at most 1"),
    ],
)
def test_a_bad_statement_is_refused_by_its_key(key, value, message):
    with pytest.raises(cedcli.InputError, match=re.escape(message)):
        cedcli.simulate(planned(clusters=20), overrides={f"simulation.{key}": value})


@pytest.mark.parametrize("name", ["bednets_simulated", "therapy_simulated"])
def test_the_samples_are_what_the_command_writes(name, tmp_path):
    assert ced("simulate", ROOT / f"configs/{name}.yaml", "--output", "new").returncode == 0
    for made, kept in (("simulated", name), ("truth", f"{name}_truth")):
        tables = (pd.read_csv(at) for at in (f"new/{made}.csv", ROOT / f"sample_data/{kept}.csv"))
        pd.testing.assert_frame_equal(*tables, atol=1e-4)
    assert cedcli.check("new/simulated.yaml").problems == []
    with pytest.raises(cedcli.InputError, match="exists"):
        cedcli.simulate(ROOT / f"configs/{name}.yaml", output="new", overrides={"mcmc.seed": 2})
    assert np.isfinite(pd.read_csv("new/truth.csv")["truth"]).all()


def test_slopes_are_for_each_unit_of_a_covariate_in_every_stratum():
    data = cedcli.simulate(
        ROOT / "configs/therapy_simulated.yaml", overrides={"simulation.people": 20_000}
    ).data
    for offered in (0, 1):  # those who defy it are of one stratum
        own = data.query(f"offered_1 == {offered} != attended_1")
        fit = linregress(own["baseline"], own["week_6"])
        assert abs(fit.slope - 0.6) < 4 * fit.stderr < 0.3
