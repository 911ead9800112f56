import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

import cedcli
from cedcli.designs.encouragement.bounds import imbens_manski
from tests.helpers import config_for, design_row, simulate

CONFIG = config_for("flexible", covariates=()) | {"assumptions": {"homogeneity": ["4b", "5b"]}}


def by_linear_programming(frame, arm, sign):
    """The compliers' extreme mean, over every way of making each person partly a complier."""
    rates = frame.groupby("z")["d"].mean()
    values = frame.query("z == @arm and d == @arm")["y"].dropna()
    count = len(values) * (rates[1] - rates[0]) / (rates[1] if arm else 1 - rates[0])
    best = optimize.linprog(sign * values, A_eq=[[1] * len(values)], b_eq=[count], bounds=(0, 1))
    return sign * best.fun / count


@settings(max_examples=8)
@given(st.integers(0, 1000))
def test_bounds_are_the_extremes_that_the_data_allow(seed):
    frame = simulate("flexible", seed=seed, gaps=True)
    found = cedcli.check(CONFIG, frame)
    (low_0, high_0), (low_1, high_1) = (
        [by_linear_programming(frame, arm, sign) for sign in (1, -1)] for arm in (0, 1)
    )
    donor = frame.query("z == 1 and d == 0")["y"].mean()
    expected = {
        ("PCE", ""): (low_1 - high_0, high_1 - low_0),
        ("NEE0", "4b"): (donor - high_0, donor - low_0),
        ("iTME1", "4b"): (low_1 - donor, high_1 - donor),
    }
    for (estimand, assumption), ends in expected.items():
        row = design_row(found, estimand, "complier", "bounds", assumption)
        assert tuple(row[["lower_bound", "upper_bound"]]) == pytest.approx(ends)
        assert row["lower"] < ends[0] < ends[1] < row["upper"]


@given(st.floats(0, 20), st.sampled_from([0.5, 0.9, 0.95, 0.99]), st.floats(1, 500))
def test_the_critical_value_solves_imbens_and_manskis_equation(gap, level, df):
    (critical,) = imbens_manski(np.array([gap]), level, df)
    assert stats.t.cdf(critical + gap, df) - stats.t.cdf(-critical, df) == pytest.approx(level)


def test_the_bootstrap_resamples_clusters():
    """When everyone complies the bounds are the ITT, and their interval must be its interval."""
    frame = simulate("gaussian", people=600, clusters=30).assign(d=lambda frame: frame["z"])
    frame["y"] += np.random.default_rng(0).normal(0, 6, 30)[frame["site"]]

    def width(found, *key):
        row = design_row(found, *key)
        return row["upper"] - row["lower"]

    clustered, plain = (
        cedcli.check(config_for("gaussian", each, covariates=()), frame) for each in (True, False)
    )
    expected = pytest.approx(width(clustered, "ITT", "all", "difference"), rel=4 / np.sqrt(2000))
    assert width(clustered, "PCE", "complier", "bounds") == expected
    assert width(plain, "PCE", "complier", "bounds") != expected


def test_a_group_of_three_people_gets_no_interval():
    frame = simulate().assign(d=lambda frame: frame["d"] * frame["z"])
    extra = frame.query("z == 0").head(3).assign(d=1, y=1)
    found = cedcli.check(config_for(), pd.concat([frame, extra]))
    assert np.isnan(design_row(found, "PCE", "always_taker", "bounds")["upper"])
    assert np.isfinite(design_row(found, "PCE", "complier", "bounds")["upper"])
