"""The design-based estimates, against the formula written out and against known truths."""

import numpy as np
import pytest
import staged
from scipy.special import expit
from staged import Scenario
from staged_coverage import SCENARIOS, naive

import cedcli
from tests.helpers import design_row
from tests.sequential.shortcuts import study_of


def late(check, name):
    return design_row(check, f"LATE({name})", "complier", "weighted")


def test_with_known_chances_the_estimate_is_the_formula():
    frame = staged.simulate(Scenario(), 2000, seed=0)
    frame = frame.assign(half=0.5, chance=expit(0.7 * frame["mid1"] - 0.3))
    config = staged.config(Scenario())
    for stage, name in zip(config["data"]["stages"], ("half", "chance"), strict=True):
        stage["probability"] = name
    weights = 1 / frame["chance"].where(frame["z2"] == 1, 1 - frame["chance"])

    def mean(first, second):
        return np.average(
            frame["y"], weights=weights * (frame["z1"] == first) * (frame["z2"] == second)
        )

    strength = frame.groupby("z1")["w1"].mean().diff()[1]
    expected = (mean(1, frame["mid1"] < staged.RESPONSE) - mean(0, 1)) / strength
    assert late(cedcli.check(config, frame), "rescue,01")["estimate"] == pytest.approx(expected)


@pytest.mark.parametrize("name", ["skewed", "dropout", "noisy-eligibility", "by-stage"])
def test_in_a_large_trial_the_weights_find_the_truth(name):
    scenario = SCENARIOS[name]
    frame = staged.simulate(scenario, 60_000, seed=0)
    truth = staged.complier_means(scenario, 60_000, seed=0)
    study = study_of(staged.config(scenario), frame)
    check = study.inspect()
    assert not check.problems
    for one in ("01", "11", "rescue"):
        row = late(check, f"{one},00")
        assert abs(row["estimate"] - truth[one] + truth["00"]) < 4 * row["se"]
        weights = study._weights.signed(study._menu.regimes[one].rules) * study._weights.staying[""]
        outcome = frame["y"].fillna(0)
        mean = np.average(outcome, weights=weights)
        assert (
            abs(mean - truth[one]) < 4 * np.linalg.norm(weights * (outcome - mean)) / weights.sum()
        )
    row = late(check, "11,00")
    assert abs(naive(frame, per_protocol=False) - row["estimate"]) > 4 * row["se"]


def test_the_standard_error_matches_the_spread_of_the_estimates():
    config = staged.config(Scenario())
    tables = (study_of(config, staged.simulate(Scenario(), 1500, seed)) for seed in range(120))
    rows = [each.design_table().set_index("estimand").loc["LATE(11,00)"] for each in tables]
    ratio = np.std([row["estimate"] for row in rows]) / np.mean([row["se"] for row in rows])
    assert abs(ratio - 1) < 4 / np.sqrt(2 * len(rows))


def test_chances_that_jump_at_a_threshold_are_found():
    frame = staged.simulate(Scenario(), 20_000, seed=0)
    chance = np.where(frame["mid1"] > 1, 0.85, 0.3)
    assigned = (np.random.default_rng(0).random(len(frame)) < chance).astype(int)
    frame = frame.assign(z2=assigned, w2=assigned, w1=frame["z1"])
    weights = study_of(staged.config(Scenario()), frame)._weights.stages[1].assignment
    assert np.mean(abs(1 / weights - np.where(assigned, chance, 1 - chance))) < 0.02


def test_an_effect_of_assignment_on_never_takers_is_noticed():
    frame = staged.simulate(Scenario(one_sided=True), 5000, seed=0)
    frame["y"] += 10 * (frame["z1"] > frame["w1"])
    problems = cedcli.check(staged.config(Scenario()), frame).problems
    assert len(problems) == 1 and "sequence 00" in problems[0]
