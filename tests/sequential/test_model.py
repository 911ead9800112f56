"""The likelihood and the estimands, against the paper's formulas written out for two stages."""

import numpy as np
import pytest
import staged
from scipy.stats import norm
from staged import Scenario

from cedcli.designs.sequential.paths import Paths
from cedcli.model.likelihood import BlockLikelihood
from cedcli.model.posterior import Posterior
from tests.helpers import AtOnePoint, directional_derivative, scattered
from tests.sequential.shortcuts import gaussian_config, study_of

FRAME = staged.simulate(Scenario(), 300, seed=0)
BOTH = {"estimands.population": ["super", "finite"], "estimands.outcome_correlation": 0}
STRATA = ("never_taker", "complier", "always_taker")


class ByHand:
    def __init__(self, named, frame=FRAME):
        self.named, self.frame = named, frame
        first, second = (
            norm.cdf(
                named[f"strata.intercept[beyond_{name}]"]
                + named[f"strata.slopes[beyond_{name}, x]"] * frame["x"]
            )
            for name in STRATA[:2]
        )
        self.chances = np.array([1 - first, first * (1 - second), first * second])

    def mid(self, cell, x):
        part = "intermediate.mid1"
        mean = self.named[f"{part}.intercept[{cell}]"] + self.named[f"{part}.slopes[x]"] * x
        return mean, np.sqrt(self.named[f"{part}.variance[{cell}]"])

    def outcome(self, cell, x, mid):
        mean = self.named[f"outcome.intercept[{cell}]"] + self.named["outcome.slopes[x]"] * x
        mean = mean + self.named[f"outcome.slopes[{cell}, mid1]"] * mid
        return mean, np.sqrt(self.named[f"outcome.variance[{cell}]"])

    def terms(self):
        result = self.chances.copy()
        for person, row in enumerate(self.frame.itertuples()):
            for index, shown in enumerate([(0, 0), (row.z1, row.z2), (1, 1)]):
                if shown != (row.w1, row.w2):
                    result[index, person] = 0
                    continue
                one, both = (f"{STRATA[index]}({row.w1:.0f}{end})" for end in ("", int(row.w2)))
                result[index, person] *= norm.pdf(row.mid1, *self.mid(one, row.x))
                result[index, person] *= norm.pdf(row.y, *self.outcome(both, row.x, row.mid1))
        return result

    def super_mean(self, sequence):
        mid = self.mid(f"complier({sequence[0]})", self.frame["x"])[0]
        means = self.outcome(f"complier({sequence})", self.frame["x"], mid)[0]
        return np.average(means, weights=self.chances[1])

    def finite_mean(self, sequence):
        frame, terms = self.frame, self.terms()
        first, second = (frame[f"w{at + 1}"] == int(each) for at, each in enumerate(sequence))
        mid = frame["mid1"].where(first, self.mid(f"complier({sequence[0]})", frame["x"])[0])
        means = self.outcome(f"complier({sequence})", frame["x"], mid)[0]
        return np.average(frame["y"].where(first & second, means), weights=terms[1] / terms.sum(0))


def at_one_point(overrides=BOTH):
    point = AtOnePoint(study_of(gaussian_config(Scenario()), FRAME, overrides))
    return point, ByHand(point.named)


def test_the_likelihood_is_the_papers():
    posterior = Posterior(study_of(gaussian_config(Scenario()), FRAME).mixture())
    parameters = posterior.exact.unpack(scattered(posterior, 3))[0]
    found = sum(each.total() for each in posterior.exact.likelihoods(parameters))
    expected = [
        np.log(ByHand(dict(zip(posterior.layout.names, row, strict=True))).terms().sum(0)).sum()
        for row in posterior.layout.report(parameters.values)
    ]
    np.testing.assert_allclose(np.diff(found), np.diff(expected), rtol=1e-7)


def membership_error():
    point, by_hand = at_one_point()
    terms = by_hand.terms()
    return point.errors("share[complier, finite]", np.mean(terms[1] / terms.sum(axis=0)))


