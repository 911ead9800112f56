"""Each estimand at one value of the parameters, against its definition written out by hand."""

import numpy as np
import pytest
from scipy import stats

from cedcli.config.load import load_settings
from cedcli.designs.encouragement.study import EncouragementStudy
from tests.helpers import AtOnePoint, config_for, simulate
from tests.model.by_hand import UPTAKE, ByHand

EVERYTHING = {
    "assumptions.monotonicity": False,
    "assumptions.homogeneity": ["4b", "5b", "sequential_ignorability"],
    "estimands.population": ["super", "finite"],
    "estimands.outcome_correlation": 0,
    "estimands.subgroups": [{"age": 40}],
    "estimands.weights": "n",
    "estimands.ratios": True,
    "estimands.profiles": True,
}


def at_one_point(family, frame, overrides, draws=600, clustered=False):
    settings = load_settings(config_for(family, clustered), overrides)
    point = AtOnePoint(EncouragementStudy(settings, frame), draws)
    return point, ByHand(point.posterior, point.position[0], frame)


def defined(model, weight):
    """Every super-population row, from the potential outcomes that each assumption implies."""
    chance = model.chances()
    y = {(s, arm): model.mean(s, arm) for s in chance for arm in (0, 1)}
    weight = weight / weight.sum()
    share = {s: weight @ chance[s] for s in chance}

    def over(stratum, values):
        return weight @ (chance[stratum] * values) / share[stratum]

    def everyone(values):
        return sum(share[s] * over(s, values(s)) for s in chance)

    def seen(arm, uptake):
        own = [s for s in chance if UPTAKE[s][arm] == uptake]
        return sum(chance[s] * y[s, arm] for s in own) / sum(chance[s] for s in own)

    def held(stratum, arm, at, assumption):
        """Y(arm, M(at))"""
        uptake = UPTAKE[stratum][at]
        donor = ("never_taker", "always_taker")[uptake]
        if assumption == "sequential_ignorability":
            return seen(arm, uptake)
        if UPTAKE[stratum][arm] == uptake:
            return y[stratum, arm]
        return y[donor, arm] + (y[stratum, at] - y[donor, at]) * (assumption == "5b")

    rows = {("ITT", "all", ""): everyone(lambda s: y[s, 1] - y[s, 0])}
    rows["ITT_ratio", "all", ""] = everyone(lambda s: y[s, 1]) / everyone(lambda s: y[s, 0])
    for s in chance:
        control, encouraged = over(s, y[s, 0]), over(s, y[s, 1])
        own = {"share": share[s], "mean(0)": control, "mean(1)": encouraged}
        own |= {"PCE": encouraged - control, "PCE_ratio": encouraged / control}
        rows |= {(name, s, ""): value for name, value in own.items()}
    for at in (0, 1):
        for assumption in ("4b", "5b", "sequential_ignorability"):
            net = {s: held(s, 1, at, assumption) - held(s, 0, at, assumption) for s in chance}
            rows[f"NEE{at}", "all", assumption] = overall = everyone(net.get)
            rows[f"iTME{1 - at}", "all", assumption] = rows["ITT", "all", ""] - overall
            for s in ("complier", "defier") if len(assumption) == 2 else ():
                mediated = over(s, y[s, 1] - y[s, 0] - net[s])
                rows[f"NEE{at}", s, assumption] = over(s, net[s])
                rows[f"CNEE{UPTAKE[s][at]}", s, assumption] = over(s, net[s])
                rows[f"iTME{1 - at}", s, assumption] = mediated
                rows |= {(f"CACE{1 - at}", s, assumption): mediated} if s == "complier" else {}
        for s in ("complier", "defier", "all"):
            gap = rows[f"NEE{at}", s, "4b"] - rows[f"NEE{at}", s, "5b"]
            rows[f"homogeneity_gap{at}", s, ""] = gap
    return rows


def label(key, *rest):
    return f"{key[0]}[{', '.join(filter(None, (*key[1:], *rest)))}]"


def test_every_super_population_row_has_its_definition():
    frame = simulate()
    point, model = at_one_point("bernoulli", frame, EVERYTHING, draws=1)
    weight, old = frame["n"].to_numpy(), frame["age"].to_numpy() >= 40
    groups = {"": weight, "age<40": weight * ~old, "age>=40": weight * old}
    found = {name: defined(model, own) for name, own in groups.items()}
    found["age>=40 minus age<40"] = {
        key: value - found["age<40"][key]
        for key, value in found["age>=40"].items()
        if "mean" not in key[0] and "ratio" not in key[0]
    }
    expected = {label(k, "super", g): v for g, rows in found.items() for k, v in rows.items()}
    for stratum, chance in (model.chances() | {"all": 1}).items():
        for name in ("age", "male"):
            mean = np.average(frame[name], weights=weight * chance)
            expected[f"profile({name})[{stratum}, super]"] = mean
    ours = {name: draws[0] for name, draws in point.draws.items() if ", super" in name}
    assert ours == pytest.approx(expected, abs=2e-5)
    assert defined(model, weight) != pytest.approx(defined(model, 1 + 0 * weight), abs=1e-3)


