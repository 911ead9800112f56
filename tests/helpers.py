"""Small simulated trials, and shortcuts from them to the objects under test."""

import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.special import expit

from cedcli.config.load import load_settings
from cedcli.designs.encouragement.study import EncouragementStudy
from cedcli.model.families import FAMILIES
from cedcli.model.posterior import Posterior

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared is absent")
QUICK = {"mcmc.chains": 4, "mcmc.warmup": 40, "mcmc.draws": 30}
CED = [sys.executable, "-m", "cedcli"]


def ced(*arguments, **options):
    return subprocess.run([*CED, *arguments], capture_output=True, text=True, **options)


def results(folder):
    """Every number that a run gives, as bytes."""
    found = {path.name: path.read_bytes() for path in Path(folder).glob("*.csv")}
    with h5py.File(Path(folder, "draws.nc")) as file:
        for variable in (each for group in file.values() for each in group.values()):
            if variable.dtype != object:
                found[variable.name] = variable[()].tobytes()
    return found


def simulate(family="bernoulli", people=240, clusters=12, seed=0, gaps=False):
    generator = np.random.default_rng(seed)
    cluster = generator.permutation(np.arange(people) % clusters)
    arm, stratum = cluster % 2, generator.choice(3, people, p=[0.3, 0.5, 0.2])
    uptake = np.where(stratum == 1, arm, stratum // 2)
    age, trials = generator.normal(40, 10, people).round(1), generator.integers(1, 7, people)
    predictor = 0.8 * uptake - 0.3 + (age - 40) / 30 + generator.normal(0, 0.3, clusters)[cluster]
    other = np.random.default_rng([seed, 1])
    outcome = {
        "bernoulli": generator.binomial(1, expit(predictor)),
        "binomial": generator.binomial(trials, expit(predictor)),
        "poisson": generator.poisson(np.exp(predictor)),
        "gaussian": generator.normal(20 + 5 * predictor, 4).round(3),
        "beta_binomial": other.binomial(
            trials, other.beta(5 * expit(predictor), 5 * expit(-predictor))
        ),
        "flexible": (np.exp(other.normal(predictor, 1)) - 0.5).clip(0).round(3),
        "negative_binomial": other.poisson(
            trials * np.exp(predictor) * other.gamma(3, 1 / 3, people)
        ),
        "gamma": other.gamma(4, np.exp(predictor) / 4),
        "lognormal": other.lognormal(predictor, 0.6),
        "ordinal": np.digitize(other.logistic(predictor), [-1.5, 0, 0.7, 2]) ** 2,
        "weibull": np.exp(predictor) * other.weibull(1.5, people),
        "lognormal_survival": other.lognormal(predictor, 0.8),
    }[family]
    frame = pd.DataFrame({"site": cluster, "z": arm, "d": uptake, "y": outcome, "n": trials})
    frame = frame.assign(age=age, male=generator.integers(0, 2, people))
    if FAMILIES[family].censored:
        leaves = other.uniform(0, 5, people)
        frame = frame.assign(y=np.minimum(outcome, leaves), died=1 * (outcome <= leaves))
    for name in ("d", "y") if gaps else ():
        frame[name] = frame[name].mask(generator.random(people) < 0.15)
    return frame


def config_for(family="bernoulli", clustered=True, covariates=("age", "male")):
    data = {"assignment": "z", "uptake": "d", "outcome": "y", "covariates": list(covariates)}
    data |= {"cluster": "site"} if clustered else {}
    data |= {"trials": "n"} if FAMILIES[family].takes_trials else {}
    data |= {"exposure": "n"} if family == "negative_binomial" else {}
    data |= {"event": "died"} if FAMILIES[family].censored else {}
    return {"data": data, "model": {"family": family}}


def posterior_of(config, frame, overrides=None):
    return Posterior(EncouragementStudy(load_settings(config, overrides), frame).mixture())


def scattered(posterior, count, seed=0):
    generator = np.random.default_rng(seed)
    position = posterior.starts(count, generator)
    return position + generator.normal(0, 0.25, position.shape)


class AtOnePoint:
    """Many draws of the effects at one value of the parameters, which `named` gives."""

    def __init__(self, study, draws=400):
        self.posterior = posterior = Posterior(study.mixture())
        self.position = scattered(posterior, 1)
        values = posterior.layout.report(posterior.exact.unpack(self.position)[0].values)
        self.named = dict(zip(posterior.layout.names, values[0], strict=True))
        parameters = posterior.exact.unpack(self.position.repeat(draws, axis=0))[0]
        estimands = study.estimands(posterior)
        effects = estimands(parameters, np.random.default_rng(0))[0]
        self.effects = estimands.effects
        self.draws = {each.label: effects[:, at] for at, each in enumerate(estimands.effects)}

    def errors(self, label, expected):
        """In Monte Carlo errors, with a floor for single precision."""
        draws = self.draws[label]
        return abs(draws.mean() - expected) / (draws.std() / np.sqrt(len(draws)) + 1e-5)


def write_trial(folder, frame, config):
    frame.to_csv(folder / "trial.csv", index=False)
    config = {**config, "data": {"path": "trial.csv", **config["data"]}}
    (folder / "trial.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    return folder / "trial.yaml"


def effect(run, estimand, stratum="complier", assumption="", population="super"):
    key = ["estimand", "stratum", "assumption", "population"]
    return run.effects.set_index(key).loc[estimand, stratum, assumption, population]


def design_row(found, estimand, stratum, method, assumption=None):
    rows = found.design.set_index(["estimand", "stratum", "method"]).sort_index()
    rows = rows.loc[[(estimand, stratum, method)]]
    return (rows if assumption is None else rows[rows["assumption"] == assumption]).iloc[0]


def directional_derivative(function, position, direction, nudge=1e-6):
    ahead, behind = (function(position + sign * nudge * direction) for sign in (1, -1))
    return (ahead - behind) / (2 * nudge)
