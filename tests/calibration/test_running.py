"""`ced calibrate`, from a config to its folder."""

from pathlib import Path

import pandas as pd
import pytest
import yaml
from planted import zeng_slip

import cedcli
from tests.helpers import ced

pytestmark = pytest.mark.filterwarnings("ignore::cedcli.UntrustedRunWarning")
PLAN = {
    "data": {"assignment": "z", "uptake": "d", "outcome": "y"},
    "model": {"family": "gaussian"},
    "assumptions": {"exclusion": ["never_taker"]},
    "simulation": {
        "people": 200,
        "shares": {"never_taker": 0.4, "complier": 0.6},
        "outcome": {"means": {"never_taker": -1, "complier": [0, 0.6]}},
    },
}
SHORT = {"mcmc.warmup": 20, "mcmc.draws": 20, "mcmc.target_ess": 20}


def calibrate(overrides=None, **options):
    options = {"replicates": 2, "output": "out", "workers": 1, "quiet": True} | options
    return cedcli.calibrate(PLAN, overrides=SHORT | (overrides or {}), **options)


def compliers(found):
    return found.table.query("estimand == 'PCE' and stratum == 'complier'")


def test_intervals_cover_unless_the_truth_breaks_exclusion():
    row = compliers(calibrate({"mcmc.draws": 40}, replicates=30)).iloc[0]
    assert row["truth"] == pytest.approx(0.6) and abs(row["bias"]) < 3.5 * row["bias_mcse"]
    assert row["coverage"] > 0.95 - 3.5 * (0.95 * 0.05 / 30) ** 0.5 and row["failed"] < 4
    broken = {"simulation.outcome.means.never_taker": [-1, 1], "model.family": "flexible"}
    row = compliers(calibrate(broken, replicates=6, output="broken")).iloc[0]
    assert row["bias"] > 3.5 * row["bias_mcse"] and row["coverage"] < 0.6


@pytest.mark.long
def test_ranks_are_uniform_until_a_bug_is_planted():
    overrides = {"estimands.population": "finite", "simulation.people": 60}
    assert calibrate(overrides, replicates=40, ranks=True).problems == []
    with zeng_slip():
        found = calibrate(overrides, replicates=40, ranks=True, output="bug")
    assert "not uniform" in found.problems[-1] and Path("bug/ranks.svg").exists()


def test_shards_workers_and_extending_change_no_number():
    grid = {"people": [100, 300]}
    calibrate(replicates=3, output="whole", workers=2, **grid)
    assert calibrate(shard="2/3", **grid) is None
    calibrate(**grid)
    found = calibrate(replicates=3, **grid)
    for name in ("calibration.csv", "replicates.csv", "power.svg"):
        assert Path("out", name).read_bytes() == Path("whole", name).read_bytes()
    assert compliers(found)["people"].tolist() == [100, 300]
    assert not Path("out/checkpoints").exists()


def test_nothing_is_replaced_unasked():
    before = calibrate(replicates=3).table
    for options, message in [
        ({"replicates": 2}, "3 replicates, more than"),
        ({"overrides": {"mcmc.seed": 3}}, "mcmc.seed"),
        ({"overrides": {"simulation.people": 90}}, "different calibration"),
    ]:
        with pytest.raises(cedcli.InputError, match=message):
            calibrate(**options)
    assert calibrate(replicates=3).table.equals(before)
    assert calibrate(ranks=True, overwrite=True) and not Path("out/calibration.csv").exists()
    Path("calibration.csv").write_text("mine")
    with pytest.raises(cedcli.InputError, match="no record that ced wrote"):
        calibrate(output=".", overwrite=True)


def test_refused_trials_are_counted_with_their_reason():
    shares = {"never_taker": 0.5, "complier": 0.1, "always_taker": 0.4}
    weak = {"simulation.shares": shares, "simulation.people": 80, "simulation.outcome.means": 0}
    found = calibrate(weak, replicates=8)
    refused = found.record["failures"]["there is no sign of any complier"]
    rows = pd.read_csv("out/replicates.csv")
    assert 0 < refused == rows["estimand"].isna().sum() <= compliers(found)["failed"].item()
    assert "fits failed" in found.problems[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clusters": [10]}, "give --people"),
        ({"people": [5]}, "at least 20"),
        ({"people": [100], "ranks": True}, "one size"),
        ({"replicates": 1}, "at least 2"),
        ({"replicates": 10**7}, "at most"),
        ({"overrides": {"model.slopes": "shared"}}, "has no effect"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(options, message):
    with pytest.raises(cedcli.InputError, match=message):
        calibrate(**options)
    assert not Path("out").exists()


def test_without_a_stated_truth_each_replicate_has_a_posterior_draw():
    cedcli.simulate(PLAN, output=".")
    short = [f"--set={key}={value}" for key, value in SHORT.items()]
    done = ced("calibrate", "simulated.yaml", "--replicates=4", "--people=150", *short)
    assert "posterior draws as truths" in done.stdout and "150 people" in done.stdout
    rows = pd.read_csv("results/simulated_calibration/replicates.csv")
    assert rows.query("estimand == 'ITT'")["truth"].nunique() == 4


def test_submit_passes_the_study_on():
    Path("plan.yaml").write_text(yaml.safe_dump(PLAN))
    done = ced("submit", "calibrate", "plan.yaml", "--people=100,200", "--dry-run")
    assert "--array=1-20" in done.stdout and "--replicates=200 --people=100,200" in done.stdout
