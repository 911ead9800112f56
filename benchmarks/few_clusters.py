"""Coverage of the ITT's interval in simulated trials that strain a model of clusters.

    python benchmarks/few_clusters.py

The model and priors are the defaults; the chains are short. Three strata, 10 to 50 people a
cluster, and an outcome that is binary or skewed with zeros.
"""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import study

# Clusters an arm, the clusters' SD, and the SD of the effect between clusters.
SCENARIOS = {
    "6 clusters an arm": (6, 0.6, 0.0),
    "cluster SD of 0": (6, 0.0, 0.0),
    "effects differ": (6, 0.3, 0.9),
    "effects differ, 15 an arm": (15, 0.3, 0.9),
}
OUTCOMES = {
    "binary": lambda latent: (latent > 0.5).astype(float),
    "skewed": lambda latent: np.maximum(np.exp(latent / 2.5) - 0.7, 0),
}


def potential_outcomes(
    scenario: str, outcome: str, clusters: int, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each person's cluster, and their uptake and outcome in each arm."""
    _, spread, effect_spread = SCENARIOS[scenario]
    cluster = np.arange(clusters).repeat(generator.integers(10, 51, clusters))
    keenness, level, gain = generator.standard_normal((3, clusters))[:, cluster]
    stratum = np.digitize(spread / 2 * keenness + generator.normal(size=len(cluster)), [-0.5, 1])
    uptake = np.array([stratum == 2, stratum > 0])
    latent = 0.3 * stratum + spread * level + generator.logistic(size=len(cluster)) + 0.6 * uptake
    latent[1] += 0.2 + effect_spread * gain
    return cluster, uptake, OUTCOMES[outcome](latent)


@cache
def true_itt(scenario: str, outcome: str) -> float:
    control, encouraged = potential_outcomes(scenario, outcome, 60_000, np.random.default_rng(0))[2]
    return float(np.mean(encouraged - control))


def analyse(case: study.Case) -> study.Case:
    scenario, outcome = case["scenario"], case["outcome"]
    generator = np.random.default_rng([case["repeat"], list(SCENARIOS).index(scenario), 1])
    cluster, *both = potential_outcomes(scenario, outcome, 2 * SCENARIOS[scenario][0], generator)
    uptake, values = (np.where(cluster % 2, each[1], each[0]) for each in both)
    frame = pd.DataFrame({"site": cluster, "z": cluster % 2, "d": uptake, "y": values})
    config = {"data": {"cluster": "site", "assignment": "z", "uptake": "d", "outcome": "y"}}
    run, seconds = study.fit(config, frame, study.SHORT)
    model, design = (study.row_of(table, estimand="ITT") for table in (run.effects, run.design))
    truth = true_itt(scenario, outcome)
    return {
        "covered": bool(model["lower"] <= truth <= model["upper"]),
        "design_covered": bool(design["lower"] <= truth <= design["upper"]),
        "width": (model["upper"] - model["lower"]) / (design["upper"] - design["lower"]),
        "agrees": run.record["verdict"]["itt"]["passed"],
        "seconds": seconds,
    }


def summary(results: pd.DataFrame) -> pd.Series:
    return pd.Series(
        {
            "covered": study.coverage(results["covered"]),
            "design covered": results["design_covered"].sum(),
            "width/design": round(results["width"].median(), 2),
            "ITT check passed": results["agrees"].sum(),
        }
    )


if __name__ == "__main__":
    given = study.options(__doc__, repeats=80).parse_args()
    cases = [
        {"repeat": repeat, "scenario": scenario, "outcome": outcome}
        for repeat, scenario, outcome in product(range(given.repeats), SCENARIOS, OUTCOMES)
    ]
    results = study.run_all(analyse, cases, given.results / "few_clusters.jsonl", given.workers)
    print(results.groupby(["scenario", "outcome"])[list(results)].apply(summary).to_string())
