"""No departure gives the main fit; the analyses that apply are chosen; the work can be cut up."""

import json
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import cedcli
from cedcli.api import plan_fit
from cedcli.cli.main import app
from cedcli.departures import menu, refits
from cedcli.departures.main_fit import MainFit
from cedcli.departures.points import Point
from cedcli.departures.refits import Refits
from cedcli.model.families import FAMILIES
from cedcli.runs.folder import EFFECT_KEY
from tests.departures.test_recovery import SHORT, plain, trial
from tests.helpers import QUICK, ROOT, config_for, simulate, write_trial

pytestmark = pytest.mark.filterwarnings("ignore::cedcli.UntrustedRunWarning")
FOLDER = Path("results/run")
EVERYTHING = {
    "assumptions.homogeneity": ["4b", "5b"],
    "assumptions.exclusion": "never_taker",
    "estimands.population": ["super", "finite"],
}
TINY = {"mcmc.chains": 2, "mcmc.warmup": 10, "mcmc.draws": 10}


def main_fit(config, frame, overrides):
    run = cedcli.fit(config, frame, overrides=overrides, workers=1, quiet=True)
    return MainFit(plan_fit(config, frame, overrides, None, False).study, frame, run)


@pytest.mark.parametrize("family", FAMILIES)
def test_no_departure_reproduces_the_fit_and_a_direct_effect_is_in_the_outcomes_units(
    family, quick_fit
):
    config = config_for(family, clustered=False, covariates=["age"])
    overrides = (
        EVERYTHING | TINY | ({"model.trust_shape": True} if FAMILIES[family].assumes_shape else {})
    )
    main = main_fit(config, simulate(family, people=150, gaps=True), overrides)
    work, spread = Refits(main, ""), np.nanstd(main.study.trial.outcome.rates)
    points = [("correlation", "", 1), ("priors", "", 1), ("direct_effect", "never_taker", 0)]
    for point in points if family in ("flexible", "weibull", "binomial") else ():
        rows = [
            row for row in work(Point(*point)) if row["population"] == "finite" or point[2] == 0
        ]
        for row in rows:
            expected = main.rows[tuple(row[name] for name in EFFECT_KEY)]
            # The same seed and density give the same chains, up to rounding.
            assert abs(row["mean"] - expected.mean) <= (1e-12 if point[2] else expected.sd / 2), (
                point
            )
        assert len(rows) > 10
    rows = work(Point("direct_effect", "never_taker", spread / 4))
    (moved,) = (
        r
        for r in rows
        if [r[name] for name in EFFECT_KEY[:4]] == ["PCE", "never_taker", "", "super"]
    )
    # Chains this short only show the units. The tests of recovery hold the size to 10%.
    assert 0.5 < moved["mean"] / (spread / 4) < 2
    assert moved["mean"] == pytest.approx(moved["value"], rel=1e-3)


@pytest.mark.long
def test_importance_weights_agree_with_a_refit_and_strong_priors_are_flagged(monkeypatch):
    frame = trial("bernoulli", {"never_taker": (0.3, 0.3), "complier": (0.2, 0.8)}, [0.4, 0.6], 200)
    overrides = SHORT | {"mcmc.draws": 1000, "assumptions.exclusion": "never_taker"}
    overrides |= {"sensitivity.analyses": "priors", "priors.outcome.intercept": "normal(0, 0.4)"}
    main = main_fit(plain("bernoulli"), frame, overrides)
    (weighted,) = (
        r for r in Refits(main, "")(Point("priors", "", 0.7)) if r["stratum"] == "complier"
    )
    with monkeypatch.context() as patch:
        patch.setattr(refits, "LARGEST_PARETO_SHAPE", -9)
        (refitted,) = (
            r for r in Refits(main, "")(Point("priors", "", 0.7)) if r["stratum"] == "complier"
        )
    error = np.hypot(weighted["mcse"], refitted["mcse"])
    assert (weighted["method"], refitted["method"]) == ("weights", "refit")
    assert abs(weighted["mean"] - refitted["mean"]) < 4 * error
    assert weighted["mean"] - main.rows[main.focal[0]].mean > 8 * error
    for prior, count in (("normal(0, 0.4)", 2), ("normal(0, 3)", 0)):
        overrides |= {"priors.outcome.intercept": prior, "mcmc.draws": 300}
        run = cedcli.sensitivity(
            plain("bernoulli"), frame, overrides=overrides, overwrite=True, workers=1, quiet=True
        )
        assert len(run.sensitivity.record["analyses"]["priors"]["driven_by_priors"]) == count


def test_a_tipping_point_between_distant_refits_is_refined():
    """With so few deaths the interval's end levels off, so a straight line overshoots."""
    overrides = {"mcmc.chains": 4, "mcmc.draws": 700, "sensitivity.analyses": "direct_effect"}
    run = cedcli.sensitivity(
        ROOT / "configs/vitamin_a.yaml", overrides=overrides, workers=1, quiet=True
    )
    (curve,) = run.sensitivity.record["analyses"]["direct_effect"]["curves"]
    # The Wald ratio falls by the never-takers' share over the compliers' for each unit.
    expected = run.effects.query("estimand == 'PCE'")["lower"].max() * 0.8 / 0.2
    assert curve["tipping_points"] == [pytest.approx(expected, rel=0.35)]
    reached = run.sensitivity.table["value"].unique()
    assert abs(reached / curve["tipping_points"][0] - 1).min() < 0.25


