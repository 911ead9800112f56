"""Whole fits of sequential trials."""

import pandas as pd
import pytest
import staged
from staged import Scenario
from staged_coverage import naive
from typer.testing import CliRunner

import cedcli
from cedcli.cli.main import app
from cedcli.reporting.formats import FORMATS
from tests.helpers import ROOT, SHARED, effect, needs_shared, write_trial
from tests.sequential.shortcuts import gaussian_config

SHORT = {"mcmc.chains": 8, "mcmc.warmup": 60, "mcmc.draws": 40}


def test_the_simulated_sample_is_near_its_true_means():
    run = cedcli.fit(ROOT / "configs/therapy_simulated.yaml")
    both = run.effects.merge(
        pd.read_csv(ROOT / "sample_data/therapy_simulated_truth.csv", keep_default_na=False)
    )
    assert run.trusted and len(both) == 21
    assert (abs(both["mean"] - both["truth"]) < 3 * both["sd"]).all()


@pytest.mark.filterwarnings("ignore::cedcli.UntrustedRunWarning")
@pytest.mark.parametrize("eligible", ["non-responders", "noisy"])
@pytest.mark.long
def test_a_skewed_trial_with_dropout_finds_what_as_treated_misses(eligible):
    scenario = Scenario(outcome="skewed", eligible=eligible, dropout=True)
    frame = staged.simulate(scenario, 4000, seed=0)
    overrides = SHORT | {"estimands.population": ["super", "finite"]}
    run = cedcli.fit(staged.config(scenario), frame, overrides=overrides, workers=1, quiet=True)
    truth = staged.complier_means(scenario, 4000, seed=0)
    for population in ("super", "finite"):
        for name in ("01", "10", "11"):
            row = effect(run, f"LATE({name},00)", population=population)
            assert abs(row["mean"] - truth[name] + truth["00"]) < 3.5 * row["sd"]
    assert abs(naive(frame, per_protocol=False) - row["mean"]) > 3.5 * row["sd"]


@pytest.mark.parametrize("family", ["poisson", "beta_binomial", "bernoulli"])
@pytest.mark.long
def test_other_families_with_several_intermediates_and_clusters(family, quick_fit):
    scenario = Scenario(stages=3, clusters=10)
    frame, config = staged.simulate(scenario, 500, seed=0), staged.config(scenario)
    most = 1 if family == "bernoulli" else 6
    frame = frame.assign(
        y=frame["y"].round().clip(0, most), n=6, well=frame["x"] + frame["mid1"] > 0
    )
    config["data"]["stages"][0]["intermediates"] += [{"well": "bernoulli"}]
    config["data"] |= {"trials": "n"} if family == "beta_binomial" else {}
    overrides = {"model.family": family, "estimands.population": ["super", "finite"]}
    run = quick_fit(config, frame, overrides | {"model.trust_shape": family != "bernoulli" or None})
    means = run.effects[run.effects["estimand"].str.fullmatch(r"mean\(\d{3}\)|mean\(1\):well")]
    assert len(means) == 18 and (means["mean"] > 0).all()
    assert "outcome.slopes[complier(101), well]" in set(run.parameters["parameter"])


def test_a_skewed_intermediate_named_gaussian_withholds_the_means(quick_fit):
    frame = staged.simulate(Scenario(intermediate="skewed"), 1500, seed=0)
    run = quick_fit(gaussian_config(Scenario()), frame)
    assert "intermediate.mid1" in run.record["verdict"]["shape"]["failed"]
    assert any("the family of mid1 to flexible" in problem for problem in run.problems)
    assert run.effects.query("estimand != 'share'")["mean"].isna().all()


def test_names_stay_text_and_new_regimes_need_no_overwrite(quick_fit):
    name, config = "50%_&<b>", staged.config(Scenario()) | {"estimands": {}}
    frame = staged.simulate(Scenario(), 300, seed=0).rename(columns={"mid1": name})
    config["data"]["stages"][0]["intermediates"] = [name]
    first = quick_fit(config, frame)
    run = quick_fit(
        config, frame, {"estimands.regimes.a_b": [1, {"treat_if": name, "below": "scan"}]}
    )
    assert run.parameters.equals(first.parameters) and len(run.effects) > len(first.effects)
    text = {format: cedcli.summarize(run, first, format=format) for format in FORMATS}
    assert name in text["table"] and name not in text["latex"] and name not in text["markdown"]
    assert "a_b" not in text["latex"]
    assert len(quick_fit(config, frame).effects) == len(first.effects)


@needs_shared
def test_new_haven_needs_compliance_by_stage(tmp_path):
    stages = [{"assignment": f"z{at}", "uptake": f"d{at}"} for at in (1, 2)]
    frame = pd.read_csv(SHARED / "data/newhaven_factorial.csv")
    path = write_trial(
        tmp_path, frame, {"design": "sequential", "data": {"stages": stages, "outcome": "y"}}
    )
    for command in ("check", "fit"):
        result = CliRunner().invoke(app, [command, str(path)])
        assert result.exit_code == 2
        assert "rows 179, 181" in result.stderr and "by_stage" in result.stderr
    run = cedcli.fit(path, overrides={"assumptions.compliance": "by_stage"})
    # Only those who comply at both stages take both, so this one mean has a plain estimate.
    row, both = effect(run, "mean(11)"), frame.query("d1 == 1 and d2 == 1")
    assert run.trusted and abs(row["mean"] - both["y"].mean()) < 0.5 * row["sd"]
