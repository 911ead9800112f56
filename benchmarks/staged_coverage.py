"""Coverage in simulated sequential trials, beside the per-protocol and as-treated estimates.

    python benchmarks/staged_coverage.py [SCENARIO ...]

Each trial has 1,200 people. The model and priors are the defaults unless the scenario names a
family; the chains are short. Coverage is over every LATE of the outcome, a dynamic regime's
included. Biases are those of the LATE of treating throughout against never.
"""

import re

import numpy as np
import pandas as pd
import staged
import study
from staged import Scenario

PEOPLE = 1200
SCENARIOS = {
    "gaussian": Scenario(),
    "normal": Scenario(),
    "skewed": Scenario(outcome="skewed", intermediate="score"),
    # Some have almost no chance of going untreated, and an untreated mean is infinite in theory.
    "extreme": Scenario(outcome="skewed", intermediate="skewed"),
    "non-responders": Scenario(eligible="non-responders"),
    "dropout": Scenario(dropout=True),
    "binary": Scenario(outcome="binary", intermediate="binary"),
    "noisy-eligibility": Scenario(eligible="noisy"),
    "one-arm-again": Scenario(eligible="treated non-responders", one_sided=True),
    "by-stage": Scenario(by_stage=True, one_sided=True),
    "three-stages": Scenario(stages=3),
    "clusters": Scenario(clusters=40, whole_clusters=True),
}


def covered(table: pd.DataFrame, truth: dict[str, float]) -> float:
    hits = []
    for row in table.itertuples():
        if pair := re.fullmatch(r"LATE\((.*),(.*)\)", row.estimand):
            one, other = (truth[name.replace("-", "0")] for name in pair.groups())
            hits.append(row.lower <= one - other <= row.upper)
    return float(np.mean(hits))


def naive(trial: pd.DataFrame, *, per_protocol: bool) -> float:
    assigned, took = (trial.filter(regex=rf"^{letter}\d") for letter in "zw")
    kept = ((assigned.to_numpy() == took.to_numpy()) | took.isna()).all(axis=1) | (not per_protocol)
    always, never = (kept & (took.fillna(value) == value).all(axis=1) for value in (1, 0))
    return trial["y"][always].mean() - trial["y"][never].mean()


def analyse(case: study.Case) -> study.Case:
    scenario, seed = SCENARIOS[case["scenario"]], 1000 + case["repeat"]
    trial, config = staged.simulate(scenario, PEOPLE, seed), staged.config(scenario)
    overrides = study.SHORT | {"estimands.population": ["super", "finite"]}
    if case["scenario"] == "gaussian":
        config["data"]["stages"][0]["intermediates"] = {"mid1": "gaussian"}
        overrides |= {"model.family": "gaussian", "model.trust_shape": True}
    run, seconds = study.fit(config, trial, overrides)
    truth, verdict = staged.true_means(scenario), run.record["verdict"]
    effects = dict(list(run.effects.groupby("population")))
    always, never = "1" * scenario.stages, "0" * scenario.stages
    key = effects["super"]["estimand"].str.replace("-", "0") == f"LATE({always},{never})"
    row, late = effects["super"][key].iloc[0], truth[always] - truth[never]
    return {
        "super": covered(effects["super"], truth),
        "finite": covered(effects["finite"], staged.complier_means(scenario, PEOPLE, seed)),
        "weighted": covered(run.design, truth),
        "LATE": late,
        "SD": row["sd"],
        "bias": row["mean"] - late,
        "per-protocol": naive(trial, per_protocol=True) - late,
        "as-treated": naive(trial, per_protocol=False) - late,
        "alarms": not all(
            (verdict[k] or {"passed": 1})["passed"] for k in ("itt", "exclusion", "shape")
        ),
        "seconds": seconds,
    }


if __name__ == "__main__":
    parser = study.options(__doc__, repeats=100)
    parser.add_argument("scenarios", nargs="*", default=list(SCENARIOS))
    given = parser.parse_args()
    cases = [
        {"scenario": name, "repeat": repeat}
        for name in given.scenarios
        for repeat in range(given.repeats)
    ]
    results = study.run_all(analyse, cases, given.results / "sequential.jsonl", given.workers)
    groups = results.drop(columns="repeat").groupby("scenario", sort=False)
    errors = groups[["super", "bias"]].sem().add_suffix(" SE")
    print(groups.mean().join(errors).round(3).to_string())
