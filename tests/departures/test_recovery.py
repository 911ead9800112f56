"""On simulated trials in which an assumption fails by a known amount, that amount gives the truth.

Each test's negative control is the main fit, which must miss the truth by far.
"""

import numpy as np
import pandas as pd
import pytest

import cedcli
from cedcli.designs.uptake import UPTAKE
from tests.helpers import config_for

pytestmark = pytest.mark.filterwarnings("ignore::cedcli.UntrustedRunWarning")
SHORT = {"mcmc.chains": 4, "mcmc.warmup": 80, "mcmc.draws": 200}


def trial(family, means, shares, people=40_000):
    """`means` give each stratum's outcome under control, and if encouraged."""
    generator = np.random.default_rng(0)
    stratum, arm = generator.choice(len(shares), people, p=shares), np.arange(people) % 2
    mean = np.array([*means.values()])[stratum, arm]
    outcome = {
        "bernoulli": lambda: generator.binomial(1, mean),
        "poisson": lambda: generator.poisson(mean),
        "gaussian": lambda: generator.normal(mean, 0.3).round(1),
        "flexible": lambda: generator.logistic(mean, 0.3).round(1),
    }[family]()
    uptake = np.array([UPTAKE[name] for name in means])[stratum, arm]
    return pd.DataFrame({"z": arm, "d": uptake, "y": outcome})


def analysed(config, frame, analysis, values, **assumptions):
    overrides = SHORT | {"sensitivity.analyses": analysis, f"sensitivity.{analysis}": values}
    overrides |= {f"assumptions.{key}": value for key, value in assumptions.items()}
    return cedcli.sensitivity(config, frame, overrides=overrides, workers=1, quiet=True)


def check(run, truth, value, **key):
    """Returns the row."""
    table = run.sensitivity.table
    rows = table[(table[[*key]] == pd.Series(key)).all(axis=1)]
    main, found = (rows.loc[(rows["value"] - at).abs().idxmin()] for at in (0, value))
    assert found["value"] == pytest.approx(value, rel=0.1)
    assert abs(found["mean"] - truth) < 3.5 * found["sd"], found
    assert abs(main["mean"] - truth) > 5 * main["sd"]
    return found


def plain(family):
    """An assumption that fails can make the main fit's shape fail too."""
    config = config_for(family, clustered=False, covariates=())
    config["model"] |= {"trust_shape": True} if family in ("poisson", "gaussian") else {}
    return config


@pytest.mark.parametrize(
    ("means", "estimand", "truth"),
    [
        # Encouraged and without uptake, compliers would have 0.3 + 0.1.
        ({"never_taker": (0.25, 0.3), "complier": (0.35, 0.7)}, "iTME1", 0.7 - 0.4),
        # Under control and with uptake, they would have 0.5 + 0.1.
        ({"complier": (0.3, 0.7), "always_taker": (0.5, 0.6)}, "iTME0", 0.6 - 0.3),
    ],
)
def test_a_departure_from_4b(means, estimand, truth):
    frame = trial("bernoulli", means, [0.5, 0.5])
    run = analysed(plain("bernoulli"), frame, "homogeneity", [0.1], homogeneity="4b")
    check(run, truth, 0.1, estimand=estimand, stratum="complier")
    check(run, truth / 2, 0.1, estimand=estimand, stratum="all")


def test_a_departure_from_5b_and_its_tipping_point():
    frame = trial("bernoulli", {"never_taker": (0.3, 0.3), "complier": (0.4, 0.7)}, [0.5, 0.5])
    settings = {"homogeneity": "5b", "exclusion": "never_taker"}
    run = analysed(plain("bernoulli"), frame, "homogeneity", [0.1, 0.5], **settings)
    check(run, 0.3 - 0.1, 0.1, estimand="iTME1", stratum="complier")
    main = run.effects.query("estimand == 'iTME1' and stratum == 'complier'").iloc[0]
    found = run.sensitivity.record["analyses"]["homogeneity"]
    assert found["curves"][0]["tipping_points"] == [pytest.approx(main["lower"])]
    assert f"is {main['lower']:.2f} higher than the never-takers'" in found["sentences"][0]


@pytest.mark.parametrize(
    ("family", "stratum"),
    [("bernoulli", "never_taker"), ("poisson", "always_taker"), ("flexible", "never_taker")],
)
def test_a_direct_effect(family, stratum):
    means = dict(
        sorted({"complier": (0.4, 0.6), stratum: (0.3, 0.45)}.items(), key=lambda e: UPTAKE[e[0]])
    )
    frame = trial(family, means, [0.5, 0.5])
    run = analysed(
        plain(family), frame, "direct_effect", [0.15], exclusion=stratum, homogeneity="5b"
    )
    found = check(run, 0.2, 0.15, estimand="PCE", stratum="complier")
    rows = run.sensitivity.table.query("method == 'refit'").set_index(["estimand", "stratum"])[
        "mean"
    ]
    assert rows["PCE", stratum] == pytest.approx(found["value"], rel=0.01)
    assert rows["ITT", "all"] == pytest.approx(0.175, abs=0.025)
    assert rows[f"NEE{int(stratum == 'always_taker')}", "complier"] == pytest.approx(
        rows["PCE", stratum]
    )