def test_a_planted_cluster_is_found_and_left_out(quick_fit):
    frame = simulate("gaussian").assign(site=lambda own: "=" + own["site"].astype(str))
    frame.loc[frame["site"] == "=7", "y"] += 40
    overrides = QUICK | {"sensitivity.analyses": "influence", "sensitivity.influence": 1}
    config = config_for("flexible", covariates=[])
    run = cedcli.sensitivity(config, frame, overrides=overrides, workers=1, quiet=True)
    without = quick_fit(config, frame[frame["site"] != "=7"], output="without").effects
    (row,) = run.sensitivity.table.query("estimand == 'ITT'").itertuples()
    assert (row.setting, row.mean) == ("'=7", without.query("estimand == 'ITT'")["mean"].item())


@pytest.mark.parametrize(
    ("frame", "overrides", "skipped"),
    [
        (simulate(people=120, gaps=True), EVERYTHING, {}),
        (
            simulate(people=120).eval("d = d * z"),
            {},
            {
                "homogeneity": "neither is assumed",
                "correlation": "includes finite",
                "direct_effect": "exclusion is not assumed",
                "defiers": "no always-takers",
                "missing_outcome": "no outcome is missing",
                "missing_uptake": "no uptake is missing",
            },
        ),
    ],
)
def test_it_picks_what_applies_and_says_why_not_the_rest(frame, overrides, skipped, quick_fit):
    found = menu.choose(main_fit(config_for(covariates=[]), frame, TINY | overrides))
    reasons = {name: own for name, own in found.items() if isinstance(own, str)}
    assert reasons.keys() == skipped.keys() and len(found) == 8
    assert all(skipped[name] in reasons[name] for name in skipped)


def test_shards_and_interruptions_give_the_same_table_and_a_new_fit_removes_it(
    quick_fit, monkeypatch
):
    config = config_for(clustered=False, covariates=[]) | {
        "assumptions": {"exclusion": "never_taker"}
    }
    config["data"] |= {"keep": {"age": {"below": 60}}, "missing": {"y": [9]}}
    frame, done, call = simulate(gaps=True), [], Refits.__call__
    options = {"overrides": TINY, "workers": 1, "quiet": True}
    with pytest.raises(cedcli.InputError, match="Run ced fit first"):
        cedcli.sensitivity(config, frame, shard="1/2", **options)
    cedcli.sensitivity(config, frame, output="whole", **options | {"workers": 2})

    def counted(refits, point):
        if len(done) == 6 and "stopped" not in done:
            done.append("stopped")
            raise KeyboardInterrupt
        return done.append(point) or call(refits, point)

    monkeypatch.setattr(Refits, "__call__", counted)
    cedcli.fit(config, frame, **options)
    cedcli.sensitivity(config, frame, shard="2/3", **options)
    with pytest.raises(KeyboardInterrupt):
        cedcli.sensitivity(config, frame, **options)
    for overwrite in (True, False):
        cedcli.sensitivity(config, frame, overwrite=overwrite, **options)
    assert (FOLDER / "sensitivity.csv").read_bytes() == Path("whole/sensitivity.csv").read_bytes()
    assert len(done) == len(set(done)) >= 11 and not (FOLDER / "checkpoints").exists()
    cedcli.fit(config, frame[1:], overwrite=True, **options)
    assert not list(FOLDER.glob("sensitivity.*"))
    (FOLDER / "sensitivity.csv").write_text("mine")
    with pytest.raises(cedcli.InputError, match="did not write"):
        cedcli.sensitivity(config, frame[1:], **options)


def test_the_command_says_when_a_refit_gave_no_result_and_submit_shares_out_the_refits(quick_fit):
    config = config_for(covariates=[]) | {"mcmc": {"chains": 2, "warmup": 5, "draws": 5}}
    config |= {"sensitivity": {"analyses": ["influence", "direct_effect"], "influence": 2}}
    path = str(write_trial(Path(), simulate(clusters=4), config))
    cedcli.fit(path, workers=1, quiet=True)
    scripts = CliRunner().invoke(app, ["submit", "sensitivity", path, "--dry-run"]).stdout
    assert "--array=1-2" in scripts and "cedcli sensitivity" in scripts
    result = CliRunner().invoke(app, ["sensitivity", path, "--workers=1"])
    text = " ".join(result.stdout.split())
    assert result.exit_code == 3 and "exclusion is not assumed" in text
    assert "NO RESULT without cluster" in text and "only one cluster" in text
    json.loads(Path("results/trial/sensitivity.json").read_text(), parse_constant=pytest.fail)