def finite_errors(point, model, frame, values, estimand, subgroup="", weight=1):
    """A mean times its share is a sum over people, whose expectation needs no draws."""
    terms, weight = model.terms(), weight * np.ones(len(frame))
    expected = np.average(terms[estimand[1]] / sum(terms.values()) * values, weights=weight)
    share = point.draws[label(("share", estimand[1]), "finite", subgroup)]
    totals = np.nan_to_num(share * point.draws[label(estimand, "finite", subgroup)])
    return abs(totals.mean() - expected) / stats.sem(totals)


def test_finite_rows_keep_observed_outcomes_for_defiers_subgroups_and_weights():
    frame = simulate(gaps=True)
    point, model = at_one_point("bernoulli", frame, EVERYTHING, clustered=True)
    own = np.where((frame["z"] == 0) & frame["y"].notna(), frame["y"], model.mean("defier", 0))
    net, key = model.mean("always_taker", 1) - own, ("NEE0", "defier", "4b")
    weight = frame["n"] * (frame["age"] < 40)
    assert finite_errors(point, model, frame, net, key, "age<40", weight) < 4
    assert finite_errors(point, model, frame, net, key, "age>=40", weight) > 4
    ages, key = frame["age"], ("profile(age)", "complier")
    assert finite_errors(point, model, frame, ages, key, weight=frame["n"]) < 4


def test_a_censored_time_is_drawn_beyond_itself():
    frame, horizon = simulate("weibull"), 1.2
    overrides = {"estimands.population": "finite", "estimands.horizon": horizon}
    overrides |= {"estimands.outcome_correlation": 0}
    point, model = at_one_point("weibull", frame, overrides, clustered=True)
    control, time = model.outcome("complier", 0), frame["y"].to_numpy()
    beyond = np.minimum(control.sf(horizon) / control.sf(time), 1)
    key = "mean_survival(0)", "complier"
    for censored, agrees in ((beyond, True), (time > horizon, False)):
        known = np.where(frame["died"], time > horizon, censored)
        values = np.where(frame["z"] == 0, known, control.sf(horizon))
        assert (finite_errors(point, model, frame, values, key) < 4) == agrees


def test_averaging_by_cluster_weights_each_person_by_one_over_its_size():
    frame = simulate().sample(150, random_state=0)
    point, _ = at_one_point(
        "bernoulli", frame, {"estimands.average": "cluster", "estimands.profiles": True}, 1, True
    )
    expected = frame.groupby("site")["age"].mean().mean()
    assert point.draws["profile(age)[all, super]"][0] == pytest.approx(expected)
    assert abs(expected - frame["age"].mean()) > 0.01


def test_a_profile_is_of_recorded_values_and_of_every_category():
    frame = simulate().assign(male=lambda frame: np.array(["a", "b", "c"])[frame.index % 3])
    frame["age"] = frame["age"].mask(frame.index % 5 == 0)
    settings = load_settings(
        config_for(), {"estimands.profiles": True, "estimands.population": "finite"}
    )
    point = AtOnePoint(EncouragementStudy(settings, frame), 2)
    assert point.draws["profile(age)[all, finite]"] == pytest.approx(frame["age"].mean())
    levels = [point.draws[f"profile(male={each})[complier, finite]"] for each in "abc"]
    np.testing.assert_allclose(np.sum(levels, axis=0), 1)


@pytest.mark.parametrize("family", ["bernoulli", "flexible"])
def test_under_principal_ignorability_4b_and_5b_agree_and_the_other_arm_is_free(family):
    overrides = {
        "assumptions.principal_ignorability": True,
        "assumptions.homogeneity": ["4b", "5b"],
    }
    overrides |= {"estimands.population": ["super", "finite"], "estimands.outcome_correlation": 0}
    point, _ = at_one_point(family, simulate(family), overrides, 20, clustered=True)
    for population in ("super", "finite"):
        for at in (0, 1):
            assert not point.draws[f"homogeneity_gap{at}[complier, {population}]"].any()
        assert point.draws[f"iTME1[complier, 4b, {population}]"].any()


@pytest.mark.parametrize(
    ("declared", "rows"),
    [
        ({"4b": "NEE1"}, {"NEE1 complier 4b", "NEE1 defier 4b", "NEE1 all 4b"}),
        ({"5b": "never-taker"}, {"NEE0 complier 5b", "NEE1 defier 5b"}),
        ([{"4b": ["nee0", "always_taker"]}], {"NEE0 defier 4b"}),
    ],
)
def test_homogeneity_for_one_decomposition_or_donor_gives_only_its_rows(declared, rows):
    overrides = {"assumptions.monotonicity": False, "assumptions.homogeneity": declared}
    point, _ = at_one_point("bernoulli", simulate(), overrides, 1)
    assert {" ".join(e[:3]) for e in point.effects if e.estimand.startswith("NEE")} == rows