def test_a_share_of_defiers():
    means = {"never_taker": (0, 0), "complier": (1, 2), "always_taker": (3, 3), "defier": (4, -1)}
    frame, both = (
        trial("gaussian", means, [0.3, 0.3, 0.3, 0.1], 4000),
        ["never_taker", "always_taker"],
    )
    overrides = SHORT | {"sensitivity.analyses": "defiers", "sensitivity.defiers": 0.1}
    overrides |= {"assumptions.exclusion": both}
    run = cedcli.sensitivity(plain("gaussian"), frame, overrides=overrides, workers=1, quiet=True)
    rows = run.sensitivity.table.query("estimand == 'PCE' and value == 0.1").set_index("stratum")
    for stratum, truth in (("complier", 1), ("defier", -5)):
        assert abs(rows.loc[stratum, "mean"] - truth) < 3.5 * rows.loc[stratum, "sd"] < 0.2
    assert abs(run.design.query("method == 'wald'")["estimate"].item() - 1) > 1


@pytest.mark.parametrize("arm", ["control", "encouraged"])
def test_missing_outcomes_that_are_higher(arm):
    means = {"never_taker": (0, 0), "complier": (0, 0.5), "always_taker": (0.5, 0.5)}
    frame = trial("flexible", means, [0.3, 0.5, 0.2])
    rate = np.where(frame["d"] == 1, 0.2, 0.4) * (frame["z"] == (arm == "encouraged"))
    # Those who are lost stand 0.6 above those who stay, and their group's mean is as it was.
    frame["y"] = (frame["y"] - 0.6 * rate).mask(np.random.default_rng(1).random(len(frame)) < rate)
    both = ["never_taker", "always_taker"]
    run = analysed(plain("flexible"), frame, "missing_outcome", [0.6], exclusion=both)
    check(run, 0.5, 0.6, estimand="PCE", stratum="complier")
    check(run, 0.25, 0.6, estimand="ITT")


def staged_trial(people=30_000):
    generator = np.random.default_rng(0)
    complier, (first, second) = (
        generator.random(people) < 0.6,
        generator.integers(0, 2, (2, people)),
    )
    frame = pd.DataFrame(
        {"z1": first, "w1": first * complier, "z2": second, "w2": second * complier}
    )
    frame["y"] = generator.normal(0.3 * frame["w1"] + 0.2 * frame["w2"], 0.5).round(1)
    stages = [{"assignment": f"z{stage}", "uptake": f"w{stage}"} for stage in (1, 2)]
    config = {"design": "sequential", "data": {"stages": stages, "outcome": "y"}}
    return config | {"model": {"family": "gaussian", "trust_shape": True}}, frame, complier


@pytest.mark.parametrize("model", [{"family": "gaussian", "trust_shape": True}, {}])
@pytest.mark.long
def test_a_direct_effect_of_each_assignment_in_stages(model):
    config, frame, complier = staged_trial(20_000)
    config["model"] = model
    frame["y"] += 0.2 * (frame["z1"] + frame["z2"]) * ~complier
    check(analysed(config, frame, "direct_effect", [0.2]), 0.5, 0.2, estimand="LATE(11,00)")


def test_dropouts_with_higher_outcomes_in_stages():
    config, frame, _ = staged_trial()
    rate = 0.3 * (frame["z1"] == 0)
    lost = np.random.default_rng(1).random(len(frame)) < rate
    frame["y"] = (frame["y"] - 0.5 * rate).mask(lost)
    frame.loc[lost & (frame.index % 2 == 0), ["z2", "w2"]] = np.nan
    check(analysed(config, frame, "missing_outcome", [0.5]), 0.5, 0.5, estimand="LATE(11,00)")


@pytest.mark.parametrize("design", ["encouragement", "sequential"])
@pytest.mark.long
def test_missing_uptake_that_was_really_all_0(design):
    if design == "sequential":
        (config, complete, _), column = staged_trial(3000), "w2"
    else:
        means = {"never_taker": (0.1, 0.1), "complier": (0.4, 0.7)}
        config, complete, column = (
            plain("bernoulli"),
            trial("bernoulli", means, [0.5, 0.5], 3000),
            "d",
        )
    frame = complete.assign(
        **{column: complete[column].mask((complete[column] == 0) & (complete.index % 3 == 0))}
    )
    overrides = SHORT | {"sensitivity.analyses": "missing_uptake"}
    table = cedcli.sensitivity(
        config, frame, overrides=overrides, workers=1, quiet=True
    ).sensitivity.table
    whole = cedcli.fit(
        config, complete, overrides=SHORT, output="whole", workers=1, quiet=True
    ).effects
    rows = table.merge(whole, on=["estimand", "stratum"], suffixes=("", "_whole"))
    gaps = (rows["mean"] - rows["mean_whole"]).abs().groupby(rows["value"]).max()
    assert gaps[0] < 1e-9 and gaps[1] > 0.005
