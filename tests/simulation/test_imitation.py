"""Trials like one that there are data of."""

import numpy as np
import pytest
import staged
from scipy import stats
from staged import Scenario

import cedcli
from cedcli.config.load import load_settings
from cedcli.designs.choice import read_study
from cedcli.model.families import FAMILIES
from cedcli.model.posterior import Posterior
from cedcli.model.prior_draws import DRAWS, draw_from_priors
from cedcli.model.priors import FORMS, JointPrior, Prior
from cedcli.simulation.cohort import Cohort
from cedcli.simulation.conduct import Imitated
from cedcli.simulation.imitation import prior_world
from cedcli.simulation.source import read_simulated
from tests.helpers import QUICK, config_for, posterior_of, scattered, simulate

pytestmark = pytest.mark.filterwarnings("ignore::cedcli.UntrustedRunWarning")


def world_at_a_point(config, frame, overrides=None):
    study = read_study(load_settings(config, overrides), frame)
    world, posterior = prior_world(study, frame), Posterior(study.mixture())
    position = scattered(posterior, 1)[:, : posterior.shared]
    values = posterior.layout.constrain(position)[0][0]
    return type(world)(**vars(world) | {"values": lambda *_: values})


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_gives_a_trial_with_the_same_people_and_gaps(family):
    frame = simulate(family, people=2000, clusters=40, gaps=True)
    both = {"estimands.population": ["super", "finite"], "estimands.subgroups": ["male"]}
    world = world_at_a_point(config_for(family), frame, both)
    trial = world.simulate(0, np.random.default_rng(1))
    study = read_simulated(world, trial, 1)
    assert trial.frame["age"].equals(frame["age"]) and study.trial.outcome.family.name == family
    assert trial.frame[["d", "y"]].isna().mean().to_numpy() == pytest.approx(0.15, abs=0.045)
    assert {*study.estimands(Posterior(study.mixture())).effects} == {*trial.truth}
    assert np.isfinite([*trial.truth.values()]).all()


@pytest.mark.parametrize(
    "scenario",
    [
        Scenario(outcome="skewed", dropout=True),
        Scenario(eligible="non-responders"),
        Scenario(eligible="noisy"),
        Scenario(eligible="treated non-responders"),
        Scenario(by_stage=True),
        Scenario(stages=3, intermediate="binary"),
        Scenario(clusters=400, whole_clusters=True),
    ],
    ids=str,
)
def test_weighting_finds_the_truth_of_an_imitated_sequential_trial(scenario):
    frame = staged.simulate(scenario, 12_000, seed=2)
    world = world_at_a_point(staged.config(scenario), frame)
    trial = world.simulate(0, np.random.default_rng(1))
    found = cedcli.check(world.analysis, trial.frame)
    truth = {effect.estimand: value for effect, value in trial.truth.items()}
    rows = found.design[found.design["estimand"].str.startswith("LATE")]
    assert len(rows) >= 4 and found.refusal is None
    assert (abs(rows["estimate"] - rows["estimand"].map(truth)) <= 4 * rows["se"]).all()
    if scenario.whole_clusters:
        assert (trial.frame.groupby("site")[["z1", "z2"]].nunique() == 1).all(axis=None)
    elif scenario.eligible == "all":  # the next assignment still follows the intermediate
        assert trial.frame[["mid1", "z2"]].corr().iloc[0, 1] > 0.1


def test_the_truth_from_a_fit_is_near_that_fits_answer():
    frame = simulate("gaussian", people=1500, clusters=60)
    frame["z"] = frame["z"].map({0: "b", 1: "a"})
    config = config_for("gaussian") | {
        "assumptions": {"exclusion": ["never_taker", "always_taker"]}
    }
    coded = {"data.assignment": {"column": "z", "treated": "a", "control": "b"}}
    trial = cedcli.simulate(config, frame, overrides=QUICK | coded, workers=1, quiet=True)
    truth = trial.truth.set_index(["estimand", "stratum"])["truth"]
    assert truth["PCE", "never_taker"] == 0
    for found in (
        cedcli.check(config, frame, overrides=coded),
        cedcli.check(trial.config, trial.data),
    ):
        wald = found.design.query("method == 'wald'").iloc[0]
        assert abs(wald["estimate"] - truth["PCE", "complier"]) < 4 * wald["se"]


def test_censoring_follows_its_own_kaplan_meier_curve():
    generator = np.random.default_rng(0)
    event, leaves = generator.exponential(2, 20_000), generator.uniform(0, 3, 20_000)
    conduct = Imitated({}, [], None, np.where(event < leaves, event, -leaves))
    assert stats.kstest(conduct.follow_up(1000, generator), stats.uniform(0, 3).cdf).pvalue > 0.001


@pytest.mark.parametrize("count", [8, 12, 36])
def test_a_resized_cohort_keeps_whole_clusters_and_the_mix_of_arms(count):
    cluster, generator = np.arange(12).repeat(np.arange(1, 13)), np.random.default_rng(0)
    cohort = Cohort(np.arange(len(cluster)), cluster, cluster // 6, cluster % 2)
    found = cohort.resized(count, generator).randomized(generator)
    first = np.unique(found.cluster, return_index=True)[1]
    assert (np.bincount(found.cluster) == cluster[found.rows[first]] + 1).all()
    assert (np.bincount(2 * found.block[first] + found.arm[first]) == count // 4).all()


@pytest.mark.parametrize("name", [k for k in FORMS if FORMS[k].support in ("real", "positive")])
def test_a_priors_draws_follow_its_density(name):
    arguments, generator = (3, 1.5, 0.7)[-len(FORMS[name].arguments) :], np.random.default_rng(0)
    grid = np.sinh(np.linspace(-12 * (FORMS[name].support == "real") + 1e-6, 12, 40_000))
    density = np.exp(JointPrior([Prior(name, arguments)], float)(grid[:, None])[0][:, 0])
    area = np.cumsum(density * np.gradient(grid))
    ranks = np.interp([DRAWS[name](generator, *arguments) for _ in range(2000)], grid, area)
    assert stats.kstest(ranks / area[-1], "uniform").pvalue > 0.001


def test_correlations_are_drawn_from_lkj():
    """Each correlation of three effects under lkj(2) is a beta(2.5, 2.5), stretched."""
    slopes = {"model.cluster_slopes": {"outcome": ["age", "male"]}}
    layout, generator = (
        posterior_of(config_for(), simulate(), slopes).layout,
        np.random.default_rng(0),
    )
    draws = layout.report(np.array([draw_from_priors(layout, generator) for _ in range(1500)]))
    for own in draws.T[["correlation" in name for name in layout.names]]:
        assert stats.kstest(own, stats.beta(2.5, 2.5, -1, 2).cdf).pvalue > 0.001