def test_a_stratum_is_drawn_given_the_outcome_and_the_intermediate():
    assert membership_error() < 4


@pytest.mark.parametrize("kept", [slice(0, 1), slice(1, 2)])
def test_leaving_a_density_out_of_that_conditional_is_caught(kept, monkeypatch):
    each = BlockLikelihood._each_density
    monkeypatch.setattr(BlockLikelihood, "_each_density", lambda *a, **k: each(*a, **k)[kept])
    assert membership_error() > 4


def mean_errors(population):
    point, by_hand = at_one_point()
    expected = by_hand.super_mean if population == "super" else by_hand.finite_mean
    return max(
        point.errors(f"mean({each})[complier, {population}]", expected(each))
        for each in ("00", "01", "10", "11")
    )


@pytest.mark.parametrize("population", ["super", "finite"])
def test_the_intermediate_follows_the_treatment(population):
    assert mean_errors(population) < 4


def test_holding_the_intermediate_at_its_observed_value_is_caught(monkeypatch):
    node = Paths._node

    def held(paths, crowd, at, history, drawn):
        if hasattr(crowd, "_people"):
            drawn = {column: paths._trial.design.matrix[crowd._people, column] for column in drawn}
        return node(paths, crowd, at, history, drawn)

    monkeypatch.setattr(Paths, "_node", held)
    assert mean_errors("finite") > 4


def test_a_regime_has_its_closed_form_and_the_lattice_adds_little_noise():
    point, by_hand = at_one_point({})
    x = FRAME["x"]
    mean, sd = by_hand.mid("complier(1)", x)
    cut = (staged.RESPONSE - mean) / sd
    low, high = mean - sd * norm.pdf(cut) / norm.cdf(cut), mean + sd * norm.pdf(cut) / norm.sf(cut)
    value = norm.cdf(cut) * by_hand.outcome("complier(11)", x, low)[0]
    value += norm.sf(cut) * by_hand.outcome("complier(10)", x, high)[0]
    label = "mean(rescue)[complier, super]"
    assert point.errors(label, np.average(value, weights=by_hand.chances[1])) < 4
    assert point.draws[label].std() < 0.5 * FRAME["y"].std() / np.sqrt(len(FRAME))
    expected = np.average(mean, weights=by_hand.chances[1])
    assert point.errors("mean(1):mid1[complier, super]", expected) < 4


def test_a_scan_runs_from_one_sequence_to_the_other():
    scan = ["treat", {"treat_if": "mid1", "below": [-1e9, 0, 1e9]}]
    point, _ = at_one_point(BOTH | {"estimands.regimes.scan": scan})
    for population in ("super", "finite"):
        draws = {k.partition("[")[0]: v for k, v in point.draws.items() if population in k}
        np.testing.assert_allclose(draws["mean(scan@-1000000000)"], draws["mean(10)"], atol=1e-5)
        np.testing.assert_allclose(draws["mean(scan@1000000000)"], draws["mean(11)"], atol=1e-5)
        means = np.array([draws[f"mean({each})"] for each in ("00", "01", "10", "11")])
        np.testing.assert_array_equal(draws["best_high(01)"], means.argmax(axis=0) == 1)
        np.testing.assert_array_equal(draws["best_low(10)"], means.argmin(axis=0) == 2)


def test_with_equal_cells_and_full_correlation_nobody_has_an_effect():
    study = study_of(gaussian_config(Scenario()), FRAME, {"estimands.population": "finite"})
    posterior = Posterior(study.mixture())
    parameters = posterior.exact.unpack(np.full((20, posterior.shared), 0.3))[0]
    estimands = study.estimands(posterior)
    effects = estimands(parameters, np.random.default_rng(0))[0]
    contrasts = [each.estimand.startswith("LATE") for each in estimands.effects]
    np.testing.assert_allclose(effects[:, contrasts], 0, atol=1e-8)


