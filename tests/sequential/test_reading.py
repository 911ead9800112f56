"""Histories, support, and what is refused."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import staged
from hypothesis import given
from hypothesis import strategies as st
from staged import Scenario

import cedcli
from cedcli.designs.sequential.stages import Stage
from cedcli.designs.sequential.strata import Strata
from cedcli.designs.uptake import UPTAKE
from tests.helpers import write_trial
from tests.sequential.shortcuts import study_of

CONFIG, FRAME = staged.config(Scenario()), staged.simulate(Scenario(), 600, seed=0)
AGAIN = Scenario(eligible="non-responders")
MARK = st.sampled_from([0, 1, np.nan])


@given(st.lists(st.tuples(MARK, MARK), min_size=2, max_size=5))
def test_a_stratum_is_possible_unless_a_stage_rules_it_out(history):
    stages = [Stage(np.ones(1), np.array([z]), np.array([w]), None, {}) for z, w in history]
    strata = Strata([(name,) * len(stages) for name in UPTAKE])
    seen = [(int(z), w) for z, w in history if not np.isnan(z + w)]
    expected = [all(shows[z] == w for z, w in seen) for shows in UPTAKE.values()]
    assert strata.possible(stages)[0].tolist() == expected


def test_six_of_the_sixteen_histories_contradict_constant_compliance():
    every = pd.DataFrame(product((0, 1), repeat=4), columns=["z1", "w1", "z2", "w2"])
    frame = pd.concat([every.assign(x=0, mid1=0, y=0), FRAME], ignore_index=True)
    check = cedcli.check(CONFIG, frame)
    assert check.groups["contradicts"].sum() == 6 and check.groups["people"].sum() == len(frame)
    assert cedcli.summarize(check).count("CONTRADICTS") == 6
    assert not check.design["estimand"].str.startswith("LATE").any()
    with pytest.raises(cedcli.InputError, match=r"(?s)rows 1, 4, 6, 9, 11, 14\..*by_stage"):
        cedcli.fit(CONFIG, frame)
    by_stage = cedcli.check(CONFIG, frame, overrides={"assumptions.compliance": "by_stage"})
    assert by_stage.refusal is None and len(by_stage.record["strata"]) == 9


def test_sequences_that_the_design_could_not_assign_are_left_out():
    frame = staged.simulate(AGAIN, 1200, seed=0).fillna({"z2": 0})
    frame["w2"] = frame["w2"].fillna(frame["w1"] * (1 - frame["z1"]))
    record = cedcli.check(CONFIG, frame).record
    assert list(record["unsupported"]) == ["01", "11"]
    assert [list(each["members"]) for each in record["comparisons"][:2]] == [
        ["00", "10"],
        ["rescue"],
    ]


def test_an_arm_that_is_never_randomized_again_has_one_sequence():
    scenario = Scenario(eligible="treated non-responders")
    record = cedcli.check(staged.config(scenario), staged.simulate(scenario, 600, seed=0)).record
    assert list(record["comparisons"][0]["members"]) == ["0-", "10", "11"]
    assert "after 0, never; after 1, exactly if mid1 is below 0." in record["notes"][0]


def test_what_the_ineligible_have_at_that_stage_makes_no_difference():
    frame, config = staged.simulate(AGAIN, 600, seed=0), staged.config(AGAIN)
    filled = frame.astype({"z2": object}).fillna({"z2": "not randomized", "w2": 1})
    hashes = {study_of(config, each).trial.fingerprint() for each in (frame, filled)}
    assert len(hashes) == 1


def test_a_record_ends_at_a_missing_intermediate_and_the_output_says_so():
    study = study_of(CONFIG, FRAME.assign(mid1=FRAME["mid1"].mask(FRAME.index < 30)))
    assert np.isnan(study.mixture().responses[-1].values).sum() == 30
    assert "30 people lack an intermediate" in study.describe()["notes"][0]


def test_a_threshold_on_a_tied_value_keeps_its_side():
    frame = FRAME.assign(mid1=(FRAME["mid1"] * 3).round() / 10 + 1000)
    rules = {key: ["treat", {"treat_if": "mid1", key: 1000.1}] for key in ("below", "at_least")}
    study = study_of(CONFIG, frame, {"estimands.regimes": rules})
    column = study.trial.design.matrix[:, 2].astype(np.float32)
    for key, expected in (
        ("below", frame["mid1"] < 1000.05),
        ("at_least", frame["mid1"] > 1000.05),
    ):
        assert study._menu.regimes[key].rules[1].holds(lambda _: column).tolist() == list(expected)


@pytest.mark.parametrize(
    ("frame", "pattern"),
    [
        (FRAME.assign(z2=FRAME["z2"].mask(FRAME.index == 7)), "'z2'.*row 7.*'eligible'"),
        (FRAME.assign(z1=FRAME["z1"].mask(FRAME.index == 7)), "'z1'.*row 7"),
        (FRAME.assign(z2=1), "'z2'.*not randomized"),
        (FRAME.assign(w2=FRAME["w2"] + 1), r"(?s)Under data.stages.*uptake: \{column: w2"),
        (FRAME.assign(mid1=3), "'mid1'"),
    ],
)
def test_bad_data_is_named(frame, pattern):
    with pytest.raises(cedcli.InputError, match=pattern):
        cedcli.check(CONFIG, frame)


@pytest.mark.parametrize(
    ("old", "new", "pattern"),
    [
        ("design: sequential\n", "", "line 3: data.stages: this key is for design: sequential"),
        ("uptake: w2", "uptak: w2", "line 10: data.stages.uptak: .*'uptake'"),
        ("uptake: w2", "uptake: w1", "line 10: .*'w1' is already"),
        ("outcome: y", "outcome: y\n  uptake: w1", "line 12: data.uptake: .*each of data.stages"),
        ("treat_if: mid1", "treat_if: mid2", "line 18: .*Did you mean 'mid1'"),
        ("- treat\n", "- {treat_if: mid1, below: 0}\n", "rule for stage 1 needs"),
        ("- treat\n", "- __import__('os')\n", "is not a decision"),
        ("- treat\n    ", "", "give 2 decisions"),
        ("rescue:", "'=1+1':", "cannot name a regime"),
        ("below: 0.5", "above: 0.5", "unknown key"),
        ("compliance: constant", "homogeneity: 4b", "is for design: encouragement"),
        ("compliance: constant", "exclusion: never_taker", "assumes it for every stratum"),
        (
            "assumptions:",
            "priors: {intermediate: {variance: 'gamma(1, 1)'}}\nassumptions:",
            "no effect",
        ),
    ],
)
def test_a_bad_config_is_named_with_its_line(old, new, pattern, tmp_path):
    path = write_trial(tmp_path, FRAME, CONFIG)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(cedcli.InputError, match=pattern):
        cedcli.check(path)
