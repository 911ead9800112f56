"""Design-based figures against those from elsewhere."""

import numpy as np
import pandas as pd
import pytest

import cedcli
from cedcli.analysis.regression import Comparison, ratio
from tests.helpers import SHARED, design_row, needs_shared

pytestmark = needs_shared


def read(name):
    return pd.read_csv(SHARED / "data" / f"{name}.csv")


def check(name, assumptions=None, **roles):
    frame = read(name)
    data = {"assignment": "z", "uptake": "d", "outcome": "y", **roles}
    data |= {"cluster": "cluster"} if "cluster" in frame else {}
    return cedcli.check({"data": data, "assumptions": assumptions}, frame)


# From R's clubSandwich 0.5.8: coef_test(lm(...), vcov = "CR2"), with weights for the blocks.
@pytest.mark.parametrize(
    ("name", "roles", "expected"),
    [
        ("hk_masks", {}, (0.077711975, 0.037408082, 83.694613)),
        (
            "hk_masks",
            {"covariates": ["male", "age", "vaccinated"]},
            (0.068958778, 0.035845093, 82.995742),
        ),
        (
            "hk_masks",
            {"block": "index_male", "covariates": "age"},
            (0.072474472, 0.035930744, 80.867163),
        ),
        ("worms_kenya", {}, (-0.25650034, 0.062302604, 42.880003)),
        (
            "worms_kenya",
            {"covariates": ["dist_lake", "school_score_96"]},
            (-0.27284405, 0.048615193, 36.517922),
        ),
        ("jobs2", {}, (0.067450024, 0.050299523, 595.44578)),
        ("jobs2", {"block": "marital"}, (0.075946924, 0.050010538, 585.66779)),
    ],
)
def test_itt_matches_clubsandwich(name, roles, expected):
    method = "adjusted" if "covariates" in roles else "difference"
    row = design_row(check(name, **roles), "ITT", "all", method)
    tolerance = 1e-3 if "block" in roles else 1e-6  # it adjusts for unequal weights another way
    assert tuple(row[["estimate", "se", "df"]]) == pytest.approx(expected, rel=tolerance)


# The listed errors have no small-sample adjustment, which adds up to 5% with few clusters.
@pytest.mark.parametrize(
    ("name", "wald", "error", "rounding"),
    [
        ("worms_kenya", -0.305, 0.076, 0.0005),
        ("hk_masks", 0.146, 0.073, 0.0005),
        ("kansas_city", 0.070, 0.039, 0.0005),
        ("spandana", 3998, 3196, 0.5),
        ("microcredit_mexico", -667, 726, 0.5),
        ("beijing_dorms", 0.149, 0.026, 0.0005),
        ("oregon", 1.57, 0.85, 0.005),
        ("flu", -0.125, 0.090, 0.0005),
        ("jobs2", 0.109, 0.081, 0.0005),
        ("jtpa_men", 1825, 928, 0.5),
    ],
)
def test_wald_matches_the_listed_one(name, wald, error, rounding):
    row = design_row(check(name), "PCE", "complier", "wald")
    assert row["estimate"] == pytest.approx(wald, abs=rounding)
    assert error - rounding <= row["se"] <= 1.05 * error + rounding


def test_weighted_estimates_match_the_published_ones():
    def comparison(frame, block, covariates):
        columns = frame["z"], frame["cluster"], block, frame["weight"], covariates
        return Comparison(*(each.to_numpy() for each in columns))

    frame = read("spandana").dropna(subset="y")
    itt = comparison(frame, 0 * frame["z"], frame.filter(like="area_")).estimate(
        frame["y"].to_numpy()
    )
    assert (round(itt.value), itt.error) == (354, pytest.approx(314, rel=0.05))
    frame = read("oregon").dropna(subset="y")
    weighted = comparison(frame, frame["n_on_list"], frame[[]])
    wald = ratio(*(weighted.estimate(frame[name].to_numpy()) for name in "yd"), 0.95)
    assert np.round(wald[:2], 2).tolist() == [2.51, 0.85]


def test_the_masks_bounds():
    row = design_row(check("hk_masks"), "PCE", "complier", "bounds")
    assert row[["lower_bound", "upper_bound"]].astype(float).round(3).tolist() == [-0.058, 0.210]


def test_flu_breaks_one_inequality_within_noise():
    found = check("flu", {"exclusion": ["never_taker", "always_taker"]})
    assert ((found.inequalities["share"] < 0).sum(), len(found.inequalities)) == (1, 4)
    assert not found.problems
    assert cedcli.summarize(found).count("broken, within noise") == 1
