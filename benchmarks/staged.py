"""Simulated sequential trials, whose true effects are known. Nothing here uses ced's model.

Never-takers are sicker than compliers and always-takers healthier. Treatment raises the
intermediate. Later, it helps most where that is low, and is assigned most where it is high.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit

# From a stage's number and the intermediate before it, to each person's assignment.
Policy = Callable[[int, np.ndarray], np.ndarray]
RESPONSE = 0.5  # those whose intermediate reaches it are responders


@dataclass(frozen=True)
class Scenario:
    stages: int = 2
    outcome: str = "normal"  # or skewed, or binary
    intermediate: str = "normal"  # likewise, or a score
    eligible: str = "all"  # or non-responders, or treated non-responders, or noisy
    dropout: bool = False
    by_stage: bool = False
    one_sided: bool = False
    clusters: int = 0
    whole_clusters: bool = False


SHAPES = {
    "normal": lambda latent: latent,
    "skewed": lambda latent: np.maximum(np.exp(latent / 2) - 0.5, 0),
    "score": lambda latent: np.minimum(SHAPES["skewed"](latent), 4),
    "binary": lambda latent: (latent > RESPONSE).astype(float),
}


def _live(scenario: Scenario, people: int, seed: int, policy: Policy) -> pd.DataFrame:
    """The same seed gives the same people, whatever the policy."""
    generator = np.random.default_rng([seed, 0])
    site = np.arange(people) % (scenario.clusters or people)
    by_site = 0.3 * bool(scenario.clusters) * generator.standard_normal((3, people))[:, site]
    x, keenness, frailty = generator.standard_normal((3, people))
    limits = [-0.7, np.inf if scenario.one_sided else 1.1]
    trial, complies = {"site": site, "x": x}, np.ones(people, bool)
    latent, mid, gain = np.zeros((3, people))
    for stage in range(1, scenario.stages + 1):
        mood, noise, luck = generator.standard_normal((3, people))
        kind = np.digitize(0.3 * x + keenness + by_site[0] + 0.7 * scenario.by_stage * mood, limits)
        complies &= kind == 1
        eligible = np.ones(people, bool)
        if stage > 1 and scenario.eligible != "all":
            eligible = latent + 0.7 * luck * (scenario.eligible == "noisy") <= RESPONSE
            eligible &= (trial["z1"] == 1) | (scenario.eligible != "treated non-responders")
            trial[f"again{stage}"] = eligible.astype(int)
        assigned = policy(stage, mid)
        took = np.where(kind == 1, assigned, kind // 2) * eligible
        trial[f"z{stage}"], trial[f"w{stage}"] = np.where(eligible, [assigned, took], np.nan)
        gain = gain + took * (0.3 if stage == 1 else 0.7 - 0.4 * mid)
        if stage < scenario.stages:
            latent = 0.3 * mid + 0.6 * x + 0.6 * took + 0.5 * (kind - 1) + by_site[1] + noise
            trial[f"mid{stage}"] = mid = SHAPES[scenario.intermediate](latent)
    outcome = 0.4 * x + 0.7 * mid + gain + 0.8 * (kind - 1) + by_site[2] + frailty
    return pd.DataFrame(trial | {"y": SHAPES[scenario.outcome](outcome), "complier": complies})


def simulate(scenario: Scenario, people: int, seed: int) -> pd.DataFrame:
    generator = np.random.default_rng([seed, 1])

    def randomized(stage: int, mid: np.ndarray) -> np.ndarray:
        if scenario.whole_clusters:
            order = generator.permutation(scenario.clusters)
            return (order % 2)[np.arange(people) % scenario.clusters]
        return generator.random(people) < (0.5 if stage == 1 else expit(0.7 * mid - 0.3))

    trial = _live(scenario, people, seed, randomized)
    if scenario.dropout:  # at random, given what was seen before
        columns = list(trial.columns[:-1])
        gone = generator.random((3, people)) < [
            np.full(people, 0.08),
            expit(-1.8 - 0.6 * trial["mid1"]),
            expit(-2.2 + 0.8 * trial["z2"].fillna(0) - 0.3 * trial["mid1"]),
        ]
        trial.loc[gone[0], "mid1"] = np.nan
        trial.loc[gone[1] & ~gone[0], columns[columns.index("mid1") + 1 :]] = np.nan
        trial.loc[gone[2], "y"] = np.nan
    return trial


def rescue(stage: int, mid: np.ndarray) -> np.ndarray:
    return (mid < RESPONSE) | (stage == 1)


def complier_means(
    scenario: Scenario, people: int, seed: int, column: str = "y"
) -> dict[str, float]:
    """Of the people whom `simulate` makes with this seed."""
    policies: dict[str, Policy] = {
        "".join(map(str, sequence)): lambda stage, _, own=sequence: np.full(people, own[stage - 1])
        for sequence in product((0, 1), repeat=scenario.stages)
    }
    return {
        name: _live(scenario, people, seed, policy).query("complier")[column].mean()
        for name, policy in (policies | {"rescue": rescue}).items()
    }


@cache
def true_means(scenario: Scenario, column: str = "y") -> dict[str, float]:
    people = 1_000_000
    clusters = {"clusters": people * bool(scenario.clusters)}
    return complier_means(Scenario(**vars(scenario) | clusters), people, 10**9, column)


def config(scenario: Scenario) -> dict:
    """Names the columns, and declares the regime `rescue`."""
    stages = [
        {"assignment": f"z{stage}", "uptake": f"w{stage}"}
        | ({"intermediates": [f"mid{stage}"]} if stage < scenario.stages else {})
        | ({"eligible": f"again{stage}"} if stage > 1 and scenario.eligible != "all" else {})
        for stage in range(1, scenario.stages + 1)
    ]
    later = [{"treat_if": f"mid{stage}", "below": RESPONSE} for stage in range(1, scenario.stages)]
    data = {"stages": stages, "outcome": "y", "covariates": ["x"]}
    return {
        "design": "sequential",
        "data": data | ({"cluster": "site"} if scenario.clusters else {}),
        "assumptions": {"compliance": "by_stage" if scenario.by_stage else "constant"},
        "estimands": {"regimes": {"rescue": ["treat", *later]}},
    }
