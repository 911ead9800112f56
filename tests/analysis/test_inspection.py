import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from typer.testing import CliRunner

import cedcli
from cedcli.cli.main import app
from cedcli.designs.baseline import intracluster_correlation
from tests.helpers import config_for, design_row, simulate, write_trial

EXCLUSION = {"assumptions.exclusion": ["never_taker", "always_taker"]}


def test_counts_and_balance_are_those_of_the_recorded_values():
    frame = simulate("binomial", gaps=True).assign(age=lambda f: f["age"].mask(f.index % 7 == 0))
    found = cedcli.check(config_for("binomial", clustered=False), frame)
    groups = frame.assign(rate=frame["y"] / frame["n"]).groupby(["z", "d"], dropna=False)["rate"]
    assert found.groups["people"].tolist() == groups.size().tolist()
    np.testing.assert_allclose(found.groups["mean_outcome"], groups.mean())
    age = found.balance.set_index("covariate").loc["age"]
    arms = [each.dropna() for _, each in frame.groupby("z")["age"]]
    np.testing.assert_allclose(age[["control", "encouraged"]], [each.mean() for each in arms])
    assert age["p_value"] == pytest.approx(stats.ttest_ind(*arms, equal_var=False).pvalue, abs=1e-4)


def test_the_icc_follows_from_the_f_statistic():
    generator = np.random.default_rng(0)
    values = generator.normal(size=(30, 8)) + generator.normal(0, 0.5, (30, 1))
    statistic = stats.f_oneway(*values).statistic
    found = intracluster_correlation(values.ravel(), np.arange(30).repeat(8))
    assert found == pytest.approx((statistic - 1) / (statistic + 7))


def test_an_effect_on_never_takers_refutes_exclusion_in_check_and_in_fit(tmp_path, quick_fit):
    frame, config = simulate("gaussian", people=1200), config_for("flexible", False, ())
    assert not cedcli.check(config, frame, overrides=EXCLUSION).problems
    frame["y"] += 20 * frame["z"] * (1 - frame["d"])
    path = write_trial(tmp_path, frame, config)
    assert CliRunner().invoke(app, ["check", str(path)]).exit_code == 0
    result = CliRunner().invoke(
        app, ["check", str(path), "--set", "assumptions.exclusion=never_taker"]
    )
    assert result.exit_code == 3
    assert "contradict exclusion for never_taker" in result.stderr
    problems = " ".join(quick_fit(path, overrides=EXCLUSION).problems)
    assert "exclusion for never_taker" in problems and "exclusion for always_taker" not in problems


def test_missing_outcomes_in_one_group_refute_nothing():
    frame = simulate(people=6000)
    frame["y"] = frame["y"].mask((frame["z"] + frame["d"] == 0) & (frame.index % 5 > 0))
    found = cedcli.check(config_for(clustered=False), frame, overrides=EXCLUSION)
    assert (found.inequalities["share"] > 0).all()


def test_an_arm_without_a_record_of_uptake_has_the_one_that_the_strata_imply():
    frame = simulate().assign(d=lambda frame: frame["d"] * frame["z"])
    blank = frame.assign(d=frame["d"].where(frame["z"] == 1))
    overrides = {"assumptions.strata": ["never_taker", "complier"]}
    tables = (
        cedcli.check(config_for(), each, overrides=overrides).design for each in (frame, blank)
    )
    pd.testing.assert_frame_equal(*tables)


@pytest.mark.parametrize("blocks", [4, 40])
def test_blocks_remove_the_confounding_that_they_cause(blocks, quick_fit):
    generator = np.random.default_rng(0)
    site = np.arange(1200) % blocks
    arm = (np.arange(1200) // blocks % 5 < 1 + 3 * (site % 2)).astype(int)
    uptake = arm * (generator.random(1200) < 0.6)
    frame = pd.DataFrame({"z": arm, "d": uptake, "y": generator.normal(3 * (site % 2)), "b": site})
    config = config_for("flexible", clustered=False, covariates=())
    run = quick_fit(config, frame, {"data.block": "b"})
    naive = design_row(cedcli.check(config, frame), "ITT", "all", "difference")
    itt = run.record["verdict"]["itt"]
    assert naive["estimate"] > 10 * naive["se"]
    assert max(abs(itt["design"]["estimate"]), abs(itt["model"]["mean"])) < 3 * itt["design"]["se"]
    assert ("outcome.cluster_sd" in set(run.parameters["parameter"])) == (blocks == 40)
    assert "outcome.stratum_cluster_sd" not in set(run.parameters["parameter"])
    assert run.record["config"]["model"]["cluster_effects"] == "shared"


def test_cluster_size_is_a_covariate_like_any_other(quick_fit):
    frame = simulate().iloc[:200]
    frame = frame.assign(size=np.log(frame.groupby("site")["z"].transform("size")))
    built_in = quick_fit(config_for(covariates=()), frame, {"model.cluster_size": True})
    by_hand = quick_fit(config_for(covariates=["size"]), frame, output="other")
    pd.testing.assert_frame_equal(built_in.effects, by_hand.effects)
    pd.testing.assert_frame_equal(built_in.design, by_hand.design)


@pytest.mark.filterwarnings("error")
@given(st.integers(0, 10_000), st.integers(4, 24), st.booleans(), st.booleans())
def test_a_tiny_trial_is_described_or_refused(seed, people, clustered, blocked):
    frame = simulate("flexible", people, clusters=min(people, 8), seed=seed, gaps=True)
    overrides = EXCLUSION | {
        "assumptions.homogeneity": "5b",
        "data.block": "b" if blocked else None,
    }
    with np.errstate(all="warn", under="ignore"):
        try:
            found = cedcli.check(
                config_for("flexible", clustered),
                frame.assign(b=frame["site"] // 4),
                overrides=overrides,
            )
        except cedcli.InputError:
            return
        assert "nan" not in cedcli.summarize(found)
    content = json.loads(cedcli.summarize(found, format="json"), parse_constant=pytest.fail)
    assert sum(row["people"] for row in content["groups"]) == people
