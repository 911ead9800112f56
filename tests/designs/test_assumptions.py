"""Whole fits under each assumption, against the closed form that it identifies."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import cedcli
from cedcli.analysis.survival import pseudo_observations
from cedcli.model import tilt
from cedcli.reporting.formats import FORMATS
from tests.helpers import SHARED, config_for, design_row, effect, needs_shared, simulate
from tests.model.test_flexible import PLAIN, SHORT, earnings, fit, matches

pytestmark = pytest.mark.filterwarnings("ignore::cedcli.UntrustedRunWarning")  # short chains


def one_sided(people, binary):
    generator = np.random.default_rng(0)
    arm, owner = np.arange(people) % 2, generator.integers(0, 2, people)
    complier = generator.random(people) < 0.3 + 0.4 * owner
    level = generator.logistic(2 * complier + owner + arm * complier - 2)
    frame = pd.DataFrame({"z": arm, "d": arm * complier, "owner": owner})
    recorded = generator.random(people) < np.where(complier, 0.95, 0.45)
    return frame.assign(y=1.0 * (level > 0) if binary else expit(level).round(1)), recorded


def near(row, value):
    """The priors and the family's own smoothing may move a mean by a part of its SD."""
    return abs(row["mean"] - value) < 4 * row["mcse"] + 0.3 * row["sd"]


@pytest.mark.parametrize("binary", [True, False])
def test_latent_ignorability_gives_the_estimator_of_frangakis_and_rubin(binary):
    frame, recorded = one_sided(8000, binary)
    parts = pd.DataFrame({"total": frame["y"] * recorded, "seen": recorded})
    control, encouraged = parts[frame["z"] == 0], parts[frame["z"] == 1]
    left = control.mean() - encouraged.mul(frame["d"][encouraged.index] == 0, axis=0).mean()
    frame["y"] = frame["y"].where(recorded)
    for missing, agrees in (("latent_ignorability", True), ("at_random", False)):
        overrides = {"assumptions.exclusion": "never_taker", "assumptions.missing_outcome": missing}
        row = effect(fit(frame, **overrides), "mean(0)")
        assert near(row, left["total"] / left["seen"]) == agrees


def selective(people=6000):
    """Owners comply far more often, and their outcome differs in more than its location."""
    frame, generator = earnings(people), np.random.default_rng(1)
    complier = generator.random(people) < 0.2 + 0.5 * frame["owner"]
    frame = frame.assign(d=frame["z"] * complier, y=frame["y"] * (1 + frame["owner"]))
    return frame, frame["owner"].map(frame[frame["z"] == 1].groupby("owner")["d"].mean())


def weighted(values, weights):
    mean = np.average(values, weights=weights)
    return mean, np.linalg.norm(weights * (values - mean)) / weights.sum()


@pytest.mark.parametrize("binary", [True, False])
def test_principal_ignorability_gives_principal_score_weighting(binary):
    frame, scores = selective()
    frame["y"], control = (frame["y"] > 0) if binary else frame["y"], frame["z"] == 0
    overrides = {"assumptions.principal_ignorability": True, "data.covariates": "owner"}
    run = fit(frame, **overrides, **{"priors.outcome.cell_slopes": "normal(0, 10)"})
    mean, error = weighted(frame["y"][control], scores[control])
    row = effect(run, "mean(0)")
    assert near(row, mean) and not near(row, frame["y"][control].mean())
    assert 0.8 < row["sd"] / error < 1.3


def test_a_mean_borrowed_under_4b_does_not_rest_on_the_shape(monkeypatch):
    frame, scores = selective()
    donors = (frame["z"] == 1) & (frame["d"] == 0)
    borrowed = weighted(frame["y"][donors], (scores / (1 - scores))[donors])[0]
    expected = frame["y"][frame["d"] == 1].mean() - borrowed
    overrides = {"assumptions.homogeneity": "4b", "data.covariates": "owner"}
    assert near(effect(fit(frame, **overrides), "iTME1", assumption="4b"), expected)
    monkeypatch.setattr(tilt, "MODEL_PEOPLE", 1e12)
    assert not near(
        effect(fit(frame, **overrides, **{"mcmc.seed": 1}), "iTME1", assumption="4b"), expected
    )


def test_flexible_subgroups_and_weights_track_their_own_design_based_estimates():
    frame = earnings(3000, gain=0.5).assign(w=lambda frame: 1 + 3 * (frame.index % 7 == 0))
    frame["y"] += frame["d"] * frame["owner"] * frame["w"]
    overrides = {"estimands.weights": "w"}
    run = fit(frame, **overrides, **{"estimands.subgroups": "owner"})
    rows = run.effects.query("estimand == 'ITT'").set_index("subgroup")
    for owner in (False, True):
        found = cedcli.check(PLAIN, frame[frame["owner"] == owner], overrides=overrides)
        assert matches(rows.loc[f"owner={owner}"], design_row(found, "ITT", "all", "adjusted"))
    means = frame.groupby("z").apply(lambda own: np.average(own["y"], weights=own["w"]))
    assert design_row(run, "ITT", "all", "difference")["estimate"] == pytest.approx(means.diff()[1])