@pytest.mark.parametrize(
    "scenario",
    [
        Scenario(stages=3, dropout=True, intermediate="binary"),
        Scenario(eligible="noisy", outcome="skewed", clusters=8),
        Scenario(by_stage=True, outcome="binary"),
    ],
)
def test_the_gradient_and_the_force_match_the_density(scenario):
    study = study_of(staged.config(scenario), staged.simulate(scenario, 400, seed=0))
    posterior = Posterior(study.mixture())
    position = scattered(posterior, 2)
    direction = np.random.default_rng(1).normal(size=position.shape)
    gradient = posterior.gradient(position)
    expected = directional_derivative(posterior.log_density, position, direction)
    np.testing.assert_allclose(np.vecdot(gradient, direction), expected, rtol=1e-5)
    np.testing.assert_allclose(posterior.force(position), gradient, atol=0.02 * abs(gradient).max())


def test_subgroups_ratios_and_profiles_are_of_their_own_people():
    overrides = {
        "estimands.subgroups": {"x": 0},
        "estimands.ratios": True,
        "estimands.profiles": True,
    }
    frame = FRAME.assign(y=FRAME["y"] + 30)
    point = AtOnePoint(study_of(gaussian_config(Scenario()), frame, BOTH | overrides), 20)
    for population in ("super", "finite"):

        def get(name, subgroup="", population=population):
            return point.draws[f"{name}[complier, {population}{', ' * bool(subgroup)}{subgroup}]"]

        sides = {"x<0": np.mean(frame["x"] < 0), "x>=0": np.mean(frame["x"] >= 0)}
        parts = [
            size * get("share", side) * get("LATE(11,00)", side) for side, size in sides.items()
        ]
        np.testing.assert_allclose(sum(parts), get("share") * get("LATE(11,00)"), atol=1e-4)
        np.testing.assert_allclose(get("LATE_ratio(11,00)"), get("mean(11)") / get("mean(00)"))
    steps = [
        sum(
            v
            * (
                1
                if "intercept" in k
                else frame["x"]
                if k.endswith(" x]")
                else (frame["x"] < 0) == ("<" in k)
            )
            for k, v in point.named.items()
            if k.startswith("strata") and step in k
        )
        for step in ("never_taker", "complier")
    ]
    chance = norm.cdf(steps[0]) * norm.sf(steps[1])
    assert point.errors("share[complier, super, x<0]", chance[frame["x"] < 0].mean()) < 4
    assert point.errors("profile(x)[complier, super]", np.average(frame["x"], weights=chance)) < 4


def test_survival_under_a_sequence_follows_the_g_formula():
    frame = FRAME.assign(y=np.exp(FRAME["y"] / 4), died=FRAME.index % 3 > 0)
    overrides = {"model.family": "lognormal_survival", "data.event": "died", "estimands.horizon": 1}
    overrides |= BOTH | {"model.slopes": "shared"}
    point = AtOnePoint(study_of(gaussian_config(Scenario()), frame, overrides))
    named, x = point.named, frame["x"]
    steps = [
        named[f"strata.intercept[beyond_{s}]"] + named[f"strata.slopes[beyond_{s}, x]"] * x
        for s in ("never_taker", "complier")
    ]
    mid = (
        named["intermediate.mid1.intercept[complier(1)]"] + named["intermediate.mid1.slopes[x]"] * x
    )
    slope = named["outcome.slopes[complier(10), mid1]"]
    centre = named["outcome.intercept[complier(10)]"] + named["outcome.slopes[x]"] * x + slope * mid
    variance = named["intermediate.mid1.variance[complier(1)]"] * slope**2
    survival = norm.cdf(centre / np.sqrt(variance + named["outcome.sd[complier(10)]"] ** 2))
    expected = np.average(survival, weights=norm.cdf(steps[0]) * norm.sf(steps[1]))
    assert point.errors("mean_survival(10)[complier, super]", expected) < 4
    assert point.errors("mean_survival(11)[complier, super]", expected) > 4
    assert 0 < point.draws["mean(10)[complier, finite]"].max() <= 1
