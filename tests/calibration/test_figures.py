"""The summaries, on replicates whose answers are known."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from cedcli.calibration.performance import performance
from cedcli.calibration.uniformity import GRID, band, p_value, ranks_below

KEY = {"stratum": "complier", "assumption": "", "population": "super", "subgroup": ""}


def test_a_normal_estimator_has_its_textbook_figures():
    count, estimate = 4000, np.random.default_rng(0).normal(2.3, 1, 4000)
    rows = {"truth": 2.0, "estimate": estimate, "lower": estimate - 1.96, "upper": estimate + 1.96}
    table = pd.DataFrame(rows | KEY | {"estimand": "PCE", "people": 50, "failure": "", "flag": ""})
    (row,) = performance(table, "people", count).to_dict("records")
    expected = {"bias": 0.3, "rmse": np.hypot(1, 0.3), "power": norm.sf(1.96 - 2.3)}
    expected["coverage"] = norm.cdf(1.96 - 0.3) - norm.cdf(-1.96 - 0.3)
    for name, value in expected.items():
        assert abs(row[name] - value) < 3.5 * row[f"{name}_mcse"] < 0.06
    assert row["width"] == pytest.approx(3.92)


def test_failures_are_counted_and_detect_nothing():
    rows = {"truth": 1.0, "estimate": [1, 1, 9, np.nan], "lower": 0.5, "upper": 2.0, "people": 50}
    rows |= {"estimand": "PCE", "failure": ["", "", "unconverged", ""], "flag": ["", "x", "", ""]}
    (row,) = performance(pd.DataFrame(rows | KEY), "people", 5).to_dict("records")
    assert (row["failed"], row["flagged"], row["power"], row["bias"]) == (3, 1, 0.4, 0)


def test_the_band_has_its_level_and_catches_a_narrow_posterior():
    generator = np.random.default_rng(0)
    uniform, (low, high) = generator.random((3000, 300)), band(300, 1)
    chances = np.array([p_value(each) for each in uniform])
    curves = np.array([ranks_below(each) / 300 for each in uniform])
    outside = ((curves < low) | (curves > high)).any(axis=1)
    assert len(low) == len(GRID) and np.mean(outside != (chances < 0.01)) < 0.002
    assert abs(np.mean(chances < 0.05) - 0.05) < 3.5 * np.sqrt(0.05 * 0.95 / 3000)
    assert p_value(norm.cdf(generator.normal(0, 1.5, 300))) < 1e-4