def test_with_defiers_the_shares_are_bounded_and_the_output_says_how_little_is_known():
    frame = simulate(people=600)
    run = fit(frame, **{"assumptions.monotonicity": False, "assumptions.homogeneity": "4b"})
    uptake = frame.groupby("z")["d"].mean()
    bounds = design_row(run, "share", "defier", "bounds")
    assert (bounds["lower_bound"], bounds["upper_bound"]) == (0, min(uptake[0], 1 - uptake[1]))
    surplus = effect(run, "share")["mean"] - effect(run, "share", "defier")["mean"]
    assert (
        abs(surplus - uptake.diff()[1])
        < 0.3 * design_row(run, "ITT_uptake", "all", "difference")["se"]
    )
    assert effect(run, "share", "defier")["upper"] > 0.6 * bounds["upper_bound"]
    assert set(run.design.query("method == 'bounds' and estimand == 'PCE'")["stratum"]) == {
        "complier"
    }
    assert "cannot say how many defiers" in " ".join(cedcli.summarize(run).split())


def test_pseudo_observations_average_to_kaplan_meier_with_greenwoods_error():
    frame, horizon = simulate("weibull", people=500).round(1).query("y > 0"), 1.25
    time, died = frame["y"].to_numpy(), frame["died"].to_numpy()
    found = pseudo_observations(np.where(died, time, -time), 0 * died, horizon)
    curve = stats.ecdf(stats.CensoredData.right_censored(time, died == 0)).sf
    upper = curve.confidence_interval(2 * stats.norm.cdf(1) - 1).high.evaluate(horizon)
    assert found["survival"].mean() == pytest.approx(curve.evaluate(horizon))
    assert stats.sem(found["survival"], ddof=0) == pytest.approx(upper - curve.evaluate(horizon))
    area = curve.evaluate(np.arange(0.005, horizon, 0.01)).sum() * 0.01
    assert found[""].mean() == pytest.approx(area)
    complete = pseudo_observations(time, died, horizon)
    np.testing.assert_allclose(complete[""], np.minimum(time, horizon))


def test_a_ratio_of_no_events_is_infinite_and_its_median_is_shown(quick_fit):
    frame = simulate(people=120).assign(y=lambda f: f["y"] * ((f["z"] == 1) | (f.index % 9 == 0)))
    name, frame = "=50%_&<b>", frame.rename(columns={"male": "=50%_&<b>"})
    overrides = {"estimands.ratios": True, "estimands.population": "finite"}
    overrides |= {"estimands.subgroups": name, "estimands.profiles": True}
    run = quick_fit(config_for(clustered=False, covariates=[name]), frame, overrides)
    rows = run.effects.query("estimand == 'PCE_ratio' and stratum == 'complier' and subgroup == ''")
    assert np.isinf(rows["mean"]).all() and np.isfinite(rows[["lower", "rhat"]]).all(axis=None)
    text = {format: cedcli.summarize(run, format=format) for format in FORMATS}
    assert name in text["table"] and name not in text["latex"] and name not in text["markdown"]
    assert ",=" not in text["csv"]


@needs_shared
@pytest.mark.parametrize("name", ["normal", "cox"])
def test_pstratas_examples_recover_their_answer_columns(name):
    frame = pd.read_csv(SHARED / f"data/pstrata_sim_{name}.csv")
    config = config_for("gaussian" if name == "normal" else "weibull", False, ())
    config["data"] |= {"event": "event"} if name == "cox" else {}
    config["estimands"] = {"population": "finite"} | ({"horizon": 5} if name == "cox" else {})
    run = cedcli.fit(config, frame, overrides=SHORT | {"mcmc.draws": 150}, quiet=True)
    assert run.record["verdict"]["shape"]["passed"]
    truths = {"": frame["y"]}
    if name == "cox":
        truths = {"": frame["true_time"].clip(0, 5), "_survival": frame["true_time"] > 5}
    for stratum, own in frame.groupby(frame["true_stratum"].str.replace("[ -]", "_", regex=True)):
        share = effect(run, "share", stratum, population="finite")
        assert abs(share["mean"] - len(own) / len(frame)) < 3 * share["sd"]
        for scale, truth in truths.items():
            # The answer column holds only one arm's outcome of each person.
            by_arm = truth[own.index].groupby(own["z"])
            row, error = effect(run, f"PCE{scale}", stratum, "", "finite"), np.hypot(*by_arm.sem())
            assert abs(row["mean"] - by_arm.mean().diff()[1]) < 2 * np.hypot(row["sd"], error)
