"""Whole fits against answers from elsewhere."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import cedcli
from tests.helpers import ROOT, SHARED, effect, needs_shared

REFERENCES = """binomial binomial_full flu flu_no_exclusion gaussian_gaps masks sequential traps
two_modes worms"""


def compare(run, name):
    expected = SHARED / "reference" / f"{name}.expected.csv"
    command = [sys.executable, SHARED / "bin/compare-effects", run.folder / "effects.csv", expected]
    return subprocess.run(command, capture_output=True, text=True)


@needs_shared
@pytest.mark.parametrize("name", REFERENCES.split())
@pytest.mark.long
def test_reference_posterior(name):
    run = cedcli.fit(SHARED / "reference" / f"{name}.yaml", overrides={"mcmc.target_ess": 4000})
    assert run.trusted, run.problems
    comparison = compare(run, name)
    assert comparison.returncode == 0, comparison.stdout
    if name == "flu_no_exclusion":
        assert compare(run, "flu").returncode == 1


@pytest.mark.parametrize(
    ("exclusion", "mean", "sd"), [("never_taker", 3.13, 1.17), ([], 2.76, 2.46)]
)
def test_vitamin_a(exclusion, mean, sd):
    overrides = {"assumptions.exclusion": exclusion, "mcmc.target_ess": 10_000}
    row = effect(cedcli.fit(ROOT / "configs/vitamin_a.yaml", overrides=overrides), "PCE")
    rounding = 0.005
    assert abs(1000 * row["mean"] - mean) < 4000 * row["mcse"] + rounding
    assert abs(1000 * row["sd"] - sd) < 4 * sd / np.sqrt(2 * row["ess_tail"]) + rounding


def test_the_simulated_sample_is_near_its_true_effects():
    run = cedcli.fit(ROOT / "configs/bednets_simulated.yaml")
    assert run.trusted
    truth = pd.read_csv(ROOT / "sample_data/bednets_simulated_truth.csv", keep_default_na=False)
    both = run.effects.merge(truth)
    assert len(both) == len(run.effects)
    assert (abs(both["mean"] - both["truth"]) < 3 * both["sd"]).all()
